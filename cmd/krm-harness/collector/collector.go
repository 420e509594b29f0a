// Package collector tunes the garbage collector when it is imported. It is a package of its own,
// with few imports, so that this happens before the libraries' initialisation sets off a collection.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast is never written, so it takes no memory. The collector counts it all the same.
var ballast []byte //nolint:unused // It only has to stay reachable.

// The first collection comes at 32 MiB, so a small render needs none. From then on the heap grows by
// 16 MiB plus a third of what is in use, and peaks a third lower than by default. The user's own settings win.
func init() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The least heap that is collected is 4 MiB times this percentage: 80 MiB, with the ballast.
	debug.SetGCPercent(2000)
	ballast = make([]byte, 48<<20)
	percent := 33
	// The function holds all that it reads, and its YAML encoder makes three times that in garbage.
	if len(os.Args) == 1 {
		percent = 60
	}
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, percent)
}
