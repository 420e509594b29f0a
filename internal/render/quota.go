package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// quotaName names the generated ResourceQuota.
const quotaName = "qualification-ceiling"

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

// ceiling returns the hard limits of the run's quota.
func ceiling(cfg config, b *base, pods []pod, nodes []*inventory.Node, out *findings) map[string]string {
	need := demandOf(b, pods, nodes)
	computed := slices.Clone(alwaysCounted)
	for dimension := range need.amounts {
		if _, ok := extendedResource(dimension); ok {
			computed = append(computed, dimension)
		}
	}
	hard := map[string]string{}
	for _, dimension := range append(computed, boundable(pods, out)...) {
		amount := need.amounts[dimension]
		hard[string(dimension)] = amount.String()
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.Spec.Quota)) {
		// cpu and requests.cpu bound the same thing, and the tighter would win.
		delete(hard, string(canonicalDimension(name)))
		checkOverride(cfg, pods, name, need, out)
	}
	for name, override := range cfg.Spec.Quota {
		hard[name] = string(override)
	}
	return hard
}

// boundable returns the CPU and memory dimensions that every pod sets, and warns of the others.
func boundable(pods []pod, out *findings) []corev1.ResourceName {
	dimensions := slices.Clone(setByAll)
	for _, p := range pods {
		var unset, containers []string
		for _, dimension := range setByAll {
			for _, container := range workload.UnsetForQuota(p.Pod, dimension) {
				unset, containers = addSorted(unset, string(dimension)), addSorted(containers, container)
				dimensions = slices.DeleteFunc(dimensions, func(d corev1.ResourceName) bool { return d == dimension })
			}
		}
		if unset != nil {
			out.add(finding.QuotaUnbounded, p.item.Template().Get("spec"),
				fmt.Sprintf("the quota leaves out %s, which container %s does not set", text.List(unset), text.List(containers)), "")
		}
	}
	return dimensions
}

func checkOverride(cfg config, pods []pod, name string, need demand, out *findings) {
	field, dimension := cfg.object.Get("spec", "quota", name), canonicalDimension(name)
	allowed, err := quantity.Parse(string(cfg.Spec.Quota[name]))
	if err != nil {
		return
	}
	refuseUnset(pods, field, dimension, out)
	if amount := need.amounts[dimension]; allowed.Cmp(amount) < 0 {
		out.add(finding.QuotaTooSmall, field, need.shortfall(name, allowed),
			fmt.Sprintf("raise spec.quota.%s to %s, or remove it to have it computed", name, &amount))
	}
}

// refuseUnset reports the pods that a limit on the dimension would keep out.
func refuseUnset(pods []pod, limit *manifest.Field, dimension corev1.ResourceName, out *findings) {
	for _, p := range pods {
		if unset := workload.UnsetForQuota(p.Pod, dimension); unset != nil {
			out.add(finding.QuotaTooSmall, limit,
				fmt.Sprintf("a quota on %s refuses the pods of %s/%s, because container %s does not set it", limit.Key(), p.item.Kind(), p.item.Name(),
					text.List(unset)),
				"set it with an entry in spec.resources, or remove the override")
		}
	}
}

func (d demand) shortfall(name string, allowed resource.Quantity) string {
	dimension := canonicalDimension(name)
	amount := d.amounts[dimension]
	return fmt.Sprintf("rollout needs %s %s (%s), the quota allows %s", &amount, name, text.List(d.reasons[dimension]), &allowed)
}

// canonicalDimension gives the several names of one dimension the one that demand uses.
func canonicalDimension(name string) corev1.ResourceName {
	if core, ok := strings.CutPrefix(name, "count/"); ok && !strings.Contains(core, ".") {
		return corev1.ResourceName(core)
	}
	if name == "cpu" || name == "memory" || name == "ephemeral-storage" || strings.HasPrefix(name, corev1.ResourceHugePagesPrefix) {
		return corev1.ResourceName(corev1.DefaultResourceRequestsPrefix + name)
	}
	return corev1.ResourceName(name)
}
