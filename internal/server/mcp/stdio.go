package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/caller"
	"github.com/toolgw/toolgw/internal/pipeline"
)

const (
	// mostLinesInFlight bounds what a client can pile up; further lines wait unread.
	mostLinesInFlight = 128
	// drainTime is how long requests in flight have once serving is told to stop.
	drainTime = 30 * time.Second
)

// StdioOptions configure ServeStdio.
type StdioOptions struct {
	Version string
	// Caller makes every call.
	Caller *caller.Caller
	// Session is that of calls which have none in _meta.
	Session connectors.Session
	// Agent, where set, holds lists and calls to that agent.
	Agent      string
	SearchMode bool
	In         io.Reader
	Out        io.Writer
}

// ServeStdio serves MCP's stdio transport until In or ctx ends, and then
// answers the requests still in flight. A bad line is answered with an error
// and ends nothing. Where ctx ends first, a Read of In may be left waiting.
func ServeStdio(ctx context.Context, p *pipeline.Pipeline, opts StdioOptions) error {
	requestsCtx, abandon := context.WithCancelCause(context.WithoutCancel(caller.With(ctx, opts.Caller)))
	defer abandon(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, func() { abandon(nil) }) })()
	s := &stream{
		door:     newDoor(p, opts.Version),
		scope:    scope{agent: opts.Agent, search: opts.SearchMode, session: opts.Session},
		out:      opts.Out,
		abandon:  abandon,
		inFlight: map[string]context.CancelFunc{},
	}
	if err := s.door.checkScope(requestsCtx, s.scope); err != nil {
		return err
	}

	lines, readErr := make(chan []byte), make(chan error, 1)
	go func() { readErr <- readLines(requestsCtx, opts.In, lines) }()
	var err error
	var answering sync.WaitGroup
	slots := make(chan struct{}, mostLinesInFlight)
	for serving := true; serving; {
		select {
		case line := <-lines:
			slots <- struct{}{}
			answer := s.accept(requestsCtx, line)
			answering.Go(func() {
				s.writeLine(answer())
				<-slots
			})
		case err = <-readErr:
			serving = false
		case <-ctx.Done():
			serving = false
		case <-requestsCtx.Done():
			serving = false
		}
	}
	answering.Wait()
	if cause := context.Cause(requestsCtx); !errors.Is(cause, context.Canceled) {
		err = errors.Join(err, cause)
	}
	return err
}

// readLines sends each line that is not blank. It cuts off one that is over
// the limit soon after it, so that it is still seen to be too long.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	var line []byte
	for {
		piece, more, err := reader.ReadLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return fmt.Errorf("reading MCP messages: %w", err)
		}
		if len(line) <= largestMessage {
			line = append(line, piece...)
		}
		if more {
			continue
		}
		if len(line) > largestMessage || len(bytes.TrimSpace(line)) > 0 {
			select {
			case lines <- line:
			case <-ctx.Done():
				return nil
			}
		}
		if line = nil; err != nil {
			return nil
		}
	}
}

// stream is one client's standard input and output. The SDK's own transport
// for them ends at the first bad line and drops what is in flight at the end of
// input, so each request gets a session of its own instead, as it does over HTTP.
type stream struct {
	door    *door
	scope   scope
	abandon context.CancelCauseFunc

	writeMu sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	inFlight map[string]context.CancelFunc // by idKey
}

// pendingAnswer works out an answer. It gives nil where there is none to send.
type pendingAnswer func() []byte

func ready(answer []byte) pendingAnswer { return func() []byte { return answer } }

// accept does what must happen in the order of the lines: a cancellation has
// to find the request that came before it.
func (s *stream) accept(ctx context.Context, line []byte) pendingAnswer {
	if len(line) > largestMessage {
		return ready(errorResponse(idOfRefused(line), errTooLarge))
	}
	messages, batch, refusal := parse(line)
	if refusal != nil {
		return ready(errorResponse(idOfRefused(line), refusal))
	}
	if !batch {
		return s.acceptMessage(ctx, &messages[0])
	}
	pending := make([]pendingAnswer, len(messages))
	for i := range messages {
		pending[i] = s.acceptMessage(ctx, &messages[i])
	}
	return func() []byte {
		answers := make([][]byte, len(pending))
		var answering sync.WaitGroup
		for i, answer := range pending {
			answering.Go(func() { answers[i] = answer() })
		}
		answering.Wait()
		if answers = slices.DeleteFunc(answers, func(a []byte) bool { return a == nil }); len(answers) == 0 {
			return nil
		}
		return jsonArray(answers)
	}
}

func (s *stream) acceptMessage(ctx context.Context, m *message) pendingAnswer {
	decoded, err := jsonrpc.DecodeMessage(m.sealed())
	if err != nil {
		return ready(errorResponse(m.id.Value, invalidRequest("%.300v", err)))
	}
	request, ok := decoded.(*jsonrpc.Request)
	if !ok {
		return ready(nil) // A response, though the gateway asks nothing.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !request.IsCall() {
		var params struct {
			RequestID jsontext.Value `json:"requestId"`
		}
		if request.Method == "notifications/cancelled" && json.Unmarshal(request.Params, &params) == nil {
			if named := (message{id: part{Value: params.RequestID}}); named.hasPlainID() && s.inFlight[idKey(named.id)] != nil {
				s.inFlight[idKey(named.id)]()
			}
		}
		return ready(nil)
	}
	key := idKey(m.id)
	if s.inFlight[key] != nil {
		return ready(errorResponse(nil, invalidRequest("the id %.100s is in use by a request in flight", m.id.Value)))
	}
	ctx, cancel := context.WithCancel(ctx)
	s.inFlight[key] = cancel
	return func() []byte {
		defer cancel()
		answer, err := s.ask(ctx, request)
		s.mu.Lock()
		delete(s.inFlight, key)
		s.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			return nil // A cancelled request is not answered.
		case err != nil:
			return errorResponse(m.id.Value, errInternal)
		default:
			return answer
		}
	}
}

// ask has the SDK answer one request.
func (s *stream) ask(ctx context.Context, request *jsonrpc.Request) ([]byte, error) {
	var state sdk.ServerSessionState
	if request.Method != "initialize" {
		state.InitializeParams = &sdk.InitializeParams{ProtocolVersion: oldestRevision}
	}
	link := &oneRequest{request: request, notify: s.writeLine, answer: make(chan []byte, 1), closed: make(chan struct{})}
	session, err := s.door.server.Connect(withExchange(ctx, &exchange{scope: s.scope}), link, &sdk.ServerSessionOptions{State: &state})
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()
	select {
	case answer := <-link.answer:
		return answer, nil
	case <-link.closed:
		return nil, sdk.ErrConnectionClosed
	}
}

func (s *stream) writeLine(line []byte) {
	if line == nil {
		return
	}
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if _, err := s.out.Write(append(line, '\n')); err != nil {
		s.abandon(fmt.Errorf("writing an MCP message: %w", err))
	}
}

// oneRequest is a transport that delivers a single request to the SDK.
type oneRequest struct {
	request   *jsonrpc.Request
	notify    func([]byte)
	answer    chan []byte
	closed    chan struct{}
	closeOnce sync.Once
}

func (t *oneRequest) Connect(context.Context) (sdk.Connection, error) { return t, nil }

func (t *oneRequest) SessionID() string { return "" }

func (t *oneRequest) Read(context.Context) (jsonrpc.Message, error) {
	if request := t.request; request != nil {
		t.request = nil
		return request, nil
	}
	<-t.closed
	return nil, io.EOF
}

func (t *oneRequest) Write(_ context.Context, m jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(m)
	if err != nil {
		return err
	}
	if _, ok := m.(*jsonrpc.Response); ok {
		t.answer <- line
	} else {
		t.notify(line)
	}
	return nil
}

func (t *oneRequest) Close() error {
	t.closeOnce.Do(func() { close(t.closed) })
	return nil
}
