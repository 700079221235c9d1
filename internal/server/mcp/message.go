package mcp

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// largestMessage bounds a request's body, or a line of standard input.
	largestMessage = 4 << 20
	// longestBatch bounds the calls that one message starts at once.
	longestBatch = 64

	sessionKey = "toolgw/session"
)

// part is a JSON value and its place in the bytes that it was read from. It is
// zero for a member that is absent.
type part struct {
	jsontext.Value
	offset int
}

// text gives the value of a string, and "" for anything else.
func (p part) text() string {
	if p.Kind() != '"' {
		return ""
	}
	if bytes.IndexByte(p.Value, '\\') < 0 {
		return string(p.Value[1 : len(p.Value)-1])
	}
	text, _ := jsontext.AppendUnquote(nil, p.Value) // Bad UTF-8 becomes U+FFFD, as in the SDK.
	return string(text)
}

// message is the members of a JSON-RPC message that the door reads itself,
// each as it was written.
type message struct {
	whole               part
	version, id, method part
	// These are members of params.
	name, arguments part
	// These are members of params._meta.
	session, traceparent, tracestate         part
	revision, clientInfo, clientCapabilities part
	// unusual is set where the message or its params hold anything else, or
	// params or _meta is not an object.
	unusual bool
}

// hasPlainID reports whether the id is a string or an integer that the SDK
// would echo as it is: it truncates fractions and rounds beyond 64 bits.
func (m *message) hasPlainID() bool {
	if m.id.Kind() == '"' {
		return m.id.IsValid()
	}
	_, err := strconv.ParseInt(string(m.id.Value), 10, 64)
	return err == nil
}

// sealed gives the message as the SDK gets to see it. The SDK would decode a
// call's arguments and session into float64s, rounding some numbers and
// refusing others, so they cross it as base64 strings, which unseal undoes.
func (m *message) sealed() []byte {
	if m.method.text() != methodCallTool {
		return m.whole.Value
	}
	parts := []part{m.arguments, m.session}
	slices.SortFunc(parts, func(a, b part) int { return a.offset - b.offset })
	var out []byte
	copied := 0
	for _, p := range parts {
		if p.Value == nil {
			continue
		}
		start := p.offset - m.whole.offset
		out = append(out, m.whole.Value[copied:start]...)
		out = append(base64.StdEncoding.AppendEncode(append(out, '"'), p.Value), '"')
		copied = start + len(p.Value)
	}
	return append(out, m.whole.Value[copied:]...)
}

func unseal(text string) ([]byte, error) { return base64.StdEncoding.DecodeString(text) }

// parse reads one message, or a batch of them. Duplicate members are refused
// down to those of _meta, because two readers could take different ones; in
// the arguments they are left for the pipeline to report.
func parse(data []byte) (messages []message, batch bool, _ *jsonrpc.Error) {
	p := parsers.Get().(*parser)
	p.reset(bytes.TrimPrefix(data, []byte("\ufeff")))
	defer func() {
		p.reset(nil)
		parsers.Put(p)
	}()

	var err error
	if batch = p.decoder.PeekKind() == '['; batch {
		messages, err = p.batch()
	} else {
		messages = make([]message, 1)
		err = p.message(&messages[0])
	}
	if err == nil && len(bytes.TrimLeft(p.data[p.decoder.InputOffset():], " \t\r\n")) > 0 {
		err = errors.New("more follows the message")
	}
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return nil, batch, refusal
	}
	if err != nil {
		return nil, batch, &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: fmt.Sprintf("the message is not JSON: %.300v", err)}
	}
	return messages, batch, nil
}

type parser struct {
	data    []byte
	source  bytes.Buffer
	decoder jsontext.Decoder
}

var (
	parsers = sync.Pool{New: func() any { return new(parser) }}
	lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

func (p *parser) reset(data []byte) {
	// The decoder reads a bytes.Buffer in place.
	p.data, p.source = data, *bytes.NewBuffer(data)
	p.decoder.Reset(&p.source, lenient...)
}

func (p *parser) batch() ([]message, error) {
	if _, err := p.decoder.ReadToken(); err != nil {
		return nil, err
	}
	var messages []message
	for p.decoder.PeekKind() != ']' {
		var m message
		if err := p.message(&m); err != nil {
			return nil, err
		}
		if m.id.Value != nil && slices.ContainsFunc(messages, func(other message) bool { return sameID(other.id, m.id) }) {
			return nil, invalidRequest("the batch repeats the id %.100s", m.id.Value)
		}
		if messages = append(messages, m); len(messages) > longestBatch {
			return nil, invalidRequest("a batch may have at most %d messages", longestBatch)
		}
	}
	if len(messages) == 0 {
		return nil, invalidRequest("the batch is empty")
	}
	_, err := p.decoder.ReadToken()
	return messages, err
}

func sameID(a, b part) bool { return idKey(a) == idKey(b) }

// idKey is equal for two spellings of one id.
func idKey(id part) string {
	if id.Kind() == '"' {
		return `"` + id.text()
	}
	number, _ := strconv.ParseInt(string(id.Value), 10, 64)
	return strconv.FormatInt(number, 10)
}

func (p *parser) message(m *message) error {
	if p.decoder.PeekKind() != '{' {
		if err := p.decoder.SkipValue(); err != nil {
			return err
		}
		return invalidRequest("a message must be a JSON object")
	}
	before := int(p.decoder.InputOffset())
	start := before + bytes.IndexByte(p.data[before:], '{')
	err := p.members(m, func(name []byte) error {
		switch string(name) {
		case "jsonrpc":
			return p.value(&m.version)
		case "id":
			return p.value(&m.id)
		case "method":
			return p.value(&m.method)
		case "params":
			return p.params(m)
		}
		m.unusual = true
		return p.decoder.SkipValue()
	})
	if err != nil {
		return err
	}
	if m.id.Value != nil && !m.hasPlainID() {
		return invalidRequest("id must be a string or a 64-bit integer, got %.100s", m.id.Value)
	}
	m.whole = part{p.data[start:p.decoder.InputOffset()], start}
	return nil
}

func (p *parser) params(m *message) error {
	return p.members(m, func(name []byte) error {
		switch string(name) {
		case "name":
			return p.value(&m.name)
		case "arguments":
			return p.value(&m.arguments)
		case "_meta":
			return p.meta(m)
		}
		m.unusual = true
		return p.decoder.SkipValue()
	})
}

func (p *parser) meta(m *message) error {
	return p.members(m, func(name []byte) error {
		switch string(name) {
		case sessionKey:
			return p.value(&m.session)
		case "traceparent":
			return p.value(&m.traceparent)
		case "tracestate":
			return p.value(&m.tracestate)
		case sdk.MetaKeyProtocolVersion:
			return p.value(&m.revision)
		case sdk.MetaKeyClientInfo:
			return p.value(&m.clientInfo)
		case sdk.MetaKeyClientCapabilities:
			return p.value(&m.clientCapabilities)
		}
		return p.decoder.SkipValue()
	})
}

// members calls read for each member of an object, with its value up next.
func (p *parser) members(m *message, read func(name []byte) error) error {
	const mostMembers = 64
	if p.decoder.PeekKind() != '{' {
		m.unusual = true
		return p.decoder.SkipValue()
	}
	if _, err := p.decoder.ReadToken(); err != nil {
		return err
	}
	seen := make([][]byte, 0, 8)
	for p.decoder.PeekKind() != '}' {
		var key part
		if err := p.value(&key); err != nil {
			return err
		}
		name := []byte(key.Value[1 : len(key.Value)-1])
		if bytes.IndexByte(name, '\\') >= 0 {
			name = []byte(key.text())
		}
		if slices.ContainsFunc(seen, func(other []byte) bool { return bytes.Equal(other, name) }) {
			return invalidRequest("the member %.100q is there twice", name)
		}
		if seen = append(seen, name); len(seen) > mostMembers {
			return invalidRequest("a message, its params and its _meta may have at most %d members each", mostMembers)
		}
		if err := read(name); err != nil {
			return err
		}
	}
	_, err := p.decoder.ReadToken()
	return err
}

func (p *parser) value(into *part) error {
	value, err := p.decoder.ReadValue()
	if err != nil {
		return err
	}
	end := int(p.decoder.InputOffset())
	*into = part{p.data[end-len(value) : end : end], end - len(value)}
	return nil
}

// idOfRefused gives the id of a message that cannot be served, where reading
// gets that far, so that the client need not wait for an answer in vain.
func idOfRefused(data []byte) jsontext.Value {
	var p parser
	var m message
	p.reset(data)
	_ = p.message(&m) // What was read before the fault stands.
	if !m.hasPlainID() {
		return nil
	}
	return m.id.Value
}
