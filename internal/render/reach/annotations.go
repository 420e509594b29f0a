package reach

import (
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// watched are the kinds whose annotations commonly make an add-on publish, copy or adopt something.
var watched = []string{
	"Service", "Ingress", "Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim",
	"Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob",
}

// reportUnknownAnnotations warns once for each prefix. A key that is a plain word is a note, and no add-on's.
func (c *containment) reportUnknownAnnotations(top *manifest.Field, group, kind string) {
	for _, f := range top.Get("metadata", "annotations").Entries() {
		key := f.Key()
		if !strings.ContainsAny(key, "./") || c.Kinds.KnowsAnnotation(group, kind, key) {
			continue
		}
		if prefix, _, ok := strings.Cut(key, "/"); ok {
			key = prefix + "/*"
		}
		c.report(finding.AnnotationUnknown, f, fmt.Sprintf("nothing is known of what the annotation %s does outside the run", key), "")
	}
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
			for _, effect := range c.Kinds.Effects("", kind) {
				// A condition or an edit speaks of other fields of that object.
				if at, ok := strings.CutPrefix(effect.At, "metadata."); ok && len(effect.If) == 0 && effect.Set == nil {
					effect.At = at
					c.act(holder, c.pick(holder, nil, effect), effect)
				}
			}
		}
	}
}
