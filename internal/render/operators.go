package render

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// placeOperators gives operators' pods the run's priority and label, where their kinds have fields for it.
func placeOperators(cfg config, b *base, out *findings) {
	class := b.className(cfg)
	for _, it := range filter(b.moved, func(it *item) bool { return it.Template() == nil }) {
		if it.SignOfPods() != nil {
			lowerEveryPriority(class, it)
		}
		// Groups may share a field, and a field that one creates is seen only by a new reading.
		for i := range workload.FieldsOf(it.Object) {
			p := workload.FieldsOf(it.Object)[i]
			var lacks []string
			if p.NodeAffinity == nil && (cfg.Spec.Nodes.Pinned() || labelRequirements(cfg.Spec.Nodes, nil) != nil) {
				lacks = append(lacks, "may run on any node")
			}
			if p.Priority == nil {
				lacks = append(lacks, "do not get the run's priority")
			} else {
				it.track(p.Priority).SetString(class)
			}
			if p.Labels != nil {
				it.track(p.Labels.Get(cfg.RunLabel())).SetString(cfg.id)
			}
			if lacks != nil && it.allowed {
				out.add(finding.OperatorUnplaced, it.Get("kind"), "some of its pods "+strings.Join(lacks, ", and "), "")
			}
		}
	}
}

// lowerEveryPriority also reaches the pods that the table of kinds does not list, such as a pooler's or a backup's.
func lowerEveryPriority(class string, it *item) {
	it.Get("spec").Walk(func(f *manifest.Field) {
		if key := strings.ToLower(f.Key()); f.IsScalar() && strings.HasSuffix(strings.TrimSuffix(key, "name"), "priorityclass") {
			it.track(f).SetString(class)
		}
	})
}

// operatorRoom returns the dimensions that can still be bounded beside operators, whose sidecars, jobs and rollouts
// cannot be seen. Where they declare their pods, those count twice. Otherwise only exposure stays bounded.
func operatorRoom(b *base, need admission.Demand, pods []pod, dimensions []corev1.ResourceName, out *findings) []corev1.ResourceName {
	declared := map[*item]bool{}
	for _, p := range pods {
		if p.workload.LowerBound && p.item.role == moved {
			declared[p.item] = true
			extra := admission.Usage{corev1.ResourcePods: resource.MustParse("1")}
			need.Add(extra, max(p.workload.Replicas, 1)+1, p.workload.Name+": its operator's own")
		}
	}
	for _, it := range b.moved {
		if it.SignOfPods() == nil || it.borrows {
			continue
		}
		dimensions = filter(dimensions, func(d corev1.ResourceName) bool {
			return strings.HasPrefix(string(d), "services.") || d == corev1.ResourcePods && declared[it]
		})
		if it.allowed {
			what := "claims, CPU, memory and devices"
			if !declared[it] {
				what = "pods, " + what
			}
			out.add(finding.QuotaUnbounded, it.Get("kind"),
				"the run's quota does not limit "+what+", because this object's controller decides how much it needs", "to limit them, set spec.quota")
		}
	}
	return dimensions
}

func markBorrowers(b *base) {
	lenders := b.index(b.workloads)
	for _, it := range b.moved {
		if ref := it.Get("spec", "workloadRef"); it.Kind() == workload.Rollout && it.Group() == "argoproj.io" {
			it.borrows = lenders.holding(ref.Get("kind").String(), ref.Get("name").String()) != nil
		}
	}
}
