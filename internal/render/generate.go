package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

const (
	enforceLabel        = "pod-security.kubernetes.io/enforce"
	enforceVersionLabel = enforceLabel + "-version"
	// quotaSumAnnotation holds a fingerprint of the computed limits. It tells the
	// run's quota from one of the base, and shows Verify a later change.
	quotaSumAnnotation = v1alpha1.Group + "/quota-sum"
)

// generate makes the Namespace, the ResourceQuota and the PriorityClass.
func generate(r *run) {
	for _, fresh := range []*manifest.Object{r.namespace(), r.quota(), r.priorityClass()} {
		object := fresh
		earlier := filter(r.items, func(it *item) bool { return it.role == generated && it.Kind() == fresh.Kind() })
		if len(earlier) == 0 {
			r.result.Added = append(r.result.Added, fresh)
		} else {
			object = earlier[0].out()
			r.replace(earlier[0], fresh)
		}
		for _, surplus := range earlier[min(1, len(earlier)):] {
			r.report(finding.Collision, surplus.Get("metadata", "name"), "both it and "+earlier[0].String()+" would be the run's "+fresh.Kind(), "remove one of them from the base")
		}
		r.result.Objects, r.result.Owned = append(r.result.Objects, object), append(r.result.Owned, object)
	}
}

// replace brings an item up to date in place. It keeps the host's annotations,
// without which kpt would write a second file.
func (r *run) replace(it *item, fresh *manifest.Object) {
	if !wasGenerated(it.Object) {
		r.report(finding.NamespaceReplaced, it.Get("metadata", "name"), "the base defines the run's namespace, so the generated Namespace replaces it", "")
	}
	for _, annotation := range it.Get("metadata", "annotations").Entries() {
		if isHostAnnotation(annotation.Key()) {
			fresh.Get("metadata", "annotations", annotation.Key()).SetNode(annotation.Node())
		}
	}
	it.Get().Graft(fresh.Get())
}

func setSorted(mapping *manifest.Field, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		mapping.Get(key).SetString(values[key])
	}
}

func (r *run) namespace() *manifest.Object {
	o := manifest.New("v1", "Namespace", "", r.spec.Namespace)
	labels := r.namespaceLabels()
	delete(labels, corev1.LabelMetadataName)
	setSorted(o.Get("metadata", "labels"), labels)
	record, _ := json.Marshal(r.memory) // it holds only strings
	o.Get("metadata", "annotations", memoryAnnotation).SetString(string(record))
	return o
}

func (r *run) quota() *manifest.Object {
	o := manifest.New("v1", "ResourceQuota", r.spec.Namespace, quotaName)
	r.label(o.Get("metadata"))
	setSorted(o.Get("spec", "hard"), r.ceiling())
	o.Get("metadata", "annotations", quotaSumAnnotation).SetString(quotaSum(o))
	return o
}

func quotaSum(quota *manifest.Object) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", quota.Get("spec", "hard").StringMap())))
}

func (r *run) priorityClass() *manifest.Object {
	o := manifest.New("scheduling.k8s.io/v1", "PriorityClass", "", r.id)
	r.label(o.Get("metadata"))
	o.Get("value").SetInt(int64(*r.spec.Priority))
	o.Get("globalDefault").SetBool(false)
	o.Get("preemptionPolicy").SetString(string(corev1.PreemptNever))
	return o
}
