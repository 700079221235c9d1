package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cloud.google.com/go/dialogflow/cx/apiv3beta1/cxpb"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/toolgw/toolgw/internal/definition"
	"github.com/toolgw/toolgw/internal/store"
)

const (
	pollInterval = time.Second
	// readPatience is how long a read waits for other replicas' latest writes
	// before it answers with what this replica has.
	readPatience = time.Second
	// turnPatience is how long a write queues behind others.
	turnPatience = 15 * time.Second
)

// snapshot is the stored tools at one cursor. It is immutable.
type snapshot struct {
	cursor  store.Cursor
	entries map[string]*entry
	// names are the keys of entries, sorted.
	names []string
}

// entry is one stored tool. It is immutable, and is replaced only when its row
// changes, which is how the host knows what to compile again.
type entry struct {
	row store.Tool
	// resource has the tool's secrets, and public does not.
	resource, public *cxpb.Tool
	// definition is nil where the row is not a valid tool, and fault says why.
	definition *definition.Tool
	fault      error
}

func newEntry(row store.Tool) *entry {
	e := &entry{row: row, resource: &cxpb.Tool{}}
	// A field that this release does not know could be a protection, so such a
	// tool is not served. protojson's error is dropped: it can quote a secret.
	if protojson.Unmarshal([]byte(row.Body), e.resource) != nil {
		e.fault = errors.New("its stored form is not a Tool that this release can read")
		if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal([]byte(row.Body), e.resource) != nil {
			e.resource.Reset()
		}
	}
	e.resource.Name, e.resource.DisplayName = row.Name, row.DisplayName
	e.public = publicForm(e.resource)
	if e.fault == nil {
		e.definition, e.fault = definition.FromResource(e.resource)
	}
	return e
}

// entryFor reuses the entry that is being served where the row is the same.
func (s *snapshot) entryFor(row store.Tool) *entry {
	if e := s.entries[row.Name]; e != nil && e.row == row {
		return e
	}
	return newEntry(row)
}

// follow polls the store, sooner when woken, until ctx ends.
func (r *Registry) follow(ctx context.Context, wake <-chan struct{}) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-wake:
		}
		err := r.catchUp(ctx)
		if ctx.Err() != nil {
			return
		}
		switch wasOut := r.outage.Swap(err != nil); {
		case err != nil && !wasOut:
			r.logger.Error("cannot read the store; calls go on with the tools last read", "cause", err.Error())
		case err == nil && wasOut:
			r.logger.Info("the store can be read again")
		}
	}
}

// freshen lets a client read its own write through any replica. It returns what
// this replica has where the store is down or slow, and leaves reporting to the poll.
func (r *Registry) freshen(ctx context.Context) *snapshot {
	if r.store != nil && !r.outage.Load() {
		ctx, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		_ = r.catchUp(ctx)
	}
	return r.current.Load()
}

func (r *Registry) catchUp(ctx context.Context) error {
	if err := r.takeTurn(ctx); err != nil {
		return err
	}
	defer r.endTurn()
	var changes store.Changes
	err := r.store.Read(ctx, func(tx *store.Tx) (err error) {
		changes, err = tx.Changes(r.current.Load().cursor)
		return err
	})
	if err == nil {
		r.apply(changes, nil)
	}
	return err
}

func (r *Registry) takeTurn(ctx context.Context) error {
	select {
	case r.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w: waiting behind other requests: %w", store.ErrUnavailable, ctx.Err())
	}
}

func (r *Registry) endTurn() { <-r.turn }

// apply makes the host serve the changes. written, if not nil, is the entry that
// this replica has just compiled and stored. The caller holds the turn.
func (r *Registry) apply(changes store.Changes, written *entry) {
	old := r.current.Load()
	if old.entries != nil && changes.Cursor == old.cursor {
		return
	}
	next := &snapshot{cursor: changes.Cursor, entries: make(map[string]*entry, len(old.entries)+len(changes.Tools))}
	if !changes.Complete {
		maps.Copy(next.entries, old.entries)
	}
	for _, name := range changes.Deleted {
		delete(next.entries, name)
	}
	var changed []*entry
	for _, row := range changes.Tools {
		e := written
		if e == nil || e.row != row {
			e = old.entryFor(row)
		}
		if e != old.entries[row.Name] {
			changed = append(changed, e)
		}
		next.entries[row.Name] = e
	}
	next.names = slices.Sorted(maps.Keys(next.entries))

	tools := make([]*definition.Tool, 0, len(next.names))
	for _, name := range next.names {
		if e := next.entries[name]; e.fault == nil {
			tools = append(tools, e.definition)
		}
	}
	faults := r.host.SetStored(tools)
	r.current.Store(next)

	if changes.Complete {
		r.logger.Info("read all stored tools", "tools", len(next.names))
	}
	for _, e := range changed {
		if fault := errors.Join(e.fault, faults[e.row.Name]); fault != nil {
			r.logger.Error("a stored tool cannot be served; patch or delete it", "tool", e.row.Name, "displayName", e.row.DisplayName, "cause", fault.Error())
		}
	}
}
