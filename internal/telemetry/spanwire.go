package telemetry

import (
	"context"
	"slices"
	"unicode/utf8"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
)

// wireExporter writes a call's spans straight into protobuf. The SDK's exporter
// first builds a message for every attribute, which costs more than recording the
// span did. It still writes the resource, the scope and any unusual span, and its
// client still connects, compresses and retries.
//
// It serves one tracer, and so one resource and one scope.
type wireExporter struct {
	*otlptrace.Exporter
	client *wireClient
}

// wireClient adds the spans already encoded to what the SDK uploads.
type wireClient struct {
	otlptrace.Client
	// encoded needs no lock: the SDK never exports two batches at once.
	encoded []byte
}

// keptWireBuffer is the largest buffer worth keeping for the next batch.
const keptWireBuffer = 1 << 20

func newWireExporter(ctx context.Context, client otlptrace.Client) (sdktrace.SpanExporter, error) {
	wire := &wireClient{Client: client}
	exporter, err := otlptrace.New(ctx, wire)
	if err != nil {
		return nil, err
	}
	return wireExporter{exporter, wire}, nil
}

func (e wireExporter) ExportSpans(ctx context.Context, spans []sdktrace.ReadOnlySpan) error {
	if cap(e.client.encoded) > keptWireBuffer {
		e.client.encoded = nil
	}
	e.client.encoded = e.client.encoded[:0]
	var others []sdktrace.ReadOnlySpan
	for i, span := range spans {
		// The SDK takes the resource and the scope from the first.
		if i > 0 && isPlain(span) {
			e.client.encoded = appendSpan(e.client.encoded, span)
		} else {
			others = append(others, span)
		}
	}
	return e.Exporter.ExportSpans(ctx, others)
}

func (c *wireClient) UploadTraces(ctx context.Context, resources []*tracepb.ResourceSpans) error {
	// Unknown fields are written as they are, and read back as the fields they name.
	resources[0].GetScopeSpans()[0].ProtoReflect().SetUnknown(c.encoded)
	return c.Client.UploadTraces(ctx, resources)
}

// isPlain reports whether appendSpan would write all of a span.
func isPlain(span sdktrace.ReadOnlySpan) bool {
	unusual := func(a attribute.KeyValue) bool {
		kind := a.Value.Type()
		return kind != attribute.INT64 && (kind != attribute.STRING || !utf8.ValidString(a.Value.AsString()))
	}
	return len(span.Events())+len(span.Links())+span.DroppedAttributes()+span.DroppedEvents()+span.DroppedLinks() == 0 &&
		utf8.ValidString(span.Name()) && utf8.ValidString(span.Status().Description) &&
		!slices.ContainsFunc(span.Attributes(), unusual)
}

// Field numbers, from OTLP's trace.proto and common.proto.
const (
	scopeSpansField protowire.Number = 2

	traceIDField    protowire.Number = 1
	spanIDField     protowire.Number = 2
	traceStateField protowire.Number = 3
	parentIDField   protowire.Number = 4
	nameField       protowire.Number = 5
	kindField       protowire.Number = 6
	startField      protowire.Number = 7
	endField        protowire.Number = 8
	attributesField protowire.Number = 9
	statusField     protowire.Number = 15
	flagsField      protowire.Number = 16

	statusMessageField protowire.Number = 2
	statusCodeField    protowire.Number = 3

	keyField         protowire.Number = 1
	valueField       protowire.Number = 2
	stringValueField protowire.Number = 1
	intValueField    protowire.Number = 3
)

// appendSpan appends one entry of a ScopeSpans.
func appendSpan(out []byte, span sdktrace.ReadOnlySpan) []byte {
	own, parent := span.SpanContext(), span.Parent()
	traceID, spanID, parentID := own.TraceID(), own.SpanID(), parent.SpanID()
	flags := uint32(own.TraceFlags()) | uint32(tracepb.SpanFlags_SPAN_FLAGS_CONTEXT_HAS_IS_REMOTE_MASK)
	if parent.IsRemote() {
		flags |= uint32(tracepb.SpanFlags_SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK)
	}

	out, start := openMessage(out, scopeSpansField)
	out = appendBytes(appendBytes(out, traceIDField, traceID[:]), spanIDField, spanID[:])
	if parentID.IsValid() {
		out = appendBytes(out, parentIDField, parentID[:])
	}
	out = appendBytes(appendBytes(out, traceStateField, own.TraceState().String()), nameField, span.Name())
	out = appendVarint(out, kindField, int64(span.SpanKind())) // the API numbers the kinds as OTLP does
	out = protowire.AppendFixed64(protowire.AppendTag(out, startField, protowire.Fixed64Type), uint64(span.StartTime().UnixNano()))
	out = protowire.AppendFixed64(protowire.AppendTag(out, endField, protowire.Fixed64Type), uint64(span.EndTime().UnixNano()))
	out = protowire.AppendFixed32(protowire.AppendTag(out, flagsField, protowire.Fixed32Type), flags)
	for _, a := range span.Attributes() {
		out = appendAttribute(out, a)
	}
	return closeMessage(appendStatus(out, span.Status()), start)
}

func appendAttribute(out []byte, a attribute.KeyValue) []byte {
	out, pair := openMessage(out, attributesField)
	out, value := openMessage(appendBytes(out, keyField, a.Key), valueField)
	if a.Value.Type() == attribute.INT64 {
		out = appendVarint(out, intValueField, a.Value.AsInt64())
	} else {
		out = appendBytes(out, stringValueField, a.Value.AsString())
	}
	return closeMessage(closeMessage(out, value), pair)
}

func appendStatus(out []byte, status sdktrace.Status) []byte {
	out, start := openMessage(out, statusField)
	switch status.Code {
	case codes.Ok:
		out = appendVarint(out, statusCodeField, int64(tracepb.Status_STATUS_CODE_OK))
	case codes.Error:
		out = appendVarint(out, statusCodeField, int64(tracepb.Status_STATUS_CODE_ERROR))
		out = appendBytes(out, statusMessageField, status.Description)
	case codes.Unset:
	}
	return closeMessage(out, start)
}

func appendBytes[Text ~string | ~[]byte](out []byte, field protowire.Number, value Text) []byte {
	return append(protowire.AppendVarint(protowire.AppendTag(out, field, protowire.BytesType), uint64(len(value))), value...)
}

func appendVarint(out []byte, field protowire.Number, value int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(out, field, protowire.VarintType), uint64(value))
}

// openMessage leaves one byte for the length, which is enough for most.
func openMessage(out []byte, field protowire.Number) (opened []byte, start int) {
	out = append(protowire.AppendTag(out, field, protowire.BytesType), 0)
	return out, len(out)
}

func closeMessage(out []byte, start int) []byte {
	var room [10]byte
	return slices.Replace(out, start-1, start, protowire.AppendVarint(room[:0], uint64(len(out)-start))...)
}
