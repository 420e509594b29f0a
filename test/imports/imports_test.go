// Package imports tests the direction of the module's imports.
package imports

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

const module = "github.com/krm-harness/krm-harness/"

var engines = []string{"internal/render", "internal/prove", "internal/check"}

// layers lists the program's packages from the top down. A package may import
// its own subpackages and those of lower layers, so none of its neighbours.
var layers = [][]string{
	{"cmd/krm-harness"},
	{"internal/run"},
	{"fn", "internal/live", "internal/gitops", "internal/registry", "internal/credential", "internal/report"},
	{"internal/baseline", "internal/plan", "internal/verify", "internal/scaffold", "internal/watch"},
	engines,
	{"internal/snapshot"},
	{"internal/admission"},
	{"internal/refs"},
	{"internal/workload"},
	{"internal/inventory", "internal/config", "internal/embedded", "internal/undo"},
	{"internal/load"},
	{"internal/kustomize"},
	{"internal/manifest"},
	{"internal/kinds", "internal/order"},
	{"internal/finding"},
	{"fn/v1alpha1"},
	{"internal/atomicfs", "internal/image", "internal/podlog", "internal/quantity", "internal/redact", "internal/text"},
}

// unit returns the longest entry of layers that holds a package, and its depth.
func unit(path string) (name string, depth int) {
	for i, layer := range layers {
		for _, entry := range layer {
			if within(path, module+entry) && len(entry) > len(name) {
				name, depth = entry, i
			}
		}
	}
	return name, depth
}

func within(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

type goPackage struct {
	ImportPath, Dir        string
	GoFiles, Imports, Deps []string
}

var list = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,Imports,Deps", "./cmd/krm-harness")
	cmd.Dir, cmd.Stderr = testutil.Root(), os.Stderr
	return cmd.Output()
})

// program returns this module's packages that are linked into the program.
func program(t *testing.T) map[string]goPackage {
	t.Helper()
	listing, err := list()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(listing)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		if name, ours := strings.CutPrefix(p.ImportPath, module); ours {
			packages[name] = p
		}
	}
	return packages
}

// sources parses a package. Reading its files also tells go test that a cached result depends on them.
func (p goPackage) sources(t *testing.T) []*ast.File {
	t.Helper()
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

func (p goPackage) mustNotHave(t *testing.T, paths []string, banned ...string) {
	t.Helper()
	for _, path := range paths {
		if within(path, banned...) {
			t.Errorf("%s must not depend on %s", p.ImportPath, path)
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	packages := program(t)
	for _, name := range slices.Concat(layers...) {
		if _, linked := packages[name]; !linked {
			t.Errorf("%s is in a layer, and not in the program", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		from, depth := unit(module + name)
		if from == "" {
			t.Errorf("%s is in no layer: add it to one", name)
			continue
		}
		for _, path := range packages[name].Imports {
			if to, below := unit(path); to != "" && to != from && below <= depth {
				t.Errorf("%s imports %s, which is not below it", name, to)
			}
		}
	}
}

func TestTheLibraryCannotReachACluster(t *testing.T) {
	library := program(t)["fn"]
	library.mustNotHave(t, library.Deps, module+"internal/live", module+"internal/registry", "k8s.io/client-go")
}

func TestTheProgramLinksNoTypedClientset(t *testing.T) {
	command := program(t)["cmd/krm-harness"]
	command.mustNotHave(t, command.Deps, "k8s.io/client-go/kubernetes", "k8s.io/client-go/discovery", "sigs.k8s.io/controller-runtime")
}

func TestOnlyLiveAndRegistryOpenAConnection(t *testing.T) {
	for name, p := range program(t) {
		switch name {
		case "internal/live":
		case "internal/run":
			// It asks Git for the commit.
			p.mustNotHave(t, p.Imports, "k8s.io/client-go", "github.com/google/go-containerregistry", "net/http")
		case "internal/gitops":
			// It calls helm, which fetches a chart only when asked to.
			p.mustNotHave(t, p.Imports, "k8s.io/client-go", "github.com/google/go-containerregistry", "net/http")
		case "internal/registry":
			p.mustNotHave(t, p.Imports, "k8s.io/client-go")
		case "internal/credential":
			// It is handed a client, and looks at its errors.
			p.mustNotHave(t, p.Imports, "k8s.io/client-go/rest", "k8s.io/client-go/tools", "k8s.io/client-go/transport")
		default:
			p.mustNotHave(t, p.Imports, "k8s.io/client-go", "github.com/google/go-containerregistry", "net/http", "os/exec")
		}
	}
}

func TestEnginesTakeNoFileClockOrEnvironment(t *testing.T) {
	for name, p := range program(t) {
		files := p.sources(t)
		if !within(name, engines...) {
			continue
		}
		p.mustNotHave(t, p.Imports, "os", "syscall", "crypto/rand", module+"internal/atomicfs")
		for _, file := range files {
			ast.Inspect(file, func(node ast.Node) bool {
				if s, ok := node.(*ast.SelectorExpr); ok && slices.Contains([]string{"Now", "Since", "Until"}, s.Sel.Name) {
					t.Errorf("%s reads the clock with %v.%s", name, s.X, s.Sel.Name)
				}
				return true
			})
		}
	}
}
