// Package objectschema takes apart and puts together the JSON Schema of an
// object. Whatever it does not touch keeps its digits.
package objectschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/toolgw/toolgw/internal/schema"
)

// Schema is the JSON Schema 2020-12 of an object, by keyword.
type Schema map[string]json.RawMessage

// Parse reads a schema in any form that schema.FromGoogle does. None at all
// stands for any object; one that no object could satisfy is an error.
func Parse(raw json.RawMessage) (Schema, error) {
	converted, err := schema.FromGoogle(raw)
	if err != nil {
		return nil, err
	}
	var s Schema
	if json.Unmarshal(converted, &s) != nil {
		return nil, errors.New("a schema must be a JSON object")
	}
	if declared, ok := s["type"]; ok && !allowsObject(declared) {
		return nil, fmt.Errorf("the type must be object, not %s", declared)
	}
	s["type"] = json.RawMessage(`"object"`)
	return s, nil
}

func allowsObject(declared json.RawMessage) bool {
	var one string
	if json.Unmarshal(declared, &one) == nil {
		return one == "object"
	}
	var several []string
	return json.Unmarshal(declared, &several) == nil && slices.Contains(several, "object")
}

// Property is one member of an object.
type Property struct {
	Name     string
	Schema   json.RawMessage
	Required bool
}

// Closed is the schema of an object that has these properties and no others.
func Closed(properties ...Property) Schema {
	s := Schema{"type": json.RawMessage(`"object"`), "additionalProperties": json.RawMessage("false")}
	s.SetProperties(properties)
	return s
}

// SetProperties replaces the keywords properties and required.
func (s Schema) SetProperties(properties []Property) {
	var members [][]byte
	var required []string
	for _, p := range properties {
		members = append(members, slices.Concat(encode(p.Name), []byte(":"), p.Schema))
		if p.Required {
			required = append(required, p.Name)
		}
	}
	s["properties"] = slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}"))
	delete(s, "required")
	if len(required) > 0 {
		s["required"] = encode(required)
	}
}

// Properties lists, by name, the properties that are declared or required.
func (s Schema) Properties() []Property {
	var required []string
	declared := map[string]json.RawMessage{}
	// Parse has checked both keywords, so only an absent one fails here.
	_ = json.Unmarshal(s["required"], &required)
	_ = json.Unmarshal(s["properties"], &declared)
	for _, name := range required {
		if declared[name] == nil {
			declared[name] = json.RawMessage("{}")
		}
	}
	var properties []Property
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		properties = append(properties, Property{name, declared[name], slices.Contains(required, name)})
	}
	return properties
}

// JSON writes the schema.
func (s Schema) JSON() json.RawMessage { return encode(s) }

// Text is the schema of a string.
func Text(description string) json.RawMessage {
	return encode(map[string]string{"type": "string", "description": description})
}

// encode is given only strings and JSON that was parsed before, so it cannot fail.
func encode(value any) json.RawMessage {
	raw, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return raw
}
