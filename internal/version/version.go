// Package version says which toolgw this is.
package version

import (
	"runtime/debug"
	"sync"
)

const modulePath = "github.com/toolgw/toolgw"

// release is set by the linker in release builds.
var release string

// Number is the release's version, else the module's as the Go tool recorded
// it, else "devel".
var Number = sync.OnceValue(func() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel"
})
