package render

import (
	"slices"
	"strings"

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
	copied := map[string][]string{}
	for _, secret := range filter(b.secrets, func(v1alpha1.SecretEntry) bool { return cfg.Cluster.SecretKeys != nil }) {
		// Whoever copies it reports one that cannot be read.
		if keys, err := cfg.Cluster.SecretKeys(secret.Namespace, secret.Name); err == nil && len(keys) > 0 {
			copied[secret.Name] = keys
		}
	}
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
					names, complete := variablesOf(container, sources, nil)
					if variables.Insert(names...); complete && !slices.Contains(names, entry.Name) {
						continue
					}
					// Verify cannot read a copied Secret, so its keys decide only whether the entry matches.
					names, complete = variablesOf(container, sources, copied)
					variables.Insert(names...)
					matched = matched || !complete || slices.Contains(names, entry.Name)
					setVariable(container.Get("env"), entry)
					if it.stage != atInstall {
						b.rememberOmitted("env", entry.Name)
					}
				}
			}
			switch {
			case b.recallOmitted("env", entry.Name) || matched:
			case entry.Container != "" && !containers.Has(entry.Container):
				out.unmatched(field.Get("container"), "container", entry.Container, sets.List(containers))
			default:
				what := "variable"
				if where := strings.TrimSpace(entry.Workload + " " + entry.Container); where != "" {
					what = "variable in " + where + " named"
				}
				out.unmatched(field.Get("name"), what, entry.Name, sets.List(variables))
			}
		}
	}
}

// variablesOf returns the names of a container's variables. They are not complete if it takes some from an object that is not known.
func variablesOf(container *manifest.Field, sources nameIndex, copied map[string][]string) (names []string, complete bool) {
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
		var keys []string
		if len(found) > 0 {
			keys = keysOf(found[0])
		} else if kind == "Secret" {
			keys = copied[name]
		}
		complete = complete && len(found)+len(keys) > 0
		for _, key := range keys {
			names = append(names, from.Get("prefix").String()+key)
		}
	}
	return names, complete
}

func keysOf(it *item) []string {
	return slices.Concat(it.Get("data").Keys(), it.Get("stringData").Keys(), it.Get("binaryData").Keys())
}

// setVariable puts a variable that came from envFrom as late as it can, since $(NAME) refers only to earlier ones.
func setVariable(env *manifest.Field, entry v1alpha1.EnvEntry) {
	found := filter(env.Items(), func(f *manifest.Field) bool { return f.Get("name").String() == entry.Name })
	if len(found) == 0 {
		at := slices.IndexFunc(env.Items(),
			func(f *manifest.Field) bool { return strings.Contains(f.Get("value").String(), "$("+entry.Name+")") })
		if at < 0 {
			at = len(env.Items())
		}
		found = append(found, env.Insert(at, manifest.FieldOf(corev1.EnvVar{Name: entry.Name}).Node()))
	}
	for _, variable := range found {
		variable.Get("valueFrom").Delete()
		variable.Get("value").SetString(*entry.Value)
	}
}
