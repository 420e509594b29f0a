package fn

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/render"
)

// tieIDToNamespace gives each namespace a run id of its own. The id names cluster-scoped objects, and a plugin cannot ask the
// cluster whether another Application has it.
func (o RenderOptions) tieIDToNamespace(q *qualification) {
	if id := q.Metadata.Name; o.ArgoCD && len(q.problems) == 0 && id != q.Spec.Namespace {
		q.Metadata.Name = fmt.Sprintf("%s-%.4x", strings.TrimRight(id[:min(len(id), 54)], "-"), sha256.Sum256([]byte(q.Spec.Namespace)))
	}
}

// addForHost adds the objects by which a host runs the tests and shows what it would hide.
func (o RenderOptions) addForHost(q *qualification, run *render.Result, report *v1alpha1.Report) {
	if o.ShowProof || o.ArgoCD {
		run.ShowProof(&q.Qualification, report)
	}
	if o.ArgoCD {
		run.ShowWarnings(&q.Qualification, report)
		run.HookTests()
	}
}
