package wire

import (
	"errors"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolgw/toolgw/connectors/openapi/internal/media"
)

// Pairs builds a query, a form or a Cookie header. The zero Pairs is empty.
type Pairs struct {
	// Guard holds the names that input may not write. It may be nil.
	Guard *Guard
	text  []byte
}

// Bytes gives what has been written.
func (p *Pairs) Bytes() []byte { return p.text }

func (p *Pairs) write(separator string, pieces ...string) error {
	if p.text == nil {
		p.text = make([]byte, 0, 64)
	} else {
		p.text = append(p.text, separator...)
	}
	for _, piece := range pieces {
		p.text = append(p.text, piece...)
	}
	if len(p.text) > MaxBytes {
		return ErrTooLarge
	}
	return nil
}

// AddEscaped adds pairs that are ready for the wire.
func (p *Pairs) AddEscaped(pairs string) error {
	if pairs == "" {
		return nil
	}
	return p.write("&", pairs)
}

// Add adds a value to a query or form.
func (p *Pairs) Add(f *Field, value any) error {
	a := unreserved
	if f.AllowReserved {
		a = reserved
	}
	return f.pairs(value, a, func(name, text string, _ any) error {
		if err := p.Guard.admit(f, name); err != nil {
			return err
		}
		if f.AllowReserved {
			if err := p.Guard.admitAfterSemicolons(text); err != nil {
				return err
			}
		}
		return p.write("&", unreserved.escape(name), "=", text)
	})
}

// AddWhole adds a value that is the query itself, with no name.
func (p *Pairs) AddWhole(f *Field, value any) error {
	if f.ContentType == media.Form {
		text := queryText.escape(Text(value))
		if err := p.Guard.AdmitForm(text); err != nil {
			return err
		}
		return p.AddEscaped(text)
	}
	return f.pairs(value, unreserved, func(_, text string, _ any) error {
		if err := p.Guard.admit(&Field{Undeclared: true}, unescape(text)); err != nil {
			return err
		}
		return p.AddEscaped(text)
	})
}

// AddCookie adds a value to a Cookie header.
func (p *Pairs) AddCookie(f *Field, value any) error {
	if holdsControl(value) {
		return errControl
	}
	a := unreserved
	if f.Style == Cookie {
		a = nil
	}
	return f.pairs(value, a, func(name, text string, _ any) error {
		if err := p.Guard.admit(f, name); err != nil {
			return err
		}
		// An open quote would swallow the cookies that follow, and some servers split at spaces.
		if strings.ContainsAny(text, `;"\ `) {
			return errors.New("must not hold a semicolon, quote, backslash or space")
		}
		if !httpguts.ValidHeaderFieldName(name) {
			name = unreserved.escape(name)
		}
		return p.write("; ", name, "=", text)
	})
}
