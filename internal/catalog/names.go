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
//
// It runs over all actions after each write to a store, so an action that keeps
// its plain name costs one map entry and nothing else.
func nameFunctions(actions []*Action) (functions []*Function, byName map[string]*Function) {
	// contested has the names that are reserved or wanted twice, and counts the
	// claims that the gateway and the default tools have on each.
	contested := map[string]int{}
	functions, byName = make([]*Function, len(actions)), make(map[string]*Function, len(actions))
	for i, action := range actions {
		f, known := &action.plain, len(byName)
		if functions[i], byName[f.Name] = f, f; len(byName) == known {
			contested[f.Name] = 0
		}
	}
	for _, reserved := range []string{SearchFunctions, DescribeFunction, CallFunction, ListAgents} {
		contested[reserved] = 1
	}
	var doubtful []int
	for i, f := range functions {
		_, isContested := contested[f.Name]
		if isContested && f.Tool.Default {
			contested[f.Name]++
		}
		if isContested || len(f.Name) > maxFunctionName {
			doubtful = append(doubtful, i)
			delete(byName, f.Name)
		}
	}
	taken := func(name string) bool {
		_, isContested := contested[name]
		return isContested || byName[name] != nil
	}
	for _, i := range doubtful {
		f := functions[i]
		if plain := f.Name; len(plain) > maxFunctionName || !f.Tool.Default || contested[plain] > 1 {
			f = &Function{Name: hashedName(plain, f.Action, 0), Action: f.Action}
			for salt := 1; taken(f.Name); salt++ {
				f.Name = hashedName(plain, f.Action, salt)
			}
		}
		functions[i], byName[f.Name] = f, f
	}
	return functions, byName
}

// MayHaveFunction reports whether a function's name could be one of the tool's,
// which is all that can be known before its actions are discovered.
func (t *Tool) MayHaveFunction(name string) bool {
	prefix := plainName(&Action{Tool: t, Action: &connectors.Action{Name: t.DisplayName}})
	return strings.HasPrefix(name, prefix[:min(len(prefix), maxFunctionName-hashSuffix)])
}
