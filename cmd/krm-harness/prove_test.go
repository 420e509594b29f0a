package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func placementFile(name, file string) string {
	return testutil.Root("testdata", "placement", name, file)
}

func proveCase(t *testing.T, name string, flags ...string) result {
	t.Helper()
	return execute(t, "", append([]string{"prove", "--inventory", placementFile(name, "inventory.yaml"),
		placementFile(name, "manifests.yaml")}, flags...)...)
}

func TestProveExitsByVerdictWhateverTheRules(t *testing.T) {
	for _, c := range []struct {
		name, rule string
		code       int
	}{
		{"roomy", "at-risk=error", 0},
		{"roomy", "inventory-no-pods=error", 1},
		{"quota-blocks-surge", "at-risk=error", 1},
		{"quota-blocks-surge", "does-not-fit=ignore", 3},
		{"small-pod-may-take-big-node", "at-risk=ignore", 3},
		{"small-pod-may-take-big-node", "at-risk=error", 1},
		{"another-scheduler", "at-risk=error", 3},
	} {
		got := proveCase(t, c.name, "--rule", c.rule, "--format", "json")
		var report struct {
			OK        bool
			Scenarios v1alpha1.Scenarios
		}
		if err := json.Unmarshal([]byte(got.stdout), &report); err != nil || got.code != c.code || report.OK != (c.code == 0) ||
			report.Scenarios.Rollout.Verdict == "" {
			t.Errorf("%s with %s: got %+v, want exit %d", c.name, c.rule, got, c.code)
		}
	}
}

func TestProveDrawsEachNodeWithoutColour(t *testing.T) {
	got := proveCase(t, "small-pod-may-take-big-node", "--explain").stdout
	for _, want := range []string{
		"install: at-risk\n",
		"has no node",
		"  n1\n    cpu  " + strings.Repeat("▒", 20) + strings.Repeat("·", 10) + " 0 taken + 2 run, 1 left of 3\n",
		"  forecast: ",
		"  fix: lower the requests of Deployment/",
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "\x1b") || strings.Contains(got, "If a node is lost") {
			t.Errorf("want %q, and no escape or lost node, in:\n%s", want, got)
		}
	}
}

func TestProveTakesTheNamespaceOfManifestsThatNameNone(t *testing.T) {
	manifests := strings.ReplaceAll(testutil.Read(t, placementFile("resident-repels", "manifests.yaml")), "  namespace: trial\n", "")
	for namespace, code := range map[string]int{"trial": 1, "elsewhere": 0, "Not_Valid": 2} {
		if got := execute(t, manifests, "prove", "--inventory", placementFile("resident-repels", "inventory.yaml"), "--namespace", namespace,
			"-"); got.code != code {
			t.Errorf("in %s: got %+v, want exit %d", namespace, got, code)
		}
	}
}

func TestProveReadsWhatInventoryWrites(t *testing.T) {
	const name = "residents-fill-the-node"
	reduced := execute(t, "", "inventory", placementFile(name, "inventory.yaml"))
	got := execute(t, reduced.stdout, "prove", "--inventory", "-", placementFile(name, "manifests.yaml"))
	if diff := cmp.Diff(proveCase(t, name), got, cmp.AllowUnexported(result{})); diff != "" {
		t.Errorf("(-exports +inventory):\n%s", diff)
	}
}

func TestProveAndInventoryRefuseWhatTheyCannotUse(t *testing.T) {
	nodes, manifests := placementFile("roomy", "inventory.yaml"), placementFile("roomy", "manifests.yaml")
	for _, c := range []struct {
		args []string
		code int
		says string
	}{
		{[]string{"prove", manifests}, 2, "--inventory is required"},
		{[]string{"prove", "--inventory", "-", "-"}, 2, "only once"},
		{[]string{"prove", "--inventory", nodes, "-"}, 2, "holds no object to prove"},
		{[]string{"inventory", "--selector", "a in", nodes}, 2, "invalid selector"},
		{[]string{"inventory", "--selector", "pool=none", nodes}, 1, "no node matches pool=none"},
		{[]string{"inventory", manifests}, 1, "no nodes"},
	} {
		if got := execute(t, "", c.args...); got.code != c.code || got.stdout != "" || !strings.Contains(got.stderr, c.says) {
			t.Errorf("%v: got %+v, want exit %d and %q", c.args, got, c.code, c.says)
		}
	}
}
