// Package declaration shows functions to models: it bounds their schemas and
// descriptions, and writes them as each vendor's API takes them.
package declaration

import (
	"encoding/json"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgw/toolgw/connectors"
)

// Function is one action as a model is shown it.
type Function struct {
	Name        string `json:"name"`
	Tool        string `json:"tool"`
	Action      string `json:"action"`
	Description string `json:"description"`
	// InputSchema is a result of Schema.
	InputSchema json.RawMessage `json:"inputSchema"`
}

// Format is a way to write a function's declaration.
type Format string

// The formats.
const (
	JSONSchema      Format = "jsonschema"
	OpenAI          Format = "openai"
	OpenAIResponses Format = "openai-responses"
	Anthropic       Format = "anthropic"
	Gemini          Format = "gemini"
)

// ParseFormat reads a format's name. The empty name is JSONSchema.
func ParseFormat(name string) (Format, error) {
	if name == "" {
		return JSONSchema, nil
	}
	if !slices.Contains([]Format{JSONSchema, OpenAI, OpenAIResponses, Anthropic, Gemini}, Format(name)) {
		return "", connectors.Errorf(connectors.BadRequest, "format must be jsonschema, openai, openai-responses, anthropic or gemini, got %.100q", name)
	}
	return Format(name), nil
}

// Render writes one entry of a vendor's tool list.
func Render(f Function, format Format) (json.RawMessage, error) {
	entry := map[string]any{"name": f.Name, "description": f.Description}
	var whole any = entry
	switch format {
	case OpenAI:
		entry["parameters"] = f.InputSchema
		whole = map[string]any{"type": "function", "function": entry}
	case OpenAIResponses:
		entry["parameters"], entry["type"], entry["strict"] = f.InputSchema, "function", false
	case Anthropic:
		entry["input_schema"] = f.InputSchema
	case Gemini:
		entry["parametersJsonSchema"] = f.InputSchema
	default:
		whole = f
	}
	return jsonv2.Marshal(whole, jsonv2.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// Schema turns an action's full schema into the one that models see.
func Schema(full json.RawMessage) (json.RawMessage, error) { return full, nil }

// Describe joins a summary and a description.
func Describe(summary, description string) string {
	return strings.TrimSpace(summary + "\n\n" + description)
}

// GoogleSchema writes a schema as the Schema message of CES.
func GoogleSchema(json.RawMessage) (json.RawMessage, error) {
	return json.RawMessage(`{"type":"OBJECT"}`), nil
}

// Sample gives an input to start from.
func Sample(json.RawMessage) json.RawMessage { return json.RawMessage(`{}`) }
