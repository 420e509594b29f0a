package run

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/run/apply"
)

// A run's Namespace is stored with these annotations, so their formats can only grow.
const (
	// recordAnnotation holds the record of a push, and renderAnnotation that of a render, whoever applies it.
	recordAnnotation = v1alpha1.Group + "/run"
	renderAnnotation = v1alpha1.Group + "/render"
	// kindsAnnotation lists each kind that a push has applied, as Kind.version.group. It
	// is written before any of them, so that the next push finds all that a killed one left.
	kindsAnnotation = v1alpha1.Group + "/applied-kinds"
)

const quotaName = "qualification-ceiling"

// record is the proof that a namespace is a run's. A copy of it names another namespace than the one that it is on.
type record struct {
	Namespace string `json:"namespace"`
	application
	// Installing is set until a push has got through the hooks of an install.
	Installing bool `json:"installing,omitempty"`
}

func (r record) String() string {
	written, _ := json.Marshal(r) // it holds only strings
	return string(written)
}

// recordOf returns nil for a namespace that has no record.
func recordOf(namespace *object) *record {
	for _, key := range []string{recordAnnotation, renderAnnotation} {
		var r record
		if json.Unmarshal([]byte(namespace.GetAnnotations()[key]), &r) == nil {
			return &r
		}
	}
	return nil
}

func isSystem(namespace string) bool {
	return namespace == metav1.NamespaceDefault || strings.HasPrefix(namespace, "kube-")
}

// isRunNamespace reports whether a namespace with the label of a run is that run's own.
func isRunNamespace(ctx context.Context, cluster apply.Cluster, namespace *object) bool {
	r, id, name := recordOf(namespace), runOf(namespace), namespace.GetName()
	switch {
	case r == nil || id == "" || isSystem(name):
		return false
	case r.Namespace != "":
		return r.Namespace == name
	case name == v1alpha1.NamespaceOf(id):
		return true
	}
	// The first records named no namespace. Labels and annotations are copied without the run's quota, or else without its manager.
	quota, err := cluster.Get(ctx, live.Core("resourcequotas", name), quotaName)
	return err != nil && apply.Wrote(id, namespace) || quota != nil && runOf(quota) == id
}

// labelOf returns the key of an object's run label, under any prefix.
func labelOf(o *object) string {
	for _, key := range slices.Sorted(maps.Keys(o.GetLabels())) {
		if strings.HasSuffix(key, v1alpha1.RunLabelSuffix) {
			return key
		}
	}
	return ""
}

func runOf(o *object) string { return o.GetLabels()[labelOf(o)] }

// expiryOf returns the zero time for an object that never expires.
func expiryOf(o *object) time.Time {
	at, _ := time.Parse(time.RFC3339, o.GetAnnotations()[v1alpha1.ExpiresAnnotation])
	return at
}

func appliedKinds(namespace *object) []string {
	if namespace == nil {
		return nil
	}
	return strings.Fields(namespace.GetAnnotations()[kindsAnnotation])
}
