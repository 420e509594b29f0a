package render

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

const sourceShaSuffix = "/source-sha"

// labelRun marks the run's objects and pods. No selector gets the label, since
// selectors are immutable and the namespace isolates already.
func labelRun(r *run) {
	for _, it := range r.owned {
		r.label(it.Get("metadata"))
		if it.Is("CronJob") {
			r.label(it.Get("spec", "jobTemplate", "metadata"))
		}
		if template := it.Template(); template != nil {
			r.guardSelector(it)
			r.label(template.Get("metadata"))
			r.setPrefixed(template.Get("metadata", "annotations"), sourceShaSuffix, r.spec.SourceSha)
		}
	}
}

func (r *run) label(metadata *manifest.Field) {
	r.setPrefixed(metadata.Get("labels"), v1alpha1.RunLabelSuffix, r.id)
}

// setPrefixed sets one of the run's keys, in place of an earlier render's.
func (r *run) setPrefixed(mapping *manifest.Field, suffix, value string) {
	if r.earlier.prefix != "" && r.earlier.prefix != r.spec.KeyPrefix {
		mapping.Get(r.earlier.prefix + suffix).Delete()
	}
	mapping.Get(r.spec.KeyPrefix + suffix).SetString(value)
}

func (r *run) guardSelector(it *item) {
	selector := it.Get("spec", "selector")
	before := it.Template().Get("metadata", "labels").StringMap()
	after := maps.Clone(before)
	after[r.Config.RunLabel()] = r.id
	if selector.Exists() && selects(selector, before) && !selects(selector, after) {
		r.report(finding.SelectorUsesRunLabel, selector, fmt.Sprintf("the selector does not match pods with %s=%s", r.Config.RunLabel(), r.id), "")
	}
}

// selects reports whether a valid label selector matches the labels.
func selects(field *manifest.Field, set map[string]string) bool {
	return selectorOf(field).Matches(labels.Set(set))
}

// selectorOf reads a label selector. An invalid one matches nothing.
func selectorOf(field *manifest.Field) labels.Selector {
	var written metav1.LabelSelector
	if len(field.Decode(&written)) > 0 {
		return labels.Nothing()
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// withName adds the label that the API server gives every namespace.
func withName(set map[string]string, namespace string) map[string]string {
	set[corev1.LabelMetadataName] = namespace
	return set
}

// namespaceLabels returns the labels that the run's namespace will have.
func (r *run) namespaceLabels() map[string]string {
	set := map[string]string{r.Config.RunLabel(): r.id, enforceLabel: r.spec.PodSecurity}
	maps.Copy(set, r.spec.NamespaceLabels)
	return withName(set, r.spec.Namespace)
}
