package rest

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/pipeline"
)

// TraceHeader carries the id of a reply's trace.
const TraceHeader = "Toolgw-Trace-Id"

// pooledReply is the largest buffer worth keeping for another reply.
const pooledReply = 64 << 10

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// WriteReply answers with a ToolCallResult.
func WriteReply(w http.ResponseWriter, reply *pipeline.Reply) {
	status := http.StatusOK
	if reply.Err != nil {
		status = reply.Err.Reason.HTTPStatus()
		if wait := reply.Err.RetryAfter; wait > 0 {
			w.Header().Set("Retry-After", strconv.FormatInt(int64((wait+time.Second-1)/time.Second), 10))
		}
	}
	if reply.TraceID != "" {
		w.Header()[TraceHeader] = []string{reply.TraceID}
	}
	buffer := buffers.Get().(*[]byte)
	*buffer = AppendReply((*buffer)[:0], reply)
	writeJSON(w, status, *buffer)
	if cap(*buffer) <= pooledReply {
		buffers.Put(buffer)
	}
}

// WriteError answers a request that is not a call with the same error envelope.
func WriteError(w http.ResponseWriter, err error) {
	failure, ok := errors.AsType[*connectors.Error](err)
	if !ok {
		failure = connectors.Errorf(connectors.Internal, "the gateway failed")
	}
	WriteReply(w, &pipeline.Reply{Err: failure})
}

// AppendReply appends a ToolCallResult and a newline. Outputs pass through
// without being parsed again.
func AppendReply(out []byte, reply *pipeline.Reply) []byte {
	out = appendNames(out, reply)
	switch {
	case reply.Err != nil:
		// json.Marshal would parse this again, and refuse an upstream's body that
		// the envelope takes past its limit on nesting.
		out = appendMember(out, "error", encoded(reply.Err.MarshalJSON()))
	case reply.ToolCall != nil:
		out = appendMember(out, "toolCall", encoded(json.Marshal(reply.ToolCall)))
	default:
		out = appendMember(out, "outputParameters", reply.Output)
	}
	if reply.Session.Params != nil {
		out = appendMember(out, "session", encoded(json.Marshal(reply.Session)))
	}
	return append(out, "}\n"...)
}

// appendNames opens a reply's object.
func appendNames(out []byte, reply *pipeline.Reply) []byte {
	out = append(out, '{')
	for _, member := range [...][2]string{{"tool", reply.Tool}, {"action", reply.Action}} {
		if member[1] != "" {
			// Invalid UTF-8 is the only error, and is written as U+FFFD.
			out, _ = jsontext.AppendQuote(appendMember(out, member[0], nil), member[1])
		}
	}
	return out
}

func appendMember(out []byte, name string, value []byte) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(append(append(append(out, '"'), name...), `":`...), value...)
}

// encoded takes a part of a reply, whose raw members were all checked on their way in.
func encoded(part []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return part
}

var jsonType = []string{"application/json"}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	header := w.Header()
	header["Content-Type"], header["Content-Length"] = jsonType, []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body) // a caller who has left cannot be told
}
