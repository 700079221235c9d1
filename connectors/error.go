package connectors

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

// Reason says why a call failed, and so whether the upstream may have got it.
type Reason string

// With these reasons the upstream did not get the call.
const (
	BadRequest             Reason = "BAD_REQUEST"
	InvalidInput           Reason = "INVALID_INPUT"
	MissingSessionValue    Reason = "MISSING_SESSION_VALUE"
	NotConfigured          Reason = "NOT_CONFIGURED"
	Unauthenticated        Reason = "UNAUTHENTICATED"
	PermissionDenied       Reason = "PERMISSION_DENIED"
	EgressDenied           Reason = "EGRESS_DENIED"
	NotFound               Reason = "NOT_FOUND"
	TooLarge               Reason = "TOO_LARGE"
	Unsupported            Reason = "UNSUPPORTED"
	RateLimited            Reason = "RATE_LIMITED"
	CredentialsUnavailable Reason = "CREDENTIALS_UNAVAILABLE"
	UpstreamUnreachable    Reason = "UPSTREAM_UNREACHABLE"
	CallbackFailed         Reason = "CALLBACK_FAILED"
	CircuitOpen            Reason = "CIRCUIT_OPEN"
	Overloaded             Reason = "OVERLOADED"
)

// With these reasons the upstream got the call, or may have.
const (
	UpstreamError    Reason = "UPSTREAM_ERROR"
	UpstreamBroken   Reason = "UPSTREAM_BROKEN"
	ResponseTooLarge Reason = "RESPONSE_TOO_LARGE"
	ResultFailed     Reason = "RESULT_FAILED"
	UpstreamTimeout  Reason = "UPSTREAM_TIMEOUT"
	Internal         Reason = "INTERNAL"
)

// HTTPStatus is the status of a reply that fails for this reason.
func (r Reason) HTTPStatus() int {
	code, _ := r.status()
	return code
}

// status gives the HTTP status and the name of the nearest google.rpc.Code.
func (r Reason) status() (int, string) {
	switch r {
	case BadRequest, InvalidInput:
		return http.StatusBadRequest, "INVALID_ARGUMENT"
	case MissingSessionValue, NotConfigured:
		return http.StatusBadRequest, "FAILED_PRECONDITION"
	case Unauthenticated:
		return http.StatusUnauthorized, "UNAUTHENTICATED"
	case PermissionDenied, EgressDenied:
		return http.StatusForbidden, "PERMISSION_DENIED"
	case NotFound:
		return http.StatusNotFound, "NOT_FOUND"
	case TooLarge:
		return http.StatusRequestEntityTooLarge, "INVALID_ARGUMENT"
	case Unsupported:
		return http.StatusNotImplemented, "UNIMPLEMENTED"
	case RateLimited:
		return http.StatusTooManyRequests, "RESOURCE_EXHAUSTED"
	case CredentialsUnavailable, UpstreamUnreachable, CallbackFailed:
		return http.StatusBadGateway, "UNAVAILABLE"
	case CircuitOpen, Overloaded:
		return http.StatusServiceUnavailable, "UNAVAILABLE"
	case UpstreamError, UpstreamBroken, ResponseTooLarge, ResultFailed:
		return http.StatusFailedDependency, "FAILED_PRECONDITION"
	case UpstreamTimeout:
		return http.StatusGatewayTimeout, "DEADLINE_EXCEEDED"
	default:
		return http.StatusInternalServerError, "INTERNAL"
	}
}

// Error is the outcome of a call that failed. No field holds a credential.
type Error struct {
	Reason Reason
	// Message is for the caller and its model. It may quote the input or the
	// upstream's body, so the gateway neither logs nor traces it.
	Message string
	// Violations lists the bad fields of an InvalidInput error.
	Violations []Violation
	// Upstream is the 4xx or 5xx answer behind an UpstreamError.
	Upstream *Response
	// RetryAfter is how long to wait before calling again; zero where unknown.
	RetryAfter time.Duration
	TraceID    string
	// Cause is for the log and the span. It quotes no input, result or session
	// value, and may be nil.
	Cause error
}

// Violation is one bad field of an input.
type Violation struct {
	// Field is a JSON Pointer into the input.
	Field       string `json:"field"`
	Description string `json:"description"`
}

// Errorf makes an Error whose Message is formatted as by fmt.Sprintf.
func Errorf(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return string(e.Reason) + ": " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// MarshalJSON writes the error as the content of Google's error envelope.
func (e *Error) MarshalJSON() ([]byte, error) {
	code, status := e.Reason.status()
	return json.Marshal(struct {
		Code       int         `json:"code"`
		Status     string      `json:"status"`
		Reason     Reason      `json:"reason"`
		Message    string      `json:"message"`
		TraceID    string      `json:"traceId,omitempty"`
		Violations []Violation `json:"violations,omitempty"`
		Upstream   *Response   `json:"upstream,omitempty"`
	}{code, status, e.Reason, e.Message, e.TraceID, e.Violations, e.Upstream})
}
