// Package discovery holds fakes of Google's APIs, and their clients, to the
// discovery documents in the google.golang.org/api module. A fake written from
// the same misunderstanding as the code it tests then still fails.
package discovery

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

// Check passes requests on to next, and fails the test on a request or reply
// that the API, such as "connectors/v2", does not describe: its method, path,
// query parameters, field names, types or enum values. A reply of 400 or above
// must be Google's error envelope.
func Check(t testing.TB, api string, next http.Handler) http.Handler {
	t.Helper()
	d, err := load(api)
	if err != nil {
		t.Fatalf("reading the discovery document of %s: %v", api, err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client left
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		a := &audit{document: d, numericEnums: strings.Contains(r.URL.Query().Get("$alt"), "enum-encoding=int")}
		m := a.request(r, body)
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		if m != nil && r.Context().Err() == nil {
			a.reply(m, reply)
		}
		for _, fault := range a.faults {
			t.Errorf("%s: %s %s: %s", api, r.Method, r.URL.EscapedPath(), fault)
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	})
}

func (a *audit) request(r *http.Request, body []byte) *method {
	m := a.find(r.Method, r.URL.EscapedPath())
	if m == nil {
		a.faultf("no such method")
		return nil
	}
	a.query(m, r.URL.RawQuery)
	switch {
	case len(body) == 0:
	case m.Request == nil:
		a.faultf("%s takes no body", m.ID)
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		a.faultf("the request's Content-Type is not application/json")
	default:
		a.body("request", a.requestShape(m), body)
	}
	return m
}

// requestShape lets a generated client repeat the path's parameters in the body,
// as it does. Documents leave them out of the request's schema.
func (a *audit) requestShape(m *method) *shape {
	if !a.numericEnums {
		return m.Request
	}
	whole := *a.Schemas[m.Request.Ref]
	whole.Properties = map[string]*shape{}
	for name, parameter := range m.Parameters {
		if parameter.Location == "path" {
			whole.Properties[name] = parameter
		}
	}
	maps.Copy(whole.Properties, a.Schemas[m.Request.Ref].Properties)
	return &whole
}

func (a *audit) query(m *method, raw string) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		a.faultf("the query is malformed: %v", err)
	}
	delete(query, "$alt") // generated clients send it, and no document lists it
	for name, values := range query {
		parameter := m.Parameters[name]
		if parameter == nil {
			parameter = a.Parameters[name]
		}
		if parameter == nil || parameter.Location != "query" {
			a.faultf("%s has no query parameter %q", m.ID, name)
			continue
		}
		if len(values) > 1 && !parameter.Repeated {
			a.faultf("the query parameter %s is repeated", name)
		}
		for _, value := range values {
			if !spells(parameter, value) {
				a.faultf("the query parameter %s: %q is not %s", name, value, parameter)
			}
		}
	}
}

func (a *audit) reply(m *method, reply *httptest.ResponseRecorder) {
	if reply.Code < http.StatusBadRequest {
		if m.Response != nil {
			a.body("reply", m.Response, reply.Body.Bytes())
		}
		return
	}
	var envelope struct {
		Error struct {
			Code            int
			Status, Message string
		}
	}
	err := json.Unmarshal(reply.Body.Bytes(), &envelope)
	if e := envelope.Error; err != nil || e.Code != reply.Code || e.Status == "" || e.Message == "" {
		a.faultf("the %d reply is not an error envelope with that code, a status and a message (AIP-193)", reply.Code)
	}
}
