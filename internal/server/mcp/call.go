package mcp

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/catalog"
	"github.com/toolgw/toolgw/internal/pipeline"
	"github.com/toolgw/toolgw/internal/server/rest"
	"github.com/toolgw/toolgw/internal/telemetry"
)

// sessionHeader holds the session of calls that have none in _meta.
const sessionHeader = "Toolgw-Session"

var serverSpan = trace.WithSpanKind(trace.SpanKindServer)

// call answers a tools/call. A failure is a result, which the model gets to
// read, unless the function does not exist.
func (d *door) call(ctx context.Context, x *exchange, m *message) (result, *jsonrpc.Error) {
	ctx = telemetry.WithParent(ctx, m.traceparent.text(), m.tracestate.text())
	request := pipeline.Request{
		Call:     connectors.Call{Function: m.name.text(), Input: []byte(m.arguments.Value), Agent: x.agent, IdempotencyKey: x.idempotencyKey},
		Audience: x.audience(ctx), MCPMethod: methodCallTool, Hold: x.hold,
	}
	var reply *pipeline.Reply
	var err error
	switch request.Session, err = x.sessionOf(m); {
	case request.Function == "":
		reply = d.pipeline.Refuse(ctx, request, badRequest("the call names no function", "params.name must name a function"))
		reply.UnknownFunction = true
	case err != nil:
		reply = d.pipeline.Refuse(ctx, request, err)
	case request.Function == catalog.ListAgents && x.isRoot():
		reply = d.listAgents(ctx, request)
	default:
		reply = d.pipeline.Call(ctx, request)
	}
	if x.replyHeader != nil {
		x.replyHeader[rest.TraceHeader] = []string{reply.TraceID}
	}
	if reply.UnknownFunction {
		return result{}, protocolError(reply.Err)
	}
	return resultOf(reply), nil
}

func (x *exchange) sessionOf(m *message) (connectors.Session, error) {
	switch {
	case m.session.Value != nil && m.session.Kind() != 'n':
		return rest.ParseSession([]byte(m.session.Value))
	case len(x.sessionHeader) == 0:
		return x.session, nil
	case len(x.sessionHeader) > 1:
		return connectors.Session{}, badRequest("a repeated header", "give the %s header once", sessionHeader)
	}
	session, err := rest.ParseSession([]byte(x.sessionHeader[0]))
	if err != nil {
		err = badRequest("a bad session header", "the %s header: %s", sessionHeader, failureOf(err).Message)
	}
	return session, err
}
