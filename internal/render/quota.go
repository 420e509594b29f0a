package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

var (
	// alwaysCounted are in every quota, zero included.
	alwaysCounted = []corev1.ResourceName{
		corev1.ResourcePods, corev1.ResourcePersistentVolumeClaims, corev1.ResourceServicesLoadBalancers, corev1.ResourceServicesNodePorts,
	}
	// setByAll can be bounded only if every container sets them.
	setByAll = []corev1.ResourceName{
		corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
	}
)

// extendedResource returns the device that a quota dimension bounds, if it is one.
func extendedResource(dimension corev1.ResourceName) (corev1.ResourceName, bool) {
	name, isRequest := strings.CutPrefix(string(dimension), corev1.DefaultResourceRequestsPrefix)
	return corev1.ResourceName(name), isRequest && strings.Contains(name, "/")
}

// ceiling returns the hard limits of the run's quota that the config does not override.
func ceiling(cfg config, b *base, inv *inventory.Inventory, defaults *admission.Defaults, pods []pod, out *findings) map[string]string {
	need := demandOf(b, defaults, pods)
	reserve(b, pods, need)
	reserveSolvers(b, need)
	reserveRunning(cfg, inv.PodsIn(cfg.Spec.Namespace), pods, need)
	computed := slices.Clone(alwaysCounted)
	for dimension := range need.Usage {
		if _, ok := extendedResource(dimension); ok {
			computed = append(computed, dimension)
		}
	}
	if storage := need.Usage[corev1.ResourceRequestsStorage]; !storage.IsZero() {
		computed = append(computed, corev1.ResourceRequestsStorage)
	}
	computed = append(computed, boundable(pods, out)...)
	for _, reserved := range b.memory.Acceptance {
		computed = without(computed, reserved.Unset)
	}
	hard, terminating := map[string]string{}, terminatingUsage(pods)
	for _, dimension := range operatorRoom(b, need, pods, computed, out) {
		amount := need.Usage[dimension].DeepCopy()
		amount.Add(terminating[dimension])
		hard[string(dimension)] = amount.String()
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Spec.Quota)) {
		// cpu and requests.cpu bound the same thing, and the tighter would win.
		delete(hard, string(admission.Dimension(corev1.ResourceName(name))))
		checkOverride(cfg.object.Get("spec", "quota", name), pods, need, out)
	}
	return hard
}

// terminatingUsage is what old pods hold beyond the surge. A Deployment does not wait for them to be gone, so all of them
// may still be there when the last new one starts. Without this room it is only slower, so an override need not have it.
func terminatingUsage(pods []pod) admission.Usage {
	usage := admission.Usage{}
	for _, p := range pods {
		surge, _ := p.workload.Allowances(len(p.nodes))
		if peak, _ := p.workload.Peak(len(p.nodes)); p.workload.Update == workload.Rolling && (surge > 0 || revisionLabel(p.workload) != "") {
			usage.Add(admission.PodUsage(p.Pod), peak-2*surge)
		}
	}
	return usage
}

// boundable returns the CPU and memory dimensions that every pod sets, with one note on the others.
func boundable(pods []pod, out *findings) []corev1.ResourceName {
	var left, workloads []string
	var first *manifest.Field
	for _, p := range pods {
		if unset, container := unsetBy(p); unset != nil && !p.workload.LowerBound {
			left, workloads = sets.List(sets.New(append(left, unset...)...)), append(workloads, p.item.key())
			for _, c := range p.place().Select("*ontainers[name=" + container + "]") {
				first = cmp.Or(first, c.Get("resources"))
			}
		}
	}
	if first != nil {
		out.add(finding.QuotaUnbounded, first,
			fmt.Sprintf("the run's quota does not limit %s, because containers of %s do not set them", text.List(left), text.List(workloads)), "")
	}
	return without(slices.Clone(setByAll), left)
}

// unsetBy returns the CPU and memory dimensions that a pod leaves unset, and the first container that does.
func unsetBy(p pod) (dimensions []string, container string) {
	for _, dimension := range setByAll {
		if containers := p.unset(dimension); containers != nil {
			dimensions, container = addSorted(dimensions, string(dimension)), cmp.Or(container, containers[0])
		}
	}
	return dimensions, container
}

// unset returns the base's containers that a quota on the dimension would refuse. The gate only follows one of them.
func (p pod) unset(dimension corev1.ResourceName) []string {
	return filter(admission.UnsetForQuota(p.Pod, dimension), func(name string) bool { return name != v1alpha1.GateName })
}

func without(dimensions []corev1.ResourceName, names []string) []corev1.ResourceName {
	return slices.DeleteFunc(dimensions, func(d corev1.ResourceName) bool { return slices.Contains(names, string(d)) })
}

func checkOverride(field *manifest.Field, pods []pod, need admission.Demand, out *findings) {
	name := corev1.ResourceName(field.Key())
	refuseUnset(pods, field, name, out)
	if message := shortfall(need, field.Key(), field.String()); message != "" {
		out.add(finding.QuotaTooSmall, field, message,
			fmt.Sprintf("raise spec.quota.%s to %s, or remove it to have it computed", name, new(need.Of(name))))
	}
}

// refuseUnset reports the pods that a limit on the dimension would keep out.
func refuseUnset(pods []pod, limit *manifest.Field, dimension corev1.ResourceName, out *findings) {
	for _, p := range pods {
		if unset := p.unset(dimension); unset != nil && !p.workload.LowerBound {
			out.add(finding.QuotaTooSmall, limit,
				fmt.Sprintf("a quota on %s refuses the pods of %s/%s, because container %s does not set it", limit.Key(), p.item.Kind(), p.item.Name(),
					text.List(unset)),
				"set it with an entry in spec.resources, or remove the override")
		}
	}
}

// demandOf returns what the run takes from a quota at the peak of a rollout.
func demandOf(b *base, defaults *admission.Defaults, pods []pod) admission.Demand {
	need := defaults.NewDemand()
	for _, p := range pods {
		need.AddWorkload(p.workload, p.Pod, len(p.nodes))
	}
	for _, it := range b.moved {
		need.AddObject(it.Object)
	}
	for _, o := range b.fresh {
		need.AddObject(o)
	}
	need.AddObject(manifest.New("v1", "ResourceQuota", "", manifest.QuotaName))
	return need
}

// widenOwnQuotas adds to the base's own quotas what the generated objects take of them, which leaves the base the room that it had.
func widenOwnQuotas(b *base, pods []pod) {
	added := admission.Demand{Usage: admission.Usage{}, Reasons: map[corev1.ResourceName][]string{}}
	for _, p := range filter(pods, func(p pod) bool { return p.item == b.witness }) {
		added.AddWorkload(p.workload, p.Pod, len(p.nodes))
	}
	for _, o := range b.fresh {
		added.AddObject(o)
	}
	for _, it := range b.ownedOf("ResourceQuota") {
		if it.Get("spec", "scopes").Exists() || it.Get("spec", "scopeSelector").Exists() {
			continue
		}
		for _, limit := range it.Get("spec", "hard").Entries() {
			more := added.Of(corev1.ResourceName(limit.Key()))
			if amount, err := quantity.Parse(limit.String()); err == nil && !more.IsZero() {
				amount.Add(more)
				it.track(limit).SetString(amount.String())
			}
		}
	}
}

// shortfall says how a line of a quota is too small, or returns "".
func shortfall(need admission.Demand, name, limit string) string {
	dimension := admission.Dimension(corev1.ResourceName(name))
	amount := need.Usage[dimension]
	if allowed, err := quantity.Parse(limit); err == nil && allowed.Cmp(amount) < 0 {
		return fmt.Sprintf("rollout needs %s %s (%s), the quota allows %s", &amount, name, text.List(need.Reasons[dimension]), &allowed)
	}
	return ""
}
