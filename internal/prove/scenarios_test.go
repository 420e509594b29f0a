package prove

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// running returns a pod of a Deployment, or of another kind of controller, on each of the nodes.
func running(kind, name, cpu, pod string, on ...string) (pods string) {
	owner := name
	if kind == "Deployment" {
		kind, owner = "ReplicaSet", name+"-5d4f"
	}
	for i, node := range on {
		const metadata = `labels: {app: %s, apps.kubernetes.io/pod-index: "%d"}, ownerReferences: [{kind: %s, name: %s, controller: true}]`
		pods += resident(fmt.Sprint(name, "-", i), node, cpu, fmt.Sprintf(metadata, name, i, kind, owner), pod)
	}
	return pods
}

func budget(spec string) string {
	return object("policy/v1", "PodDisruptionBudget", "b", "spec: {selector: {matchLabels: {app: web}}, "+spec+"}")
}

func TestUpgrades(t *testing.T) {
	web := deployment("web", "1", "", "")
	full := nodes(1, "1") + running("Deployment", "web", "1", "", "n1")
	runScenario(t, "upgrade", []verdictCase{
		{"an unchanged template does not roll", full + web, web, "fits", ""},
		{"one that the inventory does not show is taken to", full, web, "does-not-fit", "does not show whether its template has changed"},
		{"old pods keep their own requests", nodes(1, "3") + running("Deployment", "web", "2500m", "", "n1"), web, "does-not-fit",
			"500m cpu is free"},
		{"Recreate frees them first", full, deployment("web", "1", recreate, ""), "fits", ""},
		{"scaling down frees them too", nodes(1, "2") + running("Deployment", "web", "1", "", "n1", "n1"),
			deployment("web", "1", "replicas: 1", ""), "fits", ""},
		{"a manifest with no replicas leaves them", nodes(1, "2") + running("Deployment", "web", "1", "", "n1", "n1"), web, "does-not-fit",
			"new pod 1 of 2"},
		{"the old template is scaled up first", nodes(1, "2") + running("Deployment", "web", "1", "", "n1"),
			deployment("web", "500m", "replicas: 2", ""), "at-risk", "new pod 1 of 2"},
		{"a selector that no longer matches the pods", nodes(1, "9") + running("Deployment", "web", "1", "", "n1"),
			strings.ReplaceAll(web, "app: web", "app: www"), "does-not-fit", "immutable"},
		{"an unchanged pod stays on a cordoned node",
			node("n1", "1", "", "unschedulable: true") + running("Deployment", "web", "1", "", "n1") + web, web, "fits", ""},
		{"a StatefulSet replaces its highest ordinal first",
			node("a", "2", "", "") + node("b", "1", "", "") + running("StatefulSet", "db", "1", "", "a", "b"),
			controller("StatefulSet", "db", "2", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", ""), "does-not-fit", ""},
		{"a DaemonSet's pod leaves a node that it no longer selects", nodes(2, "1") + running("DaemonSet", "agent", "1", "", "n1", "n2"),
			controller("DaemonSet", "agent", "1", "", "nodeSelector: {zone: z0}") + web, "at-risk", ""},
		{"the old pod holds the disk", nodes(4, "1") + zonalClass(4, 9, waits) + claim("data", "ReadWriteOnce", "") +
			running("Deployment", "web", "1", mounts, "n1"), deployment("web", "1", "", mounts), "does-not-fit", "Multi-Attach"},
		{"a quota that would refuse a new pod need not stop an unchanged one", full + web, web + quota("hard: {limits.cpu: 9}"), "unknown", ""},
		{"an ordered StatefulSet waits for an old pod that is pending", nodes(1, "2") + running("StatefulSet", "db", "3", "", ""),
			controller("StatefulSet", "db", "1", "", ""), "unknown", "waits for that pod"},
		{"old pods hold the quota", nodes(1, "9") + running("Deployment", "web", "2", "", "n1"), web + quota(`hard: {cpu: "2"}`), "does-not-fit",
			"to 3"},
	})
}

func TestDrains(t *testing.T) {
	two := deployment("web", "1", "replicas: 2", "")
	runScenario(t, "drain", []verdictCase{
		{"a budget lets one pod go at a time", nodes(2, "2"), two + budget("maxUnavailable: 1"), "fits", ""},
		{"a budget that allows none", nodes(200, "2"), two + budget("minAvailable: 2"), "does-not-fit", "lets 0 of 2 pods be down"},
		{"a budget of the cluster counts too", nodes(2, "2") + budget("maxUnavailable: 0"), two, "does-not-fit", ""},
		{"some installs leave a node that cannot be drained", node("a", "2", "", "") + node("b", "2", "", "") + node("c", "2", "", ""),
			two + deployment("big", "2", "", ""), "at-risk", "is drained"},
		{"running pods are where they are", nodes(3, "2") + running("Deployment", "web", "1", "", "n1", "n1") +
			running("Deployment", "big", "2", "", "n2"),
			two + deployment("big", "2", "", ""), "fits", ""},
		{"and may be in the way", nodes(3, "2") + running("Deployment", "web", "1", "", "n1", "n3") + running("Deployment", "big", "2", "", "n2"),
			two + deployment("big", "2", "", ""), "does-not-fit", "when n2 is drained"},
		{"a running workload is drained at the size that its autoscaler has given it",
			nodes(2, "4") + running("Deployment", "web", "1", "", "n1"),
			deployment("web", "1", "", "") + budget("minAvailable: 1") + object("autoscaling/v2", "HorizontalPodAutoscaler", "h",
				"spec: {scaleTargetRef: {kind: Deployment, name: web}, maxReplicas: 3}"), "does-not-fit", "lets 0 of 1 pod be down"},
		{"a budget on a DaemonSet alone is in no eviction's way", nodes(2, "1"),
			controller("DaemonSet", "web", "1", "", "") + budget("maxUnavailable: 1"), "fits", ""},
		{"a DaemonSet's pods stay", nodes(1, "1"), controller("DaemonSet", "agent", "1", "", ""), "fits", ""},
		{"a pod that tolerates the cordon may come back", nodes(2, "2"), deployment("web", "1", "", "tolerations: [{operator: Exists}]"),
			"at-risk", "comes back"},
		{"nothing replaces a bare Pod", nodes(2, "2"), resident("p", "", "1", "", ""), "does-not-fit", "bare Pod"},
		{"a volume holds its pod to a zone of one node", nodes(3, "4") + zonalClass(3, 9, waits), database("1", "", ""), "does-not-fit",
			"claim data-db-0"},
		{"but not to one of two", nodes(6, "4") + zonalClass(6, 9, waits), database("1", "replicas: 3", ""), "fits", ""},
		{"a cordoned node is still a domain, whatever else runs", nodes(12, "4"),
			repeat(9, func(name string) string { return sized(name, 4, 500, 1) }) +
				deployment("web", "1", "replicas: 12", spreads(constraint(hostname, "web", ""))), "does-not-fit", "nodeTaintsPolicy: Honor"},
		{"a spread that honours taints forgets the node", nodes(100, "4"),
			deployment("web", "1", "replicas: 100", spreads(constraint(hostname, "web", "nodeTaintsPolicy: Honor"))), "fits", ""},
	})
}

func TestVerdictsAreThoseOfTheProof(t *testing.T) {
	inv := readInventory(t, source(nodes(1, "1")+running("Deployment", "web", "1", "", "n1")))
	objects := readManifests(t, source(deployment("web", "1", "", "")))
	want := map[string]v1alpha1.Fit{"install": v1alpha1.Fits, "rollout": v1alpha1.DoesNotFit, "upgrade": v1alpha1.DoesNotFit}
	if got, _ := Verdicts(inv, objects, Options{}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, _ := Verdicts(inv, objects, Options{OnlyFits: true}); len(got) != 2 || got["rollout"] == v1alpha1.Fits {
		t.Errorf("got %v, want it to stop at the rollout", got)
	}
}
