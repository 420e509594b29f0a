package reach

import (
	"fmt"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// watched are the kinds whose annotations commonly make an add-on publish, copy or adopt something.
var watched = []string{
	"Service", "Ingress", "Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim",
	"Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob",
}

// removeUnknownAnnotations warns once for each prefix. It leaves a key that is a plain word, which is a note and no add-on's,
// a value that turns an add-on off, and what the pod reads itself.
func (c *containment) removeUnknownAnnotations(top *manifest.Field, group, kind string) {
	annotations := top.Get("metadata", "annotations")
	for _, key := range slices.Sorted(slices.Values(annotations.Keys())) {
		f := annotations.Get(key)
		known := slices.ContainsFunc(c.Kinds.Reach(group, kind).Annotations, func(pattern string) bool { return kinds.Glob(pattern, key) })
		if known || !strings.ContainsAny(key, "./") || f.String() == "false" || readsAnnotation(top, key) {
			continue
		}
		if prefix, _, ok := strings.Cut(key, "/"); ok {
			key = prefix + "/*"
		}
		c.report(finding.AnnotationUnknown, f, key+" is removed, since krm-harness does not know it, and it might act outside the run",
			fmt.Sprintf(`add {group: "*", harmlessAnnotations: [%q]} to a KindCatalog, or %s to spec.keep`, key, c.Entry))
		c.Track(f).Delete()
	}
}

func readsAnnotation(pod *manifest.Field, key string) bool {
	return slices.ContainsFunc(pod.Existing("spec.**.fieldRef.fieldPath"), func(f *manifest.Field) bool {
		return f.String() == "metadata.annotations['"+key+"']"
	})
}

// applyToPassedMetadata holds the labels and annotations in a custom resource's spec to what they do on the objects that
// controllers commonly make. Those of a list's item are left alone, since an alert's or a metric's are no object's.
func (c *containment) applyToPassedMetadata() {
	var holders []*manifest.Field
	c.Get("spec").Walk(func(f *manifest.Field) {
		if !f.Parent().IsList() && (f.Get("labels").IsMap() || f.Get("annotations").IsMap()) {
			holders = append(holders, f)
		}
	})
	for _, holder := range holders {
		for _, kind := range []string{"Secret", "Service", "ServiceAccount"} {
			for _, effect := range c.Kinds.Reach("", kind).Effects {
				// A condition or an edit speaks of other fields of that object.
				if at, ok := strings.CutPrefix(effect.At, "metadata."); ok && len(effect.If) == 0 && effect.Set == nil {
					effect.At = at
					c.act(holder, c.pick(holder, effect), effect)
				}
			}
		}
	}
}
