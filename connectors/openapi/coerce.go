package openapi

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/connectors/openapi/internal/shape"
	"github.com/toolgw/toolgw/connectors/openapi/internal/wire"
	"github.com/toolgw/toolgw/internal/schema"
)

// maxNumberText keeps 1e400 from standing for a string a hundred times its size.
const maxNumberText = 102

// coerced gives the value that the schema judges. On the wire "5" and 5 are the
// same text, so each is taken for the other where only the other fits. The value
// itself is what is sent, and does not change.
func (s *slot) coerced(value any) any { return s.coercedTo(math.MaxInt, value) }

// coercedTo goes that many levels into arrays and objects.
func (s *slot) coercedTo(depth int, value any) any {
	if s.IsJSON() {
		return value
	}
	if s.Style == wire.Plain {
		// Here an array's item that is not a scalar is JSON.
		depth = min(depth, 1)
	}
	return coerce(value, s.place, depth)
}

func coerce(value any, place shape.Place, depth int) any {
	kinds := place.Kinds()
	switch given := value.(type) {
	case string:
		if !kinds.Has(shape.Spelling) && kinds.Has(shape.Number|shape.Boolean) && shape.Spells(given) {
			if spelled, err := schema.Decode([]byte(given)); err == nil {
				return spelled
			}
		}
	case json.Number:
		if !kinds.Has(shape.Number) && kinds.Has(shape.String) {
			if text := wire.Number(given); len(text) <= maxNumberText {
				return text
			}
		}
	case []any:
		if depth > 0 && place.Described() {
			items := make([]any, len(given))
			positions, itemPlace := place.Positions(), shape.Place{}
			for i, item := range given {
				if i <= positions {
					itemPlace = place.Item(i)
				}
				items[i] = coerce(item, itemPlace, depth-1)
			}
			return items
		}
	case map[string]any:
		if depth > 0 && place.Described() {
			members := make(map[string]any, len(given))
			for name, member := range given {
				members[name] = coerce(member, place.Member(name), depth-1)
			}
			return members
		}
	}
	return value
}

// secondReading drops the violations of values that fit when read the other way.
// Where a schema takes a UUID or an integer, "5" is a string that fails and a
// number that does not. It changes members, which are not what is sent.
func (l *layout) secondReading(
	ctx context.Context, validator *schema.Validator, members map[string]any, violations []connectors.Violation,
) ([]connectors.Violation, error) {
	reread := map[string]bool{}
	try := func(s *slot, object map[string]any, path ...string) {
		name := path[len(path)-1]
		other, ok := s.otherReading(object[name])
		if !ok {
			return
		}
		if field := schema.Pointer(path...); faulted(violations, field) {
			object[name], reread[field] = other, true
		}
	}
	for _, in := range l.inputs {
		if fields, isObject := members[in.shown].(map[string]any); isObject && in.form != nil {
			for _, s := range in.form.fields {
				try(s, fields, in.shown, s.Name)
			}
		} else if in.parameter != nil {
			try(&in.slot, members, in.shown)
		}
	}
	if len(reread) == 0 {
		return violations, nil
	}
	second, err := validator.Validate(ctx, members)
	if err != nil || len(second) == 0 {
		return nil, err
	}
	// The first reading's words are about the value as it was given.
	first := slices.DeleteFunc(violations, func(v connectors.Violation) bool { return reread[v.Field] && !faulted(second, v.Field) })
	if len(first) == 0 {
		return second, nil
	}
	return first, nil
}

func faulted(violations []connectors.Violation, field string) bool {
	return slices.ContainsFunc(violations, func(v connectors.Violation) bool { return v.Field == field })
}

// otherReading gives the other value with the same text, where the schema has a
// place for both.
func (s *slot) otherReading(value any) (any, bool) {
	kinds := s.place.Kinds()
	if s.IsJSON() || kinds.Untyped() || !kinds.Has(shape.String) || !kinds.Has(shape.Number|shape.Boolean) {
		return nil, false
	}
	switch given := value.(type) {
	case string:
		if shape.Spells(given) {
			spelled, err := schema.Decode([]byte(given))
			return spelled, err == nil
		}
	case json.Number:
		text := wire.Number(given)
		return text, len(text) <= maxNumberText
	}
	return nil, false
}

// decodeBytes turns a string, or those of an array, from base64 into bytes. It
// takes either alphabet, with or without padding.
func decodeBytes(value any) (any, error) {
	switch value := value.(type) {
	case string:
		encoding := base64.RawStdEncoding
		if strings.ContainsAny(value, "-_") {
			encoding = base64.RawURLEncoding
		}
		data, err := encoding.DecodeString(strings.TrimRight(value, "=\r\n"))
		if err != nil {
			return nil, errors.New("must be bytes written in base64")
		}
		return data, nil
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			var err error
			if items[i], err = decodeBytes(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return value, nil
	}
}
