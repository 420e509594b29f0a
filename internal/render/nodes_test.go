package render_test

import (
	"strings"
	"testing"
)

func pin(node string) string {
	return "matchFields: [{key: metadata.name, operator: In, values: [" + node + "]}]"
}

func pins(nodes ...string) string {
	var terms []string
	for _, node := range nodes {
		terms = append(terms, "{"+pin(node)+"}")
	}
	return "[" + strings.Join(terms, ", ") + "]"
}

func requiring(terms string) string {
	return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
}

func TestPinsAndSpread(t *testing.T) {
	const zone, ssd = "matchExpressions: [{key: zone, operator: Exists}]", "matchExpressions: [{key: ssd, operator: Exists}]"
	const spread = "maxSkew: 1, minDomains: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: " +
		"{matchLabels: {app: web}}"
	const own = "{maxSkew: 2, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}"
	const soft = "{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway}"
	const all = "nodes: {names: [n1, n2, n3]}"
	runCases(t, []renderCase{
		{
			name: "nodes whose hostname differs from their name are pinned by name and spread by label", base: deployment("web", "replicas: 3", "",
				""),
			want: map[string]string{"Deployment/web POD.TERMS": pins("n1", "n2"),
				"Deployment/web POD.topologySpreadConstraints": "[{" + spread + ", matchLabelKeys: [pod-template-hash]}]"},
		},
		{
			name: "each of the base's terms is combined with each node", base: deployment("web", "", requiring("{"+zone+"}, {}, {"+ssd+"}"), ""),
			want: map[string]string{"Deployment/web POD.TERMS": "[{" + zone + ", " + pin("n1") + "}, {" + zone + ", " + pin("n2") + "}, {}, {" +
				ssd + ", " + pin("n1") + "}, {" + ssd + ", " + pin("n2") + "}]"},
		},
		{
			name: "the base's own pins serve where they name a chosen node", base: deployment("web", "",
				requiring("{"+pin("n3")+"}, {"+pin("n2")+"}"), ""),
			want: map[string]string{"Deployment/web POD.TERMS": pins("n2")},
		},
		{
			name: "a StatefulSet's spread counts all revisions",
			base: strings.Replace(deployment("web", "replicas: 2", "", ""), "Deployment", "StatefulSet", 1), spec: all,
			want: map[string]string{"StatefulSet/web POD.topologySpreadConstraints": "[{" + spread + "}]"},
		},
		{
			name: "minDomains counts only the nodes that the pod can use", spec: all, base: deployment("web", "replicas: 3",
				"nodeSelector: {zone: a}, topologySpreadConstraints: ["+soft+"]", ""),
			want: map[string]string{"Deployment/web POD.topologySpreadConstraints[0]": soft,
				"Deployment/web POD.topologySpreadConstraints[1].minDomains": "2"},
		},
		{
			name: "the base's own hard spread stands", base: deployment("web", "replicas: 2", "topologySpreadConstraints: ["+own+"]", ""),
			want: map[string]string{"Deployment/web POD.topologySpreadConstraints": "[" + own + "]"},
		},
		{name: "one replica is not spread", base: web, want: map[string]string{"Deployment/web POD.topologySpreadConstraints": "null"}},
		{name: "spread none", spec: "nodes: {names: [n1, n2], spread: none}", base: deployment("web", "replicas: 2", "", ""),
			want: map[string]string{"Deployment/web POD.topologySpreadConstraints": "null"}},
	})
}

func TestNodeEligibility(t *testing.T) {
	plain := node("bad", "", "", "cpu: 1")
	condition := func(kind string) string {
		return strings.Replace(plain, "conditions: [", `conditions: [{type: `+kind+`, status: "True"}, `, 1)
	}
	var cases []renderCase
	for reason, bad := range map[string]string{
		"cordoned":           node("bad", "", "unschedulable: true", "cpu: 1"),
		"deleted":            strings.Replace(plain, "name: bad,", `name: bad, deletionTimestamp: "2026-01-01T00:00:00Z",`, 1),
		"control-plane":      node("bad", `node-role.kubernetes.io/control-plane: ""`, "", "cpu: 1"),
		"master":             node("bad", `node-role.kubernetes.io/master: ""`, "", "cpu: 1"),
		"pool=system":        node("bad", "pool: system", "", "cpu: 1"),
		"system-nodepool":    node("bad", `alibabacloud.com/system-nodepool: "true"`, "", "cpu: 1"),
		"CriticalAddonsOnly": node("bad", "", "taints: [{key: CriticalAddonsOnly, effect: PreferNoSchedule}]", "cpu: 1"),
		"NoExecute":          node("bad", "", "taints: [{key: k, effect: NoExecute}]", "cpu: 1"),
		"MemoryPressure":     condition("MemoryPressure"),
		"DiskPressure":       condition("DiskPressure"),
		"PIDPressure":        condition("PIDPressure"),
		"NetworkUnavailable": condition("NetworkUnavailable"),
		"Ready":              strings.Replace(plain, `"True"`, "Unknown", 1),
		"has no kubernetes":  strings.Replace(plain, "host-bad", `""`, 1),
		"the same":           strings.Replace(plain, "host-bad", "host-n1", 1),
	} {
		cases = append(cases, renderCase{
			name: reason, spec: "nodes: {names: [n1, bad], reservedLabels: {pool: system}}", base: web, inventory: threeNodes + bad,
			findings: []string{"node-ineligible spec.nodes.names[1]"}, says: []string{reason, "n1, n2, n3"},
		})
	}
	runCases(t, append(cases,
		renderCase{name: "not selected", spec: "nodes: {names: [n3], selector: {zone: a}}", base: web,
			findings: []string{"node-ineligible spec.nodes.names[0]"}, says: []string{"zone=a", "nodes: n1, n2"}},
		renderCase{name: "not there", spec: "nodes: {names: [n11]}", base: web, findings: []string{"node-unknown spec.nodes.names[0]"},
			says: []string{`did you mean "n1"`}},
		renderCase{name: "no inventory", base: web, inventory: "{apiVersion: v1, kind: List, items: []}",
			findings: []string{"nodes-missing spec.inventoryFiles"}},
		renderCase{name: "Nodes among the base are inventory", spec: "nodes: {names: [own]}",
			base: web + node("own", "", "unschedulable: true", "cpu: 1"), findings: []string{"node-ineligible spec.nodes.names[0]"}},
	))
}

func resident(namespace, labels, node, cpu string) string {
	return "---\n{apiVersion: v1, kind: Pod, metadata: {name: p-" + node + ", namespace: " + namespace + ", labels: {" + labels +
		"}}, spec: {nodeName: " + node +
		", containers: [{name: c, resources: {requests: {cpu: " + cpu + "}}}]}, status: {phase: Running}}\n"
}

func TestCountPicksNodes(t *testing.T) {
	gpu := deployment("train", "strategy: {type: Recreate}", "", "resources: {limits: {cpu: 1, memory: 1Gi, nvidia.com/gpu: 1}}")
	runCases(t, []renderCase{
		{name: "not one that is much fuller", spec: "nodes: {count: 2}", base: web, inventory: threeNodes + resident("other", "", "n1", "60"),
			want: map[string]string{"Deployment/web POD.TERMS": pins("n2", "n3")}},
		{
			name: "with room for a pod", spec: "nodes: {count: 1}", base: deployment("web", "", "", "resources: {limits: {cpu: 1, memory: 1Gi}}"),
			inventory: strings.Replace(node("n1", "", "", "cpu: 9"), "500Gi", "512Mi", 1) +
				node("n2", "", "", "cpu: 4"), want: map[string]string{"Deployment/web POD.TERMS": pins("n2")},
		},
		{name: "that the templates can use", spec: "nodes: {count: 1}", base: deployment("web", "", "nodeSelector: {zone: b}", ""),
			want: map[string]string{"Deployment/web POD.TERMS": pins("n3")}},
		{
			name: "with the devices that a pod needs", spec: "nodes: {count: 2}", base: web + gpu, inventory: threeNodes +
				node("x", "", "", "cpu: 4, nvidia.com/gpu: 1"),
			want: map[string]string{"Deployment/web POD.TERMS": pins("n3", "x")},
		},
		{name: "too few", spec: "nodes: {count: 3, selector: {zone: a}}", base: web, findings: []string{"nodes-too-few spec.nodes.count"},
			says: []string{"n3 (has no label zone=a)"}},
	})
}

func TestCountKeepsEarlierPinsWhileTheyAreEligible(t *testing.T) {
	settings := config("run", "qual", "nodes: {count: 2}")
	first := render(t, config("run", "qual", ""), web, threeNodes)
	later := node("n1", "", "", "cpu: 1") + node("n2", "", "unschedulable: true", "cpu: 100") + node("n3", "", "", "cpu: 50") +
		node("n4", "", "", "cpu: 100")
	if got := strings.Join(render(t, settings, string(first.Manifests), later).Report.NodeNames, " "); got != "n1 n4" {
		t.Errorf("got %s, want n1 n4", got)
	}
}

func TestTheRunTakesOverNothing(t *testing.T) {
	labelled := func(kind, name, run string) string {
		return "---\n{apiVersion: " + map[string]string{"Namespace": "v1", "PriorityClass": "scheduling.k8s.io/v1"}[kind] + ", kind: " + kind +
			", metadata: {name: " + name + ", labels: {krm-harness.dev/qualification-run: " + run + "}}}\n"
	}
	ownPod := `---
{apiVersion: v1, kind: Pod, spec: {nodeName: n1, containers: [{name: app}]}, status: {phase: Running}, metadata:
  {name: web-5d8f7c9b6d-x2x4z, namespace: qual,
 labels: {app: web, pod-template-hash: 5d8f7c9b6d, krm-harness.dev/qualification-run: run},
 ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f7c9b6d, uid: u, controller: true}]}}`
	runCases(t, []renderCase{
		{
			name: "another's namespace and class", base: web, inventory: threeNodes + labelled("Namespace", "qual", "other") +
				labelled("PriorityClass", "run", "other"),
			findings: []string{"namespace-taken spec.namespace", "priority-class-taken metadata.name"},
		},
		{name: "another's pods", base: web, inventory: threeNodes + resident("qual", "", "n1", "1"),
			findings: []string{"namespace-taken spec.namespace"}},
		{name: "its own", base: web, inventory: threeNodes + labelled("Namespace", "qual", "run") + ownPod},
	})
}
