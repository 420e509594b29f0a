package remedy

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func fixes(t *testing.T, exports, manifests string) map[string]string {
	inv := provetest.ReadInventory(t, provetest.Source(exports))
	_, findings := Prove(inv, provetest.ReadManifests(t, provetest.Source(manifests)), prove.Options{})
	fixes := map[string]string{}
	for _, f := range findings {
		if isFailure(f) {
			fixes[f.Workload] = f.Fix
		}
	}
	return fixes
}

func TestEachFailingWorkloadGetsItsOwnFix(t *testing.T) {
	apart := provetest.Deployment("apart", "0", "replicas: 2", provetest.Affinity("podAntiAffinity", provetest.Hostname, "apart", ""))
	lost := provetest.Deployment("lost", "0", "", "nodeSelector: {pool: none}")
	got := fixes(t, provetest.Nodes(2, "4"), apart+lost+provetest.Sized("huge", 1, 5000, 8))
	want := map[string]string{
		"Deployment/default/apart": "give Deployment/apart maxUnavailable: 1",
		"Deployment/default/huge":  "lower the requests of Deployment/huge to 3750m cpu",
		"Deployment/default/lost":  "label a node to match, or correct the node selector or affinity",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRivalsShareOneFix(t *testing.T) {
	rivals := provetest.Repeat(3, func(name string) string { return provetest.Deployment(name, "1500m", provetest.Recreate, "") })
	for _, beside := range []string{"", provetest.Deployment("lost", "0", "", "nodeSelector: {pool: none}")} {
		got := fixes(t, provetest.Nodes(1, "4"), rivals+beside)
		if fix := got["Deployment/default/w0"]; !strings.HasPrefix(fix, "lower") || fix != got["Deployment/default/w2"] {
			t.Errorf("got %q", got)
		}
	}
}

func TestAMisplacedNamespaceIsTheFix(t *testing.T) {
	got := fixes(t, provetest.Nodes(1, "4")+provetest.Object("v1", "ServiceAccount", "default", ""),
		provetest.Deployment("web", "1", "", "serviceAccountName: web")+provetest.Object("v1", "ServiceAccount", "web, namespace: shop", ""))
	if fix := got["Deployment/default/web"]; fix != "pass --namespace shop" {
		t.Errorf("got %q", got)
	}
}

func TestHarborIsFoundAmongAllApplications(t *testing.T) {
	var objects []*manifest.Object
	for _, app := range testutil.Applications {
		own := provetest.ReadManifests(t, []load.Source{{Path: testutil.Corpus(t, app.Path)}})
		objects = append(objects, admission.Applied(own, app.Name)...)
	}
	inv := provetest.ReadInventory(t, []load.Source{{Path: testutil.Root("testdata", "three-zones", "cluster.yaml")}})
	proof, findings := Prove(inv, objects, prove.Options{})
	for _, name := range []string{"harbor-jobservice", "harbor-registry"} {
		found := func(f finding.Finding) bool {
			return f.Workload == "Deployment/harbor/"+name && f.Rule == finding.AtRisk.ID && strings.Contains(f.Message, "Multi-Attach") &&
				strings.HasPrefix(f.Fix, "give Deployment/"+name) && !strings.Contains(f.Fix, ";")
		}
		if !slices.ContainsFunc(findings, found) {
			t.Errorf("%s has no finding with a fix of its own in %v", name, findings)
		}
	}
	if got := proof.Scenarios.Rollout.Workloads["Deployment/shop/frontend"]; got != v1alpha1.Fits {
		t.Errorf("a workload of another application is %q", got)
	}
}
