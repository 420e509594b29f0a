package prove

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func TestControllers(t *testing.T) {
	surging := "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"
	autoscaler := object("autoscaling/v2", "HorizontalPodAutoscaler", "h",
		"spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 3}")
	runVerdictCases(t, []verdictCase{
		{"three replicas round maxUnavailable down to none", nodes(1, "3"), deployment("web", "1", "replicas: 3", ""), onlyInstall,
			"4 pods (3 + 1 surge)"},
		{"four replicas may have one down", nodes(1, "4"), deployment("web", "1", "replicas: 4", ""), bothFit, ""},
		{"a percentage that rounds to nothing with no surge becomes one", nodes(1, "2"),
			deployment("web", "1", "replicas: 2, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}", ""), bothFit, ""},
		{"Recreate needs no spare room", nodes(1, "2"), deployment("web", "1", "replicas: 2, "+recreate, ""), bothFit, ""},
		{"a paused Deployment does not roll", nodes(1, "1"), deployment("web", "1", "paused: true", ""), bothFit, ""},
		{"workloads take turns at one spare place", nodes(1, "3"), deployment("a", "1", "", "") + deployment("b", "1", "", ""), bothFit, ""},
		{"a surge fits only while another workload is down", nodes(1, "2"), deployment("a", "1", recreate, "") + deployment("b", "1", "", ""),
			"fits at-risk", ""},
		{"an autoscaler stands at its maximum", nodes(1, "2"), deployment("web", "1", "", "") + autoscaler, neitherFits, "needs 3 pods"},
		{"no replicas need no node", nodes(1, "1"), deployment("web", "9", "replicas: 0", "schedulerName: other"), bothFit, ""},
		{"a StatefulSet replaces its pods in place", nodes(2, "1"), controller("StatefulSet", "db", "1", "replicas: 2", ""), bothFit, ""},
		{"a ReplicaSet does not roll", nodes(1, "1"), controller("ReplicaSet", "rs", "1", "", ""), bothFit, ""},
		{"a DaemonSet replaces its pods in place", nodes(3, "1"), controller("DaemonSet", "agent", "1", "", ""), bothFit, ""},
		{"a DaemonSet's surge needs room on every node", nodes(2, "2") + node("small", "1", "", ""),
			controller("DaemonSet", "agent", "1", surging, ""), onlyInstall, "its pod for small"},
		{"a DaemonSet runs on a cordoned node", nodes(1, "2") + node("small", "1", "", "unschedulable: true"),
			controller("DaemonSet", "agent", "2", "", ""), neitherFits, "on small it requests 2 cpu"},
		{"a DaemonSet skips a node whose taint it does not tolerate", nodes(1, "2") +
			node("small", "1", "", "taints: [{key: k, effect: NoSchedule}]"), controller("DaemonSet", "agent", "2", "", ""), bothFit, ""},
		{"a Deployment may take a DaemonSet's room", node("n1", "1", "", "") + node("n2", "2", "", ""),
			controller("DaemonSet", "agent", "1", "", "") + deployment("web", "1", recreate, ""), bothAtRisk, "its pod for n1"},
		{"a Job's pods take turns", nodes(1, "1"), job("j", "1", "parallelism: 3, completions: 1000"), bothFit, ""},
		{"a Job that fits only if it goes first", nodes(1, "2"), job("j", "2", "") + deployment("web", "1", "", ""), bothAtRisk, ""},
		{"a suspended Job makes no pods", nodes(1, "1"), job("j", "2", "suspend: true"), bothFit, "stays suspended"},
		{"a CronJob runs one Job", nodes(1, "1"), object("batch/v1", "CronJob", "c",
			"spec: {jobTemplate: {spec: {template: {spec: "+podSpec("2", "")+"}}}}"), neitherFits, "insufficient cpu"},
		{"more replicas than can be counted out", nodes(2, "1"), deployment("web", "0", "replicas: 2000000000", ""), neitherFits,
			"can take only 220"},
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
			"0/2 nodes are available: 1 cordoned, 1 insufficient cpu; on n2 it requests 1 cpu and 650m cpu is free"},
		{"a node that is not Ready", notReady, web, neitherFits, "1 not ready"},
		{"PreferNoSchedule is no obstacle", node("n1", "1", "", "taints: [{key: k, effect: PreferNoSchedule}]"), web, bothFit, ""},
		{"nodeName passes a cordon", node("n1", "1", "", "unschedulable: true"), deployment("web", "1", recreate, "nodeName: n1"), bothFit, ""},
		{"nodeName does not pass a full node", nodes(2, "1"), deployment("web", "1", "replicas: 2", "nodeName: n1"), neitherFits,
			"didn't match nodeName"},
		{"the count of pods", strings.Replace(nodes(1, "9"), "110", "1", 1) + resident("r", "n1", "0", "", ""), web, neitherFits,
			"too many pods"},
		{"a pod that requests nothing fits an overcommitted node", nodes(1, "1") + resident("r", "n1", "2", "", ""),
			deployment("web", "0", "", ""), bothFit, ""},
		{"hostNetwork takes a container's port", nodes(1, "4") + resident("r", "n1", "0", "", port("hostPort: 80")),
			deployment("web", "1", recreate, "hostNetwork: true, "+port("")), neitherFits, "host port"},
		{"another protocol is another port", nodes(1, "4") + resident("r", "n1", "0", "", port("hostPort: 80")),
			deployment("web", "1", recreate, port("hostPort: 80, protocol: UDP")), bothFit, ""},
		{"anti-affinity within a revision lets a surge through", nodes(2, "4"),
			deployment("web", "1", "replicas: 2", affinity("podAntiAffinity", hostname, "web", perRevision)), bothFit, ""},
		{"anti-affinity by zone", nodes(6, "4"), deployment("web", "1", "replicas: 3", affinity("podAntiAffinity", "zone", "web", "")),
			onlyInstall, "can take only 3"},
		{"anti-affinity does not see another namespace", nodes(1, "4") + resident("r", "n1", "0", "namespace: x, labels: {app: db}", ""),
			deployment("web", "1", "", affinity("podAntiAffinity", hostname, "db", "")), bothFit, ""},
		{"an empty namespaceSelector sees them all", nodes(1, "4") + resident("r", "n1", "0", "namespace: x, labels: {app: db}", ""),
			deployment("web", "1", "", affinity("podAntiAffinity", hostname, "db", "namespaceSelector: {}")), neitherFits, "anti-affinity"},
		{"a namespaceSelector needs the namespaces' labels", nodes(1, "4") + resident("r", "n1", "0", "namespace: x, labels: {app: db}", ""),
			deployment("web", "1", "", affinity("podAntiAffinity", hostname, "db",
				"namespaceSelector: {matchLabels: {team: a}}")), bothUnknown, "labels of namespace x"},
		{"affinity to a pod that never comes", nodes(2, "4"), deployment("web", "1", "", affinity("podAffinity", hostname, "db", "")),
			neitherFits, "pod affinity"},
		{"affinity to a pod that may pick a small node", nodes(1, "9") + node("small", "1", "", ""),
			deployment("db", "1", recreate, "") + deployment("web", "1", "", affinity("podAffinity", hostname, "db", "")), bothAtRisk, ""},
		{"a resident counts in a spread", nodes(1, "1") + node("n2", "0", "", "") + resident("r", "n1", "0", "labels: {app: web}", ""),
			deployment("web", "1", recreate, spreads(constraint(hostname, "web", ""))), neitherFits, "topology spread"},
		{"a spread leaves out the nodes that the pod does not select", nodes(3, "9"),
			deployment("web", "1", "replicas: 5", pinned("n1", "n2")+", "+spreads(constraint(hostname, "web", ""))), bothFit, ""},
		{"unless it ignores affinity", nodes(3, "9"), deployment("web", "1", "replicas: 5",
			pinned("n1", "n2")+", "+spreads(constraint(hostname, "web", "nodeAffinityPolicy: Ignore"))), neitherFits, "can take only 2"},
		{"a spread that counts old pods may end with all new ones on a node", nodes(2, "4"),
			deployment("a", "1", "replicas: 3", spreads(constraint(hostname, "a", perRevision))) +
				deployment("b", "1", "replicas: 2", spreads(constraint(hostname, "b", ""))), "fits at-risk", ""},
		{"a spread's label is missing", nodes(2, "9"), deployment("web", "1", "", spreads(constraint("rack", "web", ""))), neitherFits,
			"lacked a topology spread label"},
	})
}

func TestResidents(t *testing.T) {
	web := deployment("web", "1", recreate, "")
	ownedBy := func(kind, name string) string {
		return "labels: {app: web}, ownerReferences: [{kind: " + kind + ", name: " + name + ", controller: true}]"
	}
	runVerdictCases(t, []verdictCase{
		{"the workload's own pods are removed", nodes(1, "1") + resident("r", "n1", "1", ownedBy("ReplicaSet", "web-5d4f"), ""), web, bothFit,
			"start without the workloads"},
		{"those of a workload with a longer name are not", nodes(1, "1") + resident("r", "n1", "1", ownedBy("ReplicaSet", "web-canary-5d4f"), ""),
			web, neitherFits, ""},
		{"nor those in another namespace", nodes(1, "1") + resident("r", "n1", "1", "namespace: x, "+ownedBy("ReplicaSet", "web-5d4f"), ""), web,
			neitherFits, ""},
		{"a terminating pod leaves", nodes(1, "1") + resident("r", "n1", "1", `deletionTimestamp: "2026-01-01T00:00:00Z"`, ""), web, bothFit,
			"terminating pods leave"},
		{"a pending pod takes no node's room", nodes(1, "1") + resident("r", "", "1", "", ""), web, bothFit, "pending"},
		{"another's Job may or may not leave", nodes(1, "1") + resident("r", "n1", "1", ownedBy("Job", "train"), ""), web, bothUnknown,
			"pods stay, and fits once they have gone"},
		{"which does not matter with room", nodes(1, "2") + resident("r", "n1", "1", ownedBy("Job", "train"), ""), web, bothFit, ""},
		{"a bare Pod may be its own resident", nodes(1, "1") + resident("p", "n1", "1", "labels: {app: p}", ""),
			resident("p", "", "1", "labels: {app: p}", ""), bothUnknown, "bare Pod"},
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
	proof, _ := Prove(inv, readManifests(t, corpus(demo...)), Options{})
	if said := proof.Scenarios.Install.Reasons[0]; verdicts(proof) != neitherFits || !strings.Contains(said, "570m cpu too little") {
		t.Errorf("on the small node alone: got %s, %q", verdicts(proof), said)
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
