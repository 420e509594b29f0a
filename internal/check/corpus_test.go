package check

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func mustCheck(t *testing.T, options inputs, state load.Source) *v1alpha1.Report {
	t.Helper()
	r, err := checkSources(t, options, state)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestExportsOfARealControlPlane(t *testing.T) {
	expect := inputs{ExpectedFiles: snapshot.ExpectedFiles{Manifests: []load.Source{{Path: testutil.Root("testdata", "state",
		"expect.yaml")}}}}
	for name, want := range map[string]string{
		"healthy": "pass", "mid-rollout": "progressing progressing", "unschedulable": "fail pod-unschedulable",
		"quota-blocked": "fail drift replica-failure",
	} {
		t.Run(name, func(t *testing.T) {
			state := load.Source{Path: testutil.Root("testdata", "state", name)}
			requireOutcome(t, mustCheck(t, expect, state), want, "")
			requireOutcome(t, mustCheck(t, inputs{}, state), strings.Replace(want, " drift", "", 1), "")
		})
	}
	requireOutcome(t, mustCheck(t, inputs{}, load.Source{Path: testutil.Root("testdata", "state", "cluster-info-dump.txt")}), "pass",
		"Deployment/app  healthy  2/2")
}

func TestEachModeOfTheGatewayPassesOnlyOnItsOwnExport(t *testing.T) {
	example := testutil.Root("examples", "overlays", "gateway-status")
	statuses := map[string]string{"local": "active-local-db", "external": "active-external-db", "standby": "pending-external-db"}
	for mode, want := range statuses {
		options := inputs{Request: Request{Modes: []string{mode}}}
		options.Model = &load.Source{Path: filepath.Join(example, "model.yaml")}
		for exported := range statuses {
			r := mustCheck(t, options, load.Source{Path: filepath.Join(example, "exports", exported)})
			if exported == mode {
				requireOutcome(t, r, "pass", "status: "+want)
			} else if r.Verdict != v1alpha1.CheckFail {
				t.Errorf("mode %s on the export of %s: %s", mode, exported, r.Verdict)
			}
		}
	}
}

func TestFailingPodsAreReportedWithTheirCause(t *testing.T) {
	for name, want := range map[string][2]string{
		"container-creating-failed-mount": {"progressing progressing", "container collector: ContainerCreating"},
		"image-pull-fail":                 {"fail image-pull-failed", "ErrImagePull"},
		"oomkill-pod":                     {"fail pod-failed", "OOMKilled"},
		"pending-node-affinity":           {"fail pod-unschedulable", "node affinity"},
		"pending-pod-resources":           {"fail pod-unschedulable", "Insufficient nvidia.com/gpu"},
		"pod-crashloop-backoff":           {"fail crash-loop", "executable file not found"},
		"pod-init-crashloop-backoff":      {"fail container-start-failed", "container install: RunContainerError"},
	} {
		requireOutcome(t, mustCheck(t, inputs{}, load.Source{Path: testutil.Corpus(t, "failing-pods", "message-"+name+".json")}), want[0],
			want[1])
	}
}

func TestHealthAgreesWithArgoCDExceptOnPurpose(t *testing.T) {
	meant := map[string]string{
		// A ready pod that no Job owns is not known to be meant to finish.
		"core/pod-running-restart-never.yaml":                             "healthy",
		"core/pod-running-restart-never-hook-with-ignore-annotation.yaml": "healthy",
		"core/pod-running-restart-onfailure.yaml":                         "failed", // it is in CrashLoopBackOff
		"cronjob/never-succeeded.yaml":                                    "failed", // it was scheduled, and has nothing running
		"cronjob/suspended.yaml":                                          "suspended",
		"core/knative-service.yaml":                                       "progressing", // it has no status yet
		"core/statefulset-ondelete.yaml":                                  "refused",     // a duplicate key
		"core/application-healthy.yaml":                                   "refused",     // no name
		"core/application-degraded.yaml":                                  "refused",
	}
	theirs := map[string]string{"Healthy": "healthy", "Progressing": "progressing", "Degraded": "failed", "Suspended": "suspended",
		"NoCheck": "none"}
	differences := map[string]string{}
	lines := strings.Split(strings.TrimSpace(testutil.Read(t, testutil.Corpus(t, "argocd-health", "expected.tsv"))), "\n")[1:]
	for _, line := range lines {
		name, verdict, _ := strings.Cut(line, "\t")
		ours := "none"
		if r, err := checkSources(t, inputs{}, load.Source{Path: testutil.Corpus(t, "argocd-health", name)}); err != nil {
			ours = "refused"
		} else if len(r.Objects) > 0 {
			ours = string(r.Objects[0].Health)
		}
		if ours != theirs[verdict] {
			differences[name] = ours
		}
	}
	t.Logf("%d of %d agree", len(lines)-len(differences), len(lines))
	if diff := cmp.Diff(meant, differences); diff != "" {
		t.Errorf("differences (-meant +found):\n%s", diff)
	}
}
