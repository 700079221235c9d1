// Package ces is the door for Google's CES clients: ToolService's three runtime
// methods and AgentService's ListAgents, in their REST form. Calls cross it as
// raw JSON, since a protobuf Struct would round their numbers.
package ces

import (
	"net/http"
	"regexp"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/pipeline"
	"github.com/toolgw/toolgw/internal/server/googleapi"
	"github.com/toolgw/toolgw/internal/server/rest"
)

// NewHandler serves the requests under /v1/projects/. Their caller must be in their context.
func NewHandler(p *pipeline.Pipeline) http.Handler { return door{p} }

type door struct {
	pipeline *pipeline.Pipeline
}

// route captures the app, a toolset's id where there is one, and what follows them.
var route = regexp.MustCompile(`^/v1/(projects/[^/]+/locations/[^/]+/apps/[^/]+?)(?:/toolsets/([^/]+))?(:\w+|/agents)$`)

func (d door) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var app, toolset, method string
	if parts := route.FindStringSubmatch(r.URL.Path); parts != nil {
		app, toolset, method = parts[1], parts[2], r.Method+" "+parts[3]
	}
	switch {
	case toolset == "" && method == "POST :executeTool":
		d.executeTool(w, r, app)
	case toolset == "" && method == "POST :retrieveToolSchema":
		answer(d, w, r, "retrieve_tool_schema", func(r *http.Request) (schemaResponse, error) { return d.retrieveToolSchema(r, app) })
	case toolset != "" && method == "POST :retrieveTools":
		answer(d, w, r, "retrieve_tools", func(r *http.Request) (toolsResponse, error) { return d.retrieveTools(r, app, app+"/toolsets/"+toolset) })
	case toolset == "" && method == "GET /agents":
		answer(d, w, r, "list_agents", func(r *http.Request) (jsontext.Value, error) { return d.listAgents(r, app) })
	default:
		googleapi.WriteError(w, connectors.Errorf(connectors.NotFound, "the gateway does not serve %.20s %.200q; of CES it has "+
			"POST /v1/APP:executeTool, POST /v1/APP:retrieveToolSchema, POST /v1/APP/toolsets/TOOLSET:retrieveTools and GET /v1/APP/agents, "+
			"where APP is projects/P/locations/L/apps/A", r.Method, r.URL.Path))
	}
}

// answer serves a request that is not a call, under a span of its own.
func answer[R any](d door, w http.ResponseWriter, r *http.Request, spanName string, read func(*http.Request) (R, error)) {
	ctx, span := d.pipeline.Telemetry.Tracer.Start(r.Context(), spanName, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()
	w.Header().Set(rest.TraceHeader, span.SpanContext().TraceID().String())
	response, err := read(r.WithContext(ctx))
	if err != nil {
		googleapi.WriteError(w, err)
		return
	}
	w.Header().Set("Cache-Control", "private, no-cache")
	write(w, response)
}

func write[R any](w http.ResponseWriter, response R) {
	// An upstream's body is passed on as /v1/call would pass it.
	body, err := jsonv2.Marshal(response, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	if err != nil {
		googleapi.WriteError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(append(body, '\n')) // a caller who has left cannot be told
}
