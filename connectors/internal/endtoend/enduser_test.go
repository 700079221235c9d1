package endtoend_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/connectors/internal/kindtest"
	"github.com/toolgw/toolgw/internal/testkit/testgw"
)

const (
	readConnection = "GET /connections/crm"
	runAsUser      = "POST /ExecuteConnection:execute"
	userToken      = "end-user-token-0123"
)

// startAsUser serves crm, and fails the test if anything runs under the connection's own credentials.
func startAsUser(t *testing.T, auth, settings string) *cloud {
	t.Helper()
	c := start(t, testgw.Options{Settings: settings, Files: map[string]string{"crm.yaml": `
displayName: crm
description: Leads.
connectorSpec:
  name: ` + connection + `
  actions: [{entityOperation: {entityId: Lead, operation: LIST}, outputFields: [Name]}]
  endUserAuthConfig: ` + auth}})
	t.Cleanup(func() {
		if len(c.received(listLeads)) > 0 {
			t.Error("a call ran as the connection's admin")
		}
		if strings.Contains(c.Logs(), userToken) {
			t.Error("the log holds the user's token")
		}
	})
	return c
}

func inSession(session string) string { return `{"tool":"crm","session":` + session + `}` }

func (c *cloud) dynamicAuthConfig(t *testing.T) []byte {
	t.Helper()
	return decode[map[string]json.RawMessage](t, c.sentOnce(t, runAsUser).Body)["dynamicAuthConfig"]
}

func TestAUsersCallNeverFallsBackToTheAdmin(t *testing.T) {
	c := startAsUser(t, `{oauth2AuthCodeConfig: {oauthToken: $session.params.token}}`, "")
	signedIn := inSession(`{"params":{"token":"` + userToken + `"}}`)
	for _, session := range []string{`{}`, `{"params":{"token":null}}`, `{"params":{"token":" "}}`, `{"payload":{"token":"` + userToken + `"}}`} {
		fails(t, c.Call(inSession(session)), connectors.MissingSessionValue, "token")
	}
	c.change(readConnection, answer{http.StatusOK, `{"authOverrideEnabled":false}`})
	fails(t, c.Call(signedIn), connectors.NotConfigured, "authOverrideEnabled")

	c.change(readConnection, answer{})
	gives(t, c.Call(signedIn), `{"200":{"connectorOutputPayload":[{"Name":"Ada"}]}}`)
	kindtest.EqualJSON(t, c.dynamicAuthConfig(t), `{"oauth2_auth_code_flow.access_token":"`+userToken+`"}`)

	c.change(runAsUser, refusal(http.StatusNotFound, "NOT_FOUND", "No such integration."))
	fails(t, c.Call(signedIn), connectors.UpstreamError, "No such integration.")

	c.change(runAsUser, answer{http.StatusOK, `{"executionFailed":true,"ErrorInfo":{"message":"` + userToken + ` has expired"}}`})
	reply := c.Call(signedIn)
	if fails(t, reply, connectors.UpstreamError, "[REDACTED] has expired"); strings.Contains(reply.Body, userToken) {
		t.Errorf("the reply holds the user's token: %s", reply.Body)
	}
}

func TestAJWTBearerRunsOnlyOnceItsKeysAreNamed(t *testing.T) {
	const auth = `{oauth2JwtBearerConfig: {issuer: shop, subject: $session.params.user, clientKey: $request.payload.key}}`
	signedIn := inSession(`{"params":{"user":"ada"},"payload":{"key":"` + userToken + `"}}`)
	fails(t, startAsUser(t, auth, "").Call(signedIn), connectors.NotConfigured, "jwtBearerKeys")

	c := startAsUser(t, auth, `tools: {crm: {jwtBearerKeys: {issuer: iss, subject: sub, clientKey: key}}}`)
	fails(t, c.Call(inSession(`{"params":{"user":"ada"}}`)), connectors.MissingSessionValue, "key")
	gives(t, c.Call(signedIn), `{"200":{"connectorOutputPayload":[{"Name":"Ada"}]}}`)
	kindtest.EqualJSON(t, c.dynamicAuthConfig(t), `{"iss":"shop","sub":"ada","key":"`+userToken+`"}`)
}
