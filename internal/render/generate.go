package render

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

const (
	enforceLabel        = "pod-security.kubernetes.io/enforce"
	enforceVersionLabel = enforceLabel + "-version"
)

// generate puts new objects in place of an earlier render's. It returns them, and those that are not among the items.
func generate(items []*item, wanted []*manifest.Object, out *findings) (objects, added []*manifest.Object) {
	for _, fresh := range wanted {
		object := fresh
		earlier := filter(items, func(it *item) bool { return it.role == generated && it.stands(fresh) })
		if len(earlier) == 0 {
			added = append(added, fresh)
		} else {
			object = earlier[0].out()
			if object.Role() == "" {
				out.add(finding.NamespaceReplaced, earlier[0].Get("metadata", "name"), "the generated Namespace takes its place", "")
			}
			replace(earlier[0], fresh)
		}
		for _, surplus := range earlier[min(1, len(earlier)):] {
			out.add(finding.Collision, surplus.Get("metadata", "name"), "both it and "+earlier[0].String()+" would be the run's "+fresh.Kind(),
				"remove one of them from the base")
		}
		objects = append(objects, object)
	}
	return objects, added
}

// stands reports whether a generated item stands for a fresh object. A later overlay may have added to its name.
func (it *item) stands(fresh *manifest.Object) bool {
	return it.Kind() == fresh.Kind() && (it.Is("Namespace", "ResourceQuota", "PriorityClass") || it.isReferredToAs(fresh.Name()))
}

// generated returns all the run's own objects.
func (b *base) generated(cfg config, remembered memory, hard map[string]string) []*manifest.Object {
	return append([]*manifest.Object{newNamespace(cfg, remembered), newQuota(cfg, hard), newPriorityClass(cfg)}, b.fresh...)
}

// add puts generated objects into the run's namespace.
func (b *base) add(cfg config, objects ...*manifest.Object) {
	for _, o := range objects {
		o.Get("metadata", "namespace").SetString(cfg.Spec.Namespace)
		o.Get("metadata", "labels", cfg.RunLabel()).SetString(cfg.id)
	}
	b.fresh = append(b.fresh, objects...)
}

// replace brings an item up to date in place. It keeps the host's annotations,
// without which kpt would write a second file.
func replace(it *item, fresh *manifest.Object) {
	for _, annotation := range it.Get("metadata", "annotations").Entries() {
		if kinds.IsBuildKey(annotation.Key()) {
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

func newNamespace(cfg config, remembered memory) *manifest.Object {
	o := manifest.New("v1", "Namespace", "", cfg.Spec.Namespace)
	labels := namespaceLabels(cfg)
	delete(labels, corev1.LabelMetadataName)
	setSorted(o.Get("metadata", "labels"), labels)
	if value, has := remembered.Inherited[linkerdInject]; has {
		o.Get("metadata", "annotations", linkerdInject).SetString(value)
	}
	remembered.Namespace = cfg.Spec.Namespace
	record, _ := json.Marshal(remembered) // it holds only strings and numbers
	o.Get("metadata", "annotations", manifest.MemoryAnnotation).SetString(string(record))
	return o
}

// newQuota adds the overrides of the config to the computed limits.
func newQuota(cfg config, hard map[string]string) *manifest.Object {
	o := manifest.New("v1", "ResourceQuota", cfg.Spec.Namespace, manifest.QuotaName)
	o.Get("metadata", "labels", cfg.RunLabel()).SetString(cfg.id)
	for name, override := range cfg.Spec.Quota {
		hard[name] = string(override)
	}
	setSorted(o.Get("spec", "hard"), hard)
	o.Get("metadata", "annotations", manifest.QuotaSumAnnotation).SetString(quotaSum(o))
	return o
}

func quotaSum(quota *manifest.Object) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", quota.Get("spec", "hard").StringMap())))
}

func newPriorityClass(cfg config) *manifest.Object {
	o := manifest.New("scheduling.k8s.io/v1", "PriorityClass", "", cfg.id)
	o.Get("metadata", "labels", cfg.RunLabel()).SetString(cfg.id)
	o.Get("value").SetInt(int64(*cfg.Spec.Priority))
	o.Get("globalDefault").SetBool(false)
	o.Get("preemptionPolicy").SetString(string(corev1.PreemptNever))
	return o
}
