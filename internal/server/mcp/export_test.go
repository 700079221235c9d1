package mcp

import (
	"net/http"

	"github.com/toolgw/toolgw/internal/pipeline"
)

// NewSDKOnlyHandler is NewHandler without the direct path.
func NewSDKOnlyHandler(p *pipeline.Pipeline, version string) http.Handler {
	h := NewHandler(p, version).(*handler)
	h.alwaysSDK = true
	return h
}

// TakesDirectPath reports whether a request would be answered without the SDK.
func TakesDirectPath(header http.Header, body string) bool {
	messages, batch, err := parse([]byte(body))
	if err != nil || batch {
		return false
	}
	plain, _ := isPlainCall(header, &messages[0])
	return plain
}
