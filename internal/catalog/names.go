package catalog

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/toolgw/toolgw/connectors"
)

// maxFunctionName leaves room under vendors' 64 for the prefix that MCP clients add.
const maxFunctionName = 50

// hashSuffix is the length of "_" and 6 hex digits.
const hashSuffix = 7

// The functions that the gateway itself provides. No tool's function takes their names.
const (
	SearchFunctions  = "search_functions"
	DescribeFunction = "describe_function"
	CallFunction     = "call_function"
	ListAgents       = "list_agents"
)

// plainName is an action's function name before length and clashes are dealt with.
func plainName(action *Action) string {
	name := action.Tool.DisplayName
	if action.Name != name {
		name += "_" + action.Name
	}
	name = strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}, name)
	if name == "" || name[0] == '-' || name[0] >= '0' && name[0] <= '9' {
		return "_" + name
	}
	return name
}

// hashedName cuts a plain name and ends it with a hash of whose it is.
func hashedName(plain string, action *Action, salt int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", action.Tool.Label, action.Name, salt))
	return fmt.Sprintf("%.*s_%x", maxFunctionName-hashSuffix, plain, sum[:3])
}

// nameFunctions gives each action a name of its own. All who clash get a hash,
// so that a name does not depend on the order of the files, and a new tool
// cannot take over the calls meant for an old one. The exception is that tools
// under other parents never cost a default tool its name.
func nameFunctions(actions []*Action) []*Function {
	type claims struct{ byDefault, all int }
	reserved := claims{byDefault: 1, all: 1}
	claimed := map[string]claims{SearchFunctions: reserved, DescribeFunction: reserved, CallFunction: reserved, ListAgents: reserved}
	functions := make([]*Function, len(actions))
	for i, action := range actions {
		name := plainName(action)
		functions[i] = &Function{Name: name, Action: action}
		c := claimed[name]
		if c.all++; action.Tool.Default {
			c.byDefault++
		}
		claimed[name] = c
	}
	for _, f := range functions {
		plain, c := f.Name, claimed[f.Name]
		if len(plain) <= maxFunctionName && (c.all == 1 || f.Tool.Default && c.byDefault == 1) {
			continue
		}
		for salt := 0; claimed[f.Name].all > 0; salt++ {
			f.Name = hashedName(plain, f.Action, salt)
		}
		claimed[f.Name] = reserved
	}
	return functions
}

// MayHaveFunction reports whether a function's name could be one of the tool's,
// which is all that can be known before its actions are discovered.
func (t *Tool) MayHaveFunction(name string) bool {
	prefix := plainName(&Action{Tool: t, Action: &connectors.Action{Name: t.DisplayName}})
	return strings.HasPrefix(name, prefix[:min(len(prefix), maxFunctionName-hashSuffix)])
}
