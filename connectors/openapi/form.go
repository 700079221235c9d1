package openapi

import (
	"maps"
	"slices"

	"github.com/toolgw/toolgw/connectors/openapi/internal/shape"
	"github.com/toolgw/toolgw/connectors/openapi/internal/spec"
	"github.com/toolgw/toolgw/connectors/openapi/internal/wire"
)

// form describes an object whose members go out as named fields.
type form struct {
	body  *spec.Body
	place shape.Place
	// fields are the declared ones in the document's order, which servers that
	// stream a multipart body depend on.
	fields []*slot
	byName map[string]*slot
}

func newForm(b *spec.Body) *form {
	f := &form{body: b, place: shape.At(b.Schema), byName: map[string]*slot{}}
	required := f.place.Required()
	for _, name := range f.place.Properties() {
		s := f.newField(name)
		s.schema, s.required = s.place.Schema(), slices.Contains(required, name)
		f.fields, f.byName[name] = append(f.fields, s), s
	}
	return f
}

func (f *form) newField(name string) *slot {
	s := newSlot(name, spec.Query, f.body.Encodings[name], f.place.Member(name))
	return &s
}

func (f *form) field(name string) *slot {
	s := f.byName[name]
	if s == nil {
		s = f.newField(name)
		s.Undeclared = true
	}
	return s
}

// filled lists the fields that input does not give.
func (f *form) filled() []string {
	if f == nil {
		return nil
	}
	var names []string
	for _, s := range f.fields {
		if s.filled {
			names = append(names, s.Name)
		}
	}
	return names
}

func (f *form) hasPins() bool {
	return slices.ContainsFunc(f.fields, func(s *slot) bool { return s.pinned != nil })
}

// dropNulls removes the optional fields that are null.
func (f *form) dropNulls(members map[string]any) {
	maps.DeleteFunc(members, func(name string, value any) bool {
		s := f.byName[name]
		return value == nil && (s == nil || !s.required)
	})
}

// coerced gives the members as their schemas read them.
func (f *form) coerced(members map[string]any) map[string]any {
	checked := make(map[string]any, len(members))
	for name, value := range members {
		// The members of a field are not fields themselves.
		if _, isObject := value.(map[string]any); !isObject {
			value = f.field(name).coercedTo(1, value)
		}
		checked[name] = value
	}
	return checked
}

// writeForm writes the pinned and the given fields.
func (d *draft) writeForm(in *input, members map[string]any, add func(*wire.Field, any) error) {
	write := func(s *slot, value any) {
		if !s.filled && s.bytes {
			var err error
			if value, err = decodeBytes(value); err != nil {
				d.fault(in, err, s.Name)
				return
			}
		}
		d.fault(in, d.standIn(s, value), s.Name)
		d.fault(in, add(&s.Field, value), s.Name)
	}
	for _, s := range in.form.fields {
		if value, present := members[s.Name]; s.pinned != nil {
			write(s, s.pinned)
		} else if present && !s.filled {
			write(s, value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if in.form.byName[name] == nil && d.err == nil {
			write(in.form.field(name), members[name])
		}
	}
}

// needsInput reports whether the form is incomplete with its pinned fields alone.
func (f *form) needsInput() bool {
	return slices.ContainsFunc(f.fields, func(s *slot) bool { return s.required && !s.filled && !s.Sealed })
}
