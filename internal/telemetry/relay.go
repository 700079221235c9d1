package telemetry

import (
	"context"
	"encoding/binary"
	"math/rand/v2"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// relayTracer is the tracer of a gateway that exports no spans. Until an observer
// wants them it only makes trace context, for the log and the upstream. The SDK
// would record every sampled span for no one, and it cannot be told to sample
// without recording.
type relayTracer struct {
	trace.Tracer
	sampler  sdktrace.Sampler
	observer *observerSlot
}

func (t relayTracer) Start(ctx context.Context, name string, options ...trace.SpanStartOption) (context.Context, trace.Span) {
	if t.observer.Load() != nil {
		return t.Tracer.Start(ctx, name, options...)
	}
	parent := trace.SpanContextFromContext(ctx)
	own := trace.SpanContextConfig{TraceID: parent.TraceID(), TraceState: parent.TraceState()}
	for !own.TraceID.IsValid() {
		binary.NativeEndian.PutUint64(own.TraceID[:8], rand.Uint64())
		binary.NativeEndian.PutUint64(own.TraceID[8:], rand.Uint64())
	}
	for !own.SpanID.IsValid() {
		binary.NativeEndian.PutUint64(own.SpanID[:], rand.Uint64())
	}
	decision := t.sampler.ShouldSample(sdktrace.SamplingParameters{ParentContext: ctx, TraceID: own.TraceID, Name: name}).Decision
	own.TraceFlags = parent.TraceFlags().WithSampled(decision == sdktrace.RecordAndSample)
	ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(own))
	return ctx, trace.SpanFromContext(ctx)
}
