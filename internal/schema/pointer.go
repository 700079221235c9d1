package schema

import (
	"net/url"
	"strings"
)

const definitionsPrefix = "#/$defs/"

// RFC 6901, section 3.
var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
)

// Pointer makes a JSON Pointer of member names and indexes.
func Pointer(tokens ...string) string {
	var pointer strings.Builder
	for _, token := range tokens {
		pointer.WriteByte('/')
		pointer.WriteString(escapeToken.Replace(token))
	}
	return pointer.String()
}

// DefinitionName gives the NAME of a reference of the form "#/$defs/NAME".
func DefinitionName(ref string) (string, bool) {
	token, ok := strings.CutPrefix(ref, definitionsPrefix)
	if !ok {
		return "", false
	}
	return unescapeToken.Replace(unescapeFragment(token)), true
}

// unescapeFragment undoes a URI fragment's percent-encoding. People also write
// a bare "%", which then stands for itself.
func unescapeFragment(fragment string) string {
	if plain, err := url.PathUnescape(fragment); err == nil {
		return plain
	}
	return fragment
}
