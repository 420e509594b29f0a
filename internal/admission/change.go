package admission

import (
	"maps"
	"slices"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// These rules apply only where a baseline shows what the manifests were before.

// noteRemoval doubts an object if the change removes another that it needs.
func (s *Server) noteRemoval(notes *note.List, o *manifest.Object, needed inventory.Key) bool {
	_, removed := s.inv.Removed[needed]
	if removed {
		notes.Doubt(note.InputRemoved, o, needed.Kind+" "+needed.Name)
	}
	return removed
}

// noteChange covers what any object needs besides its pods' references.
func (s *Server) noteChange(notes *note.List, o *manifest.Object) {
	if s.inv.Earlier == nil {
		return
	}
	s.noteRemoval(notes, o, inventory.Key{Kind: "Namespace", Name: o.Namespace()})
	s.noteRemoval(notes, o, inventory.Key{Kind: "CustomResourceDefinition", Name: o.Info().Resource() + "." + o.Group()})
	classes := o.Get().Select("spec.volumeClaimTemplates[].spec.storageClassName")
	if o.Is("PersistentVolumeClaim") && s.inv.Storage.Claim(o.Namespace(), o.Name()) == nil {
		classes = append(classes, o.Get("spec", "storageClassName"))
	}
	for _, class := range classes {
		s.noteRemoval(notes, o, inventory.Key{Kind: "StorageClass", Name: class.String()})
	}
	if o.Is("ServiceAccount") {
		for _, name := range o.Get().Select("imagePullSecrets[].name") {
			s.noteRemoval(notes, o, inventory.Key{Kind: "Secret", Namespace: o.Namespace(), Name: name.String()})
		}
	}
	if s.lacksNamespace(o) {
		notes.Doubt(note.NamespaceMissing, o, o.Namespace())
	}
}

// lacksNamespace reports whether a change has a host apply an object to a new namespace that nothing makes. A dry run would say so itself.
func (s *Server) lacksNamespace(o *manifest.Object) bool {
	if s.inv.Earlier == nil || o.Application == "" || o.Info().ClusterScoped() || len(s.inv.Namespaces) == 0 {
		return false
	}
	_, known := s.NamespaceLabels(o.Namespace())
	write := s.dryRuns[dryRunKey{o.Ref(), false}]
	return !known && !s.inv.Earlier[inventory.Key{Kind: "Namespace", Name: o.Namespace()}] && o.Namespace() != "default" &&
		(write == nil || write.Skipped != "")
}

// bystanders finds, in each namespace that the change removes, a workload that the manifests never had.
func (s *Server) bystanders() (notes note.List) {
	found := map[string]string{}
	for _, w := range slices.Backward(s.inv.Workloads) {
		if _, removed := s.inv.Removed[inventory.Key{Kind: "Namespace", Name: w.Namespace}]; removed && w.Owner == "" &&
			w.Kind != workload.Job && !s.inv.Earlier[inventory.Key{Kind: w.Kind, Namespace: w.Namespace, Name: w.Name}] {
			found[w.Namespace] = w.Kind + "/" + w.Name
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(found)) {
		notes.Doubt(note.NamespacePruned, nil, namespace, found[namespace])
		notes[len(notes)-1].Namespace = namespace
	}
	return notes
}
