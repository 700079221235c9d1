package caller

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/toolgw/toolgw/auth"
	"github.com/toolgw/toolgw/internal/secretname"
	"github.com/toolgw/toolgw/internal/yamljson"
)

// tokenHash stands for a token. Comparing hashes hides its length as well.
type tokenHash [sha256.Size]byte

func hashOf(token string) tokenHash { return sha256.Sum256([]byte(token)) }

func (h tokenHash) equal(other tokenHash) bool {
	return subtle.ConstantTimeCompare(h[:], other[:]) == 1
}

// staticTokens are the callers that hold a fixed token.
type staticTokens struct {
	fixed   []fixedToken
	secrets []secretToken
	read    func(ctx context.Context, version string) (auth.Secret, error)
}

type fixedToken struct {
	caller *Caller
	hash   tokenHash
}

type secretToken struct {
	caller  *Caller
	version string
}

func (s *staticTokens) addFile(c *Caller, path string) error {
	data, err := yamljson.ReadFile(path)
	if err != nil {
		return err
	}
	if err := s.add(c, string(data)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s *staticTokens) add(c *Caller, text string) error {
	token := strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	if token == "" {
		return errors.New("the token is empty")
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return errors.New("the token holds a line break or another control character; save it alone, as one line of UTF-8")
	}
	hash := hashOf(token)
	if other := s.known(hash); other != nil {
		return sharedWith(other)
	}
	s.fixed = append(s.fixed, fixedToken{c, hash})
	return nil
}

func (s *staticTokens) addSecret(c *Caller, version string) error {
	if _, err := secretname.Parse(version); err != nil {
		return err
	}
	for _, other := range s.secrets {
		if other.version == version {
			return sharedWith(other.caller)
		}
	}
	s.secrets = append(s.secrets, secretToken{c, version})
	return nil
}

func sharedWith(other *Caller) error {
	return fmt.Errorf("the token is also that of the caller %q; give each caller its own", other.Name)
}

// known looks at every token, so that its time does not tell which matched.
func (s *staticTokens) known(hash tokenHash) (found *Caller) {
	for _, token := range s.fixed {
		if token.hash.equal(hash) {
			found = token.caller
		}
	}
	return found
}

// fromSecrets compares a token with the secrets' current values. Those are not
// known at load, so it is here that a shared one is refused.
func (s *staticTokens) fromSecrets(ctx context.Context, hash tokenHash) (*Caller, error) {
	var found *Caller
	var gone, down error
	for _, token := range s.secrets {
		secret, err := s.read(ctx, token.version)
		switch {
		case errors.Is(err, auth.ErrGone):
			gone = err
		case err != nil:
			down = err
		case !hashOf(strings.TrimSpace(secret.Reveal())).equal(hash):
		case found != nil:
			return nil, fmt.Errorf("caller %q: %w", token.caller.Name, sharedWith(found))
		default:
			found = token.caller
		}
	}
	switch {
	case found != nil:
		return found, nil
	case down != nil:
		return nil, unavailableError{down}
	case gone != nil:
		return nil, fmt.Errorf("%w, and %w", errUnknownToken, gone)
	default:
		return nil, errUnknownToken
	}
}
