//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func TestRunningFindsFivePlantedProblems(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Lean(), harness.Storage())
	// The export has no controllers, without which the server cannot count the pods of a budget with maxUnavailable.
	cluster.CreateObjects(slices.DeleteFunc(harness.Parse(t, testutil.Read(t, testutil.Root("testdata", "three-zones", "cluster.yaml"))),
		func(o *harness.Object) bool {
			_, byScale, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "maxUnavailable")
			return byScale || slices.Contains([]string{"kube-system", "default"}, o.GetName()) || strings.HasPrefix(o.GetName(), "system-")
		})...)
	cluster.Create(testutil.Read(t, testutil.Root("testdata", "whole-cluster", "five-problems.yaml")))
	harness.Eventually(t, "the planted pods", func() error {
		if pods := cluster.Pods("teams"); len(pods) < 7 ||
			slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning }) {
			return errors.New("not all are running")
		}
		return nil
	})
	result := harness.Binary(t).Run("prove", "--running", "--live", "--kubeconfig", cluster.Kubeconfig, "--format", "json")
	var report v1alpha1.Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v: %s", err, result.Stderr)
	}
	var got []string
	for _, f := range report.Findings {
		// The scheduler may put two replicas into one zone.
		if f.Severity != v1alpha1.SeverityInfo && f.Rule != "replicas-in-one-zone" {
			got = append(got, f.Scenario+" "+f.Rule+" "+f.Resource.String())
		}
	}
	slices.Sort(got)
	want := []string{
		"drain bare-pod Pod/teams/bare",
		"drain drain-blocked PodDisruptionBudget/teams/pdb-zero",
		"drain drain-blocked PodDisruptionBudget/teams/singleton",
		"drain workload-down Deployment/teams/pinned",
		"zone workload-down Deployment/teams/pinned",
		"zone workload-down StatefulSet/teams/one-zone",
	}
	if diff := cmp.Diff(want, got); diff != "" || result.Code != v1alpha1.ExitFailed {
		t.Errorf("exit code %d, findings (-want +got):\n%s\n%s", result.Code, diff, result.Stdout)
	}
}
