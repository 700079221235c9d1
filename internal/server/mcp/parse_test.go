package mcp

import (
	"bytes"
	"encoding/json"
	"testing"
)

// member follows names through objects, as encoding/json reads them. It gives
// nil where the path does not exist.
func member(value []byte, names ...string) []byte {
	for _, name := range names {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return nil
		}
		value = members[name]
	}
	return value
}

// FuzzParse holds the parser to encoding/json, and the message that the SDK
// sees to the one that the door acts on.
func FuzzParse(f *testing.F) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"f","arguments":{"a":[1e400]},"_meta":{"toolgw/session":{"id":"s"}}}}`
	for _, seed := range []string{
		call, "\ufeff " + call + "\r\n", `[ {"id":"a"} , ` + call + `]`,
		`{ "params" : { "_meta" : { "toolgw\/session" : 1 } , "\u0061rguments" : null } , "id" : "\u00e9" }`,
		`{"params":[],"id":-9223372036854775808}`, `{"id":1,"id":2}`, `{"a":1,}`, `[1]`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		messages, _, err := parse(data)
		if err != nil {
			if refusal := errorResponse(idOfRefused(data), protocolError(err)); !json.Valid(refusal) {
				t.Fatalf("the refusal is not JSON: %q", refusal)
			}
			return
		}
		if !json.Valid(bytes.TrimPrefix(data, []byte("\ufeff"))) {
			t.Fatal("it parses, and is not JSON")
		}
		for _, m := range messages {
			for _, field := range []struct {
				path   []string
				got    part
				hidden bool
			}{
				{[]string{"id"}, m.id, false},
				{[]string{"method"}, m.method, false},
				{[]string{"params", "name"}, m.name, false},
				{[]string{"params", "arguments"}, m.arguments, true},
				{[]string{"params", "_meta", sessionKey}, m.session, true},
			} {
				want := member(m.whole.Value, field.path...)
				if !bytes.Equal(field.got.Value, want) {
					t.Errorf("%v is %s, want %s", field.path, field.got.Value, want)
				}
				if field.hidden && want != nil {
					want = []byte("null")
				}
				if got := member(m.forSDK(), field.path...); !bytes.Equal(got, want) {
					t.Errorf("for the SDK, %v is %s, want %s", field.path, got, want)
				}
			}
		}
	})
}
