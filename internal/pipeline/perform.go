package pipeline

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/upstream"
)

// perform takes an authorized call through the rest of the pipeline.
func (c *call) perform(ctx context.Context) error {
	if c.action == nil {
		return c.browse(ctx)
	}
	return c.admitted(ctx, func(ctx context.Context) error {
		if err := c.runBeforeCallbacks(ctx); err != nil || c.reply.Output != nil {
			return err
		}
		if c.action.ClientRuns() {
			return c.handToClient(ctx)
		}
		response, err := c.send(ctx)
		if err == nil {
			response, err = c.applySelect(ctx, response)
		}
		if err != nil {
			return err
		}
		c.setResponse(response)
		return c.runAfterCallbacks(ctx)
	})
}

// admitted runs work within the tool's limits and the action's timeout.
func (c *call) admitted(ctx context.Context, work func(context.Context) error) error {
	if err := c.checkCallbacksCanRun(); err != nil {
		return err
	}
	tool := c.action.Tool
	if err := tool.Gate.Enter(c.Caller.Name, tool.MaxConcurrent, c.action.Rate); err != nil {
		return err
	}
	defer tool.Gate.Leave()
	ctx, cancel := context.WithTimeout(ctx, c.action.Timeout)
	defer cancel()
	return work(ctx)
}

func (c *call) handToClient(ctx context.Context) error {
	if err := inLane(ctx, c.Input, func() error { return c.action.CheckInput(ctx, nil, c.Input) }); err != nil {
		return err
	}
	c.reply.ToolCall = &connectors.Call{Tool: c.reply.Tool, Action: c.action.Name, Input: c.Input}
	return nil
}

func (c *call) send(ctx context.Context) (response *connectors.Response, err error) {
	var sender connectors.Sender = c.rehearsal
	if c.rehearsal == nil {
		exchange := &upstream.Exchange{
			Target: c.action.Tool.Target, Action: c.action.Name, Retries: c.action.Retries,
			Session: &c.Session, IdempotencyKey: c.IdempotencyKey, Hold: c.Hold,
		}
		defer func() { c.upstream = exchange.Finish(response != nil) }()
		sender = exchange
	}
	if len(c.Input) >= largeInput {
		leave, err := enterLane(ctx)
		if err != nil {
			return nil, err
		}
		defer leave()
		sender = leavingSender{sender, leave}
	}
	if !c.action.ValidatesInput {
		if err := c.action.CheckInput(ctx, sender, c.Input); err != nil {
			return nil, err
		}
	}
	return c.action.Run(ctx, sender, &c.Call)
}

// setResponse makes the output {"<status>": body}.
func (c *call) setResponse(response *connectors.Response) {
	output := append(make([]byte, 0, len(response.Body)+8), `{"`...)
	output = append(strconv.AppendInt(output, int64(response.Status), 10), `":`...)
	c.reply.Response, c.reply.Output = response, append(append(output, response.Body...), '}')
}

// Preview takes a call as far as the network, and gives the requests that it
// would send. There are none where the call fails first, or ends without an
// upstream; the reply then says how. A preview is not recorded as a call.
func (p *Pipeline) Preview(ctx context.Context, request Request) ([]upstream.Preview, *Reply) {
	request.Hold = nil
	c := p.newCall(request)
	defer c.Hold.Release()
	c.rehearsal = &upstream.Rehearsal{Session: &c.Session}
	err := c.recovering(withoutNetwork(ctx), func(c *call, ctx context.Context) error {
		if err := c.resolve(ctx); err != nil {
			return err
		}
		if c.action != nil {
			c.rehearsal.Target = c.action.Tool.Target
		}
		return c.perform(ctx)
	})
	if previews := c.rehearsal.Previews(); len(previews) > 0 {
		return previews, &c.reply
	}
	c.conclude(ctx, err)
	return nil, &c.reply
}

// CallResult checks the output that a client returns for a function that it
// ran, and runs the agent's after-callbacks on it.
func (p *Pipeline) CallResult(ctx context.Context, request Request, output json.RawMessage) *Reply {
	return p.traced(ctx, request, (*call).resolve, func(c *call, ctx context.Context) error {
		switch {
		case c.action == nil || !c.action.ClientRuns():
			return refusal(connectors.BadRequest, "a result for a tool that the gateway runs", "only a function tool takes a result; the gateway runs this one itself")
		case !isObjectOrNull(&output):
			return refusal(connectors.BadRequest, "outputParameters is not an object", "outputParameters must be a JSON object")
		case output == nil:
			return nil // the client's run failed, and there is nothing to check
		}
		return c.admitted(ctx, func(ctx context.Context) error {
			if err := inLane(ctx, output, func() error { return c.action.CheckOutput(ctx, output) }); err != nil {
				return err
			}
			c.reply.Output = output
			return c.runAfterCallbacks(ctx)
		})
	})
}
