package prove

import (
	"strings"
	"testing"
)

func TestWhatIsNotModelledIsUnknown(t *testing.T) {
	roomy := nodes(2, "9")
	claim := "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
	runVerdictCases(t, []verdictCase{
		{"a claim", roomy, deployment("web", "1", "", claim), bothUnknown, "persistent volume claim"},
		{"a claim on a pod that is too large anyway", roomy, deployment("web", "10", "", claim), neitherFits, "insufficient cpu"},
		{"claim templates", roomy, controller("StatefulSet", "db", "1", "volumeClaimTemplates: [{metadata: {name: v}}]", ""), bothUnknown,
			"claim"},
		{"resource claims", roomy, deployment("web", "1", "", "resourceClaims: [{name: gpu}]"), bothUnknown, "resource claims"},
		{"scheduling gates", roomy, deployment("web", "1", "", "schedulingGates: [{name: g}]"), bothUnknown, "gates"},
		{"another scheduler need not heed anti-affinity", roomy, deployment("web", "1", "replicas: 3",
			"schedulerName: x, "+affinity("podAntiAffinity", hostname, "web", "")), bothUnknown, "scheduler x"},
		{"a custom resource that makes pods", roomy,
			deployment("web", "1", "", "") + object("example.com/v1", "Redis", "r", "spec: {cluster: {replicas: 3}}"), bothUnknown, "operator"},
		{"a selector of one StatefulSet pod", roomy, controller("StatefulSet", "db", "1", "",
			affinity("podAntiAffinity", hostname, "db", "matchLabelKeys: [apps.kubernetes.io/pod-index]")), bothUnknown, "pod-index"},
		{"an invalid operator", roomy, deployment("web", "1", "", "tolerations: [{key: k, operator: Exist}]"), bothUnknown,
			`"Exist" is not a valid operator`},
		{"an invalid quota scope", roomy, deployment("web", "1", "", "") + quota("scopes: [Best]"), bothUnknown, `"Best" is not a quota scope`},
		{"a custom autoscaler", roomy, deployment("web", "1", "", "") +
			object("example.com/v1", "Scaler", "s", "spec: {scaleTargetRef: {name: web}}"), bothUnknown, "operator"},
		{"no nodes", resident("r", "n1", "1", "", ""), deployment("web", "1", "", ""), bothUnknown, "no nodes"},
	})
}

func TestWhatAKubeletRejects(t *testing.T) {
	mixed := node("n1", "4", "kubernetes.io/os: linux", "") + node("n2", "4", "kubernetes.io/os: windows", "")
	bound := func(spec string) string {
		return strings.Replace(job("j", "1", spec), "containers:", "nodeName: n1, containers:", 1)
	}
	runVerdictCases(t, []verdictCase{
		{"a pod of another os", mixed, deployment("web", "1", "", "os: {name: windows}"), bothUnknown,
			"add the nodeSelector kubernetes.io/os: windows"},
		{"but not one that selects its os", mixed, deployment("web", "1", "", "os: {name: windows}, nodeSelector: {kubernetes.io/os: windows}"),
			bothFit, ""},
		{"a Job's pod on a full node that it names", nodes(1, "1"), bound("parallelism: 9"), bothUnknown, "does not wait"},
		{"a bare Pod on a node that a Job may fill", nodes(1, "1"), job("j", "1", "") + resident("p", "n1", "1", "", ""), bothAtRisk,
			"does not wait"},
		{"a DaemonSet's pod under disk pressure", node("n1", "4", "", "taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]"),
			controller("DaemonSet", "agent", "1", "", ""), bothUnknown, "kubelet rejects"},
		{"a toleration that runs out", node("n1", "4", "", "taints: [{key: k, effect: NoExecute}]"),
			deployment("web", "1", "", "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: "+
				"5}]"), bothUnknown, "runs out"},
		{"but not while there is room", nodes(1, "9"), bound("parallelism: 9"), bothFit, ""},
	})
}

func TestTaintsThatNeedNotBind(t *testing.T) {
	tainted := node("n1", "2", "", "taints: [{key: k, effect: NoSchedule}]")
	runVerdictCases(t, []verdictCase{
		{"behind a gate", tainted, deployment("web", "1", "", "schedulingGates: [{name: g}]"), bothUnknown, "only the taints of n1"},
		{"under another scheduler", tainted, deployment("web", "1", "", "schedulerName: x"), bothUnknown, "only the taints of n1"},
		{"do not help a pod that is too large", tainted, deployment("web", "3", "", "schedulerName: x"), neitherFits, ""},
	})
}

func TestWhatAVerdictRestsOnIsSaid(t *testing.T) {
	roomy := nodes(1, "9") + resident("r", "n1", "1", "", "")
	runVerdictCases(t, []verdictCase{
		{"a misspelt field", roomy, deployment("web", "1", "", "nodeselector: {pool: a}"), bothFit,
			`unknown field "nodeselector" (did you mean "nodeSelector"?)`},
		{"a paused Deployment", roomy, deployment("web", "1", "paused: true", ""), bothFit, "installed unpaused"},
		{"a custom resource", roomy, deployment("web", "1", "", "") + object("example.com/v1", "Database", "d", "spec: {owner: shop}"), bothFit,
			"no operator makes or changes pods for Database"},
		{"a StatefulSet's long name", roomy, controller("StatefulSet", strings.Repeat("x", 53), "1", "", ""), bothUnknown,
			"above 52"},
		{"a Job's long name", roomy, job(strings.Repeat("x", 64), "1", ""), bothUnknown, "may have 63"},
		{"a name in upper case", roomy, deployment("Web", "1", "", ""), bothUnknown, "lower-case letters"},
		{"an API that is gone", roomy, strings.Replace(deployment("web", "1", "", ""), "apps/v1", "extensions/v1beta1", 1), bothUnknown,
			"use apps/v1"},
	})
	if _, findings := prove(t, roomy, deployment("web", "1", "", "")); len(findings) > 0 {
		t.Errorf("a workload with no stray field got %v", findings)
	}
}

func TestAPodThatMayPreemptIsUnknown(t *testing.T) {
	const high = "priorityClassName: system-node-critical"
	one, never := resident("r", "n1", "1", "", ""), object("scheduling.k8s.io/v1", "PriorityClass", "polite",
		"value: 9, preemptionPolicy: Never")
	runVerdictCases(t, []verdictCase{
		{"not where it never waits", nodes(1, "9") + one, deployment("web", "1", "", high), bothFit, ""},
		{"where only an eviction makes room", nodes(1, "1") + one, deployment("web", "1", recreate, high), bothUnknown, "preempt"},
		{"not if its surge would not fit with every lower pod gone", nodes(1, "1") + one, deployment("web", "1", "", high),
			"unknown does-not-fit", ""},
		{"nor its replicas", nodes(2, "2") + one, deployment("web", "1", "replicas: 5", high), neitherFits, "can take only 3"},
		{"where its surge pod waits for a moment", nodes(1, "5") + one, deployment("web", "1", "replicas: 4", high), "fits unknown", "preempt"},
		{"not if its class never preempts", nodes(1, "1") + one, deployment("web", "1", "", "priorityClassName: polite") + never, neitherFits,
			""},
		{"not if no eviction would make room", nodes(1, "1") + one, deployment("web", "2", "", high), neitherFits, ""},
		{"not if only its own pods are in its way", nodes(2, "9") + one,
			deployment("web", "1", "replicas: 2", high+", "+affinity("podAntiAffinity", hostname, "web", "")), onlyInstall, ""},
	})
}

func TestAnOperatorsDeclaredPodsAreALowerBound(t *testing.T) {
	cluster := func(cpu string) string {
		return object("postgresql.cnpg.io/v1", "Cluster", "db", "spec: {instances: 3, resources: {requests: {cpu: "+cpu+"}}}")
	}
	runVerdictCases(t, []verdictCase{
		{"that fits, and proves nothing", nodes(3, "4"), cluster("1"), bothUnknown, "it declares (3) fit"},
		{"that does not fit", nodes(3, "4"), cluster("64"), neitherFits, "insufficient cpu"},
	})
}
