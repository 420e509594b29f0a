package render

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// replaceEnv sets variables, the narrowest entries last. As with settings, the old values are not recorded.
// It returns the values of ConfigMaps and Secrets that pods have read, and no longer do.
func replaceEnv(entries []v1alpha1.EnvEntry, at *manifest.Field, copied map[string][]string, b *base, out *findings) sets.Set[*yaml.Node] {
	if len(entries) == 0 {
		return nil
	}
	workloads, sources := b.index(b.workloads), b.named("ConfigMap", "Secret")
	read := valuesRead(b.workloads, sources)
	for _, narrowing := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		for i, entry := range entries {
			if entry.Value == nil || narrowing != [2]bool{entry.Workload != "", entry.Container != ""} {
				continue
			}
			field := at.Index(i)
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
	return read.Difference(valuesRead(b.workloads, sources))
}

// copiedKeys returns the keys of the Secrets that are to be copied, if spec.env may need them.
func copiedKeys(cfg config, secrets []v1alpha1.SecretEntry, cluster Cluster) map[string][]string {
	copied := map[string][]string{}
	for _, secret := range filter(secrets, func(v1alpha1.SecretEntry) bool { return len(cfg.Spec.Env) > 0 && cluster.SecretKeys != nil }) {
		// Whoever copies it reports one that cannot be read.
		if keys, err := cluster.SecretKeys(secret.Namespace, secret.Name); err == nil {
			copied[secret.Name] = keys
		}
	}
	return copied
}

// valuesRead returns the values of ConfigMaps and Secrets that reach a pod. A container's own variable hides one from envFrom.
func valuesRead(workloads []*item, sources nameIndex) sets.Set[*yaml.Node] {
	read := sets.New[*yaml.Node]()
	for _, it := range workloads {
		for _, in := range manifest.Inputs(it.Template()) {
			source, from, hidden := sources.holding(in.Kind, in.Name), in.Field.Up(2), sets.New[string]()
			if from.Parent().Key() == "envFrom" {
				for _, name := range from.Up(2).Select("env[].name") {
					hidden.Insert(name.String())
				}
			}
			for _, value := range valuesOf(source) {
				if (in.Keys == nil || slices.Contains(in.Keys, value.Key())) && !hidden.Has(from.Get("prefix").String()+value.Key()) {
					read.Insert(value.Node())
				}
			}
		}
	}
	return read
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
		source := sources.holding(kind, name)
		keys := keysOf(source)
		if source == nil && kind == "Secret" {
			keys = copied[name]
		}
		complete = complete && (source != nil || len(keys) > 0)
		for _, key := range keys {
			names = append(names, from.Get("prefix").String()+key)
		}
	}
	return names, complete
}

// valuesOf returns those of a ConfigMap or a Secret, which may be nil.
func valuesOf(it *item) []*manifest.Field {
	if it == nil {
		return nil
	}
	return slices.Concat(it.Get("data").Entries(), it.Get("stringData").Entries(), it.Get("binaryData").Entries())
}

func keysOf(it *item) (keys []string) {
	for _, value := range valuesOf(it) {
		keys = append(keys, value.Key())
	}
	return keys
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
