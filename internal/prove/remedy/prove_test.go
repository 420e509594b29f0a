package remedy

import (
	"maps"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/prove"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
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
