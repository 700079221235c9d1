package openapi

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"strings"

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
