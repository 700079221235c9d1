package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolgw/toolgw/connectors"
)

type wording struct{ name, schema, input, want string }

func checkWording(t *testing.T, cases []wording) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if got := failure(t, compile(t, c.schema).Check(t.Context(), []byte(c.input))).Message; got != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestWordingOfKeywords(t *testing.T) {
	const closed = `{"properties":{"quantity":{},"sku":{}},"additionalProperties":false}`
	checkWording(t, []wording{
		{"type", `{"type":"integer"}`, `"5"`, `input: must be an integer, got "5"`},
		{"types", `{"type":["string","null"]}`, `5`, `input: must be a string or null, got 5`},
		{"path", `{"properties":{"a":{"items":{"properties":{"b":{"minimum":1}}}}}}`, `{"a":[{},{"b":0}]}`, `a[1].b: must be at least 1, got 0`},
		{"odd name", `{"additionalProperties":{"type":"null"}}`, `{"a b\n":1}`, `["a b\n"]: must be null, got 1`},
		{"exclusive bound", `{"exclusiveMaximum":1.50}`, `1.5`, `input: must be less than 1.50, got 1.5`},
		{"multiple", `{"multipleOf":0.01}`, `0.001`, `input: must be a multiple of 0.01, got 0.001`},
		{"enum", `{"enum":["open","paid","open"]}`, `"Paid"`, `input: must be one of "open", "paid", got "Paid"; did you mean "paid"?`},
		{"const", `{"const":2}`, `3`, `input: must be 2, got 3`},
		{"length in characters", `{"maxLength":1}`, `"😀😀"`, `input: must have at most 1 character, got 2`},
		{"two faults of a field", `{"minLength":3,"pattern":"^[A-Z]+$"}`, `"a"`, `input: must have at least 3 characters, got 1; must match the pattern ^[A-Z]+$, got "a"`},
		{"format", `{"format":"date"}`, `"31/01/2026"`, `input: must be a date such as 2026-01-31, got "31/01/2026"`},
		{"missing", `{"required":["n"],"properties":{"n":{"type":"integer","minimum":1}}}`, `{}`, `n: is required and must be an integer (at least 1)`},
		{"missing object", `{"required":["o"],"properties":{"o":{"type":"object","required":["x","y"]}}}`, `{}`, `o: is required and must be an object (with "x", "y")`},
		{"missing array", `{"required":["l"],"properties":{"l":{"type":"array","items":{"type":"string"}}}}`, `{}`, `l: is required and must be an array (each item a string)`},
		{"missing, declared in another part", `{"allOf":[{"properties":{"n":{"type":"integer"}}},{"required":["n"]}]}`, `{}`, `n: is required and must be an integer`},
		{"dependent", `{"dependentRequired":{"card":["cvc"]}}`, `{"card":1}`, `cvc: is required where "card" is given`},
		{"near name", closed, `{"quantiy":1}`, `quantiy: is not a known field; did you mean "quantity"?`},
		{"far name", closed, `{"colour":1}`, `colour: is not a known field; known fields: "quantity", "sku"`},
		{"near name of a missing field", `{"properties":{"quantity":{}},"required":["quantity"]}`, `{"Quantity":1}`, `quantity: is required; was "Quantity" meant for it?`},
		{"unevaluated", `{"allOf":[{"properties":{"name":{}}}],"unevaluatedProperties":false}`, `{"name":1,"nme":1}`, `nme: is not a known field; did you mean "name"?`},
		{"member's name", `{"propertyNames":{"maxLength":2}}`, `{"abc":1}`, `abc: its name must have at most 2 characters, got 3`},
		{"repeat", `{"uniqueItems":true}`, `[1,2,1.0]`, `2: must not repeat item 0, got 1.0`},
		{"contains", `{"contains":{"const":"admin"}}`, `["user"]`, `input: must have at least 1 item like this: "admin", got 0`},
		{"not together", `{"not":{"required":["a","b"]}}`, `{"a":1,"b":2}`, `b: is not allowed together with "a"`},
		{"false", `{"properties":{"a":false}}`, `{"a":1}`, `a: is not allowed`},
		{"then", `{"if":{"required":["a"]},"then":{"required":["b"]}}`, `{"a":1}`, `b: is required`},
		{"long value", `{"type":"null"}`, `"` + strings.Repeat("é", 100) + `"`, `input: must be null, got "` + strings.Repeat("é", 30) + `..."`},
		{"every field", `{"required":["c"],"additionalProperties":{"type":"string"}}`, `{"b":1,"a":2}`, "c: is required\na: must be a string, got 2\nb: must be a string, got 1"},
	})
}

func TestWordingOfChoices(t *testing.T) {
	const (
		card   = `{"type":"object","properties":{"kind":{"const":"card"},"number":{"type":"string"}},"required":["kind","number"]}`
		bank   = `{"type":"object","properties":{"kind":{"const":"bank"},"iban":{"type":"string"}},"required":["kind","iban"]}`
		tagged = `{"oneOf":[` + card + `,` + bank + `]}`
		pets   = `"$defs":{"Cat":{"required":["lives"]},"Dog":{"required":["bark"]}},"oneOf":[{"$ref":"#/$defs/Cat"},{"$ref":"#/$defs/Dog"}]`
	)
	checkWording(t, []wording{
		{"the tag selects", tagged, `{"kind":"bank","number":"1"}`, `iban: is required and must be a string`},
		{"unknown tag", tagged, `{"kind":"crad"}`, `kind: must be one of "card", "bank", got "crad"; did you mean "card"?`},
		{"missing tag", tagged, `{}`, `kind: is required and must be one of "card", "bank"`},
		{"missing tag and a clear leaning", tagged, `{"iban":5}`, "kind: is required and must be one of \"card\", \"bank\"\niban: must be a string, got 5"},
		{"nested choice", `{"anyOf":[{"type":"null"},` + tagged + `]}`, `{"kind":"card","number":4}`, `number: must be a string, got 4`},
		{"discriminator by name", `{` + pets + `,"discriminator":{"propertyName":"t"}}`, `{"t":"Dog"}`, `bark: is required`},
		{"discriminator by mapping", `{` + pets + `,"discriminator":{"propertyName":"t","mapping":{"woof":"#/$defs/Dog"}}}`, `{"t":"woof"}`, `bark: is required`},
		{"closest", `{"anyOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{"type":"integer"},"c":{}},"required":["b","c"]}]}`, `{"b":"x","c":1}`, `b: must be an integer, got "x"`},
		{"equally close", `{"oneOf":[{"required":["email"]},{"required":["phone","country"]},{"required":["id"]}]}`, `{}`, `email: is required; or else give "id"`},
		{"by type", `{"anyOf":[{"type":"string"},{"type":"array","items":{"type":"integer"}}]}`, `[1,"2"]`, `1: must be an integer, got "2"`},
		{"no type fits", `{"anyOf":[{"type":"object"},{"enum":[""]}]}`, `5`, `input: must be an object or "", got 5`},
		{"scalars", `{"anyOf":[{"type":"string","format":"uuid"},{"type":"string","maxLength":2}]}`, `"abc"`, `input: must be a UUID such as 123e4567-e89b-42d3-a456-426614174000, or must have at most 2 characters, got "abc"`},
		{"arrays by their items", `{"anyOf":[{"items":{"type":"string"}},{"items":{"type":"integer"}}]}`, `[1,2,true]`, `2: must be an integer, got true`},
		{"overlap passes", `{"oneOf":[{"type":"number"},{"type":"integer"}]}`, `1`, ``},
	})
}

func TestViolationsPointAtTheMember(t *testing.T) {
	v := compile(t, `{"properties":{"a/b":{"required":["~"],"additionalProperties":false}}}`)
	got := failure(t, v.Check(t.Context(), []byte(`{"a/b":{"x":1}}`))).Violations
	want := []connectors.Violation{{Field: "/a~1b/~0", Description: "is required"}, {Field: "/a~1b/x", Description: "is not a known field"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTwentyFieldsAreNamedAndNoneIsLogged(t *testing.T) {
	var members []string
	for i := range 500 {
		members = append(members, fmt.Sprintf(`"private%d":"private"`, i))
	}
	got := failure(t, compile(t, `{"additionalProperties":{"type":"null"}}`).Check(t.Context(), []byte("{"+strings.Join(members, ",")+"}")))
	if len(got.Violations) != 20 || !strings.HasSuffix(got.Message, "More fields are invalid.") {
		t.Errorf("got %d violations and the message %q", len(got.Violations), got.Message)
	}
	if strings.Contains(got.Cause.Error(), "private") {
		t.Errorf("the cause quotes the input: %v", got.Cause)
	}
}
