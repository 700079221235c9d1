package pipeline

import (
	"context"
	"encoding/json"
	"runtime"
	"sync"
	"time"

	"github.com/toolgw/toolgw/connectors"
)

const (
	largeInput   = 32 << 10
	lanePatience = 30 * time.Second
)

// lanes let as many large inputs be validated at once as there are cores. A
// decoded input takes many times its size, and more at once would only share the
// CPU until each ran into the time limit on validation. Small ones never wait.
var lanes = make(chan struct{}, runtime.GOMAXPROCS(0))

// enterLane waits for a lane, and gives a function that leaves it.
func enterLane(ctx context.Context) (leave func(), err error) {
	select {
	case lanes <- struct{}{}:
		return sync.OnceFunc(func() { <-lanes }), nil
	case <-ctx.Done():
	case <-time.After(lanePatience):
	}
	failure := refusal(connectors.Overloaded, "too many large inputs", "the gateway is busy with other large inputs; nothing was sent, so call again shortly")
	failure.RetryAfter = time.Second
	return nil, failure
}

// inLane runs a check of value, in a lane where the value is large.
func inLane(ctx context.Context, value json.RawMessage, check func() error) error {
	if len(value) >= largeInput {
		leave, err := enterLane(ctx)
		if err != nil {
			return err
		}
		defer leave()
	}
	return check()
}

// leavingSender leaves its lane when the action turns to the network.
type leavingSender struct {
	connectors.Sender
	leave func()
}

func (s leavingSender) Send(ctx context.Context, request *connectors.Request) (*connectors.Response, error) {
	s.leave()
	return s.Sender.Send(ctx, request)
}
