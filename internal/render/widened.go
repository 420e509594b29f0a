package render

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
)

// warnOfWidenedSelectors reports the selectors that only a namespace kept from
// the pods of another source namespace.
func warnOfWidenedSelectors(b *base, out *findings) {
	if len(b.memory.Sources) < 2 {
		return
	}
	index := refs.NewIndex(b.workloads, templateLabels)
	for _, it := range b.moved {
		field, selector := podSelector(it)
		if selector == nil || it.from == "" {
			continue
		}
		for _, other := range index.Matching(selector) {
			if other.from != "" && other.from != it.from {
				out.add(finding.SelectorWidened, field, fmt.Sprintf("in the run it also selects the pods of %s", other), "")
				break
			}
		}
	}
}

// warnOfWidenedReferences reports what a pod finds in the run only because another source namespace has it.
func warnOfWidenedReferences(b *base, out *findings) {
	if len(b.memory.Sources) < 2 {
		return
	}
	held := b.named("ConfigMap", "Secret", "ServiceAccount", "PersistentVolumeClaim")
	for _, it := range b.workloads {
		seen := map[*item]bool{}
		for _, ref := range refs.In(it.Object) {
			other := held.holding(ref.Kind, ref.Name)
			if other != nil && !seen[other] && it.from != "" && other.from != "" && other.from != it.from {
				seen[other] = true
				out.add(finding.ReferenceWidened, ref.Field,
					fmt.Sprintf("in the run it gets the %s %s of %s, which a pod in %s cannot use", ref.Kind, ref.Name, other.from, it.from), "")
			}
		}
	}
}

// leaveOutWidenedQuotas leaves out the quotas of several source namespaces, each of which would count the pods of all.
func leaveOutWidenedQuotas(b *base, out *findings) {
	b.leaveOut(func(it *item) bool {
		widened := len(b.memory.Sources) > 1 && it.Is("ResourceQuota") && !it.allowed
		if widened {
			out.add(finding.ObjectReplaced, it.Get("kind"), "it is left out, since in the run it would count the pods of every source namespace", "")
		}
		return widened
	})
}

func templateLabels(it *item) labels.Set { return it.Template().Get("metadata", "labels").StringMap() }

// podSelector returns a nil selector for an object that selects no pods.
func podSelector(it *item) (*manifest.Field, labels.Selector) {
	field := it.Get("spec", "selector")
	switch {
	case it.Is("Service") && len(field.Keys()) > 0:
		return field, labels.SelectorFromValidatedSet(field.StringMap())
	case it.Is("NetworkPolicy"):
		field = it.Get("spec", "podSelector")
		return field, selectorOf(field)
	case it.Is("PodDisruptionBudget") && field.Exists():
		return field, selectorOf(field)
	}
	return nil, nil
}
