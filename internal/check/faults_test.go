package check

import "testing"

var (
	unschedulable = all(remove(pod+".spec.nodeName"),
		set(pod+".status", `{phase: Pending, conditions: [{type: PodScheduled, status: "False", reason: `+
			`Unschedulable, message: "0/3 nodes are available"}]}`))
	quotaRefusal = push(web+".status.conditions", `{type: ReplicaFailure, status: "True", reason: FailedCreate,
		message: 'pods "web-x" is forbidden: exceeded quota: qualification-ceiling,
		requested: requests.cpu=1100m, used: requests.cpu=2200m, limited: requests.cpu=3'}`)
	fullQuota      = all(noExpect, set("quotas[0].spec.hard", `{requests.cpu: "3"}`))
	terminatingPod = all(clone("pods", "web-old"), put("pods[2].metadata", "{"+deleting+"}"))
)

func TestHealthFaults(t *testing.T) {
	runScenarios(t, []scenario{
		{"a crash loop", waiting("CrashLoopBackOff"), "fail crash-loop", "pod web-b5587fffb-6gzzg, container app: CrashLoopBackOff"},
		{"a crash loop caught while it runs", all(put(appState,
			"{ready: false, restartCount: 5, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}")), "fail crash-loop", "OOMKilled"},
		{"a sidecar that exited", set(pod+".status.initContainerStatuses[0].state", "{terminated: {exitCode: 2}}"), "fail crash-loop",
			"container proxy"},
		{"an image that cannot be pulled", waiting("ImagePullBackOff"), "fail image-pull-failed", "ImagePullBackOff"},
		{"a container that cannot be configured", waiting("CreateContainerConfigError"), "fail container-start-failed", ""},
		{"an unschedulable pod", unschedulable, "fail pod-unschedulable", "0/3 nodes are available"},
		{"an unschedulable pod beside a terminating one", all(terminatingPod, unschedulable), "progressing progressing", ""},
		{"an evicted pod with no replacement", set(pod+".status", "{phase: Failed, reason: Evicted}"), "fail pod-failed", "Evicted"},
		{"a pod that is starting", waiting("ContainerCreating"), "progressing progressing", "ContainerCreating"},
		{"a passed deadline", put(web+".status.conditions[1]", `{status: "False", reason: ProgressDeadlineExceeded}`), "fail deadline-exceeded",
			""},
		{"a passed deadline from before the latest change", all(set(web+".metadata.generation", "2"),
			put(web+".status.conditions[1]", `{status: "False", reason: ProgressDeadlineExceeded}`)), "progressing progressing", ""},
		{"a full quota", all(quotaRefusal, fullQuota), "fail replica-failure", "exceeded quota"},
		{"a full quota that a terminating pod holds", all(quotaRefusal, fullQuota, terminatingPod), "progressing progressing", ""},
		{"a quota that now has room", quotaRefusal, "progressing progressing", ""},
		{"a quota whose status lags", all(quotaRefusal, put("quotas[0].status.used", "{requests.cpu: 3300m}")), "progressing progressing", ""},
		{"a refusal by a quota that was not exported", all(quotaRefusal, noExpect, drop("quotas")), "fail replica-failure", ""},
		{"a refusal by Pod Security", all(terminatingPod, push(web+".status.conditions",
			`{type: ReplicaFailure, status: "True", message: violates PodSecurity}`)), "fail replica-failure", "PodSecurity"},
		{"a stale generation", set(web+".metadata.generation", "2"), "progressing progressing", "generation 1 of 2"},
		{"no status", remove(web + ".status"), "progressing progressing", ""},
		{"too few updated", set(web+".status.updatedReplicas", "1"), "progressing progressing", ""},
		{"too few ready", set(web+".status.readyReplicas", "1"), "progressing progressing", ""},
		{"too few available", set(web+".status.availableReplicas", "1"), "progressing progressing", ""},
		{"an unfinished scale-down", all(noExpect, set(web+".spec.replicas", "0")), "progressing progressing", "it wants 0"},
		{"a pod that is still terminating", terminatingPod, "progressing progressing", "web-old is terminating"},
		{"a pod that the status counts and the list lacks", remove("pods[1]"), "progressing progressing", ""},
		{"an object that is being deleted", put("configmaps[1].metadata", "{"+deleting+"}"), "progressing progressing", ""},
		{"a mistyped count", set(web+".status.replicas", "two"), "fail object-invalid", "status.replicas"},
		{"no ready endpoint", set("endpointslices[0].endpoints", "[]"), "fail service-no-endpoints", ""},
		{"a target port that no pod has", remove("endpointslices[0].ports"), "fail service-no-endpoints", ""},
		{"a second target port that no pod has", push("services[0].spec.ports", "{name: metrics, port: 9090, targetPort: prom}"),
			"pass service-port-unserved", "port 9090 leads nowhere"},
		{"a paused Deployment whose pods are not ready", all(set(web+".spec.paused", "true"), set(web+".status.readyReplicas", "1"),
			waiting("ContainerCreating")), "progressing progressing", "1 of 2 pods are ready"},
		{"a pod whose node lost touch", set(pod+".status.phase", "Unknown"), "progressing progressing", "is Unknown"},
		{"a custom resource in a failed phase", widget(`phase: Failed, message: step 2 failed, conditions: [{type: Completed, status: "True"}]`),
			"fail condition-failed", "its phase is Failed: step 2 failed"},
		{"a failed phase from before the latest change", widget("phase: Failed, observedGeneration: 1"), "progressing progressing", ""},
		{"a Service that selects nothing", add("services", "v1 Service", "name: typo", "spec: {selector: {app: wbe}}"),
			"fail service-no-endpoints", "app=wbe"},
		{"a load balancer with no address", all(noExpect, set("services[0].spec.type", "LoadBalancer")), "progressing progressing", ""},
		{"a lost claim", add("pvc", "v1 PersistentVolumeClaim", "name: c", "status: {phase: Lost}"), "fail claim-unbound", ""},
		{"a claim of a class that does not exist", all(pendingClaim, set("storageclasses", "[]")), "fail claim-unbound", "StorageClass fast"},
		{"a claim that waits although a pod uses it", all(pendingClaim, waitingClass,
			push(pod+".spec.volumes", "{name: c, persistentVolumeClaim: {claimName: c}}")), "progressing progressing", ""},
		{"a failed Job", add("jobs", "batch/v1 Job", "name: j", failedJob), "fail job-failed", "BackoffLimitExceeded"},
		{"a running Job", add("jobs", "batch/v1 Job", "name: j", "status: {active: 1}"), "progressing progressing", ""},
		{"a stalled custom resource", widget(`conditions: [{type: Stalled, status: "True", message: no such chart}]`), "fail condition-failed",
			"no such chart"},
		{"a route that its gateway refuses", add("httproutes", "gateway.networking.k8s.io/v1 HTTPRoute", "name: r",
			`status: {parents: [{conditions: [{type: Accepted, status: "False", reason: NotAllowedByListeners}]}]}`), "fail condition-failed", ""},
		{"an autoscaler with no target", add("hpa", "autoscaling/v2 HorizontalPodAutoscaler", "name: h",
			`status: {conditions: [{type: AbleToScale, status: "False", reason: FailedGetScale}]}`), "fail condition-failed", ""},
		{"a pod that left its template, with nothing expected", all(noExpect, set(podApp+".image", "registry.example/app:debug")),
			"fail pod-drift", "app:debug"},
	})
}

const failedJob = `status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`

var (
	pendingClaim = add("pvc", "v1 PersistentVolumeClaim", "name: c", "spec: {storageClassName: fast}, status: {phase: Pending}")
	waitingClass = push("storageclasses",
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, volumeBindingMode: WaitForFirstConsumer}")
)

func widget(state string) change {
	return add("widgets", "example.test/v1 Widget", "name: w, generation: 2", "status: {"+state+"}")
}

func TestDriftFaults(t *testing.T) {
	const policy = "networkpolicies[0].spec"
	scaledAway := all(expectInstead("  replicas: 2\n", ""), set(web+".spec.replicas", "0"), set(web+".status", "{observedGeneration: 1}"),
		set("pods", "[]"), set("endpointslices", "[]"))
	runScenarios(t, []scenario{
		{"a missing object", set("networkpolicies", "[]"), "fail object-missing", "NetworkPolicy/qual-42/web"},
		{"another image in the template", set(app+".image", "registry.example/app:latest"), "fail drift",
			`containers[app].image: expected "registry.example/app@sha256:abab`},
		{"other replicas", expectInstead("replicas: 2", "replicas: 3"), "fail drift", "spec.replicas: expected 3, found 2"},
		{"a lower request", set(app+".resources.requests.cpu", "900m"), "fail drift", `expected "1000m", found "900m"`},
		{"a variable that was removed", remove(app + ".env[0]"), "fail drift", "env[MODE]"},
		{"an empty variable that was given a value",
			all(expectInstead("          env:\n", "          env:\n            - {name: DEBUG}\n"), push(app+".env", "{name: DEBUG, value: all}")),
			"fail drift pod-spec-drift", `env[DEBUG].value: expected nothing, found "all"`},
		{"a Service port that became UDP", set("services[0].spec.ports[0].protocol", "UDP"), "fail drift", "ports[https].protocol"},
		{"another file mode", set(template+".volumes[0].configMap.defaultMode", "420"), "fail drift", "expected 288, found 420"},
		{"a volume of another type", all(expectInstead("configMap: {name: settings, defaultMode: 0440}", "emptyDir: {}")), "fail drift",
			"emptyDir"},
		{"one more node in the pin", push(template+".affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms",
			"{matchFields: [{key: metadata.name, operator: In, values: [n3]}]}"), "fail drift", ""},
		{"a false that is not the default", expectInstead("      preemptionPolicy: Never\n      affinity",
			"      automountServiceAccountToken: false\n      affinity"), "fail drift", "expected false, found nothing"},
		{"a pause that the manifest rules out",
			all(expectInstead("replicas: 2", "replicas: 2\n  paused: false"), set(web+".spec.paused", "true")), "fail drift", "spec.paused"},
		{"a changed setting", set("configmaps[1].data.mode", "production"), "fail drift", `expected "trial", found "production"`},
		{"a changed line of a file", all(expectInstead("{mode: trial}", `{mode: "a\nb\nc\n"}`), set("configmaps[1].data.mode", `"a\nB\nc\n"`)),
			"fail drift", `line 2: expected "b", found "B"`},
		{"a lost Pod Security label", remove("namespaces[4].metadata.labels.pod-security.kubernetes.io/enforce"), "fail drift", ""},
		{"another priority", set("priorityclasses[0].value", "1000"), "fail drift", ""},
		{"a narrower Service selector", put("services[0].spec.selector", "{tier: front}"), "fail drift", "spec.selector.tier: expected nothing"},
		{"a Service that became a node port", set("services[0].spec.type", "NodePort"), "fail drift", `expected "ClusterIP"`},
		{"a Service with an external address", set("services[0].spec.externalIPs", "[192.0.2.1]"), "fail drift", ""},
		{"one more policy rule", push(policy+".ingress", "{}"), "fail drift", ""},
		{"a peer widened to all namespaces", put(policy+".ingress[0].from[0]", "{namespaceSelector: {}}"), "fail drift", "namespaceSelector"},
		{"a port widened to a range", put(policy+".ingress[0].ports[0]", "{endPort: 9000}"), "fail drift", "endPort"},
		{"a port of another protocol", put(policy+".ingress[0].ports[0]", "{protocol: UDP}"), "fail drift", ""},
		{"a policy that no longer isolates", set(policy+".policyTypes", "[Egress]"), "fail drift", "policyTypes"},
		{"egress that the manifest does not have", set(policy+".egress", "[{}]"), "fail drift", ""},
		{"an empty selector that is not empty", expectInstead("podSelector: {matchLabels: {app: web}}", "podSelector: {}"), "fail drift", ""},
		{"a pod with another image", set(podApp+".image", "registry.example/app:debug"), "fail pod-drift", "pod web-b5587fffb-6gzzg"},
		{"a pod with another sidecar image", set(pod+".spec.initContainers[0].image", "proxy:1"), "fail pod-drift",
			"initContainers[proxy].image"},
		{"a pod without the run label", remove(pod + ".metadata.labels.krm-harness.dev/qualification-run"), "fail pod-drift", ""},
		{"a pod of another source", put(pod+".metadata.annotations", "{krm-harness.dev/source-sha: abc}"), "fail pod-drift", ""},
		{"a pod of another class", set(pod+".spec.priorityClassName", "high"), "fail pod-drift", ""},
		{"a pod of another priority", set(pod+".spec.priority", "0"), "fail pod-drift", "expected -1000"},
		{"a pod without the pin", remove(pod + ".spec.affinity"), "fail pod-drift", ""},
		{"a pod on another node", set(pod+".spec.nodeName", "n3"), "fail pod-drift", "node n3"},
		{"a pod on another node, with no nodes exported", all(drop("nodes"), set(pod+".spec.nodeName", "n3")), "fail pod-drift", "node n3"},
		{"a pod with another variable", set(podApp+".env[0]", "{name: MODE, value: debug}"), "fail pod-spec-drift", ""},
		{"a pod of the old template during a rollout", all(set(web+".status.updatedReplicas", "1"), set(podApp+".image", "app:old")),
			"progressing progressing", ""},
		{"both pods on one node", set(pod+".spec.nodeName", "n1"), "fail spread-violated", "2 on n1"},
		{"both pods on one node, with no nodes exported", all(drop("nodes"), set(pod+".spec.nodeName", "n1")), "fail spread-violated", ""},
		{"a command that the manifest does not have", set(app+".command", "[sleep, infinity]"), "pass field-added",
			`containers[app].command: expected nothing, found ["sleep","infinity"]`},
		{"privilege that it does not have", set(app+".securityContext.privileged", "true"), "pass field-added", "privileged"},
		{"the host's network", set(template+".hostNetwork", "true"), "pass field-added", "hostNetwork"},
		{"a quota narrowed to some pods", set("quotas[0].spec.scopes", "[Terminating]"), "pass field-added", "spec.scopes"},
		{"no replicas where the manifest names no count", scaledAway, "pass field-added", "spec.replicas: expected nothing, found 0"},
		{"no replicas, as the model says",
			all(scaledAway, model("objects: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0}}]")), "pass", ""},
		{"another digest on the node", set(appState+".imageID", "registry.example/app@sha256:ef"), "pass image-id-mismatch", ""},
	})
}

func TestStrayAndInputFaults(t *testing.T) {
	const (
		delivery = "krm-harness.dev/credential-delivery"
		inSecret = "{" + delivery + ": d2, krm-harness.dev/credential-deployment: web}"
	)
	inTemplate := func(id string) change {
		return put(web+".spec.template.metadata.annotations", "{"+delivery+": "+id+", krm-harness.dev/credential-secret: web-token}")
	}
	runScenarios(t, []scenario{
		{"a stray", add("configmaps", "v1 ConfigMap", "name: extra, "+ofRun, ""), "fail stray-object", "ConfigMap/qual-42/extra"},
		{"a stray under another prefix", add("configmaps", "v1 ConfigMap", "name: extra, labels: {corp.example/qualification-run: run-41}", ""),
			"fail stray-object", "run-41"},
		{"a stray in another namespace", push("services", "{apiVersion: v1, kind: Service, metadata: {name: s, namespace: prod, "+ofRun+"}}"),
			"fail stray-object", "Service/prod/s"},
		{"a cluster-scoped stray", clone("priorityclasses", "run-42-old"), "fail stray-object", ""},
		{"a copy of a pod with no owner", all(clone("pods", "debug"), remove("pods[2].metadata.ownerReferences")), "fail stray-object",
			"Pod/qual-42/debug"},
		{"a stray that is being deleted", add("configmaps", "v1 ConfigMap", "name: extra, "+deleting+", "+ofRun, ""), "progressing progressing",
			""},
		{"an earlier generated ConfigMap",
			all(expectAlso("{apiVersion: v1, kind: ConfigMap, metadata: {name: env-5b8h2k9t7f, namespace: qual-42}}"),
				add("configmaps", "v1 ConfigMap", "name: env-5b8h2k9t7f", ""), add("configmaps", "v1 ConfigMap", "name: env-c4d6g8m2bb, "+ofRun, "")),
			"pass stray-generated", ""},
		{"a missing Secret", set("secrets", "[]"), "fail secret-missing", "Secret web-token"},
		{"a missing Secret, with nothing expected", all(noExpect, set("secrets", "[]")), "fail secret-missing", ""},
		{"a missing key of a Secret", set("secrets[0].data", "{other: YQ==}"), "fail secret-missing", "key token"},
		{"a missing key of a ConfigMap", all(noExpect, remove("configmaps[1].data.mode")), "fail configmap-missing", "key mode"},
		{"a missing account", set(template+".serviceAccountName", "web"), "pass reference-missing", "ServiceAccount web"},
		{"a missing claim", push(template+".volumes", "{name: d, persistentVolumeClaim: {claimName: data}}"),
			"pass field-added reference-missing",
			"PersistentVolumeClaim data"},
		{"an account that was not exported", all(drop("serviceaccounts"), set(template+".serviceAccountName", "web")), "pass", ""},
		{"a missing pull Secret", set(template+".imagePullSecrets", "[{name: registry}]"), "pass pull-secret-missing", ""},
		{"another value in an expected Secret",
			expectAlso("{apiVersion: v1, kind: Secret, metadata: {name: web-token, namespace: qual-42}, stringData: {token: other}}"), "fail drift",
			"key token"},
		{"a first delivery that stopped", put("secrets[0].metadata.annotations", inSecret), "fail credential-half-published", "publish --id d2"},
		{"a rotation that stopped", all(put("secrets[0].metadata.annotations", inSecret), inTemplate("d1")), "fail credential-half-published",
			"the pod template has d1"},
		{"a Secret that was reset", inTemplate("d1"), "fail credential-half-published", "without --previous"},
		{"a delivery whose Secret was not exported", all(noExpect, inTemplate("d1"), drop("secrets")), "unknown evidence-missing", ""},
		{"a whole delivery", all(put("secrets[0].metadata.annotations", inSecret), inTemplate("d2")), "pass", ""},
	})
}

func TestHarmlessChanges(t *testing.T) {
	const digest = "@sha256:abababababababababababababababababababababababababababababababab"
	runScenarios(t, []scenario{
		{"nothing", all(), "pass", "Deployment/web  healthy  2/2"},
		{"an injected sidecar, first in the list", all(repeatFirst(pod+".spec.containers"), set(podApp, `{name: mesh, image: "mesh:1"}`)), "pass",
			""},
		{"an injected variable", push(podApp+".env", "{name: AWS_REGION, value: eu}"), "pass", ""},
		{"an injected toleration", all(expectInstead("      affinity:", "      tolerations: [{key: a, value: b}]\n      affinity:"),
			set(template+".tolerations", "[{key: a, value: b}]"),
			push(pod+".spec.tolerations", "{key: a, operator: Equal, value: b}"), push("pods[1].spec.tolerations", "{key: a, value: b}")), "pass",
			""},
		{"a node selector from admission", set(pod+".spec.nodeSelector", "{kubernetes.io/os: linux}"), "pass", ""},
		{"a debug container", set(pod+".spec.ephemeralContainers", "[{name: debug, image: busybox}]"), "pass", ""},
		{"more labels and annotations", all(put(web+".metadata.labels", "{team: a}"), put(pod+".metadata.annotations", "{cni: x}")), "pass", ""},
		{"another spelling of a quantity", set(app+".resources.requests.memory", `"1073741824"`), "pass", ""},
		{"a tag beside the digest", set(podApp+".image", "registry.example/app:1.2"+digest), "pass", ""},
		{"a digest after an expected tag", all(expectInstead("app"+digest, "app:1.2"), set(app+".image", "registry.example/app:1.2"),
			set(podApp+".image", "registry.example/app:1.2"+digest), set("pods[1].spec.containers[0].image", "registry.example/app:1.2")), "pass",
			""},
		{"a mirror, with nothing expected", all(noExpect, set(podApp+".image", "mirror.example/cache/app"+digest)), "pass", ""},
		{"variables in another order", all(repeatFirst(app+".env"), remove(app+".env[0]")), "pass", ""},
		{"what generators write", expectInstead("  name: qual-42\n",
			"  name: qual-42\n  creationTimestamp: null\n  annotations: {config.kubernetes.io/origin: a}\n"), "pass", ""},
		{"local config among the manifests",
			expectAlso(`{apiVersion: v1, kind: ConfigMap, metadata: {name: l, annotations: {config.kubernetes.io/local-config: "true"}}}`), "pass",
			""},
		{"manifests with no namespace", expectInstead("namespace: qual-42, ", ""), "pass", ""},
		{"an evicted pod that was replaced", all(clone("pods", "web-evicted"), set("pods[2].status", "{phase: Failed, reason: Evicted}"),
			set("pods[2].spec.containers[0].image", "old")), "pass", "left over: web-evicted"},
		{"a restart long ago", put(appState, "{restartCount: 4, lastState: {terminated: {exitCode: 1}}}"), "pass", ""},
		{"a Job that its TTL removed",
			expectAlso("{apiVersion: batch/v1, kind: Job, metadata: {name: j, namespace: qual-42}, spec: {ttlSecondsAfterFinished: 60}}"), "pass",
			"ttlSecondsAfterFinished"},
		{"a Job that succeeded on its second pod",
			all(add("jobs", "batch/v1 Job", "name: j", `status: {conditions: [{type: Complete, status: "True"}]}`),
				add("pods", "v1 Pod", "name: j-1, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j}]", "status: {phase: Failed}")), "pass",
			""},
		{"Endpoints with the Service's labels", add("endpoints", "v1 Endpoints", "name: web, "+ofRun, ""), "pass", ""},
		{"metrics with the pod's labels", add("podmetrics", "metrics.k8s.io/v1beta1 PodMetrics", "name: web-b5587fffb-6gzzg, "+ofRun, ""), "pass",
			""},
		{"another run on the cluster",
			push("priorityclasses",
				"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: run-7, labels: {krm-harness.dev/qualification-run: run-7}}}"),
			"pass", ""},
		{"a broken pod in another namespace",
			push("pods", "{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: prod}, status: {phase: Failed}}"), "pass", ""},
		{"an optional Secret that is missing", push(app+".env", "{name: X, valueFrom: {secretKeyRef: {name: none, key: k, optional: true}}}"),
			"pass field-added", ""},
		{"a Service of a workload at zero", all(add("services", "v1 Service", "name: idle", "spec: {selector: {app: idle}}"),
			add("deployments", "apps/v1 Deployment", "name: idle", "spec: {replicas: 0, template: {metadata: {labels: {app: idle}}}}")), "pass", ""},
		{"a budget that allows no disruption", add("pdb", "policy/v1 PodDisruptionBudget", "name: b",
			`status: {conditions: [{type: DisruptionAllowed, status: "False", reason: InsufficientPods}]}`), "pass", ""},
		{"a custom resource with no status", widget(""), "pass not-judged", ""},
		{"no supporting kinds", drop("replicasets", "endpointslices", "hpa", "nodes"), "pass", "replicasets"},
		{"a refused supporting kind", refused("replicasets"), "pass", "goes on without them"},
		{"a warning from kubectl", all(file("pods.rc", "0\n"), file("pods.err", "Warning: old API\n")), "pass", ""},
	})
}
