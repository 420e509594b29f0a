package render_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestAPackageOfTheFirstReleaseRendersAgain(t *testing.T) {
	read := func(name string) string { return testutil.Read(t, filepath.Join("testdata", "release-6510472", name)) }
	settings, stored := read("qualification.yaml"), read("pool.yaml")
	mustVerify(t, settings, render(t, settings, stored, threeNodes).Manifests)
	settings += "  " + unfenced + "\n"
	mustVerify(t, settings, []byte(stored))
	other := strings.NewReplacer("name: run", "name: next", "namespace: qual", "namespace: next", "n1, n2", "n3").Replace(settings)
	want, got := render(t, other, read("base.yaml"), threeNodes), render(t, other, stored, threeNodes)
	if diff := cmp.Diff(asKubectl(t, want.Manifests), asKubectl(t, got.Manifests)); diff != "" {
		t.Errorf("another config (-from the base +from the stored output):\n%s", diff)
	}
	// Only the workloads and the generated objects are rendered in another way today.
	before, after := asKubectl(t, []byte(stored)), asKubectl(t, render(t, settings, stored, threeNodes).Manifests)
	today := asKubectl(t, render(t, settings, read("base.yaml"), threeNodes).Manifests)
	for _, name := range []string{"Deployment/web", "Job/migrate", "Namespace/qual", "PriorityClass/run",
		"ResourceQuota/qualification-ceiling"} {
		before[name] = today[name]
	}
	if diff := cmp.Diff(before, after); diff != "" {
		t.Errorf("the same config (-stored +rendered again):\n%s", diff)
	}
}

// settled renders a base with whatever it is refused for kept, and then renders the output again.
func settled(t *testing.T, base string, inventory []fn.Source, settings func(keep string) string) {
	run := func(keep []string, base fn.Source) *fn.RenderResult {
		result, err := fn.Render(t.Context(), fn.RenderOptions{
			Config: source("config", settings("keep: ["+strings.Join(keep, ", ")+"]")), Base: []fn.Source{base}, Inventory: inventory,
			Rules: map[string]v1alpha1.Severity{"does-not-fit": v1alpha1.SeverityIgnore},
		})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	var keep []string
	for _, f := range run(nil, fn.Source{Path: base}).Report.Findings {
		if f.Severity == v1alpha1.SeverityError && !slices.Contains(keep, f.Resource.Kind) {
			keep = append(keep, f.Resource.Kind)
		}
	}
	first := run(keep, fn.Source{Path: base})
	if !first.Report.OK {
		t.Fatalf("got %+v", first.Report.Findings)
	}
	again := run(keep, fn.Source{Path: "output", Reader: bytes.NewReader(first.Manifests)})
	if diff := cmp.Diff(string(first.Manifests), string(again.Manifests)); diff != "" {
		t.Errorf("a second render found %+v and changed:\n%s", again.Report.Findings, diff)
	}
}

func TestRenderingACaseAgainChangesNoByte(t *testing.T) {
	dir := testutil.Root("testdata", "isolation")
	for _, row := range strings.Split(strings.TrimSpace(testutil.Read(t, filepath.Join(dir, "harm.tsv"))), "\n")[1:] {
		name, _, _ := strings.Cut(row, "\t")
		t.Run(name, func(t *testing.T) {
			settled(t, filepath.Join(dir, name), fn.Paths(filepath.Join(dir, "cluster.yaml")),
				func(keep string) string { return config("run", "qual", keep+"\nnetwork: {}") })
		})
	}
}

func TestRenderingAnApplicationAgainChangesNoByte(t *testing.T) {
	for _, app := range []string{
		"cloudnative-pg", "harbor", "ingress-nginx", "keda-consumer", "microservices-demo", "podinfo/webapp", "podinfo-chart",
		"podinfo-production", "prometheus", "vllm",
	} {
		t.Run(app, func(t *testing.T) {
			base := testutil.Corpus(t, "app-"+app)
			settled(t, base, fn.Paths(testutil.Corpus(t, "nodes-digitalocean", "nodes.json")), func(keep string) string {
				return testutil.Qualification(t, "run", base, "nodes: {names: [biggernode-3i745, repldev-marc]}\n"+keep)
			})
		})
	}
}

func TestASecondPushHasRoomForTheRunningPods(t *testing.T) {
	running := func(owner, cpu string) string {
		return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, status: {phase: Running}, metadata: {name: %[1]s-x, namespace: qual,
  labels: {app: web, krm-harness.dev/qualification-run: run},
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: %[1]s, uid: u, controller: true}]},
 spec: {nodeName: n1, containers: [{name: app, resources: {requests: {cpu: %[2]s, memory: 64Mi}, limits: {cpu: %[2]s, memory: 64Mi}}}]}}
`, owner, cpu)
	}
	room := func(pods, cpu string) map[string]string {
		return map[string]string{hardLimit + "pods": strconv.Quote(pods), hardLimit + "limits.cpu": cpu}
	}
	runCases(t, []renderCase{
		{name: "alike ones need no more", base: web, inventory: threeNodes + running("web-5d8f", "100m"), want: room("2", "200m")},
		{name: "a larger one", base: web, inventory: threeNodes + running("web-5d8f", "2"), want: room("2", "2100m")},
		{name: "one of a dropped workload", base: web, inventory: threeNodes + running("old-5d8f", "100m"), want: room("3", "300m")},
	})
	for cpu, want := range map[string]v1alpha1.Fit{"2": v1alpha1.Fits, "100": v1alpha1.DoesNotFit} {
		report := render(t, config("run", "qual", "nodes: {names: [n1]}"), web, threeNodes+running("web-5d8f", cpu)).Report
		if got := report.Scenarios.Upgrade; got == nil || got.Verdict != want || report.OK != (want == v1alpha1.Fits) {
			t.Errorf("beside a running pod of %s CPUs: want an upgrade that is %s, got %+v", cpu, want, got)
		}
	}
}
