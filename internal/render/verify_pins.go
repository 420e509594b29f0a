package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/undo"
)

// generatedOf returns the generated objects of a kind, of which there should be one.
func (r *run) generatedOf(kind string) []*item {
	return filter(r.items, func(it *item) bool { return it.role == generated && it.Kind() == kind })
}

func verifyTemplates(r *run) {
	nodes, class := r.spec.Nodes.Names, r.id
	if count := r.spec.Nodes.Count; count != nil {
		if nodes = r.earlier.Nodes; len(nodes) != int(*count) {
			r.report(finding.RunAltered, r.configField("spec.nodes.count"), "the manifests were rendered for "+text.Count(len(nodes), "node"), "")
		}
	} else if r.earlier.namespace != "" && !slices.Equal(slices.Sorted(slices.Values(nodes)), slices.Sorted(slices.Values(r.earlier.Nodes))) {
		r.report(finding.RunAltered, r.configField("spec.nodes.names"), "the manifests were rendered for "+text.List(r.earlier.Nodes), "")
	}
	for _, it := range r.generatedOf("PriorityClass") {
		class = it.Name()
	}
	for _, it := range r.workloads() {
		template := it.Template()
		r.altered(template.Get("metadata", "labels", r.Config.RunLabel()), r.id)
		r.altered(template.Get("metadata", "annotations", r.spec.KeyPrefix+sourceShaSuffix), r.spec.SourceSha)
		r.altered(template.Get("spec", "priorityClassName"), class)
		r.altered(template.Get("spec", "preemptionPolicy"), string(corev1.PreemptNever))
		if priority := template.Get("spec", "priority"); priority.Exists() {
			r.altered(priority, strconv.Itoa(int(*r.spec.Priority)))
		}
		r.verifyPins(nodeTerms(template), nodes)
		if checksum := template.Get("metadata", "annotations", r.spec.KeyPrefix+checksumSuffix); !checksum.Exists() && r.configuredInputs(it) != nil {
			r.report(finding.RunAltered, checksum, "it has no settings checksum, so a changed setting would not start a rollout", "")
		}
	}
	for _, p := range r.pods {
		r.verifySpread(p)
	}
}

func (r *run) verifyPins(terms *manifest.Field, nodes []string) {
	if len(terms.Items()) == 0 {
		r.report(finding.RunAltered, terms, "its pods are not pinned to "+text.List(nodes), "")
	}
	for _, term := range terms.Items() {
		if !isEmptyTerm(term) && !slices.Contains(nodes, pinOf(term)) {
			r.report(finding.RunAltered, term, "this term lets pods onto nodes other than "+text.List(nodes), "")
		}
	}
	// Only terms of the base that name nodes themselves can leave one out.
	if was, recorded := undo.Earlier(terms); recorded && !strings.Contains(was, metav1.ObjectNameField) && len(terms.Items()) > 0 {
		missing := slices.Clone(nodes)
		for _, term := range terms.Items() {
			missing = slices.DeleteFunc(missing, func(node string) bool { return node == pinOf(term) })
		}
		if len(missing) > 0 {
			r.report(finding.RunAltered, terms, "its pods are no longer let onto "+text.List(missing), "")
		}
	}
}

func verifyGenerated(r *run) {
	for _, kind := range []string{"Namespace", "ResourceQuota", "PriorityClass"} {
		if n := len(r.generatedOf(kind)); n != 1 {
			r.report(finding.RunAltered, r.ConfigObject.Get(), fmt.Sprintf("the manifests should hold one generated %s, and hold %d", kind, n), "")
		}
	}
	for _, it := range r.generatedOf("Namespace") {
		r.altered(it.Get("metadata", "name"), r.spec.Namespace)
		for _, label := range r.namespace().Get("metadata", "labels").Entries() {
			r.altered(it.Get("metadata", "labels", label.Key()), label.String())
		}
		if version := it.Get("metadata", "labels", enforceVersionLabel); version.Exists() && version.String() != "latest" && r.spec.NamespaceLabels[enforceVersionLabel] == "" {
			r.report(finding.RunAltered, version, "this label holds pods to an older Pod Security policy than the Qualification gives", "")
		}
	}
	for _, it := range r.generatedOf("PriorityClass") {
		for _, key := range []string{"value", "globalDefault", "preemptionPolicy"} {
			r.altered(it.Get(key), r.priorityClass().Get(key).String())
		}
	}
	for _, it := range r.generatedOf("ResourceQuota") {
		r.verifyQuota(it)
	}
}

func (r *run) verifyQuota(quota *item) {
	r.altered(quota.Get("metadata", "namespace"), r.spec.Namespace)
	hard := quota.Get("spec", "hard")
	if quota.Annotation(quotaSumAnnotation) != quotaSum(quota.Object) || len(quota.Get("spec").Keys()) != 1 {
		r.report(finding.RunAltered, quota.Get("spec"), "the quota has been changed since it was computed", "")
	}
	for _, name := range slices.Sorted(maps.Keys(r.spec.Quota)) {
		r.altered(hard.Get(name), string(r.spec.Quota[name]))
	}
	// With no nodes to look at, DaemonSets count for nothing, so this is the least that the run needs.
	need := r.demand()
	for _, limit := range hard.Entries() {
		dimension := canonicalDimension(limit.Key())
		allowed, err := quantity.Parse(limit.String())
		if amount := need.amounts[dimension]; err == nil && allowed.Cmp(amount) < 0 {
			r.report(finding.QuotaTooSmall, limit, need.shortfall(limit.Key(), allowed), finding.RunAltered.Fix)
		}
	}
}
