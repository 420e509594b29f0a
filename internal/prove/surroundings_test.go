package prove

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func annotated(manifest, annotations string) string {
	return strings.Replace(manifest, "template: {metadata: {", "template: {metadata: {annotations: {"+annotations+"}, ", 1)
}

// live returns a Deployment web of one 1-CPU pod on n1, as an export shows it. The last apply wrote applied, and the cluster has
// spec and pod.
func live(applied, spec, pod, sidecar string) string {
	last, _ := yaml.YAMLToJSON([]byte(deployment("web", "1", applied, "")))
	running := resident("web-1", "n1", "1", "labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web-1, controller: true}]", "")
	if sidecar != "" {
		running = strings.Replace(running, "containers: [", "containers: [{name: "+sidecar+", resources: {requests: {cpu: 500m}}}, ", 1)
	}
	return running + hook(deployment("web", "1", spec, pod), fmt.Sprintf("kubectl.kubernetes.io/last-applied-configuration: %q", last))
}

func TestAnUpgradeStartsFromTheLiveObjects(t *testing.T) {
	next := func(spec, pod string) string {
		return strings.Replace(deployment("web", "1", spec, pod), "image: app", "image: 'app:2'", 1)
	}
	const fits, not = "web=fits", "web=does-not-fit"
	autoscaler := object("autoscaling/v2", "HorizontalPodAutoscaler", "web",
		"spec: {maxReplicas: 5, scaleTargetRef: {kind: Deployment, name: web}}")
	service := func(spec string) string { return object("v1", "Service", "svc", "spec: {"+spec+"}") }
	runEachCase(t, "upgrade", []verdictCase{
		{"as the manifest has it", nodes(1, "2500m") + live("", "", "", ""), next("", ""), fits, ""},
		{"with the sidecar that its pods have", nodes(1, "2500m") + live("", "", "", "proxy"), next("", ""), not, "1500m cpu"},
		{"but not one that it now turns down", nodes(1, "2500m") + live("", "", "", "istio-proxy"),
			annotated(next("", ""), "sidecar.istio.io/inject: 'false'"), fits, ""},
		{"an autoscaler that is only in the cluster", nodes(1, "4") + live("", "", "", "") + autoscaler, next("", ""), not, "maximum"},
		{"which leaves an unchanged workload as it is", nodes(1, "4") + live("", "", "", "") + autoscaler, deployment("web", "1", "", ""), fits,
			""},
		{"a sidecar that the pod asks to be larger", nodes(1, "4") + live("", "", "", "istio-proxy"),
			annotated(next("", ""), "sidecar.istio.io/proxyCPU: '2'"), not, "3 cpu"},
		{"paused by hand", nodes(1, "4") + live("", "paused: true", "", ""), next("", ""), not, "paused"},
		{"which no unchanged template minds", nodes(1, "4") + live("", "paused: true", "", ""), deployment("web", "1", "", ""), fits, ""},
		{"and the manifest may undo", nodes(1, "4") + live("", "paused: true", "", ""), next("paused: false", ""), fits, ""},
		{"paused by the last apply", nodes(1, "4") + live("paused: true", "paused: true", "", ""), next("", ""), fits, ""},
		{"a selector that was set by hand", nodes(1, "1") + node("n2", "4", "", "") + live("", "", "nodeSelector: {zone: z0}", ""), next("", ""),
			not, "node selector"},
		{"a strategy that was", nodes(1, "1") + live("", recreate, "", ""), next("", ""), fits, ""},
		{"replicas that are taken out", nodes(1, "2") + live("replicas: 5", "replicas: 5", "", ""), next("", ""), fits, "scales 5 replicas to 1"},
		{"replicas that were never in", nodes(1, "2") + live("", "replicas: 5", "", ""), next("", ""), not, ""},
		{"a Service keeps its address", nodes(1, "2") + service("clusterIP: 192.0.2.1"), next("", "") + service("ports: [{port: 80}]"), fits, ""},
		{"which an inventory without Services cannot show", nodes(1, "2") + live("", "", "", ""), next("", "") + service("clusterIP: None"),
			"svc=unknown " + fits, "clusterIP"},
		{"a headless one cannot be exposed", nodes(1, "2") + service("clusterIP: None"), next("", "") + service("type: NodePort"),
			"svc=does-not-fit " + fits, "None"},
		{"and cannot get another", nodes(1, "2") + service("clusterIP: None"), next("", "") + service("clusterIP: 192.0.2.1"),
			"svc=does-not-fit " + fits, "immutable"},
	})
}

func TestAnUnseenSidecarMattersOnlyWhereRoomIsShort(t *testing.T) {
	web := deployment("web", "1", "", "")
	marked, meshed := annotated(web, "linkerd.io/inject: enabled"),
		object("v1", "Namespace", "default, labels: {istio-injection: enabled}", "")
	webhook := func(selector string) string {
		return "---\n{apiVersion: v1, kind: List, items: [" + object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "m",
			"webhooks: [{name: inject.example, rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}], objectSelector: {"+
				selector+"}}]")[len("---"):] + "]}\n"
	}
	runEachCase(t, "install", []verdictCase{
		{"with room it is a warning", nodes(1, "2"), marked, "web=fits", "injection-unseen"},
		{"without, unknown", nodes(1, "1200m"), marked, "web=unknown", "Linkerd"},
		{"the size that it asks for", nodes(1, "2"), annotated(web, "dapr.io/enabled: 'true', dapr.io/sidecar-cpu-request: '3'"), "web=unknown",
			"3 cpu"},
		{"which may be small", nodes(1, "1200m"), annotated(web, "dapr.io/enabled: 'true', dapr.io/sidecar-cpu-request: 10m"), "web=fits", ""},
		{"by the namespace", nodes(1, "1200m") + meshed, web, "web=unknown", "its namespace has istio-injection"},
		{"or by its annotation", nodes(1, "1200m") + object("v1", "Namespace", "default, annotations: {linkerd.io/inject: enabled}", ""), web,
			"web=unknown", "Linkerd"},
		{"unless the pod turns it down", nodes(1, "1200m") + meshed, annotated(web, "sidecar.istio.io/inject: 'false'"), "web=fits", ""},
		{"too large without it", nodes(1, "500m"), marked, "web=does-not-fit", ""},
		{"a running pod shows its size", nodes(1, "1500m") + live("", "", "", "linkerd-proxy"), marked, "web=fits", ""},
		{"no webhook selects it", nodes(1, "1200m") + webhook("matchLabels: {app: db}"), marked, "web=fits", ""},
		{"one that does is named", nodes(1, "2") + webhook(""), web, "web=fits", "inject.example"},
	})
}

func TestWhatAPodRefersTo(t *testing.T) {
	secret := object("v1", "Secret", "s", "stringData: {token: x}")
	reads := func(manifest, key string) string {
		return strings.Replace(manifest, "image: app", "image: app, env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: "+key+"}}}]", 1)
	}
	web, migrate := deployment("web", "1", "", ""), reads(job("j", "1", ""), "token")
	const pre, wave = "helm.sh/hook: pre-install", "argocd.argoproj.io/sync-wave: '1'"
	service := func(spec string) string { return object("v1", "Service", "svc", "spec: {"+spec+"}") }
	runEachCase(t, "install", []verdictCase{
		{"a key that is there", nodes(1, "2"), secret + reads(web, "token"), "web=fits", ""},
		{"one that is not", nodes(1, "2"), secret + reads(web, "tokn"), "web=does-not-fit", `did you mean "token"`},
		{"an optional one", nodes(1, "2"), secret + reads(web, "tokn, optional: true"), "web=fits", ""},
		{"a hook that needs an ordinary Secret", nodes(1, "2"), secret + hook(migrate, pre), "j=does-not-fit", `helm.sh/hook-weight: "-1"`},
		{"one that is an earlier hook", nodes(1, "2"), hook(secret, pre+", helm.sh/hook-weight: '-1'") + hook(migrate, pre), "j=fits", ""},
		{"a later wave", nodes(1, "2"), hook(secret, wave) + reads(web, "token"), "web=does-not-fit", "Secret s"},
		{"a hook that is deleted", nodes(1, "2"), hook(secret, pre+", helm.sh/hook-delete-policy: hook-succeeded") + reads(web, "token"),
			"web=unknown", "may be gone"},
		{"a selector of nothing", nodes(1, "2"), web + service("selector: {app: wbe}, ports: [{port: 80}]"), "web=fits", "matches no pod"},
		{"a Service that selects a Job too", nodes(1, "2"), web + service("selector: {app: web}, ports: [{port: 80}]") +
			strings.Replace(job("j", "1", ""), "template: {", "template: {metadata: {labels: {app: web}}, ", 1), "j=fits web=fits", "Job/j"},
		{"a number where a string belongs", nodes(1, "2"), strings.Replace(web, "image: app", "image: app, env: [{name: A, value: 80}]", 1),
			"web=does-not-fit", "env[0].value must be a string"},
		{"text where a number does", nodes(1, "2"), web + service("ports: [{port: '80', targetPort: http}]"), "svc=does-not-fit web=fits",
			"port must be"},
		{"a volume that nothing mounts", nodes(1, "2"), secret + deployment("web", "1", "",
			"volumes: [{name: v, secret: {secretName: s, items: [{key: z, path: z}]}}]"), "web=fits", ""},
		{"data that is not base64", nodes(1, "2"), web + object("v1", "Secret", "s", "data: {a: b!}"), "s=does-not-fit web=fits", "base64"},
		{"two ports with no name", nodes(1, "2"), web + service("ports: [{port: 80}, {port: 81}]"), "svc=does-not-fit web=fits", "name"},
		{"a kind in the wrong group", nodes(1, "2"), web + object("v1", "Ingress", "i", ""), "i=does-not-fit web=fits", "no kind Ingress"},
		{"a claim that waits for a later wave", nodes(1, "2") + object("storage.k8s.io/v1", "StorageClass", "c",
			"provisioner: x, volumeBindingMode: WaitForFirstConsumer"), object("v1", "PersistentVolumeClaim", "d",
			"spec: {storageClassName: c, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}") +
			hook(deployment("web", "1", "", "volumes: [{name: v, persistentVolumeClaim: {claimName: d}}]"), wave), "web=does-not-fit",
			"same sync-wave"},
		{"a removed version", nodes(1, "2"), web + object("autoscaling/v2beta2", "HorizontalPodAutoscaler", "h", "spec: {maxReplicas: 1}"),
			"h=does-not-fit web=fits",
			"autoscaling/v2,"},
	})
}

func TestPlatforms(t *testing.T) {
	on := func(name, os, arch string) string {
		return node(name, "4", "kubernetes.io/os: "+os+", kubernetes.io/arch: "+arch, "")
	}
	amd, arm, windows := on("n1", "linux", "amd64"), on("n2", "linux", "arm64"), on("n3", "windows", "amd64")
	for _, c := range []struct{ name, nodes, pod, built, want string }{
		{"no choice of OS", amd + windows, "", "", "unknown [proof-unknown]"},
		{"Linux", amd + windows, "nodeSelector: {kubernetes.io/os: linux}", "", "fits []"},
		{"Windows", amd + windows, "nodeSelector: {kubernetes.io/os: windows}", "", "fits []"},
		{"an image for both", amd + windows, "", "linux/amd64 windows/amd64", "fits []"},
		{"two architectures", amd + arm, "", "", "fits [mixed-architectures]"},
		{"an image for each", amd + arm, "", "linux/amd64 linux/arm64/v8", "fits []"},
		{"an image for one", amd + arm, "", "linux/amd64", "unknown [proof-unknown]"},
	} {
		proof, findings := Prove(readInventory(t, source(c.nodes+resident("r", "n1", "1", "", ""))),
			readManifests(t, source(deployment("web", "1", "", c.pod))),
			Options{Platforms: func(string) []string { return strings.Fields(c.built) }})
		var rules []string
		for _, f := range findings {
			rules = append(rules, f.Rule)
		}
		if got := fmt.Sprint(proof.Scenarios.Install.Verdict, " ", rules); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
