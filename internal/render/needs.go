package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Needs returns the Secrets, ConfigMaps and keys without which a pod cannot start, and that the base does not supply.
func (r *Result) Needs() []v1alpha1.Need {
	b := r.state.b
	held, needs := indexNames(b, b.ownedOf("ConfigMap", "Secret")), map[[2]string]v1alpha1.Need{}
	for _, it := range b.moved {
		for _, in := range inputsOf(it) {
			supplier := filter(held.referredTo(in.Name), func(it *item) bool { return it.Kind() == in.Kind })
			if len(supplier) > 0 {
				in.Keys = filter(in.Keys, func(key string) bool { return !slices.Contains(keysOf(supplier[0]), key) })
			}
			// The cluster fills the first two, and the credential command the last.
			filled := in.Kind == "ConfigMap" && in.Name == "kube-root-ca.crt" ||
				len(supplier) > 0 && supplier[0].Get("type").String() == string(corev1.SecretTypeServiceAccountToken) ||
				len(supplier) > 0 && supplier[0].Label(v1alpha1.CredentialTargetLabel) != ""
			if in.Optional || filled || len(supplier) > 0 && len(in.Keys) == 0 {
				continue
			}
			need, seen := needs[[2]string{in.Kind, in.Name}]
			if !seen {
				need = v1alpha1.Need{Kind: in.Kind, Name: in.Name, Held: len(supplier) > 0, Pull: true, UsedBy: it.Ref(), MadeBy: makerOf(b, in)}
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

func inputsOf(it *item) (inputs []manifest.Input) {
	if template := it.Template(); template != nil {
		return manifest.Inputs(template)
	}
	if it.Is("ServiceAccount") {
		for _, secret := range it.Get("imagePullSecrets").Items() {
			inputs = append(inputs, manifest.Input{Kind: "Secret", Name: secret.Get("name").String(), Pull: true})
		}
	}
	return inputs
}

// makerOf returns an object that may make or fill the input once it is applied. In doubt it finds one, so that a run waits.
func makerOf(b *base, in manifest.Input) *v1alpha1.ResourceRef {
	mentions := func(f *manifest.Field) (found bool) {
		f.Walk(func(f *manifest.Field) { found = found || f.String() == in.Name })
		return found
	}
	for _, it := range filter(b.items, (*item).isApplied) {
		var makes bool
		switch info := it.Info(); {
		case !info.Builtin && it.Template() == nil:
			// Operators name what they make after their object.
			makes = mentions(it.Get()) || info.Installs || it.SignOfPods() != nil && strings.Contains(in.Name, it.Name()) ||
				!info.Listed && strings.HasPrefix(in.Name, it.Name())
		case it.Is("Ingress"):
			makes = issuerOf(it) != "" && mentions(it.Get("spec", "tls"))
		case it.Is("Service"):
			makes = mentions(it.Get("metadata", "annotations"))
		case it.Kind() == in.Kind && it.isReferredToAs(in.Name):
			// Add-ons fill an empty one that asks for it.
			makes = len(keysOf(it)) == 0 && slices.ContainsFunc(slices.Concat(it.Get("metadata", "annotations").Keys(),
				it.Get("metadata", "labels").Keys()), func(key string) bool { return !isOursOrKubernetes(key) })
		case it.Is("RoleBinding", "ClusterRoleBinding"):
			makes = grantsWrites(b, it, strings.ToLower(in.Kind)+"s")
		}
		if makes {
			return new(it.Ref())
		}
	}
	return nil
}

func isOursOrKubernetes(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	return !qualified || domain == v1alpha1.Group || strings.HasSuffix(key, v1alpha1.RunLabelSuffix) ||
		strings.HasSuffix(domain, "kubernetes.io") || strings.HasSuffix(domain, "k8s.io") || domain == "helm.sh"
}

// grantsWrites reports whether a binding may let a pod of the base write a core resource.
func grantsWrites(b *base, binding *item, resource string) bool {
	ref := binding.Get("roleRef")
	roles := filter(b.ownedOf(ref.Get("kind").String()), func(role *item) bool { return role.isReferredToAs(ref.Get("name").String()) })
	if len(roles) == 0 {
		return slices.Contains([]string{"edit", "admin", "cluster-admin"}, ref.Get("name").String())
	}
	return slices.ContainsFunc(roles[0].Get("rules").Items(), func(rule *manifest.Field) bool {
		has := func(key string, wanted ...string) bool {
			return slices.ContainsFunc(rule.Get(key).Strings(), func(s string) bool { return s == "*" || slices.Contains(wanted, s) })
		}
		return has("resources", resource) && has("verbs", "create", "update", "patch")
	})
}
