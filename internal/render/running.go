package render

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// reserveRunning leaves room for what the pods of an earlier push take beyond their successors. They hold the quota
// until they are replaced, so that a push which asks for less could otherwise never start.
func reserveRunning(cfg config, running []*inventory.Pod, pods []pod, need admission.Demand) {
	if len(running) == 0 {
		return
	}
	byName, places := map[string][]int{}, make([]int, len(pods))
	for i, p := range pods {
		byName[p.workload.Name], places[i] = append(byName[p.workload.Name], i), p.workload.Replicas
		if p.workload.Kind == workload.DaemonSet {
			places[i] = len(p.nodes)
		}
	}
	hasBare := slices.ContainsFunc(pods, func(p pod) bool { return p.workload.Kind == workload.Pod })
	for _, old := range running {
		// A bare Pod of the base is not replaced beside itself.
		if old.Owner == "" && hasBare && inventory.Labels(old.Labels).Has(cfg.RunLabel()) {
			continue
		}
		usage, surplus := usageOf(old), old.Count()
		// An owner is named as its workload is, or has a hash or a time after that.
		_, name, _ := strings.Cut(old.Owner, "/")
		for _, i := range slices.Concat(byName[name], byName[name[:max(strings.LastIndexByte(name, '-'), 0)]]) {
			if pods[i].workload.Controls(old) {
				replaced := min(surplus, places[i])
				surplus, places[i] = surplus-replaced, places[i]-replaced
				need.Add(excess(usage, admission.PodUsage(pods[i].Pod)), replaced, pods[i].workload.Name+": its running pods")
			}
		}
		need.Add(usage, surplus, cmp.Or(old.Owner, "a bare Pod")+": running")
	}
}

func usageOf(p *inventory.Pod) admission.Usage {
	usage := admission.Usage{corev1.ResourcePods: resource.MustParse("1")}
	for side, amounts := range map[corev1.ResourceName]inventory.Amounts{"requests.": p.Requested, "limits.": p.Limited} {
		for name, amount := range amounts {
			if usage[side+name] = *resource.NewQuantity(amount, resource.BinarySI); name == corev1.ResourceCPU {
				usage[side+name] = *resource.NewMilliQuantity(amount, resource.DecimalSI)
			}
		}
	}
	return usage
}

// excess returns by how much one usage is above another, in each dimension where it is.
func excess(usage, other admission.Usage) admission.Usage {
	above := admission.Usage{}
	for dimension, amount := range usage {
		amount = amount.DeepCopy()
		if amount.Sub(other[dimension]); amount.Sign() > 0 {
			above[dimension] = amount
		}
	}
	return above
}
