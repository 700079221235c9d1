// Package bind puts a call's session values where a document binds them, over
// whatever the input has there.
package bind

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/connectors/openapi/internal/shape"
	"github.com/toolgw/toolgw/connectors/openapi/internal/wire"
	"github.com/toolgw/toolgw/internal/schema"
)

const (
	// maxTime bounds the work on one input, as validation's is bounded.
	maxTime = time.Second
	// maxMade bounds how deep objects are made up. Among schemas that all refer
	// to one another there is no end of ways to a bound value.
	maxMade = 3
	// maxViolations is more than an error reports.
	maxViolations = 32
)

// Binder binds the values of one call. It needs only its Session to be ready.
type Binder struct {
	Session *connectors.Session
	// Violations are the input's attempts to reach a bound value another way.
	Violations []connectors.Violation
	// Err is a *connectors.Error that ends the call.
	Err error

	values map[*shape.Binding]sessionValue
	// filled holds the bindings that gave a value, by the JSON Pointer to it.
	filled   map[string]*shape.Binding
	added    int
	steps    int
	deadline time.Time
	path     []string
	pinned   []string
}

type sessionValue struct {
	value any
	size  int
}

// Slot is a place in the input, and what the input has there.
type Slot struct {
	Name     string
	Place    shape.Place
	Required bool
	Value    any
	Present  bool
}

// Bind gives the slot's value with all that is bound in it, and whether there
// is one. It changes the objects and arrays of the value in place.
// The members named in pinned are left to the settings that fill them.
func (b *Binder) Bind(s Slot, pinned []string) (any, bool) {
	b.pinned = pinned
	return b.bind(s, nil)
}

// bind takes in made the objects around the slot that the input does not have.
func (b *Binder) bind(s Slot, made []shape.Place) (any, bool) {
	if !s.Place.HasBindings() || !b.proceed() {
		return s.Value, s.Present
	}
	b.path = append(b.path, s.Name)
	defer func() { b.path = b.path[:len(b.path)-1] }()
	if binding := s.Place.Binding(); binding != nil {
		if value, ok := b.sessionValue(binding); ok {
			return value, true
		}
		if binding.Hidden || !s.Present {
			return b.fallBack(s, binding)
		}
	}
	switch value := s.Value.(type) {
	case nil:
		if object := b.make(s, made); object != nil {
			return object, true
		}
	case map[string]any:
		b.object(s.Place, value, nil)
	case []any:
		b.array(s.Place, value)
	default:
		b.scalar(s)
	}
	return s.Value, s.Present
}

func (b *Binder) proceed() bool {
	if b.steps++; b.steps%1024 == 0 {
		if b.deadline.IsZero() {
			b.deadline = time.Now().Add(maxTime)
		} else if time.Now().After(b.deadline) {
			b.tooLarge(errors.New("the input takes too long to fill with session values; send a smaller one"))
		}
	}
	return b.Err == nil
}

func (b *Binder) tooLarge(cause error) {
	b.Err = &connectors.Error{Reason: connectors.TooLarge, Message: cause.Error(), Cause: cause}
}

func (b *Binder) sessionValue(binding *shape.Binding) (any, bool) {
	known, ok := b.values[binding]
	if !ok {
		if raw, found := binding.Value(b.Session); found {
			value, err := schema.Decode(raw)
			if err != nil {
				b.refuse(fmt.Sprintf("comes from %s, which is nested too deep, repeats a member or has too long a number", binding))
			}
			known = sessionValue{value, len(raw)}
		}
		if b.values == nil {
			b.values, b.filled = map[*shape.Binding]sessionValue{}, map[string]*shape.Binding{}
		}
		b.values[binding] = known
	}
	if known.value == nil {
		return nil, false
	}
	// Each of a million items may ask for its copy.
	pointer := schema.Pointer(b.path...)
	if b.added += known.size + len(pointer); b.added > wire.MaxBytes {
		b.tooLarge(wire.ErrTooLarge)
	}
	b.filled[pointer] = binding
	return known.value, true
}

func (b *Binder) fallBack(s Slot, binding *shape.Binding) (any, bool) {
	if value := s.Place.Default(); value != nil {
		return value, true
	}
	if s.Required && binding.Hidden && b.Err == nil {
		b.Err = binding.Missing()
	}
	return nil, false
}

// make gives the object that holds bound values where the input has none:
// leaving out a filter must not leave out the user whom it is held to. An
// optional object is made only where the session alone makes it complete.
func (b *Binder) make(s Slot, made []shape.Place) map[string]any {
	if len(made) > maxMade || !s.Place.Kinds().Has(shape.Object) || s.Place.Within(made) {
		return nil
	}
	required := s.Place.Required()
	if !s.Required && slices.ContainsFunc(required, func(name string) bool { return !s.Place.Member(name).HasBindings() }) {
		return nil
	}
	object, added := map[string]any{}, b.added
	b.object(s.Place, object, append(slices.Clip(made), s.Place))
	if s.Required {
		if len(object) == 0 && (s.Present || len(required) > 0) {
			return nil
		}
		return object
	}
	if failure, ok := errors.AsType[*connectors.Error](b.Err); ok && failure.Reason == connectors.MissingSessionValue && len(b.path) > 1 {
		// Nothing asked for this object, so nothing misses the value.
		b.Err = nil
		return nil
	}
	if b.added == added || slices.ContainsFunc(required, func(name string) bool { return object[name] == nil }) {
		return nil
	}
	return object
}

func (b *Binder) object(whole shape.Place, object map[string]any, made []shape.Place) {
	if made == nil {
		made = []shape.Place{whole}
	}
	if certain, hasBranches := whole.Certain(); hasBranches {
		// A value that is about to be replaced must not choose the branch.
		for _, name := range certain.BoundProperties() {
			if place := certain.Member(name); place.Binding() != nil {
				b.member(object, Slot{Name: name, Place: place}, made)
			}
		}
	}
	narrow := whole.Narrow(object)
	required, bound := narrow.Required(), whole.BoundProperties()
	given := slices.Sorted(maps.Keys(object))
	var guard *wire.Guard
	for _, name := range bound {
		guard = guard.With(name, nil)
	}
	for _, name := range given {
		if slices.Contains(bound, name) {
			continue
		}
		if meant, clashes := guard.Clash(name); clashes && !whole.Declares(name) {
			b.refuse(wire.Refusal(meant).Error(), name)
			continue
		}
		b.member(object, Slot{Name: name, Place: whole.Member(name)}, made)
	}
	for _, name := range bound {
		s := Slot{Name: name, Place: narrow.Member(name), Required: slices.Contains(required, name)}
		if _, present := object[name]; present && !narrow.Declares(name) {
			// The upstream may read it whichever branch the rest of the object fits.
			s.Place = whole.Member(name)
		}
		b.member(object, s, made)
	}
}

func (b *Binder) member(object map[string]any, s Slot, made []shape.Place) {
	if len(b.path) == 1 && slices.Contains(b.pinned, s.Name) {
		return
	}
	s.Value, s.Present = object[s.Name]
	if value, present := b.bind(s, made); present {
		object[s.Name] = value
	} else {
		delete(object, s.Name)
	}
}

func (b *Binder) array(place shape.Place, items []any) {
	if place.Kinds().Untyped() && len(place.BoundProperties()) > 0 {
		b.refuse("must be an object")
		return
	}
	for i, item := range items {
		items[i], _ = b.bind(Slot{Name: strconv.Itoa(i), Place: place.Item(i), Required: true, Value: item, Present: true}, nil)
	}
}

// scalar refuses a value that stands in for the object with the bound members.
// In a form, a string of JSON would look just like that object.
func (b *Binder) scalar(s Slot) {
	if len(s.Place.BoundProperties()) == 0 && !s.Place.Item(0).HasBindings() {
		return
	}
	text, _ := s.Value.(string)
	looksLikeJSON := strings.IndexAny(strings.TrimSpace(text), "{[") == 0
	if s.Place.Kinds().Untyped() || looksLikeJSON && s.Place.Kinds().Has(shape.String) {
		b.refuse("must be an object or array, as its schema describes")
	}
}

func (b *Binder) refuse(description string, below ...string) {
	if len(b.Violations) < maxViolations {
		field := schema.Pointer(b.path...) + schema.Pointer(below...)
		b.Violations = append(b.Violations, connectors.Violation{Field: field, Description: description})
	}
}

// Filled reports whether the value at that path is the session's.
func (b *Binder) Filled(path ...string) bool { return b.filled[schema.Pointer(path...)] != nil }

// Reword makes a violation of a session's value name its source, and takes the
// value out of it: the model neither sent it nor is meant to see it.
func (b *Binder) Reword(v *connectors.Violation) {
	for pointer := v.Field; pointer != "" && b.filled != nil; pointer = pointer[:strings.LastIndexByte(pointer, '/')] {
		if binding := b.filled[pointer]; binding != nil {
			wanted, _, _ := strings.Cut(v.Description, ", got ")
			v.Description = fmt.Sprintf("%s; the value comes from %s, which only the calling program can change", wanted, binding)
			return
		}
	}
}
