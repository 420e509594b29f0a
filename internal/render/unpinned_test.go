package render_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

const anywhere = "nodes: {}\n"

func TestARunWithNoNodesIsPlacedAsProductionIs(t *testing.T) {
	const labelled = "{key: zone, operator: In, values: [a]}, {key: pool, operator: NotIn, values: [system]}"
	const own = "{key: arch, operator: DoesNotExist}"
	daemon := strings.Replace(deployment("agent", "", "", ""), "Deployment", "DaemonSet", 1)
	going := node("n0", "", "taints: [{key: DeletionCandidateOfClusterAutoscaler, effect: PreferNoSchedule}]", "cpu: 999")
	runCases(t, []renderCase{
		{name: "no pin, spread or hold on a node", spec: anywhere, base: deployment("web", "replicas: 3", "", ""), want: map[string]string{
			"Deployment/web POD.affinity": "null", "Deployment/web POD.topologySpreadConstraints": "null",
			"Deployment/web spec.template.metadata.annotations.karpenter.sh/do-not-disrupt": "null",
		}},
		{name: "labels become affinity, in each of the base's terms", spec: "nodes: {selector: {zone: a}, reservedLabels: {pool: system}}",
			base: web + deployment("api", "", requiring("{matchExpressions: ["+own+"]}"), ""), want: map[string]string{
				"Deployment/web POD.TERMS": "[{matchExpressions: [" + labelled + "]}]",
				"Deployment/api POD.TERMS": "[{matchExpressions: [" + own + ", " + labelled + "]}]",
			}},
		{name: "a DaemonSet is held to two nodes", spec: "nodes: {selector: {zone: a}}", base: daemon,
			want: map[string]string{"DaemonSet/agent POD.TERMS": pins("n1", "n2"), hardLimit + "pods": `"2"`}},
		{name: "a counted node is not one that is going, and is asked to stay", spec: "nodes: {count: 3}", base: web,
			inventory: going + threeNodes,
			want: map[string]string{
				"Deployment/web POD.TERMS": pins("n1", "n2", "n3"),
				"Deployment/web spec.template.metadata.annotations.karpenter.sh/do-not-disrupt": `"true"`,
			}},
		{name: "nor is a named one", spec: "nodes: {names: [n0]}", base: web, inventory: going + threeNodes,
			findings: []string{"node-ineligible spec.nodes.names[0]"}},
		{name: "replicas bound the autoscaler", spec: "replicas: [{workload: web, count: 3}]", base: web + autoscaler,
			want: map[string]string{"HorizontalPodAutoscaler/h spec.minReplicas": "3", "HorizontalPodAutoscaler/h spec.maxReplicas": "3"}},
	})
	spec, _ := initConfig(t, web+autoscaler, threeNodes)
	if want := []v1alpha1.ReplicaEntry{{Workload: "Deployment/web", Count: new(int32(2))}}; !cmp.Equal(spec.Replicas, want) ||
		spec.Nodes.Pinned() {
		t.Errorf("init wrote %+v", spec)
	}
}

func TestTheSourceNamespaceCarriesOver(t *testing.T) {
	const level = "pod-security.kubernetes.io/enforce"
	shop := func(metadata string) string { return object("v1", "Namespace", "shop, "+metadata, "") }
	strict := "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {" + level + ": restricted}}}\n"
	runCases(t, []renderCase{
		{name: "a stricter level", base: web, inventory: threeNodes + strict, findings: []string{"pod-security Deployment/web"}},
		{name: "unless the config has one", spec: "podSecurity: baseline", base: web, inventory: threeNodes + strict},
		{name: "not a laxer one", base: web, inventory: threeNodes + strings.Replace(strict, "restricted", "privileged", 1),
			want: map[string]string{"Namespace/qual metadata.labels." + level: "baseline"}},
		{name: "injection, and the way to its control plane", spec: fenced, base: web + shop("labels: {istio-injection: enabled, team: a}"),
			want: map[string]string{
				"Namespace/qual metadata.labels.istio-injection": "enabled", "Namespace/qual metadata.labels.team": "null",
				firstOpening + ".ports": "[{port: 15012}]",
			}},
	})
}

func TestAChangedInputRestartsOnlyItsReaders(t *testing.T) {
	checksums := func(setting, secret string) []string {
		base := deployment("a", "", "", "envFrom: [{configMapRef: {name: c}}]") + deployment("b", "", "", "envFrom: [{secretRef: {name: c}}]") +
			object("v1", "ConfigMap", "shop/c", "data: {k: "+setting+"}") + object("v1", "Secret", "shop/c", "stringData: {k: "+secret+"}")
		return regexp.MustCompile(`sha256:[0-9a-f]{64}`).FindAllString(
			strings.ReplaceAll(string(render(t, config("run", "qual", ""), base, threeNodes).Manifests), digestA, ""), -1)
	}
	first, setting, secret := checksums("a", "a"), checksums("b", "a"), checksums("a", "b")
	if len(first) != 2 || first[0] == setting[0] || first[1] != setting[1] || first[0] != secret[0] || first[1] == secret[1] {
		t.Errorf("got %q, after a new setting %q, and after a new secret %q", first, setting, secret)
	}
}

func TestARenderWithNoConfigCitesNone(t *testing.T) {
	run := func(base string) *fn.RenderResult {
		result, err := fn.Render(t.Context(), fn.RenderOptions{
			Init: true, Live: true, Base: []fn.Source{source("base.yaml", base)}, Inventory: []fn.Source{source("nodes.yaml", threeNodes)},
			Set: []string{"metadata.name=pr-7", "spec.sourceSha=" + strings.Repeat("c", 40), "spec.omit=Service"},
		})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	said := func(result *fn.RenderResult, fix string) bool {
		return slices.ContainsFunc(result.Report.Findings, func(f v1alpha1.Finding) bool { return strings.Contains(f.Fix, fix) })
	}
	base := web + webService + autoscaler + object(networking, "Ingress", "shop/door", "spec: {}")
	result := run(base)
	if !result.Report.OK || len(result.Report.Omitted) != 2 || !said(result, "--set spec.keep=Ingress/shop/door") ||
		len(result.PoolNodes) != len(result.Report.Resources) {
		t.Fatalf("got %+v", result.Report)
	}
	if diff := cmp.Diff(string(result.Pool), string(render(t, string(result.Config), base, threeNodes).Pool)); diff != "" {
		t.Errorf("the config that it wrote gives another run:\n%s", diff)
	}
	if result = run(base + deployment("win", "", "os: {name: windows}", "")); result.Report.OK ||
		!said(result, "--set spec.omit=Service,Deployment/shop/win") {
		t.Errorf("got %+v", result.Report.Findings)
	}
	result = run(deployment("web", "", "", "resources: {}, env: [{name: CART, value: 'cart:7070'}]") + webService)
	if !said(result, "--set 'spec.borrow=[cart]'") || !said(result, "qualification.yaml") {
		t.Errorf("got %+v", result.Report.Findings)
	}
}
