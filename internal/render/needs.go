package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Needs returns the Secrets, ConfigMaps and keys without which a pod cannot start, and that the base does not supply.
func (r *Result) Needs() []v1alpha1.Need {
	b := r.state.b
	makers := sync.OnceValue(func() makers { return findMakers(b) })
	held, needs := b.named("ConfigMap", "Secret"), map[[2]string]v1alpha1.Need{}
	for _, it := range filter(b.moved, func(it *item) bool { return !it.Is("Ingress") }) {
		for _, in := range inputsOf(it.Object) {
			supplier := held.holding(in.Kind, in.Name)
			supplied := keysOf(supplier)
			in.Keys = filter(in.Keys, func(key string) bool { return !slices.Contains(supplied, key) })
			// The cluster fills a token's Secret, and the credential command its target.
			if in.Optional || in.Kind == "ConfigMap" && in.Name == rootCA || supplier != nil && (len(in.Keys) == 0 ||
				supplier.Get("type").String() == string(corev1.SecretTypeServiceAccountToken) || supplier.Label(v1alpha1.CredentialTargetLabel) != "") {
				continue
			}
			need, seen := needs[[2]string{in.Kind, in.Name}]
			if !seen {
				need = v1alpha1.Need{Kind: in.Kind, Name: in.Name, Held: supplier != nil, Pull: true, UsedBy: it.Ref(), MadeBy: makers().of(in)}
			}
			for _, key := range in.Keys {
				need.Keys = addSorted(need.Keys, key)
			}
			need.Pull = need.Pull && in.Pull
			needs[[2]string{in.Kind, in.Name}] = need
		}
	}
	return slices.SortedFunc(maps.Values(needs), func(a, b v1alpha1.Need) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
}

// rootCA is the ConfigMap that the cluster puts into every namespace.
const rootCA = "kube-root-ca.crt"

// OperatorInputs returns the Secrets and ConfigMaps that the run refers to and does not hold.
func (r *Result) OperatorInputs() []v1alpha1.OperatorInput {
	type identity struct{ kind, name string }
	wanted := map[identity]v1alpha1.OperatorInput{}
	for _, o := range r.Owned {
		for _, in := range inputsOf(o) {
			entry, seen := wanted[identity{in.Kind, in.Name}]
			entry.Kind, entry.Name, entry.Optional = in.Kind, in.Name, in.Optional && (entry.Optional || !seen)
			for _, key := range in.Keys {
				entry.Keys = addSorted(entry.Keys, key)
			}
			wanted[identity{in.Kind, in.Name}] = entry
		}
	}
	delete(wanted, identity{"ConfigMap", rootCA})
	for _, o := range r.Owned {
		delete(wanted, identity{o.Kind(), o.Name()})
	}
	return append([]v1alpha1.OperatorInput{}, slices.SortedFunc(maps.Values(wanted), func(a, b v1alpha1.OperatorInput) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})...)
}

func inputsOf(o *manifest.Object) (inputs []manifest.Input) {
	if template := o.Template(); template != nil {
		return manifest.Inputs(template)
	}
	path := map[string]string{"ServiceAccount": "imagePullSecrets[].name", "Ingress": "spec.tls[].secretName"}
	if o.Is("ServiceAccount", "Ingress") {
		for _, name := range filter(o.Get().Existing(path[o.Kind()]), func(name *manifest.Field) bool { return name.String() != "" }) {
			inputs = append(inputs, manifest.Input{Kind: "Secret", Name: name.String(), Pull: o.Is("ServiceAccount")})
		}
	}
	return inputs
}

// makers indexes the objects that may make or fill a Secret or a ConfigMap once they are applied.
type makers struct {
	// byKey has them by a name that they mention, by the KIND/NAME that they are, or by KIND/ if they may make any.
	byKey map[string]*item
	// Operators name what they make after their object.
	operators, unlisted []*item
}

func findMakers(b *base) makers {
	m, roles := makers{byKey: map[string]*item{}}, b.named("Role", "ClusterRole")
	for _, it := range filter(b.items, (*item).isApplied) {
		makes := func(key string) { m.byKey[key] = cmp.Or(m.byKey[key], it) }
		mentions := func(f *manifest.Field) { makes(f.String()) }
		for _, kind := range []string{"Secret", "ConfigMap"} {
			if it.Info().Installs || it.Is("RoleBinding", "ClusterRoleBinding") && grantsWrites(roles, it, strings.ToLower(kind)+"s") {
				makes(kind + "/")
			}
		}
		switch {
		case !it.Info().Builtin && it.Template() == nil:
			if it.Get().Walk(mentions); it.SignOfPods() != nil {
				m.operators = append(m.operators, it)
			} else if !it.Info().Listed {
				m.unlisted = append(m.unlisted, it)
			}
		case it.Is("Ingress") && issuerOf(it) != "":
			it.Get("spec", "tls").Walk(mentions)
		case it.Is("Service"):
			it.Get("metadata", "annotations").Walk(mentions)
		// Add-ons fill an empty one that asks for it.
		case it.Is("Secret", "ConfigMap") && len(valuesOf(it)) == 0 && slices.ContainsFunc(marksOf(it), isOfAnAddOn):
			for _, name := range append([]string{it.Name()}, it.FormerNames...) {
				makes(it.Kind() + "/" + name)
			}
		}
	}
	return m
}

// of returns the first that may make an input. In doubt it finds one, so that a run waits.
func (m makers) of(in manifest.Input) *v1alpha1.ResourceRef {
	found := slices.Concat(
		filter([]*item{m.byKey[in.Name], m.byKey[in.Kind+"/"+in.Name], m.byKey[in.Kind+"/"]}, func(it *item) bool { return it != nil }),
		filter(m.operators, func(it *item) bool { return strings.Contains(in.Name, it.writtenName) }),
		filter(m.unlisted, func(it *item) bool { return strings.HasPrefix(in.Name, it.writtenName) }))
	if len(found) == 0 {
		return nil
	}
	return new(slices.MinFunc(found, func(a, b *item) int { return a.index - b.index }).Ref())
}

func isOfAnAddOn(mark *manifest.Field) bool {
	domain, _, qualified := strings.Cut(mark.Key(), "/")
	return qualified && domain != v1alpha1.Group && !strings.HasSuffix(mark.Key(), v1alpha1.RunLabelSuffix) &&
		!strings.HasSuffix(domain, "kubernetes.io") && !strings.HasSuffix(domain, "k8s.io") && domain != "helm.sh"
}

// grantsWrites reports whether a binding may let a pod of the base write a core resource.
func grantsWrites(roles nameIndex, binding *item, resource string) bool {
	role := boundRole(binding, roles)
	if role == nil {
		return slices.Contains([]string{"edit", "admin", "cluster-admin"}, binding.Get("roleRef", "name").String())
	}
	return slices.ContainsFunc(role.Get("rules").Items(), func(rule *manifest.Field) bool {
		has := func(key string, wanted ...string) bool {
			return slices.ContainsFunc(rule.Get(key).Strings(), func(s string) bool { return s == "*" || slices.Contains(wanted, s) })
		}
		return has("resources", resource) && has("verbs", "create", "update", "patch")
	})
}
