package catalog

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/toolgw/toolgw/connectors"
)

// lazy keeps the first value that is made without error. Unlike sync.OnceValues
// it tries again after a failure, and a waiting call keeps its own deadline.
type lazy[T any] struct {
	value atomic.Pointer[T]
	// making is closed when the attempt in progress ends.
	making atomic.Pointer[chan struct{}]
}

func (l *lazy[T]) set(value T) { l.value.Store(&value) }

func (l *lazy[T]) peek() (value T, ok bool) {
	if kept := l.value.Load(); kept != nil {
		return *kept, true
	}
	return value, false
}

func (l *lazy[T]) get(ctx context.Context, create func() (T, error)) (T, error) {
	for {
		value, ok := l.peek()
		if ok {
			return value, nil
		}
		done := make(chan struct{})
		if l.making.CompareAndSwap(nil, &done) {
			return l.attempt(done, create)
		}
		if other := l.making.Load(); other != nil {
			select {
			case <-*other:
			case <-ctx.Done():
				cause := errors.New("the call ended while it waited for the tool's schema")
				return value, &connectors.Error{Reason: connectors.UpstreamUnreachable, Message: cause.Error(), Cause: cause}
			}
		}
	}
}

func (l *lazy[T]) attempt(done chan struct{}, create func() (T, error)) (T, error) {
	defer close(done)
	defer l.making.Store(nil)
	if value, ok := l.peek(); ok {
		return value, nil
	}
	value, err := create()
	if err == nil {
		l.set(value)
	}
	return value, err
}
