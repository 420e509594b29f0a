package kinds

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed injectors.yaml
var injectorData []byte

// Injector is a webhook that adds containers to the pods that are marked for it.
type Injector struct {
	Name string `json:"name"`
	// Pod and Namespace are the marks that ask for it, and Unless those that turn it down. Each is KEY=VALUE or KEY.
	Pod       []string `json:"pod"`
	Namespace []string `json:"namespace"`
	Unless    []string `json:"unless"`
	// Containers are those that it adds, the one that goes on running first. Limits are that one's, as NAME=QUANTITY,NAME=QUANTITY.
	Containers []string `json:"containers"`
	Limits     string   `json:"limits"`
	// Sizes are the annotations that set its requests of CPU and memory, and then its limits of them.
	Sizes []string `json:"sizes"`
}

// Injectors returns those that are known.
var Injectors = sync.OnceValue(func() (all []Injector) {
	if err := yaml.UnmarshalStrict(injectorData, &all); err != nil {
		panic(err) // every proof in the tests parses it
	}
	return all
})

// Mark returns the first of some marks that is among labels or annotations, or "".
func Mark(marks []string, sets ...map[string]string) string {
	for _, mark := range marks {
		key, want, exact := strings.Cut(mark, "=")
		for _, set := range sets {
			if value, has := set[key]; has && (!exact || strings.EqualFold(value, want)) {
				return key + ": " + value
			}
		}
	}
	return ""
}

// FillsLater reports whether the key of a label or an annotation asks an add-on to put data into a Secret or a ConfigMap:
// a CA bundle, a copy of another, or a generated password.
func FillsLater(key string) bool {
	return slices.ContainsFunc([]string{"*inject*", "*replicate-from*", "*reflects", "*autogenerate*"},
		func(pattern string) bool { return Glob(pattern, key) })
}
