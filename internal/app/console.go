package app

import "net/http"

func (a *App) mountConsole(*http.ServeMux) {}
