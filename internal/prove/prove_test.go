package prove

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestRecordedCasesGiveTheirVerdicts(t *testing.T) {
	_, table, _ := strings.Cut(testutil.Read(t, testutil.Root("testdata", "placement", "expected.tsv")), "\n")
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		t.Run(fields[0], func(t *testing.T) {
			read := func(file string) string {
				return testutil.Read(t, testutil.Root("testdata", "placement", fields[0], file))
			}
			proof, findings := prove(t, read("inventory.yaml"), read("manifests.yaml"))
			if got, want := verdicts(proof), fields[1]+" "+fields[2]; got != want {
				t.Errorf("got %s, want %s: %v", got, want, findings)
			}
		})
	}
}

func TestControllers(t *testing.T) {
	surging := "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"
	autoscaler := object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 3}")
	runVerdictCases(t, []verdictCase{
		{"three replicas round maxUnavailable down to none", nodes(1, "3"), deployment("web", "1", "replicas: 3", ""), onlyInstall, "set maxUnavailable: 1"},
		{"four replicas may have one down", nodes(1, "4"), deployment("web", "1", "replicas: 4", ""), bothFit, ""},
		{"a percentage that rounds to nothing with no surge becomes one", nodes(1, "2"),
			deployment("web", "1", "replicas: 2, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}", ""), bothFit, ""},
		{"Recreate needs no spare room", nodes(1, "2"), deployment("web", "1", "replicas: 2, "+recreate, ""), bothFit, ""},
		{"a paused Deployment does not roll", nodes(1, "1"), deployment("web", "1", "paused: true", ""), bothFit, ""},
		{"workloads take turns at one spare place", nodes(1, "3"), deployment("a", "1", "", "") + deployment("b", "1", "", ""), bothFit, ""},
		{"a surge fits only while another workload is down", nodes(1, "2"), deployment("a", "1", recreate, "") + deployment("b", "1", "", ""), "fits at-risk", ""},
		{"an autoscaler stands at its maximum", nodes(1, "2"), deployment("web", "1", "", "") + autoscaler, neitherFits, "needs 3 pods"},
		{"no replicas need no node", nodes(1, "1"), deployment("web", "9", "replicas: 0", "schedulerName: other"), bothFit, ""},
		{"a StatefulSet replaces its pods in place", nodes(2, "1"), controller("StatefulSet", "db", "1", "replicas: 2", ""), bothFit, ""},
		{"a ReplicaSet does not roll", nodes(1, "1"), controller("ReplicaSet", "rs", "1", "", ""), bothFit, ""},
		{"a DaemonSet replaces its pods in place", nodes(3, "1"), controller("DaemonSet", "agent", "1", "", ""), bothFit, ""},
		{"a DaemonSet's surge needs room on every node", nodes(2, "2") + node("small", "1", "", ""), controller("DaemonSet", "agent", "1", surging, ""), onlyInstall, "its pod for small"},
		{"a DaemonSet runs on a cordoned node", nodes(1, "2") + node("small", "1", "", "unschedulable: true"), controller("DaemonSet", "agent", "2", "", ""), neitherFits, "1 more cpu on small"},
		{"a DaemonSet skips a node whose taint it does not tolerate", nodes(1, "2") + node("small", "1", "", "taints: [{key: k, effect: NoSchedule}]"), controller("DaemonSet", "agent", "2", "", ""), bothFit, ""},
		{"a Deployment may take a DaemonSet's room", node("n1", "1", "", "") + node("n2", "2", "", ""), controller("DaemonSet", "agent", "1", "", "") + deployment("web", "1", recreate, ""), bothAtRisk, "its pod for n1"},
		{"a Job's pods take turns", nodes(1, "1"), job("j", "1", "parallelism: 3, completions: 1000"), bothFit, ""},
		{"a Job that fits only if it goes first", nodes(1, "2"), job("j", "2", "") + deployment("web", "1", "", ""), bothAtRisk, ""},
		{"a suspended Job makes no pods", nodes(1, "1"), job("j", "2", "suspend: true"), bothFit, "stays suspended"},
		{"a CronJob runs one Job", nodes(1, "1"), object("batch/v1", "CronJob", "c", "spec: {jobTemplate: {spec: {template: {spec: "+podSpec("2", "")+"}}}}"), neitherFits, "insufficient cpu"},
		{"more replicas than can be counted out", nodes(2, "1"), deployment("web", "0", "replicas: 2000000000", ""), neitherFits, "places for 220"},
	})
}

func TestFilters(t *testing.T) {
	web := deployment("web", "1", recreate, "")
	notReady := strings.Replace(nodes(1, "1"), `"True"`, "Unknown", 1)
	port := func(fields string) string {
		return "initContainers: [{name: s, image: s, restartPolicy: Always, ports: [{containerPort: 80, " + fields + "}]}]"
	}
	runVerdictCases(t, []verdictCase{
		{"a cordon", node("n1", "1", "", "unschedulable: true") + node("n2", "650m", "", ""), web, neitherFits,
			"0/2 nodes are available: 1 cordoned, 1 insufficient cpu; on n2 it requests 1 cpu and 650m cpu is free | needs 350m more cpu on n2"},
		{"a node that is not Ready", notReady, web, neitherFits, "1 not ready"},
		{"PreferNoSchedule is no obstacle", node("n1", "1", "", "taints: [{key: k, effect: PreferNoSchedule}]"), web, bothFit, ""},
		{"nodeName passes a cordon", node("n1", "1", "", "unschedulable: true"), deployment("web", "1", recreate, "nodeName: n1"), bothFit, ""},
		{"nodeName does not pass a full node", nodes(2, "1"), deployment("web", "1", "replicas: 2", "nodeName: n1"), neitherFits, "didn't match nodeName"},
		{"the count of pods", strings.Replace(nodes(1, "9"), "110", "1", 1) + resident("r", "n1", "0", "", ""), web, neitherFits, "too many pods"},
		{"a pod that requests nothing fits an overcommitted node", nodes(1, "1") + resident("r", "n1", "2", "", ""), deployment("web", "0", "", ""), bothFit, ""},
		{"hostNetwork takes a container's port", nodes(1, "4") + resident("r", "n1", "0", "", port("hostPort: 80")), deployment("web", "1", recreate, "hostNetwork: true, "+port("")), neitherFits, "host port"},
		{"another protocol is another port", nodes(1, "4") + resident("r", "n1", "0", "", port("hostPort: 80")), deployment("web", "1", recreate, port("hostPort: 80, protocol: UDP")), bothFit, ""},
		{"anti-affinity within a revision lets a surge through", nodes(2, "4"), deployment("web", "1", "replicas: 2", affinity("podAntiAffinity", hostname, "web", perRevision)), bothFit, ""},
		{"anti-affinity by zone", nodes(6, "4"), deployment("web", "1", "replicas: 3", affinity("podAntiAffinity", "zone", "web", "")), onlyInstall, "places for 3"},
		{"anti-affinity does not see another namespace", nodes(1, "4") + resident("r", "n1", "0", "namespace: x, labels: {app: db}", ""), deployment("web", "1", "", affinity("podAntiAffinity", hostname, "db", "")), bothFit, ""},
		{"an empty namespaceSelector sees them all", nodes(1, "4") + resident("r", "n1", "0", "namespace: x, labels: {app: db}", ""), deployment("web", "1", "", affinity("podAntiAffinity", hostname, "db", "namespaceSelector: {}")), neitherFits, "anti-affinity"},
		{"a namespaceSelector needs the namespaces' labels", nodes(1, "4") + resident("r", "n1", "0", "namespace: x, labels: {app: db}", ""),
			deployment("web", "1", "", affinity("podAntiAffinity", hostname, "db", "namespaceSelector: {matchLabels: {team: a}}")), bothUnknown, "labels of namespace x"},
		{"affinity to a pod that never comes", nodes(2, "4"), deployment("web", "1", "", affinity("podAffinity", hostname, "db", "")), neitherFits, "pod affinity"},
		{"affinity to a pod that may pick a small node", nodes(1, "9") + node("small", "1", "", ""), deployment("db", "1", recreate, "") + deployment("web", "1", "", affinity("podAffinity", hostname, "db", "")), bothAtRisk, ""},
		{"a resident counts in a spread", nodes(1, "1") + node("n2", "0", "", "") + resident("r", "n1", "0", "labels: {app: web}", ""), deployment("web", "1", recreate, spreads(constraint(hostname, "web", ""))), neitherFits, "topology spread"},
		{"a spread leaves out the nodes that the pod does not select", nodes(3, "9"), deployment("web", "1", "replicas: 5", pinned("n1", "n2")+", "+spreads(constraint(hostname, "web", ""))), bothFit, ""},
		{"unless it ignores affinity", nodes(3, "9"), deployment("web", "1", "replicas: 5", pinned("n1", "n2")+", "+spreads(constraint(hostname, "web", "nodeAffinityPolicy: Ignore"))), neitherFits, "places for 2"},
		{"a spread that counts old pods may end with all new ones on a node", nodes(2, "4"), deployment("a", "1", "replicas: 3", spreads(constraint(hostname, "a", perRevision))) +
			deployment("b", "1", "replicas: 2", spreads(constraint(hostname, "b", ""))), "fits at-risk", ""},
		{"a spread's label is missing", nodes(2, "9"), deployment("web", "1", "", spreads(constraint("rack", "web", ""))), neitherFits, "lacked a topology spread label"},
	})
}

func TestResidents(t *testing.T) {
	web := deployment("web", "1", recreate, "")
	ownedBy := func(kind, name string) string {
		return "labels: {app: web}, ownerReferences: [{kind: " + kind + ", name: " + name + ", controller: true}]"
	}
	runVerdictCases(t, []verdictCase{
		{"the workload's own pods are removed", nodes(1, "1") + resident("r", "n1", "1", ownedBy("ReplicaSet", "web-5d4f"), ""), web, bothFit, "own pods are gone"},
		{"those of a workload with a longer name are not", nodes(1, "1") + resident("r", "n1", "1", ownedBy("ReplicaSet", "web-canary-5d4f"), ""), web, neitherFits, ""},
		{"nor those in another namespace", nodes(1, "1") + resident("r", "n1", "1", "namespace: x, "+ownedBy("ReplicaSet", "web-5d4f"), ""), web, neitherFits, ""},
		{"a terminating pod leaves", nodes(1, "1") + resident("r", "n1", "1", `deletionTimestamp: "2026-01-01T00:00:00Z"`, ""), web, bothFit, "terminating pods leave"},
		{"a pending pod takes no node's room", nodes(1, "1") + resident("r", "", "1", "", ""), web, bothFit, "pending"},
		{"another's Job may or may not leave", nodes(1, "1") + resident("r", "n1", "1", ownedBy("Job", "train"), ""), web, bothUnknown, "does-not-fit with, and fits without"},
		{"which does not matter with room", nodes(1, "2") + resident("r", "n1", "1", ownedBy("Job", "train"), ""), web, bothFit, ""},
		{"a bare Pod may be its own resident", nodes(1, "1") + resident("p", "n1", "1", "labels: {app: p}", ""), resident("p", "", "1", "labels: {app: p}", ""), bothUnknown, "bare Pod"},
	})
}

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
		{"other pods use up a quota", roomy + quota(`hard: {cpu: "3"}`) + resident("r", "", "500m", "", ""), web, onlyInstall, "raise cpu in ResourceQuota q to 3500m"},
		{"a quota's status counts pods that were not exported", roomy + object("v1", "ResourceQuota", "q", `spec: {hard: {pods: "3"}}, status: {used: {pods: "2"}}`), web, neitherFits, "other pods use 2"},
		{"the manifests' quota replaces the cluster's", roomy + quota(`hard: {pods: "1"}`), web + quota(`hard: {pods: "3"}`), bothFit, ""},
		{"a quota refuses a pod that leaves its resource unset", roomy, web + quota(`hard: {limits.memory: 1Gi}`), neitherFits, "not set for container app"},
		{"a quota of another scope", roomy, web + quota(`hard: {pods: "0"}, scopes: [BestEffort]`), bothFit, ""},
		{"a quota for the default priority class", roomy + object("scheduling.k8s.io/v1", "PriorityClass", "usual", "globalDefault: true"),
			web + quota(`hard: {pods: "0"}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [usual]}]}`), neitherFits, "allows 0"},
		{"a rollout needs a second ReplicaSet", roomy, web + quota(`hard: {count/replicasets.apps: "1"}`), onlyInstall, "count/replicasets.apps"},
		{"Pod Security", roomy + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {pod-security.kubernetes.io/enforce: baseline}}}\n", with("hostPID: true"), neitherFits, "host namespaces"},
		{"LimitRanges that disagree", roomy + limits("a", "500m") + limits("b", "2"), web, bothUnknown, "several LimitRanges"},
		{"a PriorityClass that was not exported", roomy, with("priorityClassName: high"), bothUnknown, "PriorityClass high"},
		{"a PriorityClass that does not exist", roomy + list("PriorityClass"), with("priorityClassName: high"), neitherFits, "no PriorityClass high"},
		{"a built-in PriorityClass", roomy, with("priorityClassName: system-node-critical"), bothFit, ""},
		{"a preemptionPolicy that is not the class's", roomy, with("priorityClassName: low, preemptionPolicy: Never") + object("scheduling.k8s.io/v1", "PriorityClass", "low", "value: -1"), neitherFits, "preemptionPolicy"},
		{"a RuntimeClass that was not exported", roomy, with("runtimeClassName: vm"), bothUnknown, "RuntimeClass vm"},
		{"a RuntimeClass that does not exist", roomy + list("RuntimeClass"), with("runtimeClassName: vm"), neitherFits, "no RuntimeClass vm"},
		{"a ServiceAccount that was not exported", roomy, with("serviceAccountName: app"), bothFit, "ServiceAccount default/app exists"},
		{"a ServiceAccount that does not exist", roomy + object("v1", "ServiceAccount", "default", ""), with("serviceAccountName: app"), neitherFits, "no ServiceAccount app"},
		{"a new namespace without its ServiceAccount", roomy, with("serviceAccountName: app") + object("v1", "Namespace", "default", ""), bothUnknown, "not its ServiceAccount"},
	})
}

func TestWhatIsNotModelledIsUnknown(t *testing.T) {
	roomy := nodes(2, "9")
	claim := "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
	runVerdictCases(t, []verdictCase{
		{"a claim", roomy, deployment("web", "1", "", claim), bothUnknown, "persistent volume claim"},
		{"a claim on a pod that is too large anyway", roomy, deployment("web", "10", "", claim), neitherFits, "insufficient cpu"},
		{"claim templates", roomy, controller("StatefulSet", "db", "1", "volumeClaimTemplates: [{metadata: {name: v}}]", ""), bothUnknown, "claim"},
		{"resource claims", roomy, deployment("web", "1", "", "resourceClaims: [{name: gpu}]"), bothUnknown, "resource claims"},
		{"scheduling gates", roomy, deployment("web", "1", "", "schedulingGates: [{name: g}]"), bothUnknown, "gates"},
		{"another scheduler need not heed anti-affinity", roomy, deployment("web", "1", "replicas: 3", "schedulerName: x, "+affinity("podAntiAffinity", hostname, "web", "")), bothUnknown, "scheduler x"},
		{"a custom resource that makes pods", roomy, deployment("web", "1", "", "") + object("example.com/v1", "Redis", "r", "spec: {cluster: {replicas: 3}}"), bothUnknown, "operator"},
		{"a selector of one StatefulSet pod", roomy, controller("StatefulSet", "db", "1", "", affinity("podAntiAffinity", hostname, "db", "matchLabelKeys: [apps.kubernetes.io/pod-index]")), bothUnknown, "pod-index"},
		{"an invalid operator", roomy, deployment("web", "1", "", "tolerations: [{key: k, operator: Exist}]"), bothUnknown, `"Exist" is not a valid operator`},
		{"an invalid quota scope", roomy, deployment("web", "1", "", "") + quota("scopes: [Best]"), bothUnknown, `"Best" is not a quota scope`},
		{"a custom autoscaler", roomy, deployment("web", "1", "", "") + object("example.com/v1", "Scaler", "s", "spec: {scaleTargetRef: {name: web}}"), bothUnknown, "operator"},
		{"no nodes", resident("r", "n1", "1", "", ""), deployment("web", "1", "", ""), bothUnknown, "no nodes"},
	})
}

func TestLargeRunsGetAnAnswer(t *testing.T) {
	each := func(count int, cpu, spec string, pod func(name string) string) string {
		return repeat(count, func(name string) string { return deployment(name, cpu, spec, pod(name)) })
	}
	plain := func(string) string { return "" }
	byHost := func(name string) string { return spreads(constraint(hostname, name, "")) }
	rendered := func(name string) string {
		return pinned("n1", "n2") + ", " + spreads(constraint(hostname, name, "minDomains: 2, "+perRevision))
	}
	tainted := node("control", "4", "", "taints: [{key: control, effect: NoSchedule}]")
	runVerdictCases(t, []verdictCase{
		{"50 Deployments of 10, spread over 100 nodes", nodes(100, "4"), each(50, "250m", "replicas: 10", byHost), bothFit, ""},
		{"with a tainted node among them", nodes(100, "4") + tainted, each(50, "250m", "replicas: 10", byHost), bothFit, ""},
		{"at 80 percent of the cluster", nodes(100, "4"), each(50, "640m", "replicas: 10", byHost), bothFit, ""},
		{"at more than all of it", nodes(100, "4"), each(50, "900m", "replicas: 10", byHost), neitherFits, "more cpu"},
		{"spread over zones as well", nodes(100, "4"), each(50, "100m", "replicas: 10", func(name string) string {
			return spreads(constraint(hostname, name, ""), constraint("zone", name, ""))
		}), bothFit, ""},
		{"kept apart by anti-affinity", nodes(100, "4"), each(50, "250m", "replicas: 10", func(name string) string { return affinity("podAntiAffinity", hostname, name, "") }), bothFit, ""},
		{"each following the first by zone", nodes(100, "8"), each(20, "250m", "replicas: 10", func(string) string { return affinity("podAffinity", "zone", "w0", "") }), bothFit, ""},
		{"more replicas than nodes", nodes(5, "64"), each(20, "250m", "replicas: 12", byHost), bothFit, ""},
		{"beside DaemonSets", nodes(100, "4"), each(50, "250m", "replicas: 10", plain) + controller("DaemonSet", "agent", "0", "", "") + controller("DaemonSet", "logs", "0", "", ""), bothFit, ""},
		{"which can fill a zone that another needs", nodes(100, "4"), each(50, "250m", "replicas: 10", plain) +
			deployment("zoned", "1", "replicas: 3, "+noSurge, affinity("podAntiAffinity", "zone", "zoned", "")), bothAtRisk, ""},
		{"one of which cannot surge", nodes(100, "8"), each(50, "250m", "replicas: 10", plain) +
			deployment("zoned", "1", "replicas: 3", affinity("podAntiAffinity", "zone", "zoned", "")), onlyInstall, "places for 3"},
		{"rendered, with a quota equal to the peak", nodes(100, "8"), each(20, "100m", "replicas: 2", rendered) + quota(`hard: {pods: "60", requests.cpu: "6"}`), bothFit, ""},
		{"rendered, when one node could not hold it all", nodes(100, "4"), each(12, "150m", "replicas: 4", rendered), bothFit, ""},
		{"rendered, and too large", nodes(100, "2"), each(20, "150m", "replicas: 2", rendered), neitherFits, "on n1, n2"},
		{"one pod that small ones can crowd out", nodes(20, "4"), each(30, "500m", "replicas: 2", plain) + deployment("large", "3500m", recreate, ""), bothAtRisk, "3500m cpu"},
	})
}

func TestRealApplications(t *testing.T) {
	demo, podinfo := []string{"app-microservices-demo", "kubernetes-manifests.yaml"}, []string{"app-podinfo", "webapp"}
	corpus := func(path ...string) []load.Source { return []load.Source{{Path: testutil.Corpus(t, path...)}} }
	inv := readInventory(t, corpus("nodes-digitalocean", "nodes.json"))
	for _, app := range [][]string{demo, podinfo} {
		if proof, findings := Prove(inv, readManifests(t, corpus(app...)), Options{}); verdicts(proof) != bothFit {
			t.Errorf("%s: got %s: %v", app[0], verdicts(proof), findings)
		}
	}
	inv.Nodes = inv.Nodes[len(inv.Nodes)-1:]
	proof, findings := Prove(inv, readManifests(t, corpus(demo...)), Options{})
	if fix := findings[len(findings)-1].Fix; verdicts(proof) != neitherFits || fix != "needs at least 570m more cpu on smallnode-3i74t" {
		t.Errorf("on the small node alone: got %s, %q", verdicts(proof), fix)
	}
}

func TestAProofShowsPlacementAndLoad(t *testing.T) {
	proof, _ := prove(t, nodes(2, "4")+node("n3", "100m", "", "")+resident("r", "n1", "1", "", ""), deployment("web", "500m", "replicas: 2", ""))
	const web = "Deployment/default/web"
	want := []v1alpha1.PodPlacement{{Pod: "web-0", Node: "n2", Workload: web}, {Pod: "web-1", Node: "n1", Workload: web}}
	if diff := cmp.Diff(want, proof.Scenarios.Install.Placement); diff != "" {
		t.Errorf("placement (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(map[string][]string{web: {"n1", "n2"}}, proof.FeasibleNodes); diff != "" {
		t.Errorf("feasible nodes (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(v1alpha1.ResourceUsage{Name: "cpu", Allocatable: 4000, Peak: 1000}, proof.NodeUsage[1].Resources[0]); diff != "" {
		t.Errorf("n2 at its peak (-want +got):\n%s", diff)
	}
}

func TestAtRiskShowsTheFailingOrder(t *testing.T) {
	proof, _ := prove(t, node("n1", "3", "", "")+node("n2", "2", "", ""), deployment("small", "2", recreate, "")+deployment("big", "3", recreate, ""))
	if diff := cmp.Diff([]string{"small-0 is scheduled on n1"}, proof.Scenarios.Install.FailingOrder); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheOrderOfFilesChangesNothing(t *testing.T) {
	a, b := deployment("a", "1", "replicas: 2", ""), controller("StatefulSet", "b", "1500m", "replicas: 2", "")
	first, _ := prove(t, nodes(3, "2"), a+b)
	second, _ := prove(t, nodes(3, "2"), b+a)
	if diff := cmp.Diff(first, second); diff != "" {
		t.Error(diff)
	}
}

func TestNodeLoss(t *testing.T) {
	budget := func(name, spec string) string {
		return object("policy/v1", "PodDisruptionBudget", name, "spec: {selector: {matchLabels: {app: web}}, "+spec+"}")
	}
	one, two := deployment("web", "1", recreate, ""), deployment("web", "1", "replicas: 2, "+noSurge, "")
	type outcome struct {
		Surviving         int
		CanMove, CanDrain bool
	}
	for _, c := range []struct {
		name, exports, manifests string
		want                     outcome
	}{
		{"one replica and minAvailable 1 allow no drain", nodes(2, "2"), one + budget("b", "minAvailable: 1"), outcome{0, true, false}},
		{"two replicas do", nodes(2, "2"), two + budget("b", "minAvailable: 1"), outcome{1, true, true}},
		{"a percentage is rounded up", nodes(2, "2"), two + budget("b", "minAvailable: 51%"), outcome{1, true, false}},
		{"the cluster's budget counts too", nodes(2, "2") + budget("b", "maxUnavailable: 0"), two, outcome{1, true, false}},
		{"two budgets forbid eviction", nodes(2, "2"), two + budget("a", "minAvailable: 1") + budget("b", "minAvailable: 1"), outcome{1, true, false}},
		{"full nodes take no more", nodes(2, "1"), two, outcome{1, false, true}},
		{"a second eviction waits for a replacement", nodes(1, "2"), two + budget("b", "maxUnavailable: 1"), outcome{0, false, false}},
		{"a lost node stays a domain", nodes(2, "9"), deployment("web", "1", "replicas: 2", spreads(constraint(hostname, "web", ""))), outcome{1, false, true}},
		{"unless taints are honoured", nodes(2, "9"), deployment("web", "1", "replicas: 2", spreads(constraint(hostname, "web", "nodeTaintsPolicy: Honor"))), outcome{1, true, true}},
		{"nothing replaces a bare Pod", nodes(2, "9"), resident("p", "", "1", "", ""), outcome{0, false, true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			proof, _ := prove(t, c.exports, c.manifests)
			loss := proof.NodeLoss[0]
			if diff := cmp.Diff(c.want, outcome{loss.Workloads[0].Surviving, loss.CanMove, loss.DrainAllowed}); diff != "" {
				t.Errorf("%v (-want +got):\n%s", loss.Reasons, diff)
			}
		})
	}
}

func BenchmarkProve(b *testing.B) {
	inv := readInventory(b, source(nodes(100, "4")))
	objects := readManifests(b, source(repeat(50, func(name string) string {
		return deployment(name, "250m", "replicas: 10", spreads(constraint(hostname, name, "")))
	})))
	for b.Loop() {
		Prove(inv, objects, Options{})
	}
}
