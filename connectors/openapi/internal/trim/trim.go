// Package trim removes from a JSON answer the members that its schema does not
// declare. What stays keeps its order and its bytes.
package trim

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgw/toolgw/connectors/openapi/internal/shape"
)

// Unknown gives body without its undeclared members. A member that any branch
// of the schema declares stays, and so does all of a free-form object.
func Unknown(body []byte, s *shape.Schema) ([]byte, error) {
	t := trimmer{
		in:  jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)),
		out: make([]byte, 0, len(body)),
	}
	err := t.value(guideTo(shape.At(s)))
	return t.out, err
}

type trimmer struct {
	in   *jsontext.Decoder
	out  []byte
	name []byte
}

// guide remembers what a place has answered, since an array's items all ask the same.
type guide struct {
	place shape.Place
	// open says that nothing is known of the value, and freeForm that nothing is of its members.
	open, freeForm bool
	members        map[string]*guide
	items          []*guide
}

// maxRemembered keeps a map with a million keys from costing a guide each.
const maxRemembered = 512

func guideTo(place shape.Place) *guide {
	place = place.WithSubtypes()
	return &guide{place: place, open: !place.Described() || place.Incomplete(), freeForm: !place.DescribesMembers()}
}

// member gives nil for a name that is not declared.
func (g *guide) member(name []byte) *guide {
	inner, known := g.members[string(name)]
	if known {
		return inner
	}
	if place := g.place.Member(string(name)); place.Described() || g.place.Requires(string(name)) {
		inner = guideTo(place)
	}
	if g.members == nil {
		g.members = map[string]*guide{}
	}
	if len(g.members) < maxRemembered {
		g.members[string(name)] = inner
	}
	return inner
}

func (g *guide) item(index int) *guide {
	if g.items == nil {
		g.items = make([]*guide, g.place.Positions()+1)
	}
	if index = min(index, len(g.items)-1); g.items[index] == nil {
		g.items[index] = guideTo(g.place.Item(index))
	}
	return g.items[index]
}

func (t *trimmer) value(g *guide) error {
	switch kind := t.in.PeekKind(); {
	case kind == '{' && !g.open && !g.freeForm:
		return t.container('{', '}', func(int) error { return t.member(g) })
	case kind == '[' && !g.open:
		return t.container('[', ']', func(i int) error {
			if i > 0 {
				t.out = append(t.out, ',')
			}
			return t.value(g.item(i))
		})
	default:
		raw, err := t.in.ReadValue()
		t.out = append(t.out, raw...)
		return err
	}
}

func (t *trimmer) container(start, end byte, child func(index int) error) error {
	t.out = append(t.out, start)
	_, err := t.in.ReadToken()
	for i := 0; err == nil && t.in.PeekKind() != jsontext.Kind(end); i++ {
		err = child(i)
	}
	if err == nil {
		_, err = t.in.ReadToken()
	}
	t.out = append(t.out, end)
	return err
}

func (t *trimmer) member(g *guide) error {
	quoted, err := t.in.ReadValue()
	if err != nil {
		return err
	}
	// A name that is not UTF-8 is mended on the way, and then matches no property.
	t.name, _ = jsontext.AppendUnquote(t.name[:0], quoted)
	inner := g.member(t.name)
	if inner == nil {
		return t.in.SkipValue()
	}
	if t.out[len(t.out)-1] != '{' {
		t.out = append(t.out, ',')
	}
	t.out = append(append(t.out, quoted...), ':')
	return t.value(inner)
}
