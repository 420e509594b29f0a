// Package admission does to an object what the API server does: it fills in
// defaults, validates, applies Pod Security, and counts against quotas.
package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

// Server is an API server that holds the inventory's objects, with the manifests applied over them.
type Server struct {
	*Defaults
	objects []*manifest.Object
	// OnlyRoom skips the checks whose outcome is the same on any nodes, for a search that only compares nodes.
	OnlyRoom bool
	// operated is set if some operator makes pods that no workload describes in full.
	operated bool
	// staged is set if any object is a hook or in a wave.
	staged bool
	// named has the manifests by each of their names, and autoscalers the cluster's own by their targets.
	named                map[reference][]*manifest.Object
	autoscalers          map[reference]*v1alpha1.InventoryAutoscaler
	namespaceAnnotations map[string]map[string]string
	// served has the versions of each custom kind, as far as they are known, and defined marks the kinds whose CRD is a manifest.
	served  map[schema.GroupKind][]string
	defined map[schema.GroupKind]bool
	// resizers names the cluster's own VerticalPodAutoscalers by their targets.
	resizers   map[reference]string
	unanswered func() map[*v1alpha1.InventoryBackend]bool
	// namespaces has the labels of the manifests' own.
	namespaces      map[string]map[string]string
	priorityClasses map[string]v1alpha1.InventoryPriorityClass
	quotas          map[v1alpha1.InventoryName]v1alpha1.InventoryQuota
	budgets         map[v1alpha1.InventoryName]v1alpha1.InventoryBudget
}

// Applied returns the objects that reach the cluster. One that needs a namespace and has none is copied into the given one.
func Applied(objects []*manifest.Object, namespace string) []*manifest.Object {
	var kept []*manifest.Object
	for _, o := range objects {
		if o.IsLocalConfig() {
			continue
		}
		if o.Namespace() == "" && !o.Info().ClusterScoped() {
			o = o.Copy()
			o.Get("metadata", "namespace").SetString(cmp.Or(namespace, corev1.NamespaceDefault))
		}
		kept = append(kept, o)
	}
	return kept
}

// New returns the server for what Applied returned, and findings for the objects that cannot be understood.
func New(objects []*manifest.Object, inv *inventory.Inventory) (*Server, []finding.Finding) {
	defaults, findings := NewDefaults(objects, inv)
	s := &Server{
		Defaults: defaults, objects: objects, namespaces: map[string]map[string]string{},
		quotas: map[v1alpha1.InventoryName]v1alpha1.InventoryQuota{}, budgets: map[v1alpha1.InventoryName]v1alpha1.InventoryBudget{},
		named: map[reference][]*manifest.Object{}, autoscalers: map[reference]*v1alpha1.InventoryAutoscaler{},
		namespaceAnnotations: map[string]map[string]string{}, resizers: map[reference]string{},
		served: map[schema.GroupKind][]string{}, defined: map[schema.GroupKind]bool{},
		priorityClasses: map[string]v1alpha1.InventoryPriorityClass{
			"system-cluster-critical": {Value: 2_000_000_000, PreemptionPolicy: corev1.PreemptLowerPriority},
			"system-node-critical":    {Value: 2_000_001_000, PreemptionPolicy: corev1.PreemptLowerPriority},
		},
	}
	s.unanswered = sync.OnceValue(func() map[*v1alpha1.InventoryBackend]bool { return unansweredIn(inv) })
	for _, class := range inv.PriorityClasses {
		s.priorityClasses[class.Name] = class
	}
	for _, quota := range inv.Quotas {
		if !inv.IsPruned("ResourceQuota", quota.Namespace, quota.Name) {
			s.quotas[quota.InventoryName] = quota
		}
	}
	for _, budget := range inv.DisruptionBudgets {
		if !inv.IsPruned("PodDisruptionBudget", budget.Namespace, budget.Name) {
			s.budgets[budget.InventoryName] = budget
		}
	}
	for _, kind := range inv.Kinds {
		s.served[schema.GroupKind{Group: kind.Group, Kind: kind.Kind}] = strings.Fields(kind.Versions)
	}
	for _, o := range objects {
		findings = append(findings, s.read(o)...)
	}
	for _, a := range inv.VerticalAutoscalers {
		if !s.declares("VerticalPodAutoscaler", a.Namespace, a.Name) {
			s.resizers[reference{a.TargetKind, a.Namespace, a.Target}] = a.Name
		}
	}
	for i, a := range inv.Autoscalers {
		if !s.declares("HorizontalPodAutoscaler", a.Namespace, a.Name) && !inv.IsPruned("HorizontalPodAutoscaler", a.Namespace, a.Name) {
			s.autoscalers[reference{a.TargetKind, a.Namespace, a.Target}] = &inv.Autoscalers[i]
		}
	}
	return s, findings
}

func nameOf(o *manifest.Object) v1alpha1.InventoryName {
	return v1alpha1.InventoryName{Namespace: o.Namespace(), Name: o.Name()}
}

// aliases has an object's former names too. References may still use them, since kustomize mends those last.
func aliases(o *manifest.Object) []string { return append([]string{o.Name()}, o.FormerNames...) }

// read enters a manifest that is no workload but bears on one.
func (s *Server) read(o *manifest.Object) []finding.Finding {
	name := nameOf(o)
	s.operated = s.operated || o.SignOfPods() != nil
	s.staged = s.staged || order.IsHook(o) || order.Wave(o) != 0
	for _, alias := range aliases(o) {
		key := reference{o.Kind(), o.Namespace(), alias}
		if o.Info().ClusterScoped() {
			key.namespace = ""
		}
		s.named[key] = append(s.named[key], o)
	}
	switch {
	case o.Is("Namespace"):
		s.namespaces[o.Name()] = o.Get("metadata", "labels").StringMap()
		s.namespaceAnnotations[o.Name()] = o.Get("metadata", "annotations").StringMap()
	case o.Is("CustomResourceDefinition"):
		kind := schema.GroupKind{Group: o.Get("spec", "group").String(), Kind: o.Get("spec", "names", "kind").String()}
		s.served[kind], s.defined[kind] = nil, true
		for _, version := range o.Get("spec", "versions").Items() {
			if version.Get("served").Bool() {
				s.served[kind] = append(s.served[kind], version.Get("name").String())
			}
		}
	case o.Is("PriorityClass"):
		return decodeWith(o.Get(), func(class *schedulingv1.PriorityClass) error {
			reduced, err := inventory.ReducePriorityClass(class)
			for _, alias := range aliases(o) {
				s.priorityClasses[alias] = reduced
			}
			return err
		})
	case o.Is("ResourceQuota"):
		return decodeWith(o.Get("spec"), func(spec *corev1.ResourceQuotaSpec) error {
			s.quotas[name] = v1alpha1.InventoryQuota{InventoryName: name, Spec: *spec, Used: s.quotas[name].Used}
			return inventory.CheckQuota(*spec)
		})
	case o.Is("PodDisruptionBudget"):
		return decodeWith(o.Get("spec"), func(spec *policyv1.PodDisruptionBudgetSpec) error {
			s.budgets[name] = v1alpha1.InventoryBudget{InventoryName: name, Spec: *spec}
			return inventory.CheckBudget(*spec)
		})
	}
	return nil
}

func decodeWith[T any](f *manifest.Field, use func(*T) error) []finding.Finding {
	var value T
	if findings := f.Decode(&value); len(findings) > 0 {
		return findings
	}
	if err := use(&value); err != nil {
		return []finding.Finding{finding.ObjectInvalid.At(f.Place(), err.Error(), "")}
	}
	return nil
}

// NamespaceLabels returns a namespace's labels, and whether they are known.
func (s *Server) NamespaceLabels(name string) (labels.Set, bool) {
	set, shown := s.inv.NamespaceLabels(name)
	declared, inManifests := s.namespaces[name]
	maps.Copy(set, declared)
	set[corev1.LabelMetadataName] = name
	return set, shown || inManifests
}

// PriorityClass returns a class, and whether it is known.
func (s *Server) PriorityClass(name string) (v1alpha1.InventoryPriorityClass, bool) {
	class, known := s.priorityClasses[name]
	return class, known
}

// Resizer names the VerticalPodAutoscaler that sets the requests of an object's pods and is only in the cluster, or returns "".
func (s *Server) Resizer(o *manifest.Object) string {
	return s.resizers[reference{o.Kind(), o.Namespace(), o.Name()}]
}

// PriorityOf returns the priority of one of the inventory's pods. A manifest, and an early Inventory, name only its class.
func (s *Server) PriorityOf(pod *inventory.Pod) int32 {
	return cmp.Or(pod.Priority, s.priorityClasses[pod.PriorityClassName].Value)
}

// Quotas returns the ResourceQuotas by namespace and name.
func (s *Server) Quotas() []v1alpha1.InventoryQuota { return byName(s.quotas) }

// Budgets returns the PodDisruptionBudgets by namespace and name.
func (s *Server) Budgets() []v1alpha1.InventoryBudget { return byName(s.budgets) }

func byName[T any](objects map[v1alpha1.InventoryName]T) []T {
	var sorted []T
	for _, name := range slices.SortedFunc(maps.Keys(objects), func(a, b v1alpha1.InventoryName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}) {
		sorted = append(sorted, objects[name])
	}
	return sorted
}
