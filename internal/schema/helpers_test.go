package schema_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/schema"
)

func compile(t testing.TB, source string) *schema.Validator {
	t.Helper()
	v, err := schema.Compile(json.RawMessage(source), schema.Options{})
	if err != nil {
		t.Fatalf("compiling %s: %v", source, err)
	}
	return v
}

// failure gives the error of a check, or an empty one where it passed.
func failure(t testing.TB, err error) *connectors.Error {
	t.Helper()
	if err == nil {
		return &connectors.Error{}
	}
	typed, ok := errors.AsType[*connectors.Error](err)
	if !ok {
		t.Fatalf("got the untyped error %v", err)
	}
	return typed
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// verdicts checks that the schema takes every valid input and no invalid one.
func verdicts(t *testing.T, source string, valid, invalid []string) {
	t.Helper()
	v := compile(t, source)
	for _, input := range valid {
		if err := v.Check(t.Context(), []byte(input)); err != nil {
			t.Errorf("%s refuses %s: %v", source, input, err)
		}
	}
	for _, input := range invalid {
		if got := failure(t, v.Check(t.Context(), []byte(input))); got.Reason != connectors.InvalidInput {
			t.Errorf("%s gives %q for %s, want INVALID_INPUT", source, got.Reason, input)
		}
	}
}

func quoteEach(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return quoted
}
