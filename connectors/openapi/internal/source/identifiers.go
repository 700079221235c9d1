package source

import (
	"net/url"

	"github.com/toolgw/toolgw/connectors/openapi/internal/tree"
)

// identifiers are the names that the schemas of one file give themselves
// (JSON Schema 2020-12 core, section 8.2).
type identifiers struct {
	resources map[string]*tree.Node
	anchors   map[anchor]*tree.Node
}

type anchor struct {
	resource *tree.Node
	name     string
}

func (f *Files) identifiers(root *tree.Node) *identifiers {
	if known := f.names[root]; known != nil {
		return known
	}
	found := &identifiers{map[string]*tree.Node{}, map[anchor]*tree.Node{}}
	root.Walk(func(n *tree.Node) {
		if n.Kind() != tree.String {
			return
		}
		switch holder := n.Parent(); n.Key() {
		case "$id":
			found.resources[baseURI(holder).String()] = holder
		case "$anchor", "$dynamicAnchor":
			found.anchors[anchor{enclosingResource(holder), n.Text()}] = holder
		}
	})
	f.names[root] = found
	return found
}

// enclosingResource gives the nearest schema with an $id, or else the file.
func enclosingResource(n *tree.Node) *tree.Node {
	for n.Parent() != nil && n.Get("$id").Kind() != tree.String {
		n = n.Parent()
	}
	return n
}

// baseURI is what a reference at n is relative to (RFC 3986 section 5.1).
func baseURI(n *tree.Node) *url.URL {
	n = enclosingResource(n)
	base := &url.URL{Path: "/"}
	if n.Parent() != nil {
		base = baseURI(n.Parent())
	}
	if id, err := url.Parse(n.Get("$id").Text()); err == nil {
		base = base.ResolveReference(id)
		base.Fragment = ""
	}
	return base
}
