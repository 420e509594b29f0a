package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// The pod that admission returns has two sources beside the manifest: the server's answer to a dry run or, without one,
// the containers that the workload's running pods have and its template lacks.

// inject gives a pod what the cluster's webhooks add to it, and reports whether there may be anything.
func (d *Defaults) inject(w *workload.Workload, pod *corev1.Pod) bool {
	added := w.Added
	if sent, stored := d.dryRunPod(w); stored != nil {
		overlay(pod, sent, stored)
	} else if extra, sure := d.extraContainers(w); sure {
		added = slices.Concat(extra, added)
	} else if len(added) == 0 {
		return false
	}
	addContainers(pod, added, w.Template.Annotations)
	inventory.DefaultRequests(pod)
	for _, r := range d.rangesIn(w.Namespace) {
		applyLimitRange(pod, r)
	}
	return true
}

func addContainers(pod *corev1.Pod, added []v1alpha1.InventoryContainer, annotations map[string]string) {
	for _, c := range added {
		container := corev1.Container{Name: c.Name, Resources: sized(c, annotations)}
		if c.Sidecar {
			container.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		if c.Init {
			// Before the others, a sidecar adds to each of them.
			pod.Spec.InitContainers = slices.Insert(pod.Spec.InitContainers, 0, container)
		} else {
			pod.Spec.Containers = append(pod.Spec.Containers, container)
		}
	}
}

// sized returns the resources of an injected container, with those that the pod's annotations ask its injector for.
func sized(c v1alpha1.InventoryContainer, annotations map[string]string) corev1.ResourceRequirements {
	r := workload.ResourcesOf(c)
	for _, injector := range kinds.Injectors() {
		if injector.Containers[0] != c.Name || len(injector.Sizes) == 0 {
			continue
		}
		for i, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if limit, err := quantity.Parse(annotations[injector.Sizes[i+2]]); err == nil && !limit.IsZero() {
				if r.Limits[name] = limit; limit.Cmp(r.Requests[name]) < 0 {
					r.Requests[name] = limit
				}
			}
			if request, err := quantity.Parse(annotations[injector.Sizes[i]]); err == nil && !request.IsZero() {
				r.Requests[name] = request
				if limit, limited := r.Limits[name]; limited && limit.Cmp(request) < 0 {
					r.Limits[name] = request
				}
			}
		}
	}
	return r
}

// overlay makes in a pod the changes that the server made to another like it. So they also hold for a pod whose pins, replicas
// or requests a search has changed since.
func overlay(pod, sent, stored *corev1.Pod) {
	for key, value := range stored.Labels {
		if old, had := sent.Labels[key]; !had || old != value {
			pod.Labels = labels.Merge(pod.Labels, labels.Set{key: value})
		}
	}
	spec, from, to := &pod.Spec, &sent.Spec, &stored.Spec
	spec.InitContainers = overlayContainers(spec.InitContainers, from.InitContainers, to.InitContainers)
	spec.Containers = overlayContainers(spec.Containers, from.Containers, to.Containers)
	spec.Tolerations = append(spec.Tolerations, to.Tolerations...)
	for _, volume := range to.Volumes {
		if !slices.ContainsFunc(from.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }) {
			spec.Volumes = append(spec.Volumes, volume)
		}
	}
	if to.PriorityClassName != from.PriorityClassName && (from.PriorityClassName != "" || spec.PriorityClassName == "") {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = to.PriorityClassName, to.Priority, to.PreemptionPolicy
	}
	take(&spec.NodeSelector, from.NodeSelector, to.NodeSelector)
	take(&spec.Affinity, from.Affinity, to.Affinity)
	take(&spec.TopologySpreadConstraints, from.TopologySpreadConstraints, to.TopologySpreadConstraints)
	take(&spec.SchedulerName, from.SchedulerName, to.SchedulerName)
	take(&spec.SchedulingGates, from.SchedulingGates, to.SchedulingGates)
	take(&spec.ResourceClaims, from.ResourceClaims, to.ResourceClaims)
	take(&spec.Overhead, from.Overhead, to.Overhead)
	take(&spec.Resources, from.Resources, to.Resources)
}

func take[T any](field *T, sent, stored T) {
	if !equality.Semantic.DeepEqual(sent, stored) {
		*field = stored
	}
}

func overlayContainers(own, sent, stored []corev1.Container) []corev1.Container {
	var all []corev1.Container
	for _, c := range stored {
		named := func(other corev1.Container) bool { return other.Name == c.Name }
		if i, j := slices.IndexFunc(own, named), slices.IndexFunc(sent, named); i >= 0 && j >= 0 {
			take(&own[i].Resources, sent[j].Resources, c.Resources)
			c = own[i]
		}
		all = append(all, c)
	}
	// A pod may have gained a container of its own since.
	for _, c := range own {
		if !slices.ContainsFunc(all, func(other corev1.Container) bool { return other.Name == c.Name }) {
			all = append(all, c)
		}
	}
	return all
}

// extraContainers returns those that the workload's running pods have and its template lacks. It is sure that they were
// injected if the template in the cluster lacks them too, or if they are a known injector's. Otherwise they may be of an old template.
func (d *Defaults) extraContainers(w *workload.Workload) (extra []v1alpha1.InventoryContainer, sure bool) {
	if len(d.manyContainers[w.Namespace]) == 0 || w.LowerBound {
		return nil, false
	}
	live, known := d.inv.Workload(w.Kind, w.Namespace, w.Name), map[string]bool{}
	shown := live != nil && len(live.Containers) > 0
	if shown {
		for _, name := range live.Containers {
			known[name] = true
		}
	}
	for _, c := range inventory.Containers(&w.Template.Spec) {
		known[c.Name] = true
	}
	injectors := map[string]bool{}
	for _, injector := range kinds.Injectors() {
		for _, name := range injector.Containers {
			injectors[name] = true
			known[name] = known[name] || kinds.Mark(injector.Unless, w.Template.Labels, w.Template.Annotations) != ""
		}
	}
	sure = true
	for _, pod := range d.manyContainers[w.Namespace] {
		for _, c := range pod.Containers {
			if !known[c.Name] && w.Controls(pod) {
				known[c.Name], extra = true, append(extra, c)
				sure = sure && (shown && !live.Updating || injectors[c.Name])
			}
		}
	}
	return extra, sure && len(extra) > 0
}

// generousProxy is more than the known injectors ask for by default.
const generousProxy = "cpu=500m,memory=512Mi"

// Unseen returns the containers that a workload's pods may get although nothing shows that they do, and why. running are its pods.
func (s *Server) Unseen(w *workload.Workload, running []*inventory.Pod) (containers []v1alpha1.InventoryContainer, why string) {
	extra, sure := s.extraContainers(w)
	if _, stored := s.dryRunPod(w); stored != nil || w.LowerBound || w.Template.Spec.HostNetwork {
		return nil, ""
	}
	if len(extra) > 0 && !sure {
		containers, why = extra, "its running pods have container "+extra[0].Name+", which may have been injected"
	}
	mutates := func(a v1alpha1.InventoryAdmitter) bool { return a.Mutates }
	if s.inv.Exported("MutatingWebhookConfiguration") && !slices.ContainsFunc(s.admittersOf(w), mutates) {
		return nil, ""
	}
	namespace, _ := s.NamespaceLabels(w.Namespace)
	own := []map[string]string{w.Template.Labels, w.Template.Annotations}
	around := []map[string]string{namespace, labels.Merge(s.inv.NamespaceMarks(w.Namespace), s.namespaceAnnotations[w.Namespace])}
	// A pod of this very template shows what the template's own marks do.
	shown := slices.ContainsFunc(running, func(pod *inventory.Pod) bool { same, _ := s.HasTemplate(w, pod); return same })
	for _, injector := range kinds.Injectors() {
		mark, on := kinds.Mark(injector.Pod, own...), "it"
		if mark == "" || shown {
			mark, on = kinds.Mark(injector.Namespace, around...), "its namespace"
		}
		has := slices.ContainsFunc(extra, func(c v1alpha1.InventoryContainer) bool { return slices.Contains(injector.Containers, c.Name) }) ||
			slices.ContainsFunc(inventory.Containers(&w.Template.Spec), func(c *corev1.Container) bool { return c.Name == injector.Containers[0] })
		if mark != "" && !has && kinds.Mark(injector.Unless, append(own, namespace)...) == "" {
			containers = append(containers, v1alpha1.InventoryContainer{Name: injector.Containers[0], Requests: generousProxy,
				Limits: injector.Limits})
			requests := sized(containers[len(containers)-1], w.Template.Annotations).Requests
			why = fmt.Sprintf("%s has %s, so %s injects a sidecar, which is assumed to request %s cpu and %s", on, mark, injector.Name,
				requests.Cpu(), requests.Memory())
		}
	}
	return containers, why
}

// admittersOf returns the webhooks and policies that are asked about a workload's pods.
func (s *Server) admittersOf(w *workload.Workload) []v1alpha1.InventoryAdmitter {
	return slices.DeleteFunc(slices.Clone(s.inv.Admitters), func(a v1alpha1.InventoryAdmitter) bool {
		return !s.asks(a, w.Namespace, labels.Set(w.Template.Labels))
	})
}

// asks reports whether the server asks an admitter about a pod with some labels.
func (s *Server) asks(a v1alpha1.InventoryAdmitter, namespace string, pod labels.Labels) bool {
	selects := func(selector *metav1.LabelSelector, set labels.Labels) bool {
		compiled, err := metav1.LabelSelectorAsSelector(selector)
		return selector == nil || err != nil || compiled.Matches(set)
	}
	// A namespace that does not exist yet will have only its name as a label.
	set, known := s.NamespaceLabels(namespace)
	return (!known && !s.inv.Exported("Namespace") || selects(a.NamespaceSelector, set)) && selects(a.ObjectSelector, pod)
}

// noteAdmitters names those that may change or refuse a pod that the server has not tried.
func (s *Server) noteAdmitters(notes *note.List, workloads []*workload.Workload) {
	names, untried := map[string]bool{}, false
	for _, w := range workloads {
		if _, stored := s.dryRunPod(w); stored == nil {
			untried = true
			for _, a := range s.admittersOf(w) {
				names[a.Name] = true
			}
		}
	}
	if len(names) > 0 {
		notes.Assume("these webhooks or policies select the pods, and were not asked: %s. They are assumed to refuse no pod, and to add only "+
			"what the running pods have",
			strings.Join(slices.Sorted(maps.Keys(names)), ", "))
	} else if untried && (!s.inv.Exported("MutatingWebhookConfiguration") || !s.inv.Exported("ValidatingWebhookConfiguration")) {
		notes.AssumeRoutine("no admission webhook or policy changes or refuses the pods")
	}
}
