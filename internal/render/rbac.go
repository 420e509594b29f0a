package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// isReferredToAs also takes former names: kustomize renames an object before a
// function runs, and the references to it only afterwards.
func (it *item) isReferredToAs(name string) bool {
	return name == it.Name() || slices.Contains(it.FormerNames, name)
}

// boundRole returns the one of some roles that a binding refers to, if any.
func boundRole(binding *item, roles nameIndex) *item {
	return roles.holding(binding.Get("roleRef", "kind").String(), binding.Get("roleRef", "name").String())
}

// clusterGrant says what a ClusterRoleBinding grants beyond harmless reads.
func clusterGrant(binding *item, roles nameIndex) string {
	role := boundRole(binding, roles)
	if role == nil {
		return fmt.Sprintf("the role %s, whose rules are not in the base", binding.Get("roleRef", "name").String())
	}
	if role.Get("aggregationRule").Exists() {
		return fmt.Sprintf("the role %s, which gathers rules that are not in the base", role.Name())
	}
	var grants []string
	for _, rule := range role.Get("rules").Items() {
		for _, grant := range riskyGrants(rule) {
			grants = addSorted(grants, grant)
		}
	}
	return text.List(grants)
}

// A get on these opens a stream that can run commands or reach any port.
var streams = []string{"pods/exec", "pods/attach", "pods/portforward", "pods/proxy", "nodes/proxy", "services/proxy", "*/exec", "*/attach",
	"*/portforward", "*/proxy"}

func riskyGrants(rule *manifest.Field) []string {
	groups := rule.Get("apiGroups").Strings()
	core := slices.Contains(groups, "") || slices.Contains(groups, "*")
	var grants []string
	for _, resource := range append(rule.Get("resources").Strings(), rule.Get("nonResourceURLs").Strings()...) {
		for _, verb := range rule.Get("verbs").Strings() {
			switch {
			case verb != "get" && verb != "list" && verb != "watch" && verb != "head":
				grants = append(grants, "writes to "+resource)
			case core && (resource == "secrets" || resource == "*"):
				grants = append(grants, "reads of Secrets")
			case core && slices.Contains(streams, resource):
				grants = append(grants, "access to "+resource)
			}
		}
	}
	return grants
}

// renameClusterRoles gives the run its own copies of ClusterRoles and their
// bindings, which neither replace nor add to the cluster's.
func renameClusterRoles(cfg config, b *base, out *findings) {
	roles, suffix := b.named("ClusterRole"), "-"+cfg.id
	for _, it := range b.items {
		if !it.Is("RoleBinding", "ClusterRoleBinding") {
			continue
		}
		switch role, name := boundRole(it, roles), it.Get("roleRef", "name"); {
		case role == nil:
		case it.isOwned():
			// Recording the role's present name lets the next render find it without its former ones.
			name.SetString(role.Name())
			it.track(name).SetString(role.Name() + suffix)
		case it.role == kept:
			out.add(finding.LeftoverReference, name, fmt.Sprintf("it is kept as it is, so it binds the cluster's role %s and not the run's %s",
				name.String(), role.Name()+suffix), "")
		}
	}
	gathered := aggregationKeys(cfg, b)
	renamed := sets.New[string]()
	for _, it := range b.ownedOf("ClusterRole", "ClusterRoleBinding") {
		renamed.Insert(dependency(it.Group(), "", it.Kind(), it.Name()))
		it.track(it.Get("metadata", "name")).SetString(it.Name() + suffix)
		for _, label := range aggregateLabels(it, gathered) {
			it.track(label).Delete()
		}
	}
	for _, it := range b.owned {
		if annotation := it.Get("metadata", "annotations", dependsOn); annotation.Exists() {
			editDependencies(it.track(annotation), func(entry string) string {
				if renamed.Has(entry) {
					return entry + suffix
				}
				return entry
			})
		}
	}
}

// aggregationKeys returns the labels by which the base's roles gather others,
// as their originals in the cluster do.
func aggregationKeys(cfg config, b *base) sets.Set[string] {
	keys := sets.New[string]()
	for _, role := range b.ownedOf("ClusterRole") {
		for _, selector := range role.Get("aggregationRule", "clusterRoleSelectors").Items() {
			keys.Insert(selector.Get("matchLabels").Keys()...)
			expressions := selector.Get("matchExpressions")
			for _, key := range append(expressions.Select("[operator=In].key"), expressions.Select("[operator=Exists].key")...) {
				keys.Insert(key.String())
			}
		}
	}
	return keys.Delete(cfg.RunLabel())
}

// aggregateLabels returns the labels by which the cluster's roles would take on a role's rules. They are sorted, since
// taking their removal back reorders them.
func aggregateLabels(it *item, gathered sets.Set[string]) []*manifest.Field {
	found := filter(it.Get("metadata", "labels").Entries(), func(label *manifest.Field) bool {
		return it.role == renamed &&
			(strings.HasPrefix(path.Base(label.Key()), "aggregate-to-") || it.Is("ClusterRole") && gathered.Has(label.Key()))
	})
	slices.SortFunc(found, func(a, b *manifest.Field) int { return cmp.Compare(a.Key(), b.Key()) })
	return found
}
