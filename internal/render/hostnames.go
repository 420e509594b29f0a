package render

import (
	"fmt"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
)

// textsOf returns the values of a ConfigMap, or the variables, commands and arguments of an item's containers.
func textsOf(it *item) (texts []*manifest.Field) {
	for _, t := range reach.Texts(it.Get()) {
		if t.Use != reach.AsField && !t.Encoded && !it.Is("Secret") {
			texts = append(texts, t.Field)
		}
	}
	return texts
}

// moveHostnames points the names of moved Services in a text at the run's namespace, where they stand as hosts.
func moveHostnames(f *manifest.Field, services map[origin]string, to string, out *findings) {
	s := f.String()
	moved := reach.ReplaceNames(s, func(n reach.Name) string {
		if services[origin{n.Service, n.Namespace}] == "" || n.Namespace == to || standingOf(n, s, f) < asValue {
			return n.Text
		}
		out.add(finding.ReferenceRewritten, f, fmt.Sprintf("%[1]s.%[2]s is now %[1]s.%[3]s", n.Service, n.Namespace, to), "")
		return n.In(to)
	})
	if moved != s {
		f.SetString(moved)
	}
}
