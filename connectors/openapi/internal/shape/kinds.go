package shape

import (
	"encoding/json"
	"regexp"
)

// Kinds is a set of JSON types.
type Kinds uint8

// The members of Kinds. Integers are numbers.
const (
	Null Kinds = 1 << iota
	Boolean
	Number
	String
	// Spelling is a string that spells a number or a boolean.
	Spelling
	Array
	Object

	allKinds = Object<<1 - 1
)

// Has reports whether the set holds one of those kinds.
func (k Kinds) Has(kinds Kinds) bool { return k&kinds != 0 }

// Untyped reports whether the set rules nothing out.
func (k Kinds) Untyped() bool { return k == allKinds }

var typeKinds = map[string]Kinds{
	"null": Null, "boolean": Boolean, "integer": Number, "number": Number,
	"string": String | Spelling, "array": Array, "object": Object,
}

var spelling = regexp.MustCompile(`^(true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?)$`)

// Spells reports whether text is a JSON number or boolean.
func Spells(text string) bool { return spelling.MatchString(text) }

func kindOf(value any) Kinds {
	switch value := value.(type) {
	case bool:
		return Boolean
	case json.Number:
		return Number
	case string:
		if Spells(value) {
			return String | Spelling
		}
		return String
	case []any:
		return Array
	case map[string]any:
		return Object
	default:
		return Null
	}
}

// listed gives the values to which enum or const holds the schema, or nil.
func (s *Schema) listed() []any {
	for _, k := range s.keywords {
		switch k.name {
		case "enum":
			return k.value.([]any)
		case "const":
			return []any{k.value}
		}
	}
	return nil
}

// possibleKinds works out which kinds of value can fit s, from its own keywords
// and the kinds of its children.
func (s *Schema) possibleKinds() Kinds {
	if s.never {
		return 0
	}
	kinds := allKinds
	switch types := s.keyword("type").(type) {
	case string:
		kinds = typeKinds[types]
	case []any:
		kinds = 0
		for _, name := range types {
			kinds |= typeKinds[name.(string)]
		}
	}
	if values := s.listed(); values != nil {
		var listed Kinds
		for _, value := range values {
			listed |= kindOf(value)
		}
		kinds &= listed
	}
	unions := map[string]Kinds{}
	for _, c := range s.children {
		if c.always() {
			kinds &= c.schema.kinds
		} else if c.alternative() {
			unions[c.keyword] |= c.schema.kinds
		}
	}
	for _, union := range unions {
		kinds &= union
	}
	if s.nullable {
		kinds |= Null
	}
	return kinds
}
