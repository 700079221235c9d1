package telemetry

import (
	"context"
	"encoding/hex"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// WithParent returns ctx with the W3C trace context that a caller sent, or ctx
// itself where traceparent is missing or malformed.
func WithParent(ctx context.Context, traceparent, tracestate string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent, "tracestate": tracestate})
}

// WithParentOf returns a request's context with the trace context of its headers.
func WithParentOf(r *http.Request) context.Context {
	return WithParent(r.Context(), r.Header.Get("Traceparent"), strings.Join(r.Header["Tracestate"], ","))
}

// Inject passes a span's context on to an upstream.
func Inject(header http.Header, span trace.SpanContext) {
	traceID, spanID, flags := span.TraceID(), span.SpanID(), byte(span.TraceFlags())
	text := append(make([]byte, 0, 55), "00-"...)
	text = append(hex.AppendEncode(text, traceID[:]), '-')
	text = append(hex.AppendEncode(text, spanID[:]), '-')
	header["Traceparent"] = []string{string(hex.AppendEncode(text, []byte{flags}))}
	if state := span.TraceState(); state.Len() > 0 {
		header["Tracestate"] = []string{state.String()}
	}
}
