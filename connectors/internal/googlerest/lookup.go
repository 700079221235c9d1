package googlerest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/toolgw/toolgw/connectors"
)

// Lookup holds metadata that is read on first use. Calls that arrive during a
// read share its outcome. A failure is not kept, so the next call reads again.
type Lookup[T any] struct {
	// Read runs with the context and Sender of the call that came first.
	Read func(context.Context, connectors.Sender) (T, error)
	// MaxAge is how long a value serves. Zero means for good.
	MaxAge time.Duration

	mu     sync.Mutex
	latest *reading[T]
}

// reading is one run of Read. Its fields are fixed once done is closed.
type reading[T any] struct {
	done  chan struct{}
	value T
	err   error
	ended time.Time
	// abandoned says that the outcome tells of the first call, which left or
	// panicked, and not of Google.
	abandoned bool
}

// Get returns the value, reading it where there is none or it is too old.
func (l *Lookup[T]) Get(ctx context.Context, sender connectors.Sender) (T, error) {
	for {
		r, first := l.join()
		if first {
			l.run(ctx, sender, r)
			return r.outcome()
		}
		select {
		case <-r.done:
			if !r.abandoned {
				return r.outcome()
			}
		case <-ctx.Done():
			var none T
			return none, Failure(connectors.UpstreamUnreachable, "the call ended while it waited for Google to describe the tool, so nothing was sent")
		}
	}
}

func (l *Lookup[T]) join() (r *reading[T], first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil || l.spent(l.latest) {
		l.latest, first = &reading[T]{done: make(chan struct{}), abandoned: true}, true
	}
	return l.latest, first
}

func (l *Lookup[T]) spent(r *reading[T]) bool {
	select {
	case <-r.done:
		return r.abandoned || r.err != nil || (l.MaxAge > 0 && time.Since(r.ended) > l.MaxAge)
	default:
		return false
	}
}

func (l *Lookup[T]) run(ctx context.Context, sender connectors.Sender, r *reading[T]) {
	defer close(r.done)
	r.value, r.err = l.Read(ctx, sender)
	r.ended, r.abandoned = time.Now(), r.err != nil && ctx.Err() != nil
}

// outcome gives each call an error of its own, to put its trace id in.
func (r *reading[T]) outcome() (T, error) {
	if failure, ok := errors.AsType[*connectors.Error](r.err); ok {
		return r.value, new(*failure)
	}
	return r.value, r.err
}
