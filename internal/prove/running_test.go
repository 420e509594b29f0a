package prove

import (
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// withStatus gives the last of some documents a status.
func withStatus(documents, status string) string {
	return strings.TrimSuffix(documents, "}\n") + ", status: {" + status + "}}\n"
}

const unready = `conditions: [{type: Ready, status: "False"}]`

func autoscaler(spec string) string {
	return object("autoscaling/v2", "HorizontalPodAutoscaler", "h", "spec: {scaleTargetRef: {kind: Deployment, name: web}, "+spec+"}")
}

func TestARefusedChangeIsProvedThoughNoPodRuns(t *testing.T) {
	web := deployment("web", "1", "replicas: 0", "")
	for _, c := range []struct {
		name, has, manifests string
		refused              bool
	}{
		{"a finished Job", job("migrate", "1", ""), job("migrate", "2", ""), true},
		{"an unchanged one", job("migrate", "1", ""), job("migrate", "1", ""), false},
		{"a workload that is scaled to zero", web, strings.ReplaceAll(web, "app: web", "app: www"), true},
	} {
		proof, _ := prove(t, nodes(1, "4")+c.has, c.manifests)
		if upgrade := proof.Scenarios.Upgrade; (upgrade != nil) != c.refused || c.refused && upgrade.Verdict != v1alpha1.DoesNotFit {
			t.Errorf("%s: got the upgrade %+v", c.name, upgrade)
		}
	}
}

func TestUpgradesOfAClusterThatIsAmiss(t *testing.T) {
	web, inPlace := deployment("web", "1", "", ""), deployment("web", "3", noSurge, "")
	old := running("Deployment", "web", "3", "", "n1")
	dead := node("a", "4", "", "taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]") + node("b", "4", "", "")
	begun := nodes(1, "9") + withStatus(running("Deployment", "web", "1", "", "n1", "n1"), unready) +
		withStatus(web, "replicas: 2, updatedReplicas: 1")
	daemon := "ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]"
	defaults := object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, default: {memory: 70Gi}}]}")
	runScenario(t, "upgrade", []verdictCase{
		{"replicas stay although none of them has a node", nodes(1, "2") + deployment("web", "1", "replicas: 3", ""), web, "does-not-fit", ""},
		{"and although there are none", nodes(1, "2") + deployment("web", "1", "replicas: 0", ""), deployment("web", "9", "", ""), "fits", ""},
		{"a pending pod may take an old pod's room", nodes(1, "4") + old + resident("p", "", "2", "", ""), inPlace, "unknown", "leaves on n1"},
		{"unless it is too large for that", nodes(1, "4") + old + resident("p", "", "5", "", ""), inPlace, "fits", ""},
		{"or waits for something else than room", nodes(2, "4") + old + resident("p", "", "2", "", ""), inPlace, "fits", ""},
		{"or no pod leaves", nodes(1, "4") + old + inPlace + resident("p", "", "2", "", ""), inPlace, "fits", ""},
		{"a DaemonSet's has no other node", nodes(2, "4") + old + resident("p", "", "2", daemon, ""), inPlace, "unknown", "leaves on n1"},
		{"a StatefulSet waits for its pod on an unreachable node", dead + running("StatefulSet", "db", "1", "", "a"),
			controller("StatefulSet", "db", "1", "", ""), "unknown", "unreachable"},
		{"a rolling Deployment does not", dead + running("Deployment", "web", "1", "", "a"), web, "fits", ""},
		{"new ordinals must run before the old ones go", nodes(1, "1") + running("StatefulSet", "db", "1", "", "n1"),
			controller("StatefulSet", "db", "1", "ordinals: {start: 1}", ""), "unknown", "outside its ordinals"},
		{"old pods that are pending hold quota", nodes(1, "4") + running("Deployment", "web", "5", "", "") + quota("hard: {cpu: 5}"), web,
			"unknown", "pending hold 5 cpu"},
		{"which a large one can spare", nodes(1, "4") + running("Deployment", "web", "5", "", "") + quota("hard: {cpu: 7}"), web, "fits", ""},
		{"an update to this template waits for a pod", begun, web, "unknown", "has begun"},
		{"which another template replaces", begun, deployment("web", "2", "", ""), "fits", ""},
		{"a further pod meets a newer LimitRange", nodes(1, "4") + web + running("Deployment", "web", "1", "", "n1") + defaults,
			deployment("web", "1", "replicas: 2", ""), "does-not-fit", "70Gi"},
		{"which is nothing to those that run", nodes(1, "4") + web + running("Deployment", "web", "1", "", "n1") + defaults, web, "fits", ""},
	})
}

func TestDrainsOfAClusterThatIsAmiss(t *testing.T) {
	two, db := deployment("web", "1", "replicas: 2", ""), controller("StatefulSet", "db", "1", "replicas: 2", "")
	cluster := nodes(3, "4") + running("Deployment", "web", "1", "", "n1", "n2")
	migration := func(spec string) string {
		return strings.Replace(job("migrate", "1", spec), "template: {", "template: {metadata: {labels: {app: web}}, ", 1)
	}
	agent := resident("p", "n3", "1", "labels: {app: web}, ownerReferences: [{kind: DaemonSet, name: agent, controller: true}]", "")
	one := budget("maxUnavailable: 1")
	runScenario(t, "drain", []verdictCase{
		{"a budget cannot count a Job's pods", cluster, two + one + migration(""), "unknown", "Job/migrate"},
		{"unless they are deleted", cluster, two + one + migration("ttlSecondsAfterFinished: 60"), "fits", ""},
		{"or it needs no scale", cluster, two + budget("minAvailable: 1") + migration(""), "fits", ""},
		{"nor another DaemonSet's", cluster + agent, two + one, "does-not-fit", "DaemonSet/default/agent"},
		{"finished pods are not kept", cluster + withStatus(resident("p", "n3", "1", "", ""), "phase: Succeeded"), two + one, "fits",
			"selects no finished pod"},
		{"an autoscaler's minimum may leave a budget nothing", nodes(3, "4"), two + autoscaler("maxReplicas: 4") + budget("minAvailable: 1"),
			"unknown", "scale it down to 1 pod"},
		{"also by a percentage", nodes(3, "9"), two + autoscaler("minReplicas: 4, maxReplicas: 5") + budget("minAvailable: 80%"),
			"unknown", "scale it down to 4 pods"},
		{"a higher minimum does not", nodes(3, "4"), two + autoscaler("minReplicas: 2, maxReplicas: 4") + budget("minAvailable: 1"), "fits", ""},
		{"an autoscaled workload wants its missing pods too", nodes(2, "2") + running("Deployment", "web", "1", "", "n1", "n2") +
			deployment("web", "1", "replicas: 3", ""), two + autoscaler("maxReplicas: 4"), "does-not-fit", ""},
		{"an unfinished update", cluster + withStatus(two, "replicas: 2, updatedReplicas: 1"), two, "unknown", "update is unfinished"},
		{"an ordered StatefulSet replaces no pod after one that is not Ready",
			nodes(3, "4") + withStatus(running("StatefulSet", "db", "1", "", "n1", "n2"), unready), db, "unknown", "not Ready"},
		{"a replacement meets a newer LimitRange", cluster + two,
			two + object("v1", "LimitRange", "l", "spec: {limits: [{type: Container, default: {memory: 70Gi}}]}"), "does-not-fit", "70Gi"},
	})
}

func TestAVerticalAutoscalerMakesRequestsUnknown(t *testing.T) {
	resized := func(target, policy string) string {
		return deployment("web", "1", "", "") + object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "v",
			"spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: "+target+"}, updatePolicy: {"+policy+"}}")
	}
	runVerdictCases(t, []verdictCase{
		{"by default", nodes(1, "4"), resized("web", ""), bothUnknown, "sets the requests"},
		{"not if it only recommends", nodes(1, "4"), resized("web", `updateMode: "Off"`), bothFit, ""},
		{"nor for another workload", nodes(1, "4"), resized("api", ""), bothFit, ""},
	})
}

func argoRollout(spec string) string {
	return strings.Replace(controller("Rollout", "web", "1", spec, ""), "apps/v1", "argoproj.io/v1alpha1", 1)
}

func TestADynamicStableScaleNeedsRoomForItsLargestStep(t *testing.T) {
	canary := func(more string) string {
		return argoRollout("replicas: 4, strategy: {canary: {trafficRouting: {nginx: {}}, " + more + "}}")
	}
	const quarters = "steps: [{setWeight: 25}, {setWeight: 50}, {setWeight: 75}]"
	runVerdictCases(t, []verdictCase{
		{"one pod more", nodes(1, "5"), canary("dynamicStableScale: true, " + quarters), bothFit, ""},
		{"and no less", nodes(1, "4"), canary("dynamicStableScale: true, " + quarters), onlyInstall, ""},
		{"the last step goes to all the traffic", nodes(1, "6"), canary("dynamicStableScale: true, steps: [{setWeight: 25}]"), onlyInstall, ""},
		{"without it, the stable pods stay", nodes(1, "7"), canary(quarters), onlyInstall, ""},
	})
}

func TestARolloutThatSharesItsDeploymentsName(t *testing.T) {
	pods := func(label string) string {
		return strings.ReplaceAll(running("Deployment", "web", "1", "", "n1", "n1"), "app: web", "app: web, "+label+": 5d4f")
	}
	lender := deployment("web", "1", "replicas: 0", "")
	borrower := object("argoproj.io/v1alpha1", "Rollout", "web",
		"spec: {replicas: 2, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}, strategy: {blueGreen: {}}}")
	set := strings.ReplaceAll(controller("ReplicaSet", "web", "1", "replicas: 2", ""),
		"app: web", "app: web, rollouts-pod-template-hash: 5d4f")
	set = strings.Replace(set, "name: web", "name: web-5d4f", 1)
	runScenario(t, "upgrade", []verdictCase{
		{"the Deployment's pods make way", nodes(1, "2") + pods("pod-template-hash"), lender + borrower, "fits", ""},
		{"the Rollout's own stay until the new ones run", nodes(1, "3") + pods("rollouts-pod-template-hash"), lender + borrower,
			"does-not-fit", ""},
		{"unless their ReplicaSet has the template", nodes(1, "3") + pods("rollouts-pod-template-hash") + set, lender + borrower, "fits", ""},
	})
}
