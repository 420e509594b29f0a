package forecast

import (
	"cmp"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// load is CPU and memory, as requested and as LeastAllocated pads them. They are floats so that no sum overflows.
type load struct{ requested, padded [2]float64 }

func (l *load) add(other load) {
	for i := range l.requested {
		l.requested[i] += other.requested[i]
		l.padded[i] += other.padded[i]
	}
}

func pair(amounts inventory.Amounts) [2]float64 {
	return [2]float64{float64(amounts[corev1.ResourceCPU]), float64(amounts[corev1.ResourceMemory])}
}

// padding stands in for a request that a container does not make.
var padding = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("200Mi")}

// resources scores nodes as LeastAllocated and BalancedAllocation do.
type resources struct {
	// allocatable and residents are by node, and pods by revision.
	allocatable     [][2]float64
	residents, pods []load
}

func newResources(m *model.Model) *resources {
	s := &resources{residents: make([]load, len(m.Free))}
	// The inventory keeps only a pod's sums, so its containers cannot be padded one by one.
	pad := pair(inventory.AmountsOf(padding))
	whole := func(amounts inventory.Amounts) load {
		requested := pair(amounts)
		return load{requested, [2]float64{cmp.Or(requested[0], pad[0]), cmp.Or(requested[1], pad[1])}}
	}
	for _, node := range m.Inventory.Nodes {
		s.allocatable = append(s.allocatable, pair(node.Allocatable))
	}
	for _, pod := range m.Inventory.Pods {
		if m.Stays(pod) {
			each := whole(pod.Requested)
			for _, n := range pod.Nodes {
				s.residents[n].add(each)
			}
		}
	}
	for _, r := range m.Revisions {
		amounts := inventory.Amounts{}
		for i, name := range m.Resources {
			amounts[name] = r.Request[i]
		}
		each := whole(amounts)
		if r.Generation >= model.UpToDate {
			options := resourcehelper.PodResourcesOptions{NonMissingContainerRequests: padding}
			each.padded = pair(inventory.AmountsOf(resourcehelper.PodRequests(r.Workload.Pod, options)))
		}
		s.pods = append(s.pods, each)
	}
	return s
}

func (s *resources) scores(now *model.Placement, r *model.Revision, nodes []int32) []int64 {
	scores, pod := make([]int64, len(nodes)), s.pods[r.ID]
	for i, n := range nodes {
		total := s.residents[n]
		total.add(pod)
		for _, hosted := range now.Hosted[n] {
			total.add(s.pods[hosted.ID])
		}
		// A pod that requests nothing cannot upset a balance.
		if scores[i] = leastAllocated(total.padded, s.allocatable[n]); pod.requested != [2]float64{} {
			scores[i] += balanced(total.requested, s.allocatable[n])
		}
	}
	return scores
}

func leastAllocated(used, allocatable [2]float64) int64 {
	var sum, count int64
	for i, all := range allocatable {
		if all > 0 {
			sum, count = sum+int64(max(0, all-used[i])*topScore/all), count+1
		}
	}
	return sum / max(1, count)
}

func balanced(used, allocatable [2]float64) int64 {
	if allocatable[0] <= 0 || allocatable[1] <= 0 {
		return topScore
	}
	deviation := math.Abs(min(1, used[0]/allocatable[0])-min(1, used[1]/allocatable[1])) / 2
	return int64((1 - deviation) * topScore)
}
