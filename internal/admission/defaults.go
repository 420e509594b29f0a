package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Defaults holds the objects by which admission changes a pod.
type Defaults struct {
	// LimitRanges are sorted by namespace and name, and are themselves defaulted.
	LimitRanges    []corev1.LimitRange
	RuntimeClasses map[string]nodev1.RuntimeClass
	// storageClass is the class of a claim that names none, or "".
	storageClass string
	storage      *inventory.Storage
	reapplied    []reappliedClaim
	// renamed has the present name of each object that kustomize has renamed, or will.
	renamed map[reference]string
	version inventory.Version
	inv     *inventory.Inventory
	// dryRuns are the server's answers, and manyContainers the running pods that have several, by namespace.
	dryRuns        map[dryRunKey]*v1alpha1.DryRun
	manyContainers map[string][]*inventory.Pod
}

// NewDefaults gathers the LimitRanges, RuntimeClasses and storage of the manifests and of
// the inventory, which may be nil. Of two with one name, the manifest wins.
func NewDefaults(objects []*manifest.Object, inv *inventory.Inventory) (*Defaults, []finding.Finding) {
	d := &Defaults{RuntimeClasses: map[string]nodev1.RuntimeClass{}, version: inv.Version(), inv: inv}
	d.dryRuns, d.manyContainers = map[dryRunKey]*v1alpha1.DryRun{}, map[string][]*inventory.Pod{}
	existing := &inventory.Storage{}
	ranges := map[string]corev1.LimitRange{}
	if inv != nil {
		existing = &inv.Storage
		for i, write := range inv.DryRuns {
			d.dryRuns[dryRunKey{write.Resource, write.Pod}] = &inv.DryRuns[i]
		}
		for _, pod := range inv.Pods {
			if len(pod.Containers) > 0 && !pod.Deleting {
				d.manyContainers[pod.Namespace] = append(d.manyContainers[pod.Namespace], pod)
			}
		}
		for _, r := range inv.LimitRanges {
			if inv.IsPruned("LimitRange", r.Namespace, r.Name) {
				continue
			}
			var limitRange corev1.LimitRange
			limitRange.Namespace, limitRange.Name, limitRange.Spec.Limits = r.Namespace, r.Name, r.Limits
			ranges[r.Namespace+"/"+r.Name] = *limitRange.DeepCopy()
		}
		for _, c := range inv.RuntimeClasses {
			d.RuntimeClasses[c.Name] = nodev1.RuntimeClass{Overhead: c.Overhead, Scheduling: c.Scheduling}
		}
	}
	findings := d.applyStorage(objects, existing)
	for _, o := range objects {
		switch {
		case o.Is("LimitRange"):
			var r corev1.LimitRange
			findings = append(findings, o.Get().Decode(&r)...)
			ranges[r.Namespace+"/"+r.Name] = r
		case o.Is("RuntimeClass"):
			var c nodev1.RuntimeClass
			findings = append(findings, o.Get().Decode(&c)...)
			for _, name := range append([]string{c.Name}, o.FormerNames...) {
				d.RuntimeClasses[name] = c
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(ranges)) {
		d.LimitRanges = append(d.LimitRanges, defaultLimitRange(ranges[key]))
	}
	return d, findings
}

// Pod returns the workload's pod as the API server would store it, with whatever is known to be injected, and the
// reasons why the server would refuse it. The pod is never nil.
func (d *Defaults) Pod(w *workload.Workload) (*corev1.Pod, []string) {
	pod, refusals := d.ownPod(w)
	if d.inject(w, pod) && len(refusals) == 0 {
		refusals = d.sizeProblems(pod)
	}
	return pod, refusals
}

// fromTemplate returns the pod that the controller makes, with its defaults and those of the LimitRanges.
func (d *Defaults) fromTemplate(w *workload.Workload) *corev1.Pod {
	template := w.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = w.Name, w.Namespace
	d.defaultPod(pod)
	if w.Kind == workload.DaemonSet {
		addDaemonTolerations(pod)
	}
	// An operator may set what a LimitRange would default, or refuse a pod for lacking.
	for _, r := range d.rangesIn(w.Namespace) {
		if !w.LowerBound {
			applyLimitRange(pod, r)
		}
	}
	return pod
}

// ownPod is Pod before any webhook.
func (d *Defaults) ownPod(w *workload.Workload) (*corev1.Pod, []string) {
	pod := d.fromTemplate(w)
	if addDefaultTolerations(pod); w.LowerBound {
		return pod, nil
	}
	return pod, slices.Concat(d.applyRuntimeClass(pod), portProblems(pod), d.sizeProblems(pod))
}

func (d *Defaults) sizeProblems(pod *corev1.Pod) []string {
	problems := resourceProblems(pod)
	for _, r := range d.rangesIn(pod.Namespace) {
		problems = append(problems, limitRangeProblems(pod, r)...)
	}
	return problems
}

func containers(pod *corev1.Pod) []*corev1.Container { return inventory.Containers(&pod.Spec) }

func names(list corev1.ResourceList) []corev1.ResourceName { return slices.Sorted(maps.Keys(list)) }

func (d *Defaults) defaultPod(pod *corev1.Pod) {
	inventory.DefaultTemplate(&pod.Spec)
	valid.DropGated(&pod.Spec, d.version)
	for _, c := range containers(pod) {
		for i := range c.Ports {
			if pod.Spec.HostNetwork && c.Ports[i].HostPort == 0 {
				c.Ports[i].HostPort = c.Ports[i].ContainerPort
			}
		}
	}
	inventory.DefaultRequests(pod)
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			claim.ClaimName = d.currentName("PersistentVolumeClaim", pod.Namespace, claim.ClaimName)
		}
	}
}

func tolerate(pod *corev1.Pod, effect corev1.TaintEffect, keys ...string) {
	for _, key := range keys {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
	}
}

// addDefaultTolerations is the DefaultTolerationSeconds plugin.
func addDefaultTolerations(pod *corev1.Pod) {
	tolerate(pod, corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
}

func addDaemonTolerations(pod *corev1.Pod) {
	tolerate(pod, corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if pod.Spec.HostNetwork {
		tolerate(pod, corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}

// applyRuntimeClass leaves a pod whose class is not known as it is: only the
// caller can tell whether the class is missing or was not exported.
func (d *Defaults) applyRuntimeClass(pod *corev1.Pod) []string {
	var class nodev1.RuntimeClass
	if name := pod.Spec.RuntimeClassName; name != nil {
		var known bool
		if class, known = d.RuntimeClasses[*name]; !known {
			return nil
		}
	}
	var overhead corev1.ResourceList
	if class.Overhead != nil {
		overhead = class.Overhead.PodFixed
	}
	var refusals []string
	if len(pod.Spec.Overhead) > 0 && !equality.Semantic.DeepEqual(pod.Spec.Overhead, overhead) {
		refusals = append(refusals, "the pod sets an overhead that is not its RuntimeClass's")
	}
	pod.Spec.Overhead = overhead.DeepCopy()
	if class.Scheduling == nil {
		return refusals
	}
	selector := map[string]string{}
	maps.Copy(selector, pod.Spec.NodeSelector)
	for _, key := range slices.Sorted(maps.Keys(class.Scheduling.NodeSelector)) {
		want := class.Scheduling.NodeSelector[key]
		if got, set := selector[key]; set && got != want {
			refusals = append(refusals, fmt.Sprintf("nodeSelector %s=%s conflicts with %s=%s of RuntimeClass %s",
				key, got, key, want, *pod.Spec.RuntimeClassName))
		}
		selector[key] = want
	}
	pod.Spec.NodeSelector = selector
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, class.Scheduling.Tolerations...)
	return refusals
}

func isHugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// resourceProblems is the part of pod validation that defaults can trip.
func resourceProblems(pod *corev1.Pod) []string {
	var problems []string
	for _, c := range containers(pod) {
		problems = append(problems, requestProblems("container "+c.Name, c.Resources)...)
	}
	whole := pod.Spec.Resources
	if whole == nil {
		return problems
	}
	problems = append(problems, requestProblems("the pod", *whole)...)
	for _, name := range names(inventory.Fill(whole.Requests.DeepCopy(), whole.Limits)) {
		if !resourcehelper.IsSupportedPodLevelResource(name) {
			problems = append(problems, fmt.Sprintf("%s cannot be set for the whole pod", name))
		}
	}
	sum := resourcehelper.AggregateContainerRequests(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range names(whole.Requests) {
		if request, need := whole.Requests[name], sum[name]; need.Cmp(request) > 0 {
			problems = append(problems, fmt.Sprintf("the pod requests %s %s, less than its containers' %s", &request, name, &need))
		}
	}
	for _, c := range pod.Spec.Containers {
		for _, name := range names(whole.Limits) {
			if limit, own := whole.Limits[name], c.Resources.Limits[name]; own.Cmp(limit) > 0 {
				problems = append(problems, fmt.Sprintf("container %s has a %s limit of %s, above the pod's %s", c.Name, name, &own, &limit))
			}
		}
	}
	return problems
}

func requestProblems(who string, r corev1.ResourceRequirements) []string {
	var problems []string
	for _, name := range names(r.Requests) {
		request := r.Requests[name]
		switch limit, limited := r.Limits[name]; {
		case (isExtended(name) || isHugePages(name)) && (!limited || request.Cmp(limit) != 0):
			problems = append(problems, fmt.Sprintf("%s requests %s %s, which needs an equal limit", who, &request, name))
		case limited && request.Cmp(limit) > 0:
			problems = append(problems, fmt.Sprintf("%s requests %s %s, above its limit of %s", who, &request, name, &limit))
		}
	}
	return problems
}

func portProblems(pod *corev1.Pod) []string {
	var problems []string
	seen := map[inventory.HostPort]bool{}
	for _, c := range pod.Spec.Containers {
		for _, port := range c.Ports {
			key := inventory.HostPort{IP: port.HostIP, Protocol: inventory.HostPortOf(port).Protocol, Port: port.HostPort}
			switch {
			case port.HostPort == 0:
			case pod.Spec.HostNetwork && port.HostPort != port.ContainerPort:
				problems = append(problems, fmt.Sprintf("hostPort %d must equal containerPort %d under hostNetwork",
					port.HostPort, port.ContainerPort))
			case seen[key]:
				problems = append(problems, fmt.Sprintf("hostPort %d is used twice", port.HostPort))
			}
			seen[key] = true
		}
	}
	return problems
}
