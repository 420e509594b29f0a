package run

import (
	"fmt"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func checkOf(pods ...v1alpha1.PodSummary) *v1alpha1.Report {
	return &v1alpha1.Report{CheckResult: &v1alpha1.CheckResult{Summary: v1alpha1.Summary{Pods: pods}}}
}

func TestASoakAccountsForEachPod(t *testing.T) {
	type pods = []v1alpha1.PodSummary
	ready := v1alpha1.PodSummary{Name: "a", Workload: "Deployment/web", Phase: "Running", Ready: true}
	failed := func(name, workload string) v1alpha1.PodSummary {
		return v1alpha1.PodSummary{Name: name, Workload: workload, Phase: "Failed"}
	}
	for name, c := range map[string]struct {
		began, ended pods
		want         string
	}{
		"steady":                {pods{ready}, pods{ready}, "[]"},
		"deleted":               {pods{ready}, nil, "[soak-unsteady]"},
		"evicted":               {pods{ready}, pods{failed("a", ready.Workload)}, "[soak-restart]"},
		"made and then evicted": {pods{ready}, pods{ready, failed("b", ready.Workload)}, "[soak-restart]"},
		"failed before it":      {pods{failed("b", ready.Workload)}, pods{failed("b", ready.Workload)}, "[]"},
		"a Job's retry":         {nil, pods{failed("b", "Job/seed")}, "[]"},
	} {
		run := &trial{}
		err := run.accountForPods(checkOf(c.began...), checkOf(c.ended...))
		var rules []string
		for _, f := range run.findings {
			rules = append(rules, f.Rule)
		}
		if fmt.Sprint(rules) != c.want || (err != nil) != (c.want == "[soak-restart]") {
			t.Errorf("%s: got %v and %v, want %s", name, rules, err, c.want)
		}
	}
}

func TestAWorkloadWithNoPodIsNamed(t *testing.T) {
	r := checkOf(v1alpha1.PodSummary{Workload: "Deployment/web"})
	r.Summary.Workloads = make([]v1alpha1.WorkloadSummary, 2)
	for i, name := range []string{"web", "spare"} {
		r.Summary.Workloads[i].Kind, r.Summary.Workloads[i].Name = "Deployment", name
	}
	if got := fmt.Sprint(podless(r), podless(nil)); got != "[Deployment/spare] []" {
		t.Errorf("got %s", got)
	}
}
