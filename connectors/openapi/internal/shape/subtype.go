package shape

import (
	"cmp"
	"slices"

	"github.com/toolgw/toolgw/connectors/openapi/internal/tree"
)

// readSubtypes reads a discriminator without branches, whose subtypes extend
// the schema from elsewhere. They play no part in validation, and a base can
// have thousands, so only those that bind a value become children.
func (c *Converter) readSubtypes(s *Schema, base *tree.Node, property string, values map[*tree.Node][]string) {
	s.extensible = true
	for _, named := range c.boundSchemas() {
		tags := values[named]
		if named == base || tags == nil && !c.extends(named, base, map[*tree.Node]bool{}) {
			continue
		}
		s.discriminator = property
		for _, tag := range append(slices.Clip(tags), named.Key()) {
			s.children = append(s.children, child{"subtype", tag, c.schemaAt(named)})
		}
	}
}

// boundSchemas lists the document's named schemas that lead to a binding.
func (c *Converter) boundSchemas() []*tree.Node {
	if c.bound == nil {
		c.bound = []*tree.Node{}
		for _, named := range cmp.Or(c.files.Root.Get("components").Get("schemas"), c.files.Root.Get("definitions")).Members() {
			if c.LeadsToBinding(named) {
				c.bound = append(c.bound, named)
			}
		}
	}
	return c.bound
}

func (c *Converter) extends(n, base *tree.Node, seen map[*tree.Node]bool) bool {
	seen[n] = true
	return slices.ContainsFunc(n.Get("allOf").Items(), func(part *tree.Node) bool {
		part, _ = c.files.Follow(part)
		return part == base || !seen[part] && c.extends(part, base, seen)
	})
}

// Extensible reports whether the value may be of a subtype that the place does not describe.
func (p Place) Extensible() bool {
	return slices.ContainsFunc(p.tops, func(top *Schema) bool {
		named := top.closure(func(c child) bool { return c.keyword == "$ref" || c.alternative() })
		return slices.ContainsFunc(named, func(s *Schema) bool { return s.extensible })
	})
}
