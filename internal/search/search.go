// Package search ranks functions for a query in plain words.
package search

import "strings"

// Entry is what is known of one function.
type Entry struct{ Name, Tool, Method, Path, Summary, Description string }

// Index finds entries.
type Index struct{ texts []string }

// NewIndex indexes entries.
func NewIndex(entries []Entry) *Index {
	x := &Index{}
	for _, e := range entries {
		x.texts = append(x.texts, strings.ToLower(e.Name+" "+e.Path+" "+e.Summary+" "+e.Description))
	}
	return x
}

// Search gives the positions of at most limit entries that keep accepts.
func (x *Index) Search(query string, limit int, keep func(i int) bool) []int {
	var found []int
	for i, text := range x.texts {
		for word := range strings.FieldsSeq(strings.ToLower(query)) {
			if len(found) < limit && strings.Contains(text, word) && keep(i) {
				found = append(found, i)
				break
			}
		}
	}
	return found
}
