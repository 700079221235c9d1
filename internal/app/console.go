package app

import (
	"errors"
	"net/http"

	"github.com/toolgw/toolgw/internal/server/console"
	"github.com/toolgw/toolgw/internal/version"
)

func (a *App) mountConsole(mux *http.ServeMux) {
	c := console.New(console.Config{
		Pipeline: a.Pipeline, Version: version.Number(), Authenticated: a.authenticated, Status: a.consoleStatus,
	})
	mux.Handle("/console", only(http.MethodGet, c.ServeHTTP))
	mux.Handle("/console/", c)
	a.console.Store(c)
	a.recordForAdmins()
}

// recordForAdmins spares a gateway the cost of recording until someone can look.
func (a *App) recordForAdmins() {
	if c := a.console.Load(); c != nil && a.current.Load().callers.HasAdmin() {
		c.Record()
	}
}

func (a *App) consoleStatus() console.Status {
	last := a.Status()
	status := console.Status{LoadedAt: last.Time, Warnings: last.Warnings, Open: a.Open()}
	if failed, ok := errors.AsType[*LoadError](last.Err); ok {
		status.Errors = failed.Problems
	}
	return status
}
