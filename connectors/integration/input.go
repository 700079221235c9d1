package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/connectors/internal/googlerest"
	"github.com/toolgw/toolgw/connectors/internal/objectschema"
	"github.com/toolgw/toolgw/internal/schema"
)

// pageSize is an int32 at Google, which lowers a larger page to its own maximum.
const pageSizeSchema = `{"type":"integer","minimum":1,"maximum":2147483647,"description":"How many records to return. A page holds at most 200."}`

var digits = regexp.MustCompile(`^(0|[1-9][0-9]{0,17})$`)

// arguments are a call's checked input. Empty means absent.
type arguments struct {
	id                                  string
	filter, pageSize, pageToken, sortBy string
	body                                json.RawMessage
}

// inputSchema is the input as models see it.
func (op *operation) inputSchema(ctx context.Context, sender connectors.Sender) (json.RawMessage, error) {
	if op.verb != list {
		return op.checkedSchema(ctx, sender)
	}
	// A model cannot write a filter without the names of the fields.
	described, err := op.described.Get(ctx, sender)
	if err != nil {
		return nil, err
	}
	return listSchema(described.fieldNames(op.outputFields)), nil
}

// checkedSchema is what input is checked against. It needs the connection's
// own schema only for a body.
func (op *operation) checkedSchema(ctx context.Context, sender connectors.Sender) (json.RawMessage, error) {
	if op.verb == list {
		return listSchema(nil), nil
	}
	var properties []objectschema.Property
	if op.verb.takesID {
		properties = append(properties, objectschema.Property{Name: "id", Schema: objectschema.Text("The record's id."), Required: true})
	}
	if !op.verb.takesBody {
		return objectschema.Closed(properties...).JSON(), nil
	}
	described, err := op.described.Get(ctx, sender)
	if err != nil {
		return nil, err
	}
	body := described.bodySchema(op.inputFields, op.verb == update)
	// References start at the root, wherever the body's schema stands.
	definitions := body["$defs"]
	delete(body, "$defs")
	required := op.verb != execute || body["required"] != nil
	root := objectschema.Closed(append(properties, objectschema.Property{Name: "requestBody", Schema: body.JSON(), Required: required})...)
	if definitions != nil {
		root["$defs"] = definitions
	}
	return root.JSON(), nil
}

func listSchema(fields []string) json.RawMessage {
	filter := "A condition as in SQL's WHERE, such as Total > 5 AND Status = 'Draft'."
	if len(fields) > 0 {
		filter += " The fields are " + strings.Join(fields, ", ") + "."
	}
	return objectschema.Closed(
		objectschema.Property{Name: "filter", Schema: objectschema.Text(filter)},
		objectschema.Property{Name: "pageSize", Schema: json.RawMessage(pageSizeSchema)},
		objectschema.Property{Name: "pageToken", Schema: objectschema.Text("The nextPageToken of the page before.")},
		objectschema.Property{Name: "sortBy", Schema: objectschema.Text("The field to sort by.")},
	).JSON()
}

func (op *operation) compileValidator(ctx context.Context, sender connectors.Sender) (*schema.Validator, error) {
	checked, err := op.checkedSchema(ctx, sender)
	if err != nil {
		return nil, err
	}
	validator, err := schema.Compile(checked, op.connection.validation)
	if err != nil {
		return nil, googlerest.Broken(fmt.Sprintf("an unusable schema for %s: %v", op.subject, err))
	}
	return validator, nil
}

func (op *operation) arguments(ctx context.Context, sender connectors.Sender, raw json.RawMessage) (arguments, error) {
	decoded, err := schema.Decode(raw)
	if err != nil {
		return arguments{}, err
	}
	input, _ := decoded.(map[string]any)
	op.coerce(input)
	validator, err := op.validator.Get(ctx, sender)
	if err != nil {
		return arguments{}, err
	}
	violations, err := validator.Validate(ctx, decoded)
	if err != nil {
		return arguments{}, err
	}
	if id, ok := input["id"].(string); ok && op.verb.takesID && !googlerest.IsSegment(id) {
		violations = append(violations, connectors.Violation{Field: "/id", Description: `must not be empty, "." or ".."`})
	}
	if len(violations) > 0 {
		return arguments{}, schema.Invalid(violations)
	}

	text := func(name string) string { value, _ := input[name].(string); return value }
	args := arguments{
		id: text("id"), filter: text("filter"), pageToken: text("pageToken"), sortBy: text("sortBy"),
		body: json.RawMessage("{}"),
	}
	if size, ok := input["pageSize"].(json.Number); ok {
		args.pageSize = spelled(size)
	}
	if input["requestBody"] != nil {
		var written struct {
			Body json.RawMessage `json:"requestBody"`
		}
		if jsonv2.Unmarshal(raw, &written) != nil {
			return arguments{}, googlerest.Failure(connectors.InvalidInput, "requestBody is not valid JSON")
		}
		args.body = written.Body
	}
	return args, nil
}

// coerce reads the parameters, which are text on the wire, as they were meant:
// null is absent, a number is the string that spells it, and "5" is a page size.
func (op *operation) coerce(input map[string]any) {
	if columns, ok := input["sortBy"].([]any); ok && len(columns) == 1 {
		input["sortBy"] = columns[0] // Google's own form is a list of at most one
	}
	for _, name := range []string{"id", "filter", "pageSize", "pageToken", "sortBy"} {
		switch value := input[name].(type) {
		case nil:
			if op.verb == list && name != "id" {
				delete(input, name)
			}
		case json.Number:
			if name != "pageSize" {
				input[name] = spelled(value)
			}
		case string:
			if name == "pageSize" && digits.MatchString(value) {
				input[name] = json.Number(value)
			}
		}
	}
}

// spelled writes a whole number without a fraction or an exponent.
// schema.Decode has bounded its size.
func spelled(number json.Number) string {
	if exact, ok := new(big.Rat).SetString(number.String()); ok && exact.IsInt() {
		return exact.Num().String()
	}
	return number.String()
}
