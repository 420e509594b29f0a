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
