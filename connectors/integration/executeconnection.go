package integration

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/connectors/internal/googlerest"
)

// routeMaxAge bounds how long it goes unnoticed that a connection has stopped
// taking end users' credentials.
const routeMaxAge = time.Minute

// route is how the integration reaches a connection.
type route struct {
	service, host string
}

func (c *connection) readRoute(ctx context.Context, sender connectors.Sender) (route, error) {
	var reply struct {
		AuthOverrideEnabled bool   `json:"authOverrideEnabled"`
		Host                string `json:"host"`
		ServiceDirectory    string `json:"serviceDirectory"`
		TLSServiceDirectory string `json:"tlsServiceDirectory"`
	}
	if err := c.api.Read(ctx, sender, "the connection", "/v1/"+c.name.Full, &reply); err != nil {
		return route{}, err
	}
	if !reply.AuthOverrideEnabled {
		return route{}, googlerest.Failure(connectors.NotConfigured, "the tool has an endUserAuthConfig, but "+c.name.Full+
			" would ignore it and use its own credentials; set authOverrideEnabled on the connection")
	}
	if reply.Host != "" {
		return route{reply.TLSServiceDirectory, reply.Host}, nil
	}
	return route{service: reply.ServiceDirectory}, nil
}

// variables are the input variables of Google's ExecuteConnection template.
type variables struct {
	ConnectionName string            `json:"connectionName"`
	ServiceName    string            `json:"serviceName"`
	Host           string            `json:"host"`
	Operation      string            `json:"operation"`
	Entity         string            `json:"entity,omitempty"`
	Action         string            `json:"action,omitempty"`
	EntityID       string            `json:"entityId,omitempty"`
	FilterClause   string            `json:"filterClause,omitempty"`
	PageSize       json.RawMessage   `json:"pageSize,omitzero"`
	PageToken      string            `json:"pageToken,omitempty"`
	SortByColumns  []string          `json:"sortByColumns,omitempty"`
	Payload        json.RawMessage   `json:"connectorInputPayload,omitzero"`
	Auth           map[string]string `json:"dynamicAuthConfig"`
}

func (u *endUser) execute(ctx context.Context, sender connectors.Sender, op *operation, args arguments, id identity) (json.RawMessage, error) {
	to, err := u.route.Get(ctx, sender)
	if err != nil {
		return nil, err
	}
	v := variables{
		ConnectionName: op.connection.name.Full, ServiceName: to.service, Host: to.host,
		Operation: op.verb.integrationName, Entity: op.subject, EntityID: args.id,
		FilterClause: args.filter, PageToken: args.pageToken, Auth: id.config,
	}
	if op.verb == execute {
		v.Entity, v.Action = "", op.subject
	}
	if op.verb.takesBody {
		v.Payload = args.body
	}
	if args.pageSize != "" {
		v.PageSize = json.RawMessage(args.pageSize)
	}
	if args.sortBy != "" {
		v.SortByColumns = []string{args.sortBy}
	}
	body, err := u.api.Call(ctx, sender, googlerest.Request{
		Method: http.MethodPost, Path: u.path, Query: url.Values{"triggerId": {"api_trigger/ExecuteConnection"}},
		Body: v, Secrets: id.secrets,
	})
	if err != nil {
		return nil, err
	}
	if body, err = op.trimmed(body, member("connectorOutputPayload", each(only(op.outputFields)))); err != nil {
		return nil, err
	}
	return body, executionFailure(body)
}

// executionFailure finds a failure that the integration reported with HTTP 200.
func executionFailure(body json.RawMessage) error {
	var outputs map[string]json.RawMessage
	if err := googlerest.Decode(body, &outputs); err != nil {
		return err
	}
	failed, detail := string(outputs["executionFailed"]) == "true", body
	// Application Integration puts backticks around its own variables.
	for _, name := range []string{"error", "ErrorInfo", "`ErrorInfo`"} {
		if reportsError(outputs[name]) {
			failed, detail = true, outputs[name]
		}
	}
	if !failed {
		return nil
	}
	const summary = "the ExecuteConnection integration reported a failed execution"
	failure := connectors.Errorf(connectors.UpstreamError, "%s: %.500s", summary, detail)
	failure.Upstream, failure.Cause = googlerest.Result(body), errors.New(summary)
	return failure
}

// reportsError tells an error from a variable that was declared and left empty.
func reportsError(value json.RawMessage) bool {
	var text string
	if json.Unmarshal(value, &text) == nil {
		return text != ""
	}
	var details struct{ Message string }
	return json.Unmarshal(value, &details) == nil && details.Message != ""
}
