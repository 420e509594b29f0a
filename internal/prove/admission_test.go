package prove

import (
	"strings"
	"testing"
)

func TestAdmission(t *testing.T) {
	roomy, web := nodes(2, "9"), deployment("web", "1", "replicas: 2", "")
	with := func(pod string) string { return deployment("web", "1", "", pod) }
	list := func(kind string) string { return "---\n{apiVersion: v1, kind: " + kind + "List, items: []}\n" }
	limits := func(name, cpu string) string {
		return object("v1", "LimitRange", name, "spec: {limits: [{type: Container, default: {cpu: "+cpu+"}}]}")
	}
	runVerdictCases(t, []verdictCase{
		{"a quota equal to the peak", roomy, web + quota(`hard: {pods: "3", requests.cpu: "3"}`), bothFit, ""},
		{"one spare pod serves two surges in turn", roomy, web + deployment("api", "1", "", "") + quota(`hard: {pods: "4"}`), bothFit, ""},
		{"other pods use up a quota", roomy + quota(`hard: {cpu: "3"}`) + resident("r", "", "500m", "", ""), web, onlyInstall,
			"raise cpu in ResourceQuota q to 3500m"},
		{"a quota's status counts pods that were not exported", roomy +
			object("v1", "ResourceQuota", "q", `spec: {hard: {pods: "3"}}, status: {used: {pods: "2"}}`), web, neitherFits, "other pods use 2"},
		{"the manifests' quota replaces the cluster's", roomy + quota(`hard: {pods: "1"}`), web + quota(`hard: {pods: "3"}`), bothFit, ""},
		{"a quota refuses a pod that leaves its resource unset", roomy, web + quota(`hard: {limits.memory: 1Gi}`), neitherFits,
			"not set for container app"},
		{"a quota of another scope", roomy, web + quota(`hard: {pods: "0"}, scopes: [BestEffort]`), bothFit, ""},
		{"a quota for the default priority class", roomy + object("scheduling.k8s.io/v1", "PriorityClass", "usual", "globalDefault: true"),
			web + quota(`hard: {pods: "0"}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [usual]}]}`),
			neitherFits, "allows 0"},
		{"a rollout needs a second ReplicaSet", roomy, web + quota(`hard: {count/replicasets.apps: "1"}`), onlyInstall, "count/replicasets.apps"},
		{"Pod Security", roomy + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: " +
			"{pod-security.kubernetes.io/enforce: baseline}}}\n", with("hostPID: true"), neitherFits, "host namespaces"},
		{"LimitRanges that disagree", roomy + limits("a", "500m") + limits("b", "2"), web, bothUnknown, "several LimitRanges"},
		{"a PriorityClass that was not exported", roomy, with("priorityClassName: high"), bothUnknown, "PriorityClass high"},
		{"a PriorityClass that does not exist", roomy + list("PriorityClass"), with("priorityClassName: high"), neitherFits,
			"no PriorityClass high"},
		{"a built-in PriorityClass", roomy, with("priorityClassName: system-node-critical"), bothFit, ""},
		{"a preemptionPolicy that is not the class's", roomy, with("priorityClassName: low, preemptionPolicy: Never") +
			object("scheduling.k8s.io/v1", "PriorityClass", "low", "value: -1"), neitherFits, "preemptionPolicy"},
		{"a RuntimeClass that was not exported", roomy, with("runtimeClassName: vm"), bothUnknown, "RuntimeClass vm"},
		{"a RuntimeClass that does not exist", roomy + list("RuntimeClass"), with("runtimeClassName: vm"), neitherFits, "no RuntimeClass vm"},
		{"a ServiceAccount that was not exported", roomy, with("serviceAccountName: app"), bothFit, "ServiceAccount default/app exists"},
		{"a ServiceAccount that does not exist", roomy + object("v1", "ServiceAccount", "default", ""), with("serviceAccountName: app"),
			neitherFits, "no ServiceAccount app"},
		{"a new namespace without its ServiceAccount", roomy, with("serviceAccountName: app") + object("v1", "Namespace", "default", ""),
			bothUnknown, "not its ServiceAccount"},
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
		{"one name twice", roomy, with("name: app, image: x"), bothUnknown, "repeats"},
		{"no image", roomy, with("name: b"), bothUnknown, "image is missing"},
		{"a mount of nothing", roomy, with("name: b, image: x, volumeMounts: [{name: w, mountPath: /w}]"), bothUnknown, "no volume"},
		{"but not of a volume", roomy, with("name: b, image: x, volumeMounts: [{name: v, mountPath: /v}]"), bothFit, ""},
		{"huge pages alone", roomy, with("name: b, image: x, resources: {limits: {hugepages-2Mi: 0}}"), bothUnknown, "huge pages"},
		{"a terminating namespace", roomy + object("v1", "Namespace", "default", "status: {phase: Terminating}"), deployment("web", "1", "", ""),
			bothUnknown, "is being deleted"},
	})
}

func TestADaemonSetPicksItsNodesWithoutItsRuntimeClass(t *testing.T) {
	agent := func(pod, scheduling string) string {
		return controller("DaemonSet", "agent", "1", "", "runtimeClassName: rc, "+pod) +
			object("node.k8s.io/v1", "RuntimeClass", "rc", "handler: h, scheduling: {"+scheduling+"}")
	}
	runVerdictCases(t, []verdictCase{
		{"so the class's selector strands a pod", nodes(2, "4"), agent("", "nodeSelector: {zone: z0}"), neitherFits, "makes a pod for n2"},
		{"unless the template has it too", nodes(2, "4"), agent("nodeSelector: {zone: z0}", "nodeSelector: {zone: z0}"), bothFit, ""},
		{"and the class's tolerations add no node", nodes(1, "4") + node("n2", "0", "", "taints: [{key: k, effect: NoSchedule}]"),
			agent("", "tolerations: [{key: k, operator: Exists}]"), bothFit, ""},
	})
}

func TestQuotasOnObjects(t *testing.T) {
	roomy, web := nodes(1, "9"), deployment("web", "1", recreate, "")
	full := object("v1", "ResourceQuota", "q, namespace: default",
		`spec: {hard: {count/deployments.apps: "1"}}, status: {used: {count/deployments.apps: "1"}}`)
	own := resident("r", "n1", "1", "labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-5d4f, controller: true}]", "")
	balancer := object("v1", "Service", "s", "spec: {type: LoadBalancer, ports: [{port: 80}]}")
	taken := object("v1", "ResourceQuota", "q", `spec: {hard: {services.loadbalancers: "1"}}, status: {used: {services.loadbalancers: "1"}}`)
	other := strings.Replace(balancer, "name: s", "name: other", 1)
	runVerdictCases(t, []verdictCase{
		{"a status may count the workload itself", roomy + full, web, bothUnknown, "with 1 in use"},
		{"and does if its pods are there", roomy + full + own, web, bothFit, ""},
		{"a rollout needs a second revision", roomy, controller("StatefulSet", "db", "1", "", "") +
			quota(`hard: {count/controllerrevisions.apps: "1"}`), onlyInstall, "controllerrevisions"},
		{"a Service too many", roomy, web + balancer + quota(`hard: {services: "0"}`), bothUnknown, "ResourceQuota q to at least 1"},
		{"a load balancer too many", roomy, web + balancer + quota(`hard: {services.loadbalancers: "0"}`), bothUnknown, "loadbalancers"},
		{"the one in use is the manifest's own", roomy + own + taken + balancer, web + balancer, bothFit, ""},
		{"or another", roomy + own + taken + other, web + balancer, bothUnknown, "with 1 in use"},
		{"also if its own is there under another type", roomy + own + taken + other + strings.Replace(balancer, "LoadBalancer", "ClusterIP", 1),
			web + balancer, bothUnknown, "with 1 in use"},
		{"a policy too many", roomy, web + object("networking.k8s.io/v1", "NetworkPolicy", "p", "") +
			quota(`hard: {count/networkpolicies.networking.k8s.io: "0"}`), bothUnknown, "networkpolicies"},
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

func TestWhatAKubeletDoesNotRun(t *testing.T) {
	web := func(pod, container string) string {
		return strings.Replace(deployment("web", "1", "", pod), "image: app, ", "image: app, "+container, 1)
	}
	const nonRoot, probe = "securityContext: {runAsNonRoot: true, runAsUser: 0}", "readinessProbe: {httpGet: {port: http}}, "
	sysctl := func(name string) string { return web("securityContext: {sysctls: [{name: "+name+", value: '1'}]}", "") }
	one := nodes(1, "4")
	runVerdictCases(t, []verdictCase{
		{"root where that is forbidden", one, web(nonRoot, ""), bothUnknown, "runAsUser: 0"},
		{"unless the container overrides it", one, web(nonRoot, "securityContext: {runAsUser: 1}, "), bothFit, ""},
		{"millibytes", one, strings.Replace(web("", ""), "resources: {", "resources: {limits: {memory: 512m}, ", 1), bothUnknown, "512m"},
		{"a probe of a port that has no such name", one, web("", probe), bothUnknown, "port http"},
		{"and of one that has", one, web("", probe+"ports: [{name: http, containerPort: 80}], "), bothFit, ""},
		{"a safe sysctl", one, sysctl("net.ipv4.tcp_syncookies"), bothFit, ""},
		{"an unsafe one", one, sysctl("net.core.somaxconn"), bothUnknown, "allowedUnsafeSysctls"},
		{"that the cluster has rolled out", one + sysctl("net.core.somaxconn"), sysctl("net.core.somaxconn"), bothFit, ""},
	})
}
