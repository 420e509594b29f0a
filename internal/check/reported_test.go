package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/report"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

// database exports a StatefulSet of two ready pods, of which db-0 has the earlier revision and image.
func database(strategy string) change {
	member := func(name, revision string) change {
		return add("pods", "v1 Pod", "name: "+name+", labels: {controller-revision-hash: "+revision+
			"}, ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db}]",
			`spec: {containers: [{name: db, image: "db:`+revision+`"}]}, `+isReady)
	}
	return all(member("db-0", "r1"), member("db-1", "r2"), add("statefulsets", "apps/v1 StatefulSet", "name: db",
		"spec: {replicas: 2, updateStrategy: "+strategy+", "+databaseTemplate+
			"}, status: {replicas: 2, readyReplicas: 2, updatedReplicas: 1, currentRevision: r1, updateRevision: r2}"))
}

const databaseTemplate = `template: {spec: {containers: [{name: db, image: "db:r2"}]}}`

// nightly exports a CronJob and its Jobs, each given as its status, oldest first.
func nightly(spec string, jobs ...string) change {
	changes := []change{add("cronjobs", "batch/v1 CronJob", "name: nightly", "spec: {"+spec+"}, status: {active: [{name: latest}]}")}
	for i, state := range jobs {
		changes = append(changes, add("jobs", "batch/v1 Job",
			fmt.Sprintf(`name: nightly-%d, creationTimestamp: "2026-12-1%[1]dT00:00:00Z", ownerReferences: [{apiVersion: `+
				`batch/v1, kind: CronJob, name: nightly}]`, i), state))
	}
	return all(changes...)
}

func autoscaled(least, most int, conditions string) change {
	return add("hpa", "autoscaling/v2 HorizontalPodAutoscaler", "name: web", fmt.Sprintf(
		"spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}, minReplicas: %d, maxReplicas: "+
			"%d}, status: {conditions: [{type: AbleToScale, status: 'True'}, %s]}", least, most, conditions))
}

// These were reported against other tools that do part of this job.
func TestFaultsReportedElsewhere(t *testing.T) {
	const (
		completedJob = `status: {conditions: [{type: Complete, status: "True"}]}`
		runningJob   = "status: {active: 1}"
		cronTemplate = `jobTemplate: {spec: {template: {spec: {initContainers: [{name: i, image: "init:%d"}], ` +
			`volumes: [{name: v, image: {reference: "data:%d"}}]}}}}`
	)
	expectCron := expectAlso("{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, namespace: qual-42}, spec: {" +
		fmt.Sprintf(cronTemplate, 1, 1) + "}}")
	oneReplica := expectInstead("replicas: 2", "replicas: 1")
	storage := func(want, got string) change {
		return all(expectInstead("requests.memory: 3456Mi", "requests.memory: "+want), put("quotas[0].spec.hard", "{requests.memory: "+got+"}"))
	}
	runScenarios(t, []scenario{
		{"Ready from an older generation", widget(`observedGeneration: 1, conditions: [{type: Ready, status: "True"}]`),
			"progressing progressing", ""},
		{"Ready from an older generation, by the condition", widget(`conditions: [{type: Ready, status: "True", observedGeneration: 1}]`),
			"progressing progressing", "generation 1 of 2"},
		{"Ready from this generation", widget(`observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 2}]`),
			"pass", ""},
		{"a StatefulSet's pod in a crash loop",
			all(database("{}"), set("pods[2].status.containerStatuses", "[{name: db, state: {waiting: {reason: CrashLoopBackOff}}}]")),
			"fail crash-loop", "pod db-0, container db: CrashLoopBackOff"},
		{"a rolling StatefulSet on two revisions", database("{}"), "progressing progressing", ""},
		{"an OnDelete StatefulSet on two revisions", database("{type: OnDelete}"), "pass", "1 of 2 pods have the latest template"},
		{"an OnDelete StatefulSet whose new image is expected", all(database("{type: OnDelete}"),
			expectAlso("{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: qual-42}, spec: {"+databaseTemplate+"}}")),
			"fail pod-drift", `expected "db:r2", found "db:r1"`},
		{"a partition that equals the replicas",
			all(database("{rollingUpdate: {partition: 2}}"), remove("statefulsets[0].status.updatedReplicas")), "pass", "StatefulSet/db  healthy"},
		{"a claim that waits for its first consumer", all(pendingClaim, waitingClass), "pass", "until a pod uses it"},
		{"a suspended CronJob", nightly("suspend: true", failedJob), "pass", "CronJob/nightly  suspended"},
		{"a paused Deployment", put(web+".spec", "{paused: true}"), "pass", "Deployment/web  suspended"},
		{"a CronJob whose last Job failed while the next runs", nightly("", completedJob, failedJob, runningJob), "fail job-failed", "nightly-1"},
		{"a CronJob that has recovered", nightly("", failedJob, completedJob, runningJob), "pass", ""},
		{"a CronJob's images as expected", all(expectCron, nightly(fmt.Sprintf(cronTemplate, 1, 1))), "pass", ""},
		{"a CronJob's init container", all(expectCron, nightly(fmt.Sprintf(cronTemplate, 2, 1))), "fail drift", "init:2"},
		{"a CronJob's image volume", all(expectCron, nightly(fmt.Sprintf(cronTemplate, 1, 2))), "fail drift", "data:2"},
		{"replicas within an autoscaler's range", all(oneReplica, autoscaled(2, 10, "")), "pass", ""},
		{"replicas outside it", all(oneReplica, autoscaled(3, 10, "")), "fail drift progressing", ""},
		{"zero replicas, which no autoscaler excuses", all(expectInstead("replicas: 2", "replicas: 0"), autoscaled(2, 10, "")), "fail drift", ""},
		{"an autoscaler without metrics", autoscaled(2, 10, "{type: ScalingActive, status: 'False', reason: FailedGetResourceMetric}"),
			"pass autoscaler-inactive", ""},
		{"1000M and 1G", storage("1000M", "1G"), "pass", ""},
		{"1G and 1Gi", storage("1G", "1Gi"), "fail drift", ""},
		{"0600 and 384", all(expectInstead("0440", "0600"), set(template+".volumes[0].configMap.defaultMode", "384"),
			set(pod+".spec.volumes[0].configMap.defaultMode", "384"), set("pods[1].spec.volumes[0].configMap.defaultMode", "384")), "pass", ""},
	})
}

func TestNoReportHoldsASecret(t *testing.T) {
	// The export's Secret has this value, and a last-applied annotation with it.
	const mark = "must-never-be-printed"
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: web-token, namespace: qual-42"
	long := strings.Repeat("x", 215)
	for name, c := range map[string]change{
		"an expected Secret":              expectAlso(secret + "}, stringData: {token: " + mark + "-2, other: " + mark + "}}"),
		"an expected Secret's annotation": expectAlso(secret + ", annotations: {copy: " + mark + "-old, second: x}}}"),
		"a mistyped Secret":               expectAlso(secret + "}, data: {token: " + mark + "!}}"),
		"a Secret in a model":             model("objects: [" + secret + "}, data: {token: b3RoZXI=}}]"),
		"an assertion's error":            model(`assertions: [{name: a, kind: Secret, expression: "object.data[object.data.token] == ''"}]`),
		"an assertion over the annotation": model(`assertions: [{name: a, kind: Secret, expression: ` +
			`"object.metadata.annotations.all(k, object.data[object.metadata.annotations[k]] == '') && false"}]`),
		"a variable from a Secret": model("env: [{workload: web, values: {TOKEN: other}}]"),
		"a probed variable": all(model("env: [{workload: web, values: {TOKEN: null, COPY: null}}]"),
			probe("TOKEN="+mark+"-old\nCOPY="+mark)),
		"the value in a ConfigMap": set("configmaps[1].data.mode", long+mark),
		"the value in arguments":   all(set(podApp+".args", "[--token="+mark+"]"), waiting("CrashLoopBackOff")),
		"a program's last words":   all(drop("secrets"), set(appState+".state", "{terminated: {exitCode: 1, message: "+mark+"}}")),
		"a URL in a ConfigMap":     all(drop("secrets"), set("configmaps[1].data.mode", "postgres://"+long[:190]+":"+mark+long+"@db")),
		"a URL in the manifests": all(drop("secrets"),
			expectInstead("{mode: trial}", `{mode: "jdbc:postgresql://db/app?password=`+mark+`"}`)),
		"a URL in the summary": all(drop("secrets"),
			model("summary: {metadataPrefix: a/, podFields: {u: {annotation: a/u, format: json}, b: {annotation: a/b, format: json}}}"),
			put(pod+".metadata.annotations", `{a/u: '["https://me:`+mark+`@host"]', a/b: '{"https://me:`+mark+`@host'}`),
			set(podApp+".command", `["redis://:`+mark+`@cache"]`)),
		"a URL in a kubelet's message": all(drop("secrets"),
			set(appState+".state", `{waiting: {reason: ErrImagePull, message: "via http://me@corp:`+mark+`@proxy"}}`)),
		"a failed export's error": all(file("secrets.rc", "1"), file("secrets.err", `error: cannot print {"token":"`+mark+`"}`)),
		"a truncated Secret": file("secrets.json",
			`{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"stringData":{"token":"`+mark),
	} {
		t.Run(name, func(t *testing.T) {
			f := healthy(t)
			c(f)
			r, err := f.try()
			outputs := []string{fmt.Sprint(err)}
			for _, format := range report.Formats() {
				if err == nil {
					outputs = append(outputs, printReport(t, r, format))
				}
			}
			if err == nil && r.OK {
				t.Error("the check passed, so it had nothing to print")
			}
			// Half of the value is a leak too.
			if output := strings.Join(outputs, "\n"); testutil.Leaks(output, mark[:12]) {
				t.Errorf("the marked value is printed:\n%s", output)
			}
		})
	}
}

func TestEventsAreQuotedOnlyWhereTheSecretsAreKnown(t *testing.T) {
	event := all(waiting("ContainerCreating"), add("events", "v1 Event", "name: e", `type: Warning, reason: FailedMount,
		message: 'no login for s3c and pw-in-a-url', involvedObject: {kind: Pod, namespace: qual-42, name: web-b5587fffb-6gzzg}`))
	secret := add("secrets", "v1 Secret", "name: db", `stringData: {short: s3c, config: "url: postgres://app:pw-in-a-url@db"}`)
	runScenarios(t, []scenario{
		{"listed", all(event, secret), "progressing progressing", "FailedMount: no login for <redacted> and <redacted>"},
		{"changed under the pod", all(event, secret, put("secrets[0].metadata", `{managedFields: [{time: "2099-01-01T00:00:00Z",
			fieldsV1: {"f:data": {}}}]}`)), "progressing progressing", "FailedMount: (withheld: a Secret may have changed"},
		{"only labelled since", all(event, secret, put("secrets[0].metadata", `{managedFields: [{time: "2099-01-01T00:00:00Z",
			fieldsV1: {"f:metadata": {}}}]}`)), "progressing progressing", "FailedMount: no login"},
		{"a key that it read is gone", all(event, secret, put("pods[0].spec.containers[0]",
			`{env: [{name: OLD, valueFrom: {secretKeyRef: {name: db, key: old}}}]}`), noExpect),
			"progressing progressing", "FailedMount: (withheld"},
		{"written since, with no record", all(event, secret, put("secrets[0].metadata", `{resourceVersion: "20"}`),
			put("pods[0].metadata", `{resourceVersion: "19"}`)), "progressing progressing", "FailedMount: (withheld"},
		{"written before", all(event, secret, put("secrets[0].metadata", `{resourceVersion: "9"}`),
			put("pods[0].metadata", `{resourceVersion: "19"}`)), "progressing progressing", "FailedMount: no login"},
		{"not exported", all(event, drop("secrets"), noExpect), "progressing progressing", "FailedMount: (withheld"},
		{"refused", all(event, refused("secrets"), noExpect), "unknown evidence-missing progressing", "FailedMount: (withheld"},
	})
}

func TestEvidenceOfAFailure(t *testing.T) {
	const (
		sidecar = `spec: {restartPolicy: Never, initContainers: [{name: proxy, restartPolicy: Always}], containers: [{name: a}, {name: b}]}, `
		stopped = `initContainerStatuses: [{name: proxy, state: {terminated: {exitCode: 143}}}], `
		ofJob   = "name: j-1, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j}]"
	)
	ended := func(phase string, a, b int) string {
		return fmt.Sprintf("%sstatus: {phase: %s, %scontainerStatuses: [{name: a, state: {terminated: {exitCode: %d}}}, "+
			"{name: b, state: {terminated: {exitCode: %d}}}]}", sidecar, phase, stopped, a, b)
	}
	node := func(condition string) change {
		return set("nodes", "[{apiVersion: v1, kind: Node, metadata: {name: sick}, status: {conditions: ["+condition+"]}}]")
	}
	const expectedWidget = "{apiVersion: example.test/v1, kind: Widget, metadata: {name: w, namespace: qual-42}}"
	runScenarios(t, []scenario{
		{"a kill for memory", all(noExpect, set(podApp+".resources", "{limits: {memory: 64Mi}}"),
			set(appState+".state", "{terminated: {exitCode: 137, reason: OOMKilled}}")), "fail crash-loop", "at its memory limit of 64Mi"},
		{"a sidecar that was told to stop", all(noExpect, add("pods", "v1 Pod", "name: p", ended("Running", 0, 0))),
			"progressing progressing", ""},
		{"the container that failed beside it", all(add("jobs", "batch/v1 Job", "name: j", failedJob),
			add("pods", "v1 Pod", ofJob, ended("Failed", 0, 3))), "fail job-failed", "Exceeded; pod j-1 failed in container b: Error, exit code 3"},
		{"a crash in a pod that its Job is deleting", all(add("jobs", "batch/v1 Job", "name: j", failedJob),
			add("pods", "v1 Pod", ofJob+`, deletionTimestamp: "2026-01-01T00:00:00Z"`, "spec: {restartPolicy: OnFailure}, status: {phase: Running, "+
				"containerStatuses: [{name: a, restartCount: 1, state: {running: {}}, lastState: {terminated: {exitCode: 4}}}]}")),
			"fail job-failed", "pod j-1 failed in container a: Error, exit code 4"},
		{"each container that failed", all(noExpect, add("pods", "v1 Pod", "name: p", ended("Failed", 2, 3))), "fail pod-failed", "(2 errors)"},
		{"a Job's retry", all(add("jobs", "batch/v1 Job", "name: j", "status: {active: 1}"), add("pods", "v1 Pod", ofJob,
			"spec: {restartPolicy: OnFailure}, status: {containerStatuses: [{name: a, state: {terminated: {exitCode: 1}}}]}")),
			"progressing progressing", "it has retries left"},
		{"a Job whose pod is refused", all(add("jobs", "batch/v1 Job", "name: j", "status: {}"), add("events", "v1 Event", "name: e",
			"type: Warning, reason: FailedCreate, message: violates PodSecurity, involvedObject: {kind: Job, name: j}")),
			"fail replica-failure", "it has no pod, after FailedCreate: violates PodSecurity\n"},
		{"the Service of a crashed workload", all(waiting("CrashLoopBackOff"), set("endpointslices[0].endpoints", "[]")), "fail crash-loop", ""},
		{"a missing Secret, once", all(set("secrets", "[]"), waiting(`CreateContainerConfigError, message: secret not found`)),
			"fail secret-missing", ""},
		{"a debug pod beside the run", add("pods", "v1 Pod", "name: debug", ended("Failed", 130, 0)), "pass pod-failed", "not part of the run"},
		{"the old field of the account", all(expectInstead("      containers:", "      serviceAccount: old\n      serviceAccountName: default\n"+
			"      containers:"), put(template, "{serviceAccount: default, serviceAccountName: default}")), "pass", ""},
		{"an expected status that says nothing", all(widget("code: 7"), expectAlso(expectedWidget)), "unknown not-judged", ""},
		{"one that the model judges", all(widget("code: 7"), expectAlso(expectedWidget),
			model("objects: [{apiVersion: example.test/v1, kind: Widget, metadata: {name: w}, status: {code: 7}}]")), "pass not-judged", ""},
		{"a bad word in a good condition", widget(`conditions: [{type: ProblemDetectorAvailable, status: "True"}]`), "pass", ""},
		{"a good word in a bad one", widget(`conditions: [{type: FailedToComplete, status: "True"}]`), "fail condition-failed", ""},
		{"a node that is not Ready", all(noExpect, node("{type: Ready, status: Unknown}")), "fail node-not-ready", "Ready is Unknown"},
		{"a node under pressure", all(noExpect, node("{type: DiskPressure, status: 'True'}")), "pass node-pressure", ""},
		{"a node out of scope", node("{type: Ready, status: Unknown}"), "pass", ""},
		{"one that runs a pod in scope", all(noExpect, model(""), node("{type: Ready, status: Unknown}"), set(pod+".spec.nodeName", "sick")),
			"pass node-not-ready", ""},
	})
}
