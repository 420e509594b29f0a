package drift

import (
	"slices"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Added returns the fields that a whole manifest leaves out and that change what
// the live object does. No server default sets them, and applying the manifest
// again leaves them in place.
func (e Expectation) Added(live *manifest.Object) []Difference {
	if e.Partial {
		return nil
	}
	var added []Difference
	check := func(want, got *manifest.Field, paths ...string) {
		for _, path := range paths {
			if w, g := want.Lookup(path), got.Lookup(path); !w.Exists() && (g.Bool() || len(g.Items())+len(g.Entries()) > 0) {
				added = append(added, Difference{Want: w, Got: g})
			}
		}
	}
	// Admission adds to a pod, and people to a template.
	elements := func(want, got *manifest.Field) {
		written := byKey(want.Items(), "name")
		for _, element := range got.Items() {
			if written[element.Get("name").String()] == nil && !e.Is("Pod") {
				added = append(added, Difference{Want: want, Got: element})
			}
		}
	}
	switch want, got := e.Template(), live.Template(); {
	case e.Is("ResourceQuota"):
		check(e.Get("spec"), live.Get("spec"), "scopes", "scopeSelector")
	case want != nil && got != nil:
		check(want.Get("spec"), got.Get("spec"), "hostNetwork", "hostPID", "hostIPC")
		elements(want.Get("spec", "volumes"), got.Get("spec", "volumes"))
		for _, container := range manifest.Containers(want) {
			if same := named(manifest.Containers(got), container.Get("name").String()); same != nil {
				check(container, same, "command", "args", "securityContext.privileged")
				elements(container.Get("env"), same.Get("env"))
				if !e.Is("Pod") {
					check(container, same, "envFrom")
				}
			}
		}
		if w, g := e.Get("spec", "replicas"), live.Get("spec", "replicas"); !w.Exists() && g.String() == "0" {
			added = append(added, Difference{Want: w, Got: g})
		}
	}
	return added
}

func named(elements []*manifest.Field, name string) *manifest.Field {
	if i := slices.IndexFunc(elements, func(f *manifest.Field) bool { return f.Get("name").String() == name }); i >= 0 {
		return elements[i]
	}
	return nil
}
