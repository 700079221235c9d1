package app

import (
	"fmt"
	"io"
	"net/http"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/server/admin"
	"github.com/toolgw/toolgw/internal/server/ces"
	"github.com/toolgw/toolgw/internal/server/mcp"
	"github.com/toolgw/toolgw/internal/server/rest"
	"github.com/toolgw/toolgw/internal/version"
)

// Handler serves every route.
func (a *App) Handler() http.Handler { return a.handler() }

func (a *App) routes() http.Handler {
	mux := http.NewServeMux()
	door := rest.Door{Pipeline: a.Pipeline}
	mux.Handle("/v1/call", a.authenticated(only(http.MethodPost, door.Call)))
	mux.Handle("/v1/callResult", a.authenticated(only(http.MethodPost, door.CallResult)))
	mux.Handle("/v1/functions", a.authenticated(only(http.MethodGet, door.Functions)))
	mux.Handle("/v1/projects/", a.authenticated(ces.NewHandler(a.Pipeline)))
	mux.Handle("/v3beta1/", a.authenticated(admin.NewHandler(a.registry)))

	overMCP := a.authenticated(mcp.NewHandler(a.Pipeline, version.Number()))
	mux.Handle("/mcp", overMCP)
	mux.Handle("/mcp/", overMCP)
	mux.Handle(resourceMetadataPath, only(http.MethodGet, a.resourceMetadata))
	mux.Handle(resourceMetadataPath+"/", only(http.MethodGet, a.resourceMetadata))

	a.mountConsole(mux)
	a.mountOps(mux)
	return a.guarded(a.sameOrigin(mux))
}

// OpsHandler serves the probes and the metrics alone, to any Host.
func (a *App) OpsHandler() http.Handler {
	mux := http.NewServeMux()
	a.mountOps(mux)
	return a.guarded(mux)
}

func (a *App) mountOps(mux *http.ServeMux) {
	mux.Handle("/healthz", only(http.MethodGet, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }))
	mux.Handle("/readyz", only(http.MethodGet, func(w http.ResponseWriter, _ *http.Request) {
		if a.draining.Load() {
			http.Error(w, "draining", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ready\n")
	}))
	mux.Handle("/metrics", only(http.MethodGet, a.Pipeline.Telemetry.MetricsHandler().ServeHTTP))
	mux.HandleFunc("/", notFound)
}

func notFound(w http.ResponseWriter, r *http.Request) {
	rest.WriteError(w, connectors.Errorf(connectors.NotFound, "this port serves nothing at %.200q", r.URL.Path))
}

// only refuses other methods in the error envelope, where ServeMux would use plain text.
func only(method string, handler http.HandlerFunc) http.Handler {
	refusal := fmt.Sprintf(`{"error":{"code":405,"status":"INVALID_ARGUMENT","reason":%q,"message":"this route takes %s"}}`+"\n", connectors.BadRequest, method)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == method || r.Method == http.MethodHead && method == http.MethodGet {
			handler(w, r)
			return
		}
		w.Header().Set("Allow", method)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusMethodNotAllowed)
		_, _ = io.WriteString(w, refusal)
	})
}
