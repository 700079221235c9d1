package settings

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/toolgw/toolgw/internal/fields"
	"github.com/toolgw/toolgw/internal/yamljson"
)

// Load reads and checks a settings file. Its error joins all the faults, each
// with its field and without the file's name.
func Load(path string) (*Settings, error) {
	data, err := yamljson.ReadFile(path)
	if err != nil {
		return nil, yamljson.Cause(err)
	}
	documents, err := yamljson.Convert(data)
	if err != nil {
		return nil, err
	}
	s := &Settings{File: path}
	if len(documents) == 0 {
		return s, nil
	}
	if len(documents) > 1 {
		return nil, errors.New("holds several documents; the settings are one")
	}
	report := fields.Report{Errors: documents[0].Duplicates}
	report.Root(documents[0].JSON).Read(fields.Keys{
		"$schema": func(v fields.Value) { v.Text() }, // For editors.
		"callers": s.readCallers,
		"egress": func(v fields.Value) {
			v.Read(fields.Keys{"allow": into(&s.Egress.Allow, destinations), "deny": into(&s.Egress.Deny, destinations)})
		},
		"defaults": func(v fields.Value) { v.Read(s.Defaults.keys()) },
		"tools":    func(v fields.Value) { s.Tools = mapOf(v, s.readTool) },
	})
	if err := report.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

// resolve turns a path in the file into one that can be opened, and notes it.
func (s *Settings) resolve(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(s.File), path)
	}
	s.Files = append(s.Files, path)
	return path
}

func (s *Settings) readPath(v fields.Value) string {
	switch path := nonEmpty(v); {
	case strings.Contains(path, "\n"):
		v.Errorf("must be the path of a file, not its content")
	case path != "":
		return s.resolve(path)
	}
	return ""
}
