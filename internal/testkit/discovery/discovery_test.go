package discovery_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/toolgw/toolgw/internal/testkit"
	"github.com/toolgw/toolgw/internal/testkit/discovery"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// spy notes failures instead of failing.
type spy struct {
	testing.TB
	faults []string
}

func (s *spy) Errorf(format string, args ...any) {
	s.faults = append(s.faults, fmt.Sprintf(format, args...))
}

func TestCheck(t *testing.T) {
	const (
		lead   = "/v2/projects/example.com:p/locations/l/connections/c/entityTypes/Lead"
		action = "/v2/projects/p/locations/l/connections/c/actions/send"
		secret = "/v1/projects/p/secrets/s/versions/1"
	)
	for _, tc := range []struct {
		name, api, request, body, mediaType string
		status                              int
		reply, fault                        string
	}{
		{name: "a good list", request: "GET " + lead + "/entities?pageSize=5&sortBy=a&sortBy=b&alt=json", reply: `{"entities":[{"fields":{"a":[1]}}]}`},
		{name: "a good body", request: "POST " + action + ":execute", body: `{"parameters":{"n":12345678901234567890}}`},
		{name: "an escaped id", request: "GET " + lead + "/entities/a%2Fb%3Ac"},
		{name: "a good error", request: "GET " + lead, status: 404, reply: `{"error":{"code":404,"status":"NOT_FOUND","message":"no"}}`},
		{name: "enums as numbers where asked", request: "GET " + lead + "?$alt=json%3Benum-encoding=int", reply: `{"operations":[1]}`},
		{name: "a generated client's whole message", request: "POST " + action + ":execute?$alt=json%3Benum-encoding=int", body: `{"name":"n"}`},

		{name: "path parameter in the body", request: "POST " + action + ":execute", body: `{"name":"n"}`, fault: `no field "name"`},
		{name: "path", request: "GET " + lead + "/rows", fault: "no such method"},
		{name: "unescaped slash", request: "GET " + lead + "/entities/a/b", fault: "no such method"},
		{name: "custom method", request: "GET " + lead + "/entities/a:purge", fault: "no such method"},
		{name: "method", request: "PUT " + lead + "/entities/1", fault: "no such method"},
		{name: "query name", request: "GET " + lead + "/entities?filter=x", fault: `no query parameter "filter"`},
		{name: "path parameter in the query", request: "GET " + lead + "/entities?parent=x", fault: `no query parameter "parent"`},
		{name: "query syntax", request: "GET " + lead + "/entities?conditions=%zz", fault: "malformed"},
		{name: "query type", request: "GET " + lead + "/entities?pageSize=5.0", fault: "integer (int32)"},
		{name: "query enum", request: "GET " + lead + "?view=FULL", fault: "one of"},
		{name: "query repeat", request: "GET " + lead + "/entities?pageToken=a&pageToken=b", fault: "repeated"},
		{name: "body on a GET", request: "GET " + lead, body: `{}`, fault: "takes no body"},
		{name: "media type", request: "POST " + lead + "/entities", body: `{}`, mediaType: "text/plain", fault: "Content-Type"},
		{name: "request syntax", request: "POST " + lead + "/entities", body: `{} x`, fault: "request is not a JSON message"},
		{name: "request field", request: "POST " + action + ":execute", body: `{"executionConfig":{"header":""}}`, fault: `request.executionConfig has no field "header"`},
		{name: "request type", request: "POST " + lead + "/entities", body: `{"fields":[]}`, fault: "request.fields"},
		{name: "reply field", request: "GET " + lead + "/entities", reply: `{"entities":[{"values":{}}]}`, fault: `reply.entities[0] has no field "values"`},
		{name: "reply type", request: "GET " + lead, reply: `{"jsonSchema":{"type":"object"}}`, fault: "of type array"},
		{name: "reply boolean", request: "GET " + lead, reply: `{"fields":[{"key":"true"}]}`, fault: "of type boolean"},
		{name: "reply range", request: "GET " + lead, reply: `{"jsonSchema":{"maxItems":3000000000}}`, fault: "int32"},
		{name: "reply map value", request: "GET " + lead, reply: `{"metadata":{"a":1}}`, fault: "reply.metadata.a"},
		{name: "reply enum", request: "GET " + lead, reply: `{"operations":["UPSERT"]}`, fault: "one of"},
		{name: "reply enum as a number", request: "GET " + lead, reply: `{"operations":[1]}`, fault: "one of"},
		{name: "reply bytes", api: "secretmanager/v1", request: "GET " + secret + ":access", reply: `{"payload":{"data":"!"}}`, fault: "byte"},
		{name: "reply int64", api: "secretmanager/v1", request: "GET " + secret + ":access", reply: `{"payload":{"dataCrc32c":7}}`, fault: "int64"},
		{name: "reply time", api: "secretmanager/v1", request: "GET " + secret, reply: `{"createTime":"today"}`, fault: "google-datetime"},
		{name: "error envelope", request: "GET " + lead, status: 403, reply: `{"error":"no"}`, fault: "error envelope"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := &spy{TB: t}
			status, reply := cmp.Or(tc.status, http.StatusOK), cmp.Or(tc.reply, "{}")
			handler := discovery.Check(s, cmp.Or(tc.api, "connectors/v2"), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) != tc.body {
					t.Errorf("the fake got the body %q", body)
				}
				w.WriteHeader(status)
				_, _ = io.WriteString(w, reply)
			}))
			method, target, _ := strings.Cut(tc.request, " ")
			request := httptest.NewRequest(method, target, strings.NewReader(tc.body))
			request.Header.Set("Content-Type", cmp.Or(tc.mediaType, "application/json"))
			got := httptest.NewRecorder()
			handler.ServeHTTP(got, request)

			if got.Code != status || got.Body.String() != reply {
				t.Errorf("the client got %d %s", got.Code, got.Body)
			}
			if tc.fault == "" && len(s.faults) > 0 || tc.fault != "" && (len(s.faults) != 1 || !strings.Contains(s.faults[0], tc.fault)) {
				t.Errorf("faults = %q, want %q", s.faults, tc.fault)
			}
		})
	}
}
