// Package openapi compiles an OpenAPI document into a tool whose actions are
// its operations.
package openapi

import (
	"encoding/json"
	"errors"

	"github.com/toolgw/toolgw/connectors"
)

// Options are the settings of one tool.
type Options struct {
	DocumentPath                                     string
	ReadFile                                         func(string) ([]byte, error)
	BaseURL                                          string
	Headers                                          map[string]string
	Parameters                                       map[string]json.RawMessage
	ActionParameters                                 map[string]map[string]json.RawMessage
	Include, Exclude                                 []string
	CredentialHeader, CredentialQuery                string
	StrictBindings, SkipFormats, IgnoreUnknownFields bool
	Context                                          map[string]string
	ActionName                                       string
}

// Compile reads a document.
func Compile(document []byte, opts Options) (*connectors.Tool, error) {
	return nil, errors.New("OpenAPI documents cannot be read yet")
}
