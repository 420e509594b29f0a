package inventory

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestTheAutoscalersStatusIsReadInItsOlderForm(t *testing.T) {
	const status = `Cluster-autoscaler status at 2024-01-01:
Cluster-wide:
  Health:      Healthy (ready=3 registered=3)
  ScaleUp:     NoActivity (ready=3 registered=3)
NodeGroups:
  Name:        a
  Health:      Healthy (ready=3 registered=3 cloudProviderTarget=3 (minSize=1, maxSize=5))
               LastProbeTime:      2024-01-01
  ScaleUp:     NoActivity (ready=3 cloudProviderTarget=3)

  Name:        b
  Health:      Healthy (ready=0 cloudProviderTarget=0 (minSize=0, maxSize=2))
  ScaleUp:     Backoff (ready=0 cloudProviderTarget=0)
`
	inv := read(t, fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: cluster-autoscaler-status, namespace: kube-system}, "+
		"data: {status: %q}}", status))
	want := []v1alpha1.InventoryPool{
		{Name: "a", Autoscaler: "cluster-autoscaler", Size: 3, Max: 5}, {Name: "b", Autoscaler: "cluster-autoscaler", Max: 2, Stalled: true},
	}
	if diff := cmp.Diff(want, inv.Pools); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnInventoryIsHandedOnAsItIsAndNeverChanged(t *testing.T) {
	inv := read(t, testutil.Read(t, "testdata/exports.yaml"))
	before := written(t, inv, nil)
	other, err := inv.WithVersion("1.37")
	if rest := other.WithoutQuotaUse("shop").WithoutPods(func(p *Pod) bool { return p.Namespace == "shop" }); err != nil ||
		rest.Version() != 37 || len(rest.Pods) != 1 || len(rest.Nodes[0].Pods) > 0 || len(rest.Quotas[0].Used) > 0 {
		t.Errorf("got %v and\n%s", err, written(t, rest, nil))
	}
	// Beside another input it is read as its text.
	for _, input := range [][]load.Source{inv.Sources(), append(inv.Sources(), sources("{apiVersion: v1, kind: List, items: []}")...)} {
		again, _, err := Load(t.Context(), input, nil)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(before, written(t, again, nil)); diff != "" || inv.Version() != DefaultVersion {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestAFailedExportSurvivesStoring(t *testing.T) {
	inv := read(t, node("", "", ready))
	inv.Failed = []string{"ResourceQuota"}
	if got := read(t, written(t, inv, nil)).Failed; !slices.Equal(got, []string{"ResourceQuota"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheVersionComesFromTheBestWitness(t *testing.T) {
	kubelet := func(name, version string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: Node, metadata: {name: %s}, status: {nodeInfo: {kubeletVersion: %s}}}\n", name, version)
	}
	const server = "---\n{apiVersion: krm-harness.dev/v1alpha1, kind: Discovery, metadata: {name: server}, serverVersion: v1.33.1+k3s1}\n"
	for _, c := range []struct {
		name, exports, given string
		want                 Version
	}{
		{"nothing", node("", "", ready), "", 34},
		{"a kubelet that is none", kubelet("a", "fake"), "", 34},
		{"the newest kubelet", kubelet("a", "v1.31.0-gke.100") + kubelet("b", "v1.30.9"), "", 31},
		{"the server", kubelet("a", "v1.31.0") + server, "", 33},
		{"the user", server, "1.30", 30},
	} {
		if inv, err := read(t, c.exports).WithVersion(c.given); err != nil || inv.Version() != c.want {
			t.Errorf("%s: got %s, want %s", c.name, inv.Version(), c.want)
		}
	}
	for _, given := range []string{"latest", "34", "2.1"} {
		if _, err := read(t, server).WithVersion(given); err == nil {
			t.Errorf("%q was taken for a version", given)
		}
	}
}

func TestAResizingPodIsCountedAsItsReleaseDoes(t *testing.T) {
	const spec = "containers: [{name: a, resources: {requests: {cpu: 2}}}, {name: b, resources: {requests: {cpu: 1}}}]"
	const status = "containerStatuses: [{name: a, resources: {requests: {cpu: 500m}}}, {name: b, resources: {requests: {cpu: 2}}}]"
	const infeasible = `, conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]`
	for _, c := range []struct {
		status, version string
		want            int64
	}{{status, "1.34", 4000}, {status, "1.37", 3000}, {status + infeasible, "1.34", 2500}, {status + infeasible, "1.37", 2500}} {
		inv := read(t, written(t, read(t, node("", "", ready), pod("p", spec, c.status)), nil))
		if inv, err := inv.WithVersion(c.version); err != nil || inv.Pods[0].Requested["cpu"] != c.want {
			t.Errorf("%s in %s: got %v and %v, want %dm", c.status, c.version, inv.Pods[0].Requested, err, c.want)
		}
	}
}

func TestTheNewestDefaultClassWins(t *testing.T) {
	class := func(name, created, isDefault string) string {
		return fmt.Sprintf("---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s, "+
			"creationTimestamp: '%s-01-01T00:00:00Z', annotations: {storageclass.kubernetes.io/is-default-class: '%s'}}}\n",
			name, created, isDefault)
	}
	inv := read(t, class("a", "2024", "true"), class("b", "2025", "true"), class("c", "2025", "true"), class("d", "2026", "false"))
	if got := inv.Storage.DefaultClass(); got != "b" {
		t.Errorf("got %q, want b", got)
	}
}

func TestANamespacesMarkForInjectionIsKept(t *testing.T) {
	got := read(t, testutil.Read(t, "testdata/exports-upgrade.stored.yaml")).NamespaceMarks("shop")
	if diff := cmp.Diff(map[string]string{"linkerd.io/inject": "enabled"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
