package testkit

import (
	"net/http"
	"net/http/httptest"
)

// InProcess is a transport that hands every request, whatever its host, to the
// handler and dials nothing. It suits testing/synctest, whose clock stands
// still while a socket is read.
type InProcess struct{ http.Handler }

// RoundTrip fails, as a connection would, where the request's context has ended.
func (p InProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	received := request.Clone(request.Context())
	if received.Body == nil {
		received.Body = http.NoBody
	}
	defer received.Body.Close()
	reply := httptest.NewRecorder()
	p.ServeHTTP(reply, received)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	response := reply.Result()
	response.Request = request
	return response, nil
}
