package pipeline

import (
	"context"
	"encoding/json"
	"time"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/catalog"
	"github.com/toolgw/toolgw/internal/upstream"
)

// listTimeout is how long a list waits for the schemas that only Google knows.
const listTimeout = 10 * time.Second

type offlineKey struct{}

// withoutNetwork makes lookups under ctx fail, for a dry run.
func withoutNetwork(ctx context.Context) context.Context {
	return context.WithValue(ctx, offlineKey{}, true)
}

// lookupSender sends the reads of a tool's schemas that are no part of a call.
type lookupSender struct {
	pipeline *Pipeline
	tool     *catalog.Tool
}

func (s lookupSender) Send(ctx context.Context, request *connectors.Request) (*connectors.Response, error) {
	if ctx.Value(offlineKey{}) != nil {
		return (&upstream.Rehearsal{Target: s.tool.Target}).Send(ctx, request)
	}
	ctx, cancel := context.WithTimeout(ctx, s.tool.Timeout)
	defer cancel()
	exchange := &upstream.Exchange{Target: s.tool.Target, Retries: 1, Session: &connectors.Session{}, Hold: s.pipeline.Budget.Hold()}
	defer exchange.Hold.Release()
	defer exchange.Finish(false)
	return exchange.Send(ctx, request)
}

func (p *Pipeline) discover(ctx context.Context, tool *catalog.Tool) error {
	ctx, cancel := context.WithTimeout(ctx, tool.Timeout)
	defer cancel()
	return tool.Discover(ctx, lookupSender{p, tool})
}

// Schema gives an action's input schema as models see it. It checks no permission.
func (p *Pipeline) Schema(ctx context.Context, action *catalog.Action) (json.RawMessage, error) {
	return action.Schema(ctx, lookupSender{p, action.Tool})
}
