package catalog

import (
	"slices"
	"sync"

	"github.com/toolgw/toolgw/internal/search"
)

// DefaultParents stands for both default parents where a parent is asked for.
const DefaultParents = "default"

// Function is an action under the flat name that a model sees.
type Function struct {
	Name string
	*Action
}

// Scope is a set of functions with distinct names.
type Scope struct {
	Functions []*Function
	// Undiscovered are the scope's tools whose actions were not yet known.
	Undiscovered []*Tool

	byName   map[string]*Function
	byAction map[*Action]*Function
	index    func() *search.Index
}

type scopeKey struct {
	parent string
	agent  *Agent
}

// Scope gives the functions of an agent, else those under a parent, else all. It
// returns nil for a parent that the catalog does not know. Functions under the
// default parents have the same name in every scope.
func (c *Catalog) Scope(parent string, agent *Agent) *Scope {
	key := scopeKey{parent, agent}
	if agent != nil {
		key.parent = ""
	}
	if kept, ok := c.scopes.Load(key); ok && !kept.(*Scope).outdated() {
		return kept.(*Scope)
	}
	scope := c.buildScope(key)
	if scope != nil {
		c.scopes.Store(key, scope)
	}
	return scope
}

func (s *Scope) outdated() bool {
	return slices.ContainsFunc(s.Undiscovered, func(t *Tool) bool { return !t.Undiscovered() })
}

func (c *Catalog) buildScope(key scopeKey) *Scope {
	within := func(t *Tool) bool {
		if key.agent != nil {
			return key.agent.Uses(t)
		}
		return key.parent == "" || key.parent == t.Parent || key.parent == DefaultParents && t.Default
	}
	if key.parent != "" && key.parent != DefaultParents && c.namespace(key.parent) != "" && !slices.ContainsFunc(c.Tools, within) {
		return nil
	}
	// The default tools take part in the naming wherever one of them is listed.
	withDefaults := slices.ContainsFunc(c.Tools, func(t *Tool) bool { return t.Default && within(t) })
	s := &Scope{byName: map[string]*Function{}, byAction: map[*Action]*Function{}}
	var actions []*Action
	for _, tool := range c.Tools {
		if within(tool) && tool.Undiscovered() {
			s.Undiscovered = append(s.Undiscovered, tool)
		} else if within(tool) || withDefaults && tool.Default {
			actions = append(actions, tool.Actions()...)
		}
	}
	for _, f := range nameFunctions(actions) {
		if within(f.Tool) && (key.agent == nil || key.agent.Allows(f.Action)) {
			s.Functions, s.byName[f.Name], s.byAction[f.Action] = append(s.Functions, f), f, f
		}
	}
	s.index = sync.OnceValue(func() *search.Index {
		entries := make([]search.Entry, len(s.Functions))
		for i, f := range s.Functions {
			entries[i] = search.Entry{
				Name: f.Action.Name, Tool: f.Tool.DisplayName, Method: f.Method, Path: f.Path, Summary: f.Summary, Description: f.Description,
			}
		}
		return search.NewIndex(entries)
	})
	return s
}

// Function finds a function by name, or returns nil.
func (s *Scope) Function(name string) *Function { return s.byName[name] }

// FunctionOf gives an action's function, or nil where it is not in the scope.
func (s *Scope) FunctionOf(action *Action) *Function { return s.byAction[action] }

// Search ranks the functions that keep accepts, best first.
func (s *Scope) Search(query string, limit int, keep func(*Function) bool) []*Function {
	var found []*Function
	for _, i := range s.index().Search(query, limit, func(i int) bool { return keep(s.Functions[i]) }) {
		found = append(found, s.Functions[i])
	}
	return found
}
