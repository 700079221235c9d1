package mcp

import (
	"context"
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgw/toolgw/internal/pipeline"
)

// list gives the scope's tools in one page, since not every client follows a cursor.
func (d *door) list(ctx context.Context, s scope) ([]*sdk.Tool, error) {
	ctx, span := d.pipeline.Telemetry.Tracer.Start(ctx, "list_functions", serverSpan)
	defer span.End()
	audience := s.audience(ctx)
	listings, err := d.pipeline.Functions(ctx, pipeline.Query{Audience: audience, Agent: s.agent, SearchMode: s.search})
	if err != nil {
		return nil, err
	}
	tools := make([]*sdk.Tool, 0, len(listings)+1)
	for _, l := range listings {
		tools = append(tools, &sdk.Tool{Name: l.Name, Description: l.Description, InputSchema: l.InputSchema, Annotations: annotations(l)})
	}
	if s.isRoot() && s.tool == "" && !s.search && d.pipeline.OffersAgents(audience) {
		tools = append(tools, listAgentsTool(d.pipeline.Catalog()))
	}
	return tools, nil
}

// annotations follow RFC 9110, section 9.2. A POST may do anything, so it keeps
// MCP's default, which is destructive.
func annotations(l pipeline.Listing) *sdk.ToolAnnotations {
	switch l.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY":
		return readOnly(l.Source != nil)
	case http.MethodPut, http.MethodDelete:
		return &sdk.ToolAnnotations{IdempotentHint: true, DestructiveHint: new(true)}
	case http.MethodPatch:
		return &sdk.ToolAnnotations{DestructiveHint: new(true)}
	default:
		return &sdk.ToolAnnotations{}
	}
}

func readOnly(hasUpstream bool) *sdk.ToolAnnotations {
	return &sdk.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: &hasUpstream}
}
