// Package flaw groups warnings, so that a fault which a document repeats four
// hundred times takes one line.
package flaw

import (
	"fmt"
	"slices"
	"strings"
)

// placesShown is how many places a line names before it counts the rest.
const placesShown = 3

// List collects warnings. The zero List is empty and ready.
type List struct {
	groups []*group
	byText map[string]*group
}

type group struct {
	text   string
	places []string
	more   int
}

// Place is a place that is already text, such as an action's name.
type Place string

func (p Place) String() string { return string(p) }

// Add notes a flaw at a place, which is nil where it concerns the whole document.
func (l *List) Add(place fmt.Stringer, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	g := l.byText[text]
	if g == nil {
		if l.byText == nil {
			l.byText = map[string]*group{}
		}
		g = &group{text: text}
		l.byText[text], l.groups = g, append(l.groups, g)
	}
	switch {
	case place == nil:
	case len(g.places) == placesShown:
		g.more++
	case !slices.Contains(g.places, place.String()):
		g.places = append(g.places, place.String())
	}
}

// Lines gives a line for each flaw that known does not hold, in the order in
// which they were first met.
func (l *List) Lines(known *List) []string {
	var lines []string
	for _, g := range l.groups {
		if known != nil && known.byText[g.text] != nil {
			continue
		}
		switch places := strings.Join(g.places, ", "); {
		case g.more > 0:
			lines = append(lines, fmt.Sprintf("%s (at %s and %d more)", g.text, places, g.more))
		case places != "":
			lines = append(lines, fmt.Sprintf("%s (at %s)", g.text, places))
		default:
			lines = append(lines, g.text)
		}
	}
	return lines
}
