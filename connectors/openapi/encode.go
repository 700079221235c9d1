package openapi

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/connectors/openapi/internal/media"
	"github.com/toolgw/toolgw/connectors/openapi/internal/spec"
	"github.com/toolgw/toolgw/connectors/openapi/internal/wire"
)

// encode writes the arguments as a request, and notes those that cannot be written.
func (d *draft) encode(op *spec.Operation, s *server) *connectors.Request {
	both := &struct {
		request connectors.Request
		url     url.URL
	}{}
	r := &both.request
	r.Method, r.Route, r.URL, r.Header = op.Method, op.Template.Route, &both.url, d.header.Clone()
	d.decodeArguments()
	if d.binder != nil {
		d.guardSessionMembers()
	}

	query, cookies := wire.Pairs{Guard: d.guards.query}, wire.Pairs{Guard: d.guards.cookie}
	d.writeFixedQuery(&query, op, s)
	for i, in := range d.inputs {
		value := d.arguments[i].value
		d.fault(in, d.standIn(&in.slot, value))
		switch {
		case !d.arguments[i].present || d.err != nil:
		case in.body != nil:
			d.writeBody(r, in, value)
		case in.form != nil:
			members, _ := value.(map[string]any)
			d.writeForm(in, members, query.Add)
		case in.in == spec.QueryString:
			d.fault(in, query.AddWhole(&in.Field, value))
		case in.in == spec.Query:
			d.fault(in, query.Add(&in.Field, value))
		case in.in == spec.Cookie:
			d.fault(in, cookies.AddCookie(&in.Field, value))
		case in.in == spec.Header:
			text, send, err := in.Header(value)
			if d.fault(in, err); send {
				r.Header.Set(in.Name, text)
			}
		}
	}
	if text := string(cookies.Bytes()); text != "" {
		r.Header.Set("Cookie", strings.TrimPrefix(r.Header.Get("Cookie")+"; "+text, "; "))
	}
	path := d.path(op.Template.Path, s)
	// Every percent sign in the path starts an escape.
	plain, _ := url.PathUnescape(path)
	both.url = url.URL{Scheme: s.scheme, Host: s.host, Path: plain, RawPath: path, RawQuery: string(query.Bytes())}
	return r
}

// decodeArguments turns base64 into the bytes that are sent.
func (d *draft) decodeArguments() {
	for i, in := range d.inputs {
		if in.bytes && !in.filled && in.form == nil {
			var err error
			d.arguments[i].value, err = decodeBytes(d.arguments[i].value)
			d.fault(in, err)
		}
	}
}

func (d *draft) path(pieces []wire.Piece, s *server) string {
	type span struct {
		in         *input
		start, end int
	}
	spans := make([]span, 0, 4)
	path := append(make([]byte, 0, 128), s.path...)
	for _, piece := range pieces {
		if path = append(path, piece.Text...); piece.Name == "" || d.err != nil {
			continue
		}
		i := d.placeholders[piece.Name]
		in, start := d.inputs[i], len(path)
		text, err := in.Expand(d.arguments[i].value, d.guards.path)
		if path = append(path, text...); len(path) > wire.MaxBytes {
			err = wire.ErrTooLarge
		}
		d.fault(in, err)
		spans = append(spans, span{in, start, len(path)})
	}
	whole := string(path)
	for _, value := range spans {
		d.fault(value.in, wire.CheckSegments(whole, value.start, value.end))
	}
	if whole == "" {
		return "/"
	}
	return whole
}

func (d *draft) writeFixedQuery(query *wire.Pairs, op *spec.Operation, s *server) {
	// The size is checked again with each value that follows.
	_ = query.AddEscaped(s.query)
	for _, pair := range op.Template.Query {
		written := ""
		for _, piece := range pair {
			if written += piece.Text; piece.Name != "" {
				i := d.placeholders[piece.Name]
				text, err := d.inputs[i].Expand(d.arguments[i].value, d.guards.query)
				d.fault(d.inputs[i], err)
				written += text
			}
		}
		_ = query.AddEscaped(written)
	}
}

func (d *draft) writeBody(r *connectors.Request, in *input, value any) {
	contentType := in.body.MediaType
	members, _ := value.(map[string]any)
	switch in.body.Kind {
	case spec.JSON:
		if in.Sealed {
			r.Body = wire.JSON(value)
		} else {
			r.Body = rawMember(d.input, bodyName)
		}
	case spec.Form:
		fields := wire.Pairs{Guard: d.guards.query}
		d.writeForm(in, members, fields.Add)
		r.Body = fields.Bytes()
	case spec.Multipart:
		parts := wire.NewParts(d.guards.query)
		d.writeForm(in, members, parts.Add)
		r.Body, contentType = parts.Finish(contentType)
	case spec.Raw:
		text := wire.Text(value)
		if r.Body = []byte(text); media.Essence(cmp.Or(r.Header.Get("Content-Type"), contentType)) == media.Form {
			d.fault(in, d.guards.query.AdmitForm(text))
		}
	}
	// The headers setting wins, but it cannot know a boundary.
	if r.Header["Content-Type"] == nil || in.body.Kind == spec.Multipart {
		r.Header["Content-Type"] = []string{contentType}
	}
}

type scanner struct {
	tokens jsontext.Decoder
	source bytes.Buffer
}

var (
	scanners = sync.Pool{New: func() any { return new(scanner) }}
	// The input is known to have none, and looking for them again costs a map.
	allowDuplicates = jsontext.AllowDuplicateNames(true)
)

// rawMember gives the bytes of a member that a valid JSON object is known to have.
func rawMember(object []byte, name string) []byte {
	s := scanners.Get().(*scanner)
	defer func() {
		s.source = bytes.Buffer{}
		s.tokens.Reset(&s.source)
		scanners.Put(s)
	}()
	s.source = *bytes.NewBuffer(object)
	s.tokens.Reset(&s.source, allowDuplicates)
	var room [32]byte
	for _, err := s.tokens.ReadToken(); err == nil && s.tokens.PeekKind() == '"'; {
		quoted, _ := s.tokens.ReadValue()
		key, _ := jsontext.AppendUnquote(room[:0], quoted)
		var value jsontext.Value
		if value, err = s.tokens.ReadValue(); string(key) == name {
			end := int(s.tokens.InputOffset())
			return object[end-len(value) : end : end]
		}
	}
	return nil
}
