package app

import (
	"slices"

	"github.com/toolgw/toolgw/connectors"
	"github.com/toolgw/toolgw/internal/catalog"
	"github.com/toolgw/toolgw/internal/definition"
)

// storedTools are the store's tools, compiled under the current settings. A
// definition is replaced when its tool changes, so its address is its identity.
type storedTools struct {
	sources  []*definition.Tool
	compiled map[*definition.Tool]storedTool
	// pending was compiled for a write that has yet to be stored.
	pending *catalog.Tool
}

type storedTool struct {
	tool *catalog.Tool
	// fault says why tool is only a placeholder.
	fault error
}

func compileStored(compiler *catalog.Compiler, source *definition.Tool) storedTool {
	tool, err := compiler.Compile(source)
	if err != nil {
		failure := connectors.Errorf(connectors.NotConfigured,
			"the stored tool %q does not compile; the gateway's log says why, and an admin can patch it", source.Resource.GetDisplayName())
		failure.Cause = err
		tool = compiler.Unusable(source, failure)
	}
	return storedTool{tool, err}
}

func (s *storedTools) tools() []*catalog.Tool {
	tools := make([]*catalog.Tool, len(s.sources))
	for i, source := range s.sources {
		tools[i] = s.compiled[source].tool
	}
	return tools
}

// recompiled gives the tools under g's settings. Settings that break a tool
// which works now are an error of g.
func (s *storedTools) recompiled(g *generation) storedTools {
	next := storedTools{sources: s.sources, compiled: make(map[*definition.Tool]storedTool, len(s.sources))}
	if len(g.errors) > 0 {
		return next
	}
	for _, source := range s.sources {
		entry := compileStored(g.compiler, source)
		if next.compiled[source] = entry; entry.fault != nil && s.compiled[source].fault == nil {
			g.errors = append(g.errors, aboutTool(source, entry.fault.Error()))
		}
	}
	return next
}

// host is the gateway as its registry sees it.
type host struct{ *App }

func (h host) Compile(source *definition.Tool) ([]string, error) {
	h.building.Lock()
	defer h.building.Unlock()
	compiler := h.current.Load().compiler
	tool, err := compiler.Compile(source)
	if err != nil {
		return nil, err
	}
	h.stored.pending = tool
	own, err := compiler.OwnServers(tool)
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(tool.Servers, own)))), err
}

func (h host) SetStored(sources []*definition.Tool) map[string]error {
	h.building.Lock()
	defer h.building.Unlock()
	g, faults := h.current.Load(), map[string]error{}
	next := storedTools{sources: sources, compiled: make(map[*definition.Tool]storedTool, len(sources))}
	for _, source := range sources {
		entry, known := h.stored.compiled[source]
		if pending := h.stored.pending; pending != nil && pending.Definition == source {
			entry = storedTool{tool: pending}
		} else if !known {
			entry = compileStored(g.compiler, source)
		}
		if next.compiled[source] = entry; entry.fault != nil {
			faults[source.Resource.GetName()] = entry.fault
		}
	}
	h.stored = next
	for _, clash := range h.publish(g).Clashes {
		faults[clash.Tool.Name] = clash.Err
	}
	return faults
}

func (h host) FileTools() []*definition.Tool { return h.current.Load().set.Tools }

func (h host) AgentsUsing(toolName string) []string {
	served := h.Pipeline.Catalog()
	tool := served.Tool(toolName)
	var names []string
	for _, agent := range served.Agents {
		if agent.Uses(tool) {
			names = append(names, agent.DisplayName)
		}
	}
	return names
}
