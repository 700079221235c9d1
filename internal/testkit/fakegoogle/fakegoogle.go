// Package fakegoogle has loopback fakes of the Google APIs that the gateway
// itself calls. Every request and reply is checked against the API's discovery
// document. They serve plain HTTP, as emulators do, and stop when the test ends.
package fakegoogle

import (
	"encoding/json"
	"net/http"
	"sync"
	"testing"

	"github.com/toolgw/toolgw/internal/testkit"
	"github.com/toolgw/toolgw/internal/testkit/discovery"
)

// server is what the fakes share.
type server struct {
	*testkit.Upstream
	// Handler is the fake itself, for a test that serves it another way too.
	Handler http.Handler

	mu    sync.Mutex // also guards the state of the fake around it
	down  bool
	reads int
}

// object is a JSON reply.
type object = map[string]any

// start runs answer, under s.mu, for each request while the fake is up.
func (s *server) start(t testing.TB, api string, answer func(*http.Request) (int, object)) {
	t.Helper()
	s.Handler = discovery.Check(t, api, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.reads++
		code, reply := failure(http.StatusServiceUnavailable, "UNAVAILABLE", "The service is down.")
		if !s.down {
			code, reply = answer(r)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(reply)
	}))
	s.Upstream = testkit.NewUpstream(t, s.Handler.ServeHTTP)
}

func (s *server) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

// SetDown makes every request fail with 503, or work again.
func (s *server) SetDown(down bool) { s.change(func() { s.down = down }) }

// Reads counts the requests so far, failed ones too.
func (s *server) Reads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reads
}

func failure(code int, status, message string) (int, object) {
	return code, object{"error": object{"code": code, "status": status, "message": message}}
}
