package prove

import (
	"strings"
	"testing"
)

func TestWhatAKubeletRejects(t *testing.T) {
	mixed := node("n1", "4", "kubernetes.io/os: linux", "") + node("n2", "4", "kubernetes.io/os: windows", "")
	bound := func(spec string) string {
		return strings.Replace(job("j", "1", spec), "containers:", "nodeName: n1, containers:", 1)
	}
	runVerdictCases(t, []verdictCase{
		{"a pod of another os", mixed, deployment("web", "1", "", "os: {name: windows}"), bothUnknown, "add the nodeSelector kubernetes.io/os: windows"},
		{"but not one that selects its os", mixed, deployment("web", "1", "", "os: {name: windows}, nodeSelector: {kubernetes.io/os: windows}"), bothFit, ""},
		{"a Job's pod on a full node that it names", nodes(1, "1"), bound("parallelism: 9"), bothUnknown, "does not wait"},
		{"a bare Pod on a node that a Job may fill", nodes(1, "1"), job("j", "1", "") + resident("p", "n1", "1", "", ""), bothUnknown, "does not wait"},
		{"a DaemonSet's pod under disk pressure", node("n1", "4", "", "taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]"),
			controller("DaemonSet", "agent", "1", "", ""), bothUnknown, "kubelet rejects"},
		{"a toleration that runs out", node("n1", "4", "", "taints: [{key: k, effect: NoExecute}]"),
			deployment("web", "1", "", "tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]"), bothUnknown, "runs out"},
		{"but not while there is room", nodes(1, "9"), bound("parallelism: 9"), bothFit, ""},
	})
}

func TestWhatTheAPIServerRefuses(t *testing.T) {
	roomy := nodes(1, "9")
	with := func(container string) string {
		return strings.Replace(deployment("web", "1", "", "volumes: [{name: v}]"), "containers: [", "containers: [{"+container+"}, ", 1)
	}
	runVerdictCases(t, []verdictCase{
		{"a Job that restarts", roomy, strings.Replace(job("j", "1", ""), "restartPolicy: Never", "", 1), bothUnknown, "Never or OnFailure"},
		{"a Deployment that does not", roomy, deployment("web", "1", "", "restartPolicy: Never"), bothUnknown, "only a Job's pod"},
		{"a Deployment with a deadline", roomy, deployment("web", "1", "", "activeDeadlineSeconds: 5"), bothUnknown, "only a Job's pod"},
		{"one name twice", roomy, with("name: app, image: x"), bothUnknown, "used twice"},
		{"no image", roomy, with("name: b"), bothUnknown, "has no image"},
		{"a mount of nothing", roomy, with("name: b, image: x, volumeMounts: [{name: w, mountPath: /w}]"), bothUnknown, "no volume"},
		{"but not of a volume", roomy, with("name: b, image: x, volumeMounts: [{name: v, mountPath: /v}]"), bothFit, ""},
		{"huge pages alone", roomy, with("name: b, image: x, resources: {limits: {hugepages-2Mi: 0}}"), bothUnknown, "huge pages"},
		{"a terminating namespace", roomy + object("v1", "Namespace", "default", "status: {phase: Terminating}"), deployment("web", "1", "", ""), bothUnknown, "is being deleted"},
	})
}

func TestADaemonSetPicksItsNodesWithoutItsRuntimeClass(t *testing.T) {
	agent := func(pod, scheduling string) string {
		return controller("DaemonSet", "agent", "1", "", "runtimeClassName: rc, "+pod) + object("node.k8s.io/v1", "RuntimeClass", "rc", "handler: h, scheduling: {"+scheduling+"}")
	}
	runVerdictCases(t, []verdictCase{
		{"so the class's selector strands a pod", nodes(2, "4"), agent("", "nodeSelector: {zone: z0}"), neitherFits, "makes a pod for n2"},
		{"unless the template has it too", nodes(2, "4"), agent("nodeSelector: {zone: z0}", "nodeSelector: {zone: z0}"), bothFit, ""},
		{"and the class's tolerations add no node", nodes(1, "4") + node("n2", "0", "", "taints: [{key: k, effect: NoSchedule}]"),
			agent("", "tolerations: [{key: k, operator: Exists}]"), bothFit, ""},
	})
}

func TestPodsThatKeepApartDoNotFillANodeTogether(t *testing.T) {
	apart := func(name string) string {
		return deployment(name, "1", "replicas: 9", affinity("podAntiAffinity", hostname, name, ""))
	}
	runVerdictCases(t, []verdictCase{{"a node has room for one of each", nodes(10, "4"), apart("a") + apart("b") + apart("c") + apart("d"), bothFit, ""}})
}

func TestTaintsThatNeedNotBind(t *testing.T) {
	tainted := node("n1", "2", "", "taints: [{key: k, effect: NoSchedule}]")
	runVerdictCases(t, []verdictCase{
		{"behind a gate", tainted, deployment("web", "1", "", "schedulingGates: [{name: g}]"), bothUnknown, "past the taints of n1"},
		{"under another scheduler", tainted, deployment("web", "1", "", "schedulerName: x"), bothUnknown, "past the taints of n1"},
		{"do not help a pod that is too large", tainted, deployment("web", "3", "", "schedulerName: x"), neitherFits, ""},
	})
}

func TestQuotasOnObjects(t *testing.T) {
	roomy, web := nodes(1, "9"), deployment("web", "1", recreate, "")
	full := object("v1", "ResourceQuota", "q, namespace: default", `spec: {hard: {count/deployments.apps: "1"}}, status: {used: {count/deployments.apps: "1"}}`)
	own := resident("r", "n1", "1", "labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-5d4f, controller: true}]", "")
	balancer := object("v1", "Service", "s", "spec: {type: LoadBalancer}")
	runVerdictCases(t, []verdictCase{
		{"a status may count the workload itself", roomy + full, web, bothUnknown, "with 1 in use"},
		{"and does if its pods are there", roomy + full + own, web, bothFit, ""},
		{"a rollout needs a second revision", roomy, controller("StatefulSet", "db", "1", "", "") + quota(`hard: {count/controllerrevisions.apps: "1"}`), onlyInstall, "controllerrevisions"},
		{"a Service too many", roomy, web + balancer + quota(`hard: {services: "0"}`), bothUnknown, "raise services to at least 1"},
		{"a load balancer too many", roomy, web + balancer + quota(`hard: {services.loadbalancers: "0"}`), bothUnknown, "loadbalancers"},
		{"a policy too many", roomy, web + object("networking.k8s.io/v1", "NetworkPolicy", "p", "") + quota(`hard: {count/networkpolicies.networking.k8s.io: "0"}`), bothUnknown, "networkpolicies"},
		{"just enough", roomy, web + balancer + quota(`hard: {services: "1", count/services: "1", secrets: "0"}`), bothFit, ""},
	})
}

func TestAQuotaAddsPartsOfAByteExactly(t *testing.T) {
	web := strings.Replace(deployment("web", "1", "replicas: 2", ""), "requests: {", "requests: {memory: 0.1Gi, ", 1)
	runVerdictCases(t, []verdictCase{
		{"three times 0.1Gi are 0.3Gi", nodes(1, "9"), web + quota(`hard: {requests.memory: 0.3Gi}`), bothFit, ""},
		{"and no less", nodes(1, "9"), web + quota(`hard: {requests.memory: "322122547"}`), onlyInstall, "to 322122548"},
	})
}

func TestWhatAVerdictRestsOnIsSaid(t *testing.T) {
	roomy := nodes(1, "9") + resident("r", "n1", "1", "", "")
	runVerdictCases(t, []verdictCase{
		{"a misspelt field", roomy, deployment("web", "1", "", "nodeselector: {pool: a}"), bothFit, `unknown field "nodeselector" (did you mean "nodeSelector"?)`},
		{"a paused Deployment", roomy, deployment("web", "1", "paused: true", ""), bothFit, "installed unpaused"},
		{"a custom resource", roomy, deployment("web", "1", "", "") + object("example.com/v1", "Database", "d", "spec: {instances: 3}"), bothFit, "no operator makes or changes pods for Database"},
		{"a priority above a resident's", roomy, deployment("web", "1", "", "priorityClassName: system-node-critical"), bothFit, "a pod of Deployment/default/web would evict"},
		{"a StatefulSet's long name", roomy, controller("StatefulSet", strings.Repeat("x", 53), "1", "", ""), bothUnknown, "shorten the name to 52"},
		{"a Job's long name", roomy, job(strings.Repeat("x", 64), "1", ""), bothUnknown, "shorten a Job's name to 63"},
		{"a name in upper case", roomy, deployment("Web", "1", "", ""), bothUnknown, "refuses its name"},
		{"an API that is gone", roomy, strings.Replace(deployment("web", "1", "", ""), "apps/v1", "extensions/v1beta1", 1), bothUnknown, "use apps/v1"},
	})
	never := object("scheduling.k8s.io/v1", "PriorityClass", "polite", "value: 9, preemptionPolicy: Never")
	proof, findings := prove(t, roomy, deployment("web", "1", "", "")+deployment("api", "1", "", "priorityClassName: polite")+never)
	if said := strings.Join(proof.Assumptions, "\n"); strings.Contains(said, "evict") || len(findings) > 0 {
		t.Errorf("pods that cannot preempt, with no stray field, got %v and:\n%s", findings, said)
	}
}

func TestAFixCoversTheWholeProblem(t *testing.T) {
	runVerdictCases(t, []verdictCase{
		{"several pods lack a place", nodes(1, "2"), deployment("web", "1", "replicas: 5", ""), neitherFits, "3 pods need a place; for the first: needs 1 more cpu on n1"},
		{"a DaemonSet lacks several nodes", node("a", "1", "", "") + node("b", "1500m", "", ""), controller("DaemonSet", "agent", "2", "", ""), neitherFits,
			"on a it requests 2 cpu and 1 cpu is free; it also lacks a pod on b | needs 1 more cpu on a, and likewise for 1 more node"},
		{"the anti-affinity is another pod's", nodes(1, "4") + resident("r", "n1", "0", "", affinity("podAntiAffinity", hostname, "web", "")), deployment("web", "1", "", ""), neitherFits,
			"the anti-affinity of a pod in namespace default"},
		{"a further node is no help to a DaemonSet", nodes(1, "4"),
			controller("DaemonSet", "agent", "1", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", affinity("podAntiAffinity", hostname, "agent", "")),
			onlyInstall, "maxUnavailable: 1, or make the anti-affinity preferred"},
		{"one pod is not plural", nodes(1, "4"), deployment("web", "1", "", "") + quota(`hard: {pods: "0"}`), neitherFits, "needs 1 pod at once"},
	})
}
