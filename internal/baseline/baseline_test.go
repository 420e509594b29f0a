package baseline

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

type fits = map[string]v1alpha1.Fit

const (
	good    = v1alpha1.Fits
	risky   = v1alpha1.AtRisk
	unknown = v1alpha1.FitUnknown
	bad     = v1alpha1.DoesNotFit
)

func never(string, string, v1alpha1.Fit) bool { return false }

func reportOf(workloads fits) *v1alpha1.Report {
	rules := map[v1alpha1.Fit]*finding.Rule{risky: finding.AtRisk, unknown: finding.ProofUnknown, bad: finding.DoesNotFit}
	install := v1alpha1.Scenario{Verdict: good, Workloads: workloads}
	var findings []v1alpha1.Finding
	for name, verdict := range workloads {
		if install.Verdict = install.Verdict.Worse(verdict); verdict != good {
			f := rules[verdict].At(finding.Place{}, name, "")
			f.Scenario, f.Workload = v1alpha1.ScenarioInstall, name
			findings = append(findings, f)
		}
	}
	r := finding.NewReport(findings)
	r.Proof = &v1alpha1.Proof{Scenarios: v1alpha1.Scenarios{Install: install}}
	return r
}

func TestOnlyWhatGotWorseCounts(t *testing.T) {
	type outcome struct {
		Exit                int
		Worse, Better, Same string
	}
	names := func(changes []v1alpha1.Change) (all string) {
		for _, c := range changes {
			all += c.Workload
		}
		return all
	}
	for _, c := range []struct {
		name          string
		before, after fits
		want          outcome
	}{
		{"an old fault passes", fits{"a": bad, "b": good}, fits{"a": bad, "b": good}, outcome{Same: "a"}},
		{"an old fault does not hide a new one", fits{"a": bad, "b": good}, fits{"a": bad, "b": bad}, outcome{1, "b", "", "a"}},
		{"an old error does not make a new risk an error", fits{"a": bad, "b": good}, fits{"a": bad, "b": risky}, outcome{3, "b", "", "a"}},
		{"a new workload must fit", fits{}, fits{"a": unknown, "b": good}, outcome{3, "a", "", ""}},
		{"a risk that becomes certain is worse", fits{"a": risky}, fits{"a": bad}, outcome{1, "a", "", ""}},
		{"a mend is better", fits{"a": bad, "b": bad}, fits{"a": good, "b": risky}, outcome{Better: "ab"}},
		{"unknown is no mend", fits{"a": bad}, fits{"a": unknown}, outcome{Same: "a"}},
	} {
		r := Compare(reportOf(c.before), reportOf(c.after), never)
		if diff := cmp.Diff(c.want,
			outcome{r.ExitCode(), names(r.Baseline.Worse), names(r.Baseline.Better), names(r.Baseline.Same)}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestWhatCouldNotBeProvedNeverPasses(t *testing.T) {
	unproved := finding.NewReport([]v1alpha1.Finding{finding.InventoryNoNodes.At(finding.Place{}, "no node", "")})
	unproved.Proof = &v1alpha1.Proof{Scenarios: v1alpha1.Scenarios{Install: v1alpha1.Scenario{Verdict: unknown}}}
	if r := Compare(unproved, unproved, never); r.OK {
		t.Errorf("passed: %+v", r.Baseline)
	}
}

func TestARemovedObjectGoesAsItsApplicationDoesOnBothSides(t *testing.T) {
	const (
		gone, stays          = manifest.Pruning(-1), manifest.NeverPruned
		maybe, always, bound = manifest.MaybePruned, manifest.AlwaysPruned, manifest.DeletedWithApplication
	)
	object := func(kind, name string, pruning manifest.Pruning) *manifest.Object {
		o := manifest.New("v1", kind, "", name)
		o.Application, o.Pruning = "Application/argocd/app", pruning
		return o
	}
	for _, c := range []struct{ before, after, want manifest.Pruning }{
		{always, always, always}, {stays, stays, stays}, {bound, bound, stays}, {maybe, maybe, maybe},
		{stays, always, maybe}, {always, stays, maybe}, {bound, maybe, maybe},
		{always, gone, maybe}, {bound, gone, maybe}, {stays, gone, stays}, {manifest.Untracked, always, stays},
	} {
		// That the host would make the namespace again does not save it.
		after := []*manifest.Object{object("Namespace", "shop", manifest.Untracked)}
		if c.after != gone {
			after = append(after, object("ConfigMap", "other", c.after))
		}
		_, now := Inventories(&inventory.Inventory{}, []*manifest.Object{object("Namespace", "shop", c.before)}, after, nil, "")
		if got, removed := now.Removed[inventory.Key{Kind: "Namespace", Name: "shop"}]; removed == (c.want == stays) || removed && got != c.want {
			t.Errorf("%+v: got %v, %t", c, got, removed)
		}
	}
}
