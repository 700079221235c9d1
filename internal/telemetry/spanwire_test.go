package telemetry

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
)

// receiver keeps its last upload as a collector would read it.
type receiver struct{ got tracepb.TracesData }

func (*receiver) Start(context.Context) error { return nil }
func (*receiver) Stop(context.Context) error  { return nil }

func (r *receiver) UploadTraces(_ context.Context, resources []*tracepb.ResourceSpans) error {
	wire, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: resources})
	if err = errors.Join(err, proto.Unmarshal(wire, &r.got)); err != nil {
		return err
	}
	slices.SortFunc(r.got.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans(), func(a, b *tracepb.Span) int {
		return bytes.Compare(a.GetSpanId(), b.GetSpanId())
	})
	return nil
}

// recordedSpans has every kind and status, under every sort of parent, and ends
// with three spans that are never plain.
func recordedSpans(ctx context.Context, name, text string, number int64) []sdktrace.ReadOnlySpan {
	recorder := tracetest.NewSpanRecorder()
	tracer := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)).Tracer(scopeName)
	state, _ := trace.ParseTraceState("vendor=1,other=2")
	remote := trace.ContextWithRemoteSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled, TraceState: state,
	}))
	local, _ := tracer.Start(remote, "parent")
	for _, parent := range []context.Context{ctx, remote, local} {
		for kind := range trace.SpanKindConsumer + 1 {
			for _, code := range []codes.Code{codes.Unset, codes.Error, codes.Ok} {
				_, span := tracer.Start(parent, name, trace.WithSpanKind(kind))
				span.SetAttributes(attribute.String("text", text), attribute.Int64("number", number))
				span.SetStatus(code, text)
				span.End()
			}
		}
	}
	for _, unusual := range []func(trace.Span){
		func(s trace.Span) { s.AddEvent("event") },
		func(s trace.Span) { s.AddLink(trace.LinkFromContext(remote)) },
		func(s trace.Span) { s.SetAttributes(attribute.Bool("flag", true)) },
	} {
		_, span := tracer.Start(ctx, name)
		unusual(span)
		span.End()
	}
	return recorder.Ended()
}

func FuzzSpansArriveAsTheSDKWouldSendThem(f *testing.F) {
	f.Add("execute_tool orders_getOrder", "größe", int64(201))
	f.Add("", "", int64(0))
	f.Add("bad \xff", "ok", int64(-1))
	f.Add("ok", "bad \xff", int64(1)<<62)
	for _, size := range []int{117, 118, 125, 126, 128, maxPayload} { // where lengths take another byte
		f.Add("long", strings.Repeat("x", size), int64(size))
	}
	f.Fuzz(func(t *testing.T, name, text string, number int64) {
		var want, got receiver
		exporter, err := newWireExporter(t.Context(), &got)
		if err != nil {
			t.Fatal(err)
		}
		spans := recordedSpans(t.Context(), name, text, number)
		for _, batch := range [][]sdktrace.ReadOnlySpan{spans, spans[:1], spans[5:9], nil} {
			if err := errors.Join(exporter.ExportSpans(t.Context(), batch), otlptrace.NewUnstarted(&want).ExportSpans(t.Context(), batch)); err != nil {
				t.Fatal(err)
			}
			if !proto.Equal(&want.got, &got.got) {
				t.Fatal(cmp.Diff(&want.got, &got.got, protocmp.Transform()))
			}
		}
	})
}

func TestOrdinarySpansAreWrittenDirectly(t *testing.T) {
	spans := recordedSpans(t.Context(), "call", "text", 1)
	for i, span := range spans {
		if want := i < len(spans)-3; isPlain(span) != want {
			t.Errorf("span %d: plain is %t, want %t", i, !want, want)
		}
	}
}
