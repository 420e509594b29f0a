package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/undo"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Repeat is one of the run's own objects, as the steps that repeat would have it and as it is.
type Repeat struct {
	// Base is the object with the render's edits taken back, Want the same after the steps, and Got the pipeline's.
	Base, Want, Got *manifest.Object
	// Set are fields of Want that a step has set, also where that changed nothing.
	Set []*manifest.Field
	// EditedSince are fields of Want that the render had set, and someone has changed.
	EditedSince []*manifest.Field
}

// Repeat calls apply, which is to apply steps, on copies of the items. Afterwards the state holds the items as they came.
func (s *State) Repeat(apply func()) (repeats []Repeat) {
	b, bases := s.b, map[*item]*manifest.Object{}
	for _, it := range b.items {
		bases[it] = it.Copy()
		it.detach()
	}
	b.verifying = true
	recoverNames(s.cfg, b)
	apply()
	for _, it := range b.items {
		if it.nameless {
			it.Get("metadata", "name").Delete()
		}
		if it.isOwned() {
			repeats = append(repeats, Repeat{bases[it], it.Object, it.rendered, it.edits.Tracked(it.Object), it.editedSince})
		}
		it.Object = &manifest.Object{Node: it.rendered.Node, File: it.File, FormerNames: it.FormerNames, Kinds: it.Kinds}
	}
	return repeats
}

// Findings returns what the steps have reported.
func (s *State) Findings() []finding.Finding { return *s.out }

// recoverNames lets entries match objects that a parent overlay has renamed.
// The quota's name, which is fixed, shows what the overlay added.
func recoverNames(cfg config, b *base) {
	var prefix, suffix string
	for _, it := range b.items {
		if it.Role() == v1alpha1.RoleQuota {
			prefix, suffix, _ = strings.Cut(it.Name(), manifest.QuotaName)
		}
	}
	for _, it := range b.items {
		name := strings.TrimSuffix(strings.TrimPrefix(it.stableName(), prefix), suffix)
		if it.Is("ClusterRole", "ClusterRoleBinding") {
			name = strings.TrimSuffix(name, "-"+cfg.id)
		} else if it.Is("ConfigMap", "Secret") {
			name = withoutHash(name)
		}
		it.FormerNames = slices.Concat(it.FormerNames, []string{name}, b.earlier.Names[it.Kind()+"/"+name])
	}
}

// generatedOf returns the generated objects of a kind.
func (b *base) generatedOf(kind string) []*item {
	return filter(b.items, func(it *item) bool { return it.role == generated && it.Kind() == kind })
}

// className returns the name of the run's PriorityClass, to which an overlay after the render may have added.
func (b *base) className(cfg config) string {
	if classes := b.generatedOf("PriorityClass"); b.verifying && len(classes) > 0 {
		return classes[0].Name()
	}
	return cfg.id
}

// altered reports a scalar that does not have the wanted text.
func (out *findings) altered(got *manifest.Field, want string) {
	if got.String() != want {
		*out = append(*out, Altered(got, want, got.String()))
	}
}

// Altered returns the finding for a scalar that has been changed since the render.
func Altered(at *manifest.Field, want, got string) finding.Finding {
	if !at.Exists() {
		got = "missing"
	}
	return finding.RunAltered.At(at.Place(), fmt.Sprintf("%s should be %s, and is %s", at.Key(), want, got), "")
}

func holdRoles(cfg config, b *base, out *findings) {
	for _, it := range b.items {
		switch label := it.Get("metadata", "labels", cfg.RunLabel()); {
		case it.role == withheld && !it.IsLocalConfig() && !inventory.IsItem(it.Object):
			out.add(finding.WithheldPresent, it.Get("kind"), "a render leaves it out, and it would be applied", "")
		case it.role == kept && label.Exists():
			out.add(finding.RunAltered, label, "it is outside the run, and has the run label, by which a clean-up would delete it", "")
		case it.role == generated:
			if out.altered(label, cfg.id); !it.Info().ClusterScoped() {
				out.altered(it.Get("metadata", "namespace"), cfg.Spec.Namespace)
			}
		}
	}
}

func holdClusterRoles(cfg config, b *base, out *findings) {
	gathered := aggregationKeys(cfg, b)
	for _, it := range b.ownedOf("ClusterRole", "ClusterRoleBinding") {
		if !strings.Contains(it.Name(), "-"+cfg.id) {
			out.add(finding.RunAltered, it.Get("metadata", "name"), "its name lacks the run id, so it may replace one of the cluster's", "")
		}
		for _, aggregate := range aggregateLabels(it, gathered) {
			out.add(finding.RunAltered, aggregate, "this label adds the role's rules to a role of the cluster", "")
		}
	}
}

func holdChecksums(cfg config, b *base, out *findings) {
	configured := b.index(filter(b.moved, func(it *item) bool { return it.configured }))
	for _, it := range b.workloads {
		if sum := it.Template().Get("metadata", "annotations", cfg.Spec.KeyPrefix+checksumSuffix); !sum.Exists() &&
			heldInputs(configured, it) != nil {
			out.add(finding.RunAltered, sum, "it has no settings checksum, so a changed setting would not start a rollout", "")
		}
	}
}

// holdFence compares the policies, the witness and the borrowed names with those that the steps have generated anew.
func holdFence(cfg config, b *base, out *findings) {
	found := filter(b.items, func(it *item) bool {
		return it.role == generated && !it.Is("Namespace", "ResourceQuota", "PriorityClass")
	})
	first := 0
	for _, it := range b.workloads {
		// A Helm hook's weight is no wave.
		wave, _ := strconv.Atoi(it.Annotation(order.ArgoWave))
		first = min(first, wave)
	}
	for _, want := range b.fresh {
		i := slices.IndexFunc(found, func(it *item) bool { return it.stands(want) })
		if i < 0 {
			out.add(finding.RunAltered, cfg.field(""), fmt.Sprintf("the manifests lack the generated %s %s", want.Kind(), want.Name()), "")
			continue
		}
		it, path := found[i], "spec"
		if order.IsHook(it) || order.Wave(it) > first {
			out.add(finding.RunAltered, it.Get("metadata", "annotations"), "it has a hook or a wave by which it may be applied late, or never", "")
		}
		if found = slices.Delete(found, i, i+1); it.Is("Deployment") {
			path, b.witness = "spec.template.spec.containers", it
			out.altered(it.Template().Get("spec", "priorityClassName"), b.className(cfg))
		} else if want.Role() == v1alpha1.RoleWitness {
			path = "spec.ports"
		}
		if got := it.Get().Lookup(path); !manifest.Equal(got, want.Get().Lookup(path)) {
			out.add(finding.RunAltered, got, "it is not what the Qualification gives", "")
		}
	}
	for _, it := range found {
		out.add(finding.RunAltered, it.Get("metadata", "name"), "it is marked as generated, and the Qualification gives no such object", "")
	}
}

func holdChoice(cfg config, earlier memory, out *findings) {
	nodes, choice := earlier.Nodes, cfg.Spec.Nodes
	if choice.Count != nil && len(nodes) != int(*choice.Count) {
		out.add(finding.RunAltered, cfg.field("spec.nodes.count"), "the manifests were rendered for "+text.Count(len(nodes), "node"), "")
	} else if choice.Count == nil && earlier.namespace != "" && !sets.New(nodes...).Equal(sets.New(choice.Names...)) {
		out.add(finding.RunAltered, cfg.field("spec.nodes.names"), "the manifests were rendered for "+cmp.Or(text.List(nodes), "any node"), "")
	}
}

func holdPins(choice v1alpha1.NodeChoice, nodes []string, pods []pod, out *findings) {
	required := labelRequirements(choice, nil)
	for _, p := range filter(pods, pod.isPlaceable) {
		terms := requiredTerms(p.workload.Fields.NodeAffinity)
		var own []term
		terms.Decode(&own) // readPods has reported its faults
		open, pins := filter(own, func(t term) bool { return !isEmptyTerm(t) }), sets.New[string]()
		for _, t := range open {
			pins.Insert(pinOf(t))
		}
		// Only terms of the base that name nodes themselves can leave one out.
		was, recorded := undo.Earlier(terms)
		switch none := len(own) == 0; {
		case len(nodes) > 0 && (none || !sets.New(nodes...).IsSuperset(pins)):
			out.add(finding.RunAltered, terms, "its pods are not pinned to "+text.List(nodes), "")
		case len(nodes) > 0 && recorded && !strings.Contains(was, metav1.ObjectNameField) && !pins.HasAll(nodes...):
			out.add(finding.RunAltered, terms, "its pods are no longer let onto "+text.List(sets.List(sets.New(nodes...).Difference(pins))), "")
		case len(nodes) == 0 && p.workload.Kind == workload.DaemonSet && (none || pins.Has("") || pins.Len() > daemonNodes):
			out.add(finding.RunAltered, terms, "its pods are not held to a few nodes", "")
		case required != nil &&
			(none || slices.ContainsFunc(open, func(t term) bool { return pinOf(t) == "" && missingFrom(t, required) != nil })):
			out.add(finding.RunAltered, terms, "its pods are not held to the labels of spec.nodes", "")
		}
	}
}

// holdSpread requires the spread that the render added, or would have had to add whatever the nodes' labels are.
// One that the base brought may be any hard one.
func holdSpread(choice v1alpha1.NodeChoice, pods []pod, out *findings) {
	for _, p := range filter(pods, func(p pod) bool { return wantsSpread(choice) && p.isSpreadable() && p.workload.Replicas > 1 }) {
		list, open := p.item.Template().Get("spec", "topologySpreadConstraints"), sets.New[string]()
		for _, t := range termsOf(&p.Spec) {
			if len(t.MatchExpressions)+len(p.Spec.NodeSelector) == 0 && len(t.MatchFields) == 1 && p.Spec.RuntimeClassName == nil {
				open.Insert(pinOf(t))
			}
		}
		_, added := undo.Earlier(list)
		switch i := slices.IndexFunc(p.Spec.TopologySpreadConstraints, isHardHostnameSpread); {
		case i < 0 && (added || open.Len() > 1 && p.singleNodeClaim == ""):
			out.add(finding.RunAltered, list, "its replicas have no hard spread over hostnames", "")
		case i >= 0 && added:
			// An overlay may have added labels to the selector, and more nodes may have been open.
			got, want := p.Spec.TopologySpreadConstraints[i], spreadOver(p.workload, max(2, open.Len()))
			selector := selectorOf(list.Index(i).Get("labelSelector"))
			if got.MaxSkew != want.MaxSkew || got.MinDomains == nil || *got.MinDomains < *want.MinDomains ||
				!sets.New(list.Index(i).Get("matchLabelKeys").Strings()...).HasAll(want.MatchLabelKeys...) ||
				selector.Empty() || !selector.Matches(templateLabels(p.item)) {
				out.add(finding.RunAltered, list.Index(i), "it no longer spreads the workload's own pods, one revision at a time, over the nodes", "")
			}
		}
	}
}

func holdQuota(cfg config, b *base, defaults *admission.Defaults, pods []pod, out *findings) {
	for _, quota := range b.generatedOf("ResourceQuota") {
		hard := quota.Get("spec", "hard")
		if quota.Annotation(manifest.QuotaSumAnnotation) != quotaSum(quota.Object) || len(quota.Get("spec").Keys()) != 1 {
			out.add(finding.RunAltered, quota.Get("spec"), "the quota has been changed since it was computed", "")
		}
		for _, name := range slices.Sorted(maps.Keys(cfg.Spec.Quota)) {
			out.altered(hard.Get(name), string(cfg.Spec.Quota[name]))
		}
		// With no nodes to look at, DaemonSets count for nothing, so this is the least that the run needs.
		need := demandOf(b, defaults, pods)
		for _, limit := range hard.Entries() {
			if message := shortfall(need, limit.Key(), limit.String()); message != "" {
				out.add(finding.QuotaTooSmall, limit, message, finding.RunAltered.Fix)
			}
		}
	}
}

func holdGenerated(cfg config, b *base, out *findings) {
	for _, kind := range []string{"Namespace", "ResourceQuota", "PriorityClass"} {
		if n := len(b.generatedOf(kind)); n != 1 {
			out.add(finding.RunAltered, cfg.field(""), fmt.Sprintf("the manifests should hold one generated %s, and hold %d", kind, n), "")
		}
	}
	for _, it := range b.generatedOf("Namespace") {
		out.altered(it.Get("metadata", "name"), cfg.Spec.Namespace)
		for _, label := range newNamespace(cfg, memory{}).Get("metadata", "labels").Entries() {
			out.altered(it.Get("metadata", "labels", label.Key()), label.String())
		}
		if version := it.Get("metadata", "labels", enforceVersionLabel); version.Exists() && version.String() != "latest" &&
			cfg.Spec.NamespaceLabels[enforceVersionLabel] == "" {
			out.add(finding.RunAltered, version, "this label holds pods to an older Pod Security policy than the Qualification gives", "")
		}
	}
	for _, it := range b.generatedOf("PriorityClass") {
		for _, key := range []string{"value", "globalDefault", "preemptionPolicy"} {
			out.altered(it.Get(key), newPriorityClass(cfg).Get(key).String())
		}
	}
}
