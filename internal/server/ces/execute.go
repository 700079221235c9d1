package ces

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/pipeline"
	"github.com/toolgw/toolgw/internal/server/googleapi"
	"github.com/toolgw/toolgw/internal/server/rest"
)

type executeRequest struct {
	identifier
	Parent     string                    `json:"parent"`
	Args       object                    `json:"args"`
	Variables  object                    `json:"variables"`
	Context    object                    `json:"context"`
	MockConfig map[string]jsontext.Value `json:"mockConfig"`
}

// object is a Struct as it was written. It is empty for null.
type object string

func (o *object) UnmarshalJSON(text []byte) error {
	switch jsontext.Value(text).Kind() {
	case '{':
		*o = object(text)
	case 'n':
	default:
		return errors.New("not an object")
	}
	return nil
}

type executeResponse struct {
	identifier
	Response outcome `json:"response"`
	// Variables are only those that callbacks set: the others may hold a user's token.
	Variables jsontext.Value `json:"variables,omitzero"`
}

type outcome struct {
	Output   jsontext.Value `json:"output,omitzero"`
	Error    string         `json:"error,omitzero"`
	ToolCall *toolCall      `json:"toolCall,omitzero"`
}

type toolCall struct {
	Tool   string         `json:"tool"`
	Action string         `json:"action"`
	Input  jsontext.Value `json:"inputParameters"`
}

func (d door) executeTool(w http.ResponseWriter, r *http.Request, app string) {
	hold := d.pipeline.Budget.Hold()
	defer hold.Release()
	message, readErr := readMessage[executeRequest](r, hold)
	request, addressErr := d.address(r, app, message.identifier)
	session, sessionErr := message.session()
	request.Hold, request.Session, request.Input = hold, session, json.RawMessage(message.Args)
	request.IdempotencyKey = r.Header.Get("Idempotency-Key")

	var reply *pipeline.Reply
	if err := cmp.Or(readErr, message.check(app), addressErr, sessionErr); err != nil {
		reply = d.pipeline.Refuse(r.Context(), request, err)
	} else {
		reply = d.pipeline.Call(r.Context(), request)
	}
	w.Header().Set(rest.TraceHeader, reply.TraceID)
	if reply.Err != nil && refusesRequest(reply.Err.Reason) {
		googleapi.WriteError(w, reply.Err)
		return
	}
	write(w, executeResponse{message.identifier, outcomeOf(reply), jsontext.Value(reply.Session.Params)})
}

func (m *executeRequest) check(app string) error {
	if len(m.MockConfig) > 0 {
		// Whoever asks for a mock must not get the real thing.
		const message = "the gateway mocks no tools; leave mockConfig out to make a real call"
		return &connectors.Error{Reason: connectors.Unsupported, Message: message, Cause: errors.New("the request has a mockConfig")}
	}
	return checkRepeated("parent", m.Parent, app)
}

// session reads the variables, or the parts of a ToolContext that a session has.
func (m *executeRequest) session() (connectors.Session, error) {
	if m.Context == "" {
		return connectors.Session{Params: json.RawMessage(m.Variables)}, nil
	}
	if m.Variables != "" {
		return connectors.Session{}, badRequest("two sessions", `the request has "variables" or "context", not both`)
	}
	var context struct {
		SessionID string `json:"sessionId"`
		// These are two names for one thing.
		State     object `json:"state"`
		Variables object `json:"variables"`
	}
	err := reworded(jsonv2.Unmarshal([]byte(m.Context), &context, eitherSpelling), "/context")
	return connectors.Session{ID: context.SessionID, Params: json.RawMessage(cmp.Or(context.State, context.Variables))}, err
}

// refusesRequest tells the failures that get an HTTP status from those of the
// tool's run, which CES reports to the model in a 200. Google's clients resend
// executeTool after a 503 or 504, so no call that may have been sent can have one.
func refusesRequest(reason connectors.Reason) bool {
	switch reason {
	case connectors.BadRequest, connectors.TooLarge, connectors.Unauthenticated, connectors.PermissionDenied,
		connectors.NotFound, connectors.Unsupported, connectors.RateLimited, connectors.Overloaded:
		return true
	default:
		return false
	}
}

func outcomeOf(reply *pipeline.Reply) outcome {
	switch call := reply.ToolCall; {
	case reply.Err != nil:
		return outcome{Error: reply.Err.Message}
	case call != nil:
		// Without an error, a CES client would take the whole object for the function's result.
		return outcome{
			Error:    "the function has not run, because it is the client that runs it; toolCall has the checked call",
			ToolCall: &toolCall{call.Tool, call.Action, jsontext.Value(call.Input)},
		}
	case reply.Response != nil:
		return outcome{Output: jsontext.Value(reply.Response.Body)}
	default:
		return outcome{Output: jsontext.Value(reply.Output)} // a callback's dict
	}
}
