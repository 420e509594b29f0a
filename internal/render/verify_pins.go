package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/undo"
)

// generatedOf returns the generated objects of a kind, of which there should be one.
func (b *base) generatedOf(kind string) []*item {
	return filter(b.items, func(it *item) bool { return it.role == generated && it.Kind() == kind })
}

func verifyTemplates(cfg config, b *base, pods []pod, out *findings) {
	configured := indexNames(b, filter(b.moved, func(it *item) bool { return it.configured }))
	nodes := cfg.Spec.Nodes.Names
	if count := cfg.Spec.Nodes.Count; count != nil {
		if nodes = b.earlier.Nodes; len(nodes) != int(*count) {
			out.add(finding.RunAltered, cfg.field("spec.nodes.count"), "the manifests were rendered for "+text.Count(len(nodes), "node"), "")
		}
	} else if b.earlier.namespace != "" && !slices.Equal(slices.Sorted(slices.Values(nodes)), slices.Sorted(slices.Values(b.earlier.Nodes))) {
		out.add(finding.RunAltered, cfg.field("spec.nodes.names"), "the manifests were rendered for "+text.List(b.earlier.Nodes), "")
	}
	for _, it := range b.workloads {
		template := it.Template()
		out.altered(template.Get("metadata", "labels", cfg.RunLabel()), cfg.id)
		if sha := template.Get("metadata", "annotations", cfg.Spec.KeyPrefix+sourceShaSuffix); sha.Exists() || !it.Is("Job") {
			out.altered(sha, cfg.Spec.SourceSha)
		}
		verifyPlacement(cfg, b, template, out)
		if checksum := template.Get("metadata", "annotations", cfg.Spec.KeyPrefix+checksumSuffix); !checksum.Exists() &&
			heldInputs(configured, it) != nil {
			out.add(finding.RunAltered, checksum, "it has no settings checksum, so a changed setting would not start a rollout", "")
		}
	}
	claims := indexNames(b, b.ownedOf("PersistentVolumeClaim"))
	for _, p := range pods {
		verifySpread(cfg, p, claims, out)
	}
}

func verifyPlacement(cfg config, b *base, template *manifest.Field, out *findings) {
	out.altered(template.Get("spec", "priorityClassName"), b.className(cfg))
	out.altered(template.Get("spec", "preemptionPolicy"), string(corev1.PreemptNever))
	if priority := template.Get("spec", "priority"); priority.Exists() {
		out.altered(priority, strconv.Itoa(int(*cfg.Spec.Priority)))
	}
	verifyNodes(cfg, b, nodeTerms(template), out)
}

func verifyNodes(cfg config, b *base, terms *manifest.Field, out *findings) {
	pins := sets.New[string]()
	for _, term := range filter(terms.Items(), func(term *manifest.Field) bool { return !isEmptyTerm(term) }) {
		pins.Insert(pinOf(term))
	}
	switch required := labelRequirements(cfg.Spec.Nodes, nil); {
	case cfg.Spec.Nodes.Pinned():
		verifyPins(terms, b.earlier.Nodes, out)
	case terms.Object().Is("DaemonSet") && (pins.Has("") || pins.Len() == 0 || pins.Len() > daemonNodes):
		out.add(finding.RunAltered, terms, "its pods are not held to a few nodes", "")
	case required != nil && (len(terms.Items()) == 0 || slices.ContainsFunc(terms.Items(), func(term *manifest.Field) bool {
		return !isEmptyTerm(term) && pinOf(term) == "" && missingFrom(term, required) != nil
	})):
		out.add(finding.RunAltered, terms, "its pods are not held to the labels of spec.nodes", "")
	}
}

// className returns the name of the run's PriorityClass, to which a later overlay may have added.
func (b *base) className(cfg config) string {
	if b.class == "" {
		b.class = cfg.id
		for _, it := range b.generatedOf("PriorityClass") {
			b.class = it.Name()
		}
	}
	return b.class
}

func verifyPins(terms *manifest.Field, nodes []string, out *findings) {
	if len(terms.Items()) == 0 {
		out.add(finding.RunAltered, terms, "its pods are not pinned to "+text.List(nodes), "")
		return
	}
	chosen, missing := sets.New(nodes...), sets.New(nodes...)
	for _, term := range terms.Items() {
		if missing.Delete(pinOf(term)); !isEmptyTerm(term) && !chosen.Has(pinOf(term)) {
			out.add(finding.RunAltered, term, "this term lets pods onto nodes other than "+text.List(nodes), "")
		}
	}
	// Only terms of the base that name nodes themselves can leave one out.
	if was, recorded := undo.Earlier(terms); recorded && !strings.Contains(was, metav1.ObjectNameField) && missing.Len() > 0 {
		out.add(finding.RunAltered, terms, "its pods are no longer let onto "+text.List(sets.List(missing)), "")
	}
}

func verifyGenerated(cfg config, b *base, pods []pod, out *findings) {
	for _, kind := range []string{"Namespace", "ResourceQuota", "PriorityClass"} {
		if n := len(b.generatedOf(kind)); n != 1 {
			out.add(finding.RunAltered, cfg.object.Get(), fmt.Sprintf("the manifests should hold one generated %s, and hold %d", kind, n), "")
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
	for _, it := range b.generatedOf("ResourceQuota") {
		verifyQuota(cfg, b, pods, it, out)
	}
}

func verifyQuota(cfg config, b *base, pods []pod, quota *item, out *findings) {
	out.altered(quota.Get("metadata", "namespace"), cfg.Spec.Namespace)
	hard := quota.Get("spec", "hard")
	if quota.Annotation(quotaSumAnnotation) != quotaSum(quota.Object) || len(quota.Get("spec").Keys()) != 1 {
		out.add(finding.RunAltered, quota.Get("spec"), "the quota has been changed since it was computed", "")
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Spec.Quota)) {
		out.altered(hard.Get(name), string(cfg.Spec.Quota[name]))
	}
	// With no nodes to look at, DaemonSets count for nothing, so this is the least that the run needs.
	need := demandOf(b, nil, pods)
	for _, limit := range hard.Entries() {
		if message := shortfall(need, limit.Key(), limit.String()); message != "" {
			out.add(finding.QuotaTooSmall, limit, message, finding.RunAltered.Fix)
		}
	}
}

// verifyFence holds the policies, the witness and the borrowed names to those that the steps have generated anew.
func verifyFence(cfg config, b *base, out *findings) {
	found := filter(b.items, func(it *item) bool {
		return it.role == generated && !it.Is("Namespace", "ResourceQuota", "PriorityClass")
	})
	for _, want := range b.fresh {
		i := slices.IndexFunc(found, func(it *item) bool { return it.stands(want) })
		if i < 0 {
			out.add(finding.RunAltered, cfg.object.Get(), fmt.Sprintf("the manifests lack the generated %s %s", want.Kind(), want.Name()), "")
			continue
		}
		it, path := found[i], "spec"
		out.altered(it.Get("metadata", "namespace"), cfg.Spec.Namespace)
		if found = slices.Delete(found, i, i+1); it.Is("Deployment") {
			path = "spec.template.spec.containers"
			verifyPlacement(cfg, b, it.Template(), out)
		} else if RoleOf(want) == v1alpha1.RoleWitness {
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
