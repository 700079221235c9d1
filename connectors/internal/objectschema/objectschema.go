// Package objectschema takes apart and puts together the JSON Schema of an
// object. Whatever it does not touch keeps its order and its digits.
package objectschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolgw/toolgw/internal/schema"
)

// Schema is the JSON Schema 2020-12 of an object, by keyword.
type Schema map[string]json.RawMessage

// Parse reads a schema in any form that schema.FromGoogle does. None at all
// stands for any object; one that no object could satisfy is an error.
func Parse(raw json.RawMessage) (Schema, error) {
	s := Schema{}
	if trimmed := bytes.TrimSpace(raw); len(trimmed) > 0 && string(trimmed) != "null" {
		converted, err := schema.FromGoogle(raw)
		if err != nil {
			return nil, err
		}
		if json.Unmarshal(converted, &s) != nil {
			return nil, errors.New("a schema must be a JSON object")
		}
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

// Properties lists the declared properties in their order, then those that are
// required but not declared.
func (s Schema) Properties() []Property {
	var required []string
	_ = json.Unmarshal(s["required"], &required) // an absent keyword requires nothing
	var properties []Property
	decoder := json.NewDecoder(bytes.NewReader(s["properties"]))
	if open, _ := decoder.Token(); open == json.Delim('{') {
		for decoder.More() {
			token, _ := decoder.Token()
			name, _ := token.(string)
			var value json.RawMessage
			if decoder.Decode(&value) != nil {
				break
			}
			properties = append(properties, Property{name, value, slices.Contains(required, name)})
		}
	}
	for _, name := range required {
		if !slices.ContainsFunc(properties, func(p Property) bool { return p.Name == name }) {
			properties = append(properties, Property{name, json.RawMessage("{}"), true})
		}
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
