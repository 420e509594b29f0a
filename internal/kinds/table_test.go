package kinds_test

import (
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

func TestScopeComesFromTheBestSource(t *testing.T) {
	catalog := []v1alpha1.KindEntry{
		{Group: "a.example", Kind: "Tenant", Scope: "Cluster"}, {Group: "a.example", Kind: "Zone", Scope: "cluster"},
		{Group: "apps", Kind: "Deployment", Scope: "cluster"},
	}
	served := []v1alpha1.ServedKind{{Group: "a.example", Kind: "Zone", Namespaced: true}, {Group: "b.example", Kind: "Region"}}
	table := (*kinds.Table)(nil).With(catalog, nil).With(nil, served)
	for _, c := range []struct {
		why, group, kind         string
		cluster, settled, listed bool
	}{
		{"no catalog changes Kubernetes' own", "apps", "Deployment", false, true, true},
		{"the table overrules the name", "postgresql.cnpg.io", "Cluster", false, true, true},
		{"a group's entry holds for each kind", "eks.services.k8s.aws", "Cluster", false, true, true},
		{"a later entry for a group wins", "s3.aws.m.upbound.io", "Bucket", false, true, true},
		{"a kind's entry replaces its group's", "cilium.io", "CiliumNetworkPolicy", false, true, true},
		{"the rest of that group", "cilium.io", "CiliumCIDRGroup", true, true, true},
		{"a catalog, in a CRD's spelling", "a.example", "Tenant", true, true, true},
		{"the server overrules a catalog", "a.example", "Zone", false, true, true},
		{"the server does not say what a kind does", "b.example", "Region", true, true, false},
		{"the name is a guess", "b.example", "ClusterThing", true, false, false},
		{"a wildcard needs its dot", "notservices.k8s.aws", "Thing", false, false, false},
	} {
		info := table.Lookup(c.group, c.kind)
		if info.ClusterScoped() != c.cluster || (info.Scope != "") != c.settled || info.Listed != c.listed {
			t.Errorf("%s: got scope %q, listed %t", c.why, info.Scope, info.Listed)
		}
	}
	if kinds.Lookup("a.example", "Tenant").Listed {
		t.Error("a catalog has leaked into the built-in table")
	}
}

func TestACatalogAddsToWhatIsKnown(t *testing.T) {
	entry := v1alpha1.KindEntry{Group: "s3.services.k8s.aws", Kind: "Bucket", Health: &v1alpha1.KindHealth{Current: "true"}}
	info := (*kinds.Table)(nil).With([]v1alpha1.KindEntry{entry}, nil).Lookup(entry.Group, entry.Kind)
	if info.Health == nil || info.Reaches == "" {
		t.Errorf("giving a kind's health lost something: %+v", info)
	}
}

func TestPlurals(t *testing.T) {
	for kind, want := range map[string]string{
		"Gateway": "gateways", "NetworkPolicy": "networkpolicies", "Ingress": "ingresses", "Endpoints": "endpoints",
		"Elasticsearch": "elasticsearches", "Sandbox": "sandboxes", "Pod": "pods",
	} {
		if got := kinds.Plural(kind); got != want {
			t.Errorf("%s: got %s, want %s", kind, got, want)
		}
	}
}

func TestAHostsKeyIsKnownByItsWholeDomain(t *testing.T) {
	for key, want := range map[string]bool{
		"internal.config.kubernetes.io/path": true, "kustomize.toolkit.fluxcd.io/name": true, "argocd.argoproj.io/tracking-id": true,
		"notkpt.dev/a": false, "example.com/kpt.dev": false, "app.kubernetes.io/name": false,
	} {
		if kinds.IsHostKey(key) != want {
			t.Errorf("%s: want %t", key, want)
		}
	}
}
