package note

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestBlanksAreFilledInOrder(t *testing.T) {
	var notes List
	notes.Doubt(WrongOS, nil, "linux", "{os}", "windows")
	want := Problem{nil, "its os is linux, and it may be scheduled on {os}, whose windows kubelet rejects it",
		"add the nodeSelector kubernetes.io/os: linux"}
	if notes[0].Problem != want {
		t.Errorf("got %+v, want %+v", notes[0].Problem, want)
	}
}

// The compiler cannot count a doubt's blanks, so this reads the calls.
func TestEveryDoubtIsUsedWithAValueForEachBlank(t *testing.T) {
	unused, byName := map[string]bool{}, map[string]*Doubt{}
	for _, d := range Catalogue {
		name := strings.ReplaceAll(d.ID, "-", "")
		if unused[name] {
			t.Errorf("two doubts have the id %s", d.ID)
		}
		unused[name], byName[name] = true, d
	}
	doubtOf := func(node ast.Node) string {
		if s, ok := node.(*ast.SelectorExpr); ok && fmt.Sprint(s.X) == "note" {
			return strings.ToLower(s.Sel.Name)
		}
		return ""
	}
	for _, dir := range []string{"admission", "prove", "prove/model", "prove/filter", "prove/outage"} {
		paths, _ := filepath.Glob(testutil.Root("internal", dir, "*.go"))
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				delete(unused, doubtOf(node))
				call, ok := node.(*ast.CallExpr)
				if !ok {
					continue
				}
				method, ok := call.Fun.(*ast.SelectorExpr)
				i := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return byName[doubtOf(arg)] != nil })
				if !ok || i < 0 || !strings.HasPrefix(strings.ToLower(method.Sel.Name), "doubt") {
					continue
				}
				// An object follows the doubt, but for a review, which has one.
				d, values := byName[doubtOf(call.Args[i])], len(call.Args)-i-2
				if fmt.Sprint(method.X) == "r" {
					values++
				}
				if values != len(d.Blanks()) {
					t.Errorf("%s: %s has the blanks %v, and gets %d values", path, d.ID, d.Blanks(), values)
				}
			}
		}
	}
	if len(unused) > 0 {
		t.Errorf("nothing notes %v", unused)
	}
}
