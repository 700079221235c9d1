// Package auth says where the gateway reads its secrets, and holds them in a
// type that cannot be printed, logged or marshalled by accident.
package auth

import (
	"fmt"
	"io"
	"log/slog"
)

const redacted = "[REDACTED]"

// Secret is a credential. It shows as [REDACTED] everywhere; only Reveal gives
// its value. The zero Secret is empty.
type Secret struct {
	// == would compare addresses, so it is ruled out.
	_ [0]func()
	// fmt reads the unexported fields of a struct without calling their
	// methods. Behind a pointer it finds only an address.
	value *string
}

// NewSecret wraps a value.
func NewSecret(value string) Secret { return Secret{value: &value} }

// Reveal returns the value.
func (s Secret) Reveal() string {
	if s.value == nil {
		return ""
	}
	return *s.value
}

// String returns [REDACTED].
func (Secret) String() string { return redacted }

// Format writes [REDACTED], whatever the verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText returns [REDACTED], for JSON, YAML and XML encoders.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// LogValue returns [REDACTED].
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }
