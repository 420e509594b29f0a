//go:build e2e

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

func TestRunPassesPublicApplicationsWithNoConfig(t *testing.T) {
	t.Parallel()
	read := func(app string, patterns ...string) (documents []string) {
		for _, pattern := range patterns {
			files, _ := filepath.Glob(filepath.Join(testutil.Corpus(t, app), pattern))
			for _, file := range files {
				documents = append(documents, testutil.Read(t, file))
			}
		}
		return documents
	}
	apps := map[string][]string{
		"demo":    read("app-microservices-demo", "*.yaml", "network-policies/network-policy-*.yaml"),
		"podinfo": read("app-podinfo-chart", "*.yaml"), "harbor": read("app-harbor", "*.yaml"), "vllm": read("app-vllm", "*.yaml"),
	}
	s := newRunSite(t)
	defer s.wait()
	cluster := harness.Parse(t, testutil.Read(t, testutil.Root("testdata", "three-zones", "cluster.yaml")))
	for _, o := range cluster {
		// The export has no owners, so the garbage collector would delete their pods.
		o.SetOwnerReferences(nil)
	}
	s.ApplyObjects(cluster...)
	for id, documents := range apps {
		s.sub(id, func(t *testing.T, s runSite) {
			base := s.base(documents...)
			if id == "vllm" {
				// One of the two GPUs is taken, so the engine has no place for its surge.
				o := s.run(1, "does-not-fit", id, base, s.readOnly())
				if o.Scenarios.Install.Verdict != v1alpha1.Fits || o.Scenarios.Rollout.Verdict != v1alpha1.DoesNotFit {
					t.Errorf("got\n%s", o.Stdout)
				}
				s.Kubectl("delete", "pod", "--namespace", "ml", "--field-selector", "spec.nodeName=gpu-a1")
			}
			o := s.run(0, "", id, base)
			if s.mustBeGone(id); !o.Applied || !o.CleanedUp || o.Verdict != v1alpha1.RunPass {
				t.Errorf("got\n%s", o.Stdout)
			}
			for name, scenario := range o.Scenarios.All() {
				want := v1alpha1.Fits
				if id == "harbor" && name == "rollout" {
					want = v1alpha1.AtRisk // a new pod may land on another node than its ReadWriteOnce volume
				}
				if scenario.Verdict != want {
					t.Errorf("the %s is %s: %v", name, scenario.Verdict, scenario.Reasons)
				}
			}
			tests, acceptance := 0, "NOT_RUN"
			if id == "podinfo" {
				tests, acceptance = 3, "PASSED"
			}
			if len(o.Acceptance) != tests || o.ExecutionAcceptance != acceptance {
				t.Errorf("acceptance is %s: %+v", o.ExecutionAcceptance, o.Acceptance)
			}
		})
	}
}

func TestRun(t *testing.T) {
	t.Parallel()
	s := newRunSite(t)
	defer s.wait()
	for _, node := range []string{"n1", "n2", "n3"} {
		s.AddNode(node)
	}
	s.InjectProxies("250m")
	s.sub("a passing run reports its commit and digests, and leaves nothing", runPasses)
	s.sub("a failed acceptance Job fails it, with its log and no Secret", runFailsAcceptance)
	s.sub("an eviction in the soak fails it", runIsEvictedInSoak)
	s.sub("a second push upgrades, replaces and prunes", runPushesTwice)
	s.sub("early hooks finish first", runHooks)
	s.sub("what is someone else's is refused before any write", runRefusesOthers)
	s.sub("what someone else makes meanwhile is not overwritten", runLosesARace)
	s.sub("nothing is written after an error, or in a dry run", runWritesNothing)
	s.sub("a namespace prepared with the label is the run's", runInAPreparedNamespace)
	s.sub("one with a claim is not", runSparesALabelledNamespace)
	s.sub("nor is a copy of a run's", runSparesACopy)
	s.sub("another application of one id is refused", runRefusesAnotherApplication)
	s.sub("a run with the first record is upgraded and cleaned up", runTakesOverAFirstRecord)
	s.sub("expiry goes by the server's clock", runGoesByTheServersClock)
	s.sub("Secrets are copied, or refused before any write", runNeedsSecrets)
	s.sub("events and logs show no value of any push", runHidesEvents)
	s.sub("a 401 and a short outage change nothing", runOutlastsAnOutage)
	s.sub("a run that loses its server is unknown", runLosesItsServer)
	s.sub("what kubectl takes is taken", runTakesWhatKubectlTakes)
	s.sub("a meshed application passes with its proxies", runIsMeshed)
	s.sub("what a policy refuses is not applied", runIsRefusedByAPolicy)
	s.sub("a push replaces the pods that a StatefulSet would leave", runReplacesWhatAStatefulSetLeaves)
	s.sub("an early wave is healthy before the rest is applied", runWaves)
	s.sub("what did not run does not pass", runOfNothing)
	s.sub("a kept object is made, and stays", runKeeps)
	s.sub("an interrupt leaves nothing", runIsInterrupted)
	s.sub("two runs of one id take turns", runTakesTurns)
	s.sub("a killed run does not block the next", runAfterAKill)
	s.sub("a clean-up stops a run under way", runIsCleanedUpMeanwhile)
	s.sub("passing faults change nothing", runMeetsFaults)
	s.sub("a clean-up does not believe a proxy", cleanupMeetsAProxy)
	s.sub("on an old server it stops the pods first", cleanupOnAnOldServer)
	s.sub("a run expires, under the example's roles", runExpires)
}
