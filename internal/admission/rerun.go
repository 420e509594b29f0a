package admission

import (
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// HasRun reports whether a Job is in the cluster already, so that applying it starts nothing.
func (s *Server) HasRun(w *workload.Workload) bool {
	return w.Kind == workload.Job && s.inv.Workload(w.Kind, w.Namespace, w.Name) != nil && !order.IsReplaced(w.Object)
}

// ClassName returns the name of the StorageClass that a claim refers to, which kustomize may have renamed since.
func (s *Server) ClassName(name string) string { return s.currentName("StorageClass", "", name) }
