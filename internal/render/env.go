package render

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// replaceEnv sets variables, the narrowest entries last. As with settings, the old values are not recorded.
func replaceEnv(cfg config, b *base, out *findings) {
	if len(cfg.Spec.Env) == 0 {
		return
	}
	workloads, sources := indexNames(b, b.workloads), indexNames(b, b.ownedOf("ConfigMap", "Secret"))
	for _, narrowing := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		for i, entry := range cfg.Spec.Env {
			if entry.Value == nil || narrowing != [2]bool{entry.Workload != "", entry.Container != ""} {
				continue
			}
			field := cfg.field("spec.env[%d]", i)
			targets, containers, variables := workloads.narrowed(entry.Workload, field, out), sets.New[string](), sets.New[string]()
			matched := len(targets) == 0 && entry.Workload != ""
			for _, it := range targets {
				for _, container := range manifest.Containers(it.Template()) {
					name := container.Get("name").String()
					if containers.Insert(name); entry.Container != "" && entry.Container != name {
						continue
					}
					names, complete := variablesOf(container, sources)
					if variables.Insert(names...); complete && !slices.Contains(names, entry.Name) {
						continue
					}
					setVariable(container.Get("env"), entry)
					if matched = true; it.stage != atInstall {
						b.rememberOmitted("env", entry.Name)
					}
				}
			}
			switch {
			case b.recallOmitted("env", entry.Name) || matched:
			case entry.Container != "" && !containers.Has(entry.Container):
				out.unmatched(field.Get("container"), "container", entry.Container, sets.List(containers))
			default:
				out.unmatched(field.Get("name"), "variable", entry.Name, sets.List(variables))
			}
		}
	}
}

// variablesOf returns the names of a container's variables. They are not complete if it takes some from an object that the base lacks.
func variablesOf(container *manifest.Field, sources nameIndex) (names []string, complete bool) {
	for _, variable := range container.Get("env").Items() {
		names = append(names, variable.Get("name").String())
	}
	complete = true
	for _, from := range container.Get("envFrom").Items() {
		kind, name := "ConfigMap", from.Get("configMapRef", "name").String()
		if name == "" {
			kind, name = "Secret", from.Get("secretRef", "name").String()
		}
		found := filter(sources.referredTo(name), func(it *item) bool { return it.Kind() == kind })
		if complete = complete && len(found) > 0; len(found) > 0 {
			for _, key := range keysOf(found[0]) {
				names = append(names, from.Get("prefix").String()+key)
			}
		}
	}
	return names, complete
}

func keysOf(it *item) []string {
	return slices.Concat(it.Get("data").Keys(), it.Get("stringData").Keys(), it.Get("binaryData").Keys())
}

// setVariable puts a variable that came from envFrom first, where the others can refer to it.
func setVariable(env *manifest.Field, entry v1alpha1.EnvEntry) {
	found := filter(env.Items(), func(f *manifest.Field) bool { return f.Get("name").String() == entry.Name })
	if len(found) == 0 {
		found = append(found, env.Prepend(manifest.FieldOf(corev1.EnvVar{Name: entry.Name}).Node()))
	}
	for _, variable := range found {
		variable.Get("valueFrom").Delete()
		variable.Get("value").SetString(*entry.Value)
	}
}
