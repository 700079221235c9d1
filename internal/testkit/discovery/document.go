package discovery

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

// document is the part of a discovery document that says what goes on the wire.
type document struct {
	ServicePath string            `json:"servicePath"`
	Parameters  map[string]*shape `json:"parameters"`
	Schemas     map[string]*shape `json:"schemas"`
	resource
	methods []*method
}

type resource struct {
	Methods   map[string]*method   `json:"methods"`
	Resources map[string]*resource `json:"resources"`
}

type method struct {
	ID         string            `json:"id"`
	HTTPMethod string            `json:"httpMethod"`
	FlatPath   string            `json:"flatPath"`
	Parameters map[string]*shape `json:"parameters"`
	Request    *shape            `json:"request"`
	Response   *shape            `json:"response"`
	pattern    *regexp.Regexp
}

// shape describes a JSON value or a parameter.
type shape struct {
	Ref        string            `json:"$ref"`
	Type       string            `json:"type"`
	Format     string            `json:"format"`
	Enum       []string          `json:"enum"`
	Items      *shape            `json:"items"`
	Properties map[string]*shape `json:"properties"`
	Values     *shape            `json:"additionalProperties"`
	Location   string            `json:"location"`
	Repeated   bool              `json:"repeated"`
}

// moduleDir is where the go command keeps google.golang.org/api. A test binary
// that imports nothing from the module may find it not downloaded yet.
var moduleDir = sync.OnceValues(func() (string, error) {
	const module = "google.golang.org/api"
	for _, args := range [][]string{{"list", "-m", "-json", module}, {"mod", "download", "-json", module}} {
		out, err := exec.Command("go", args...).Output()
		var found struct{ Dir string }
		if err == nil && json.Unmarshal(out, &found) == nil && found.Dir != "" {
			return found.Dir, nil
		}
	}
	return "", fmt.Errorf("the go command cannot find the module %s", module)
})

var documents sync.Map // of func() (*document, error), by API

func load(api string) (*document, error) {
	once, _ := documents.LoadOrStore(api, sync.OnceValues(func() (*document, error) { return read(api) }))
	return once.(func() (*document, error))()
}

func read(api string) (*document, error) {
	dir, err := moduleDir()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, api, path.Dir(api)+"-api.json"))
	if err != nil {
		return nil, err
	}
	d := &document{}
	if err := json.Unmarshal(data, d); err != nil {
		return nil, err
	}
	d.collect(&d.resource)
	return d, nil
}

var (
	// A colon in the last segment starts a custom method; before it, it is text.
	innerVariable = regexp.MustCompile(`\\\{[^}]+\}/`)
	lastVariable  = regexp.MustCompile(`\\\{[^}]+\}`)
)

func (d *document) collect(r *resource) {
	for _, m := range r.Methods {
		pattern := regexp.QuoteMeta("/" + strings.TrimPrefix(d.ServicePath, "/") + m.FlatPath)
		pattern = lastVariable.ReplaceAllString(innerVariable.ReplaceAllString(pattern, "[^/]+/"), "[^/:]+")
		m.pattern = regexp.MustCompile("^" + pattern + "$")
		d.methods = append(d.methods, m)
	}
	for _, child := range r.Resources {
		d.collect(child)
	}
}

// find prefers the method with the fewest variables, as a literal segment beats a wildcard.
func (d *document) find(httpMethod, escapedPath string) *method {
	var best *method
	for _, m := range d.methods {
		if m.HTTPMethod == httpMethod && m.pattern.MatchString(escapedPath) &&
			(best == nil || strings.Count(m.FlatPath, "{") < strings.Count(best.FlatPath, "{")) {
			best = m
		}
	}
	return best
}
