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
func labelRun(cfg config, b *base, out *findings) {
	for _, it := range b.owned {
		label(cfg, b, it.Get("metadata"))
		if it.Is("CronJob") {
			label(cfg, b, it.Get("spec", "jobTemplate", "metadata"))
		}
		if template := it.Template(); template != nil {
			guardSelector(cfg, it, out)
			label(cfg, b, template.Get("metadata"))
			setPrefixed(cfg, b, template.Get("metadata", "annotations"), sourceShaSuffix, cfg.Spec.SourceSha)
			// A Job's template is immutable, so the commit in it would keep the next one from being applied. Stored runs may have it.
			sha := []string{"spec", "template", "metadata", "annotations", cfg.Spec.KeyPrefix + sourceShaSuffix}
			if it.Is("Job") && (!b.verifying || !it.out().Get(sha...).Exists()) {
				it.Get(sha...).Prune(1)
			}
		}
	}
}

func label(cfg config, b *base, metadata *manifest.Field) {
	setPrefixed(cfg, b, metadata.Get("labels"), v1alpha1.RunLabelSuffix, cfg.id)
}

// setPrefixed sets one of the run's keys, in place of an earlier render's.
func setPrefixed(cfg config, b *base, mapping *manifest.Field, suffix, value string) {
	if b.earlier.prefix != "" && b.earlier.prefix != cfg.Spec.KeyPrefix {
		mapping.Get(b.earlier.prefix + suffix).Delete()
	}
	mapping.Get(cfg.Spec.KeyPrefix + suffix).SetString(value)
}

func guardSelector(cfg config, it *item, out *findings) {
	selector := it.Get("spec", "selector")
	before := it.Template().Get("metadata", "labels").StringMap()
	after := maps.Clone(before)
	after[cfg.RunLabel()] = cfg.id
	if selector.Exists() && selects(selector, before) && !selects(selector, after) {
		out.add(finding.SelectorUsesRunLabel, selector, fmt.Sprintf("the selector does not match pods with %s=%s", cfg.RunLabel(), cfg.id), "")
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
func namespaceLabels(cfg config) map[string]string {
	set := map[string]string{cfg.RunLabel(): cfg.id, enforceLabel: cfg.Spec.PodSecurity}
	maps.Copy(set, cfg.inherited)
	maps.Copy(set, cfg.Spec.NamespaceLabels)
	return withName(set, cfg.Spec.Namespace)
}
