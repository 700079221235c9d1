// Package googleapi holds the conventions of Google's REST APIs that several
// doors share: the error envelope (AIP-193), protobuf JSON replies and page
// tokens (AIP-158). An error of an unknown type never reaches a reply.
package googleapi

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolgw/toolgw/connectors"
)

// httpStatuses is the mapping that google/rpc/code.proto documents.
var httpStatuses = map[codes.Code]int{
	codes.Canceled:           499,
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
	codes.NotFound:           http.StatusNotFound,
	codes.AlreadyExists:      http.StatusConflict,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.FailedPrecondition: http.StatusBadRequest,
	codes.Aborted:            http.StatusConflict,
	codes.OutOfRange:         http.StatusBadRequest,
	codes.Unimplemented:      http.StatusNotImplemented,
	codes.Unavailable:        http.StatusServiceUnavailable,
	codes.Unauthenticated:    http.StatusUnauthorized,
}

// WriteError answers with Google's error envelope. err is a *connectors.Error
// or a gRPC status error; any other is answered as INTERNAL, without its text.
func WriteError(w http.ResponseWriter, err error) {
	httpStatus, content := describe(err)
	body, err := json.Marshal(map[string]any{"error": content})
	if err != nil {
		WriteError(w, err)
		return
	}
	if failure, ok := content.(*connectors.Error); ok && failure.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(failure.RetryAfter.Seconds()))))
	}
	if httpStatus == http.StatusUnauthorized {
		// RFC 9110 section 15.5.2 requires a challenge with a 401.
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	write(w, httpStatus, body)
}

// describe gives the HTTP status for err and the content of its envelope.
func describe(err error) (int, any) {
	if failure, ok := errors.AsType[*connectors.Error](err); ok {
		return failure.Reason.HTTPStatus(), failure
	}
	s, ok := status.FromError(err)
	if !ok {
		s = status.New(codes.Internal, "internal error")
	}
	httpStatus, ok := httpStatuses[s.Code()]
	if !ok {
		httpStatus = http.StatusInternalServerError
	}
	return httpStatus, struct {
		Code    int    `json:"code"`
		Status  string `json:"status"`
		Message string `json:"message"`
	}{httpStatus, code.Code(s.Code()).String(), s.Message()}
}

// WriteMessage answers with m in Google's JSON form. Enums are names, or
// numbers where the query has $alt=json;enum-encoding=int.
func WriteMessage(w http.ResponseWriter, r *http.Request, m proto.Message) {
	// The raw query is searched because url.ParseQuery drops a pair that has an
	// unescaped semicolon, which is how people type this parameter.
	query := strings.ToLower(r.URL.RawQuery)
	numbers := strings.Contains(query, "enum-encoding%3dint") || strings.Contains(query, "enum-encoding=int")
	body, err := protojson.MarshalOptions{UseEnumNumbers: numbers}.Marshal(m)
	// protojson varies its spacing from build to build on purpose.
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, body)
	}
	if err != nil {
		WriteError(w, err)
		return
	}
	write(w, http.StatusOK, compact.Bytes())
}

func write(w http.ResponseWriter, httpStatus int, body []byte) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(httpStatus)
	_, _ = w.Write(append(body, '\n')) // A client that has left needs no answer.
}

// ReadBody reads a request's body of at most limit bytes, once gzip is undone,
// and drops a leading byte order mark. Its errors are of type *connectors.Error.
// The time that the body may take is the server's ReadTimeout.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	source := http.MaxBytesReader(w, r.Body, limit)
	// Google's API client for Java compresses every body unless told not to.
	if strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		unpacked, err := gzip.NewReader(source)
		if err != nil {
			return nil, connectors.Errorf(connectors.BadRequest, "the request's body is not gzip, as its Content-Encoding says: %v", err)
		}
		source = http.MaxBytesReader(w, unpacked, limit)
	}
	body, err := io.ReadAll(source)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, connectors.Errorf(connectors.TooLarge, "the request's body is larger than %d bytes", limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, connectors.Errorf(connectors.BadRequest, "the request's body did not arrive in time")
	}
	if err != nil {
		return nil, connectors.Errorf(connectors.BadRequest, "the request's body broke off: %v", err)
	}
	return bytes.TrimPrefix(body, []byte("\xef\xbb\xbf")), nil
}
