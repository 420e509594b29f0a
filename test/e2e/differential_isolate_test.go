//go:build e2e

package e2e

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// reachesFurther matches the fields that name a node or a namespace, or count all nodes.
var reachesFurther = regexp.MustCompile(`\b(namespaces|namespaceSelector|matchFields|nodeAffinityPolicy)\b`)

// canIsolate reports whether isolate leaves the case's meaning as it is.
func canIsolate(t *testing.T, tr *trial) bool {
	documents := tr.files[inventoryFile] + tr.files[manifestsFile]
	objects := slices.Concat(harness.Parse(t, tr.files[inventoryFile]), harness.Parse(t, tr.files[manifestsFile]))
	return !reachesFurther.MatchString(documents) && !slices.ContainsFunc(objects, func(o *harness.Object) bool {
		return o.GetNamespace() == "" && o.GetKind() != "Node" && o.GetKind() != "Namespace"
	})
}

// isolate gives a case's nodes and namespaces names of their own, and keeps its pods to its nodes.
// The scheduler scores only feasible nodes, so it then chooses as if the case were alone.
func isolate(t *testing.T, name string, objects []*harness.Object) {
	prefix := fmt.Sprintf("c%.4x-", sha256.Sum256([]byte(name)))
	for _, o := range objects {
		set := func(value string, path ...string) {
			if err := unstructured.SetNestedField(o.Object, value, path...); err != nil {
				t.Fatal(err)
			}
		}
		if o.GetNamespace() == "" {
			o.SetName(prefix + o.GetName())
		} else {
			o.SetNamespace(prefix + o.GetNamespace())
		}
		node, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName")
		phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
		switch {
		case o.GetKind() == "Node":
			set(name, "metadata", "labels", "case")
		case node != "":
			// Its owner is not there, so a garbage collector would remove it.
			o.SetOwnerReferences(nil)
			if set(prefix+node, "spec", "nodeName"); phase == "Running" {
				set("true", "metadata", "labels", harness.Scenery)
			}
		case o.GetKind() == "Pod":
			set(name, "spec", "nodeSelector", "case")
		case isWorkload(o):
			set(name, "spec", "template", "spec", "nodeSelector", "case")
		}
	}
}
