package render

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

const dependsOn = "config.kubernetes.io/depends-on"

// dependency is an entry of depends-on: GROUP/KIND/NAME or GROUP/namespaces/NAMESPACE/KIND/NAME.
func dependency(group, namespace, kind, name string) string {
	if namespace == "" {
		return group + "/" + kind + "/" + name
	}
	return group + "/namespaces/" + namespace + "/" + kind + "/" + name
}

// moveDependencies makes depends-on follow the move. kpt refuses one that names an object outside the package.
func moveDependencies(to string, b *base) {
	gone := sets.New[string]()
	for _, it := range b.items {
		if it.role == withheld || it.stage == asTest {
			gone.Insert(dependency(it.Group(), it.from, it.Kind(), it.Name()))
		}
	}
	for _, it := range b.owned {
		editDependencies(it.Get("metadata", "annotations", dependsOn), func(entry string) string {
			switch p := strings.Split(entry, "/"); {
			case len(p) == 3 && p[1] == "Namespace" && b.isSource(p[2]):
				return dependency("", "", "Namespace", to)
			case gone.Has(entry):
				return ""
			case len(p) == 5 && b.isSource(p[2]):
				return dependency(p[0], to, p[3], p[4])
			}
			return entry
		})
	}
}

// editDependencies maps the entries of a depends-on annotation, and drops those that become empty.
func editDependencies(annotation *manifest.Field, edit func(string) string) {
	before := order.List(annotation.String())
	var after []string
	for _, entry := range before {
		if entry = edit(entry); entry != "" && !slices.Contains(after, entry) {
			after = append(after, entry)
		}
	}
	switch {
	case slices.Equal(before, after):
	case len(after) == 0:
		annotation.Prune(1)
	default:
		annotation.SetString(strings.Join(after, ","))
	}
}
