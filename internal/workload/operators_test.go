package workload

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

func collect(t *testing.T, documents ...string) []*Workload {
	t.Helper()
	workloads, findings := Read(parse(t, documents...), inventory.DefaultVersion)
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return workloads
}

func rollout(spec string) string {
	return "{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: r}, spec: {" + spec + "}}"
}

const ownTemplate = "selector: {matchLabels: {a: r}}, template: {metadata: {labels: {a: r}}, spec: {containers: [{name: app}]}}, "

func TestAScaledObjectIsAnAutoscaler(t *testing.T) {
	for _, c := range []struct {
		spec string
		want [2]int
	}{
		{"scaleTargetRef: {name: w}", [2]int{100, 1}},
		{"scaleTargetRef: {name: w}, maxReplicaCount: 7", [2]int{7, 1}},
		{"scaleTargetRef: {name: w, kind: StatefulSet}", [2]int{1, 1}},
		{"scaleTargetRef: {name: r, kind: Rollout, apiVersion: argoproj.io/v1alpha1}, maxReplicaCount: 5", [2]int{1, 5}},
	} {
		got := collect(t, controller(Deployment, "", oneContainer), rollout(ownTemplate+"strategy: {canary: {}}"),
			"{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: s}, spec: {"+c.spec+"}}")
		if [2]int{got[0].Replicas, got[1].Replicas} != c.want {
			t.Errorf("{%s}: got %d and %d replicas, want %v", c.spec, got[0].Replicas, got[1].Replicas, c.want)
		}
	}
}

func TestARolloutsPeakFollowsItsStrategy(t *testing.T) {
	for strategy, want := range map[string]string{
		"blueGreen: {}":                      "+4 -0 at once",
		"canary: {}":                         "+1 -1",
		"canary: {maxSurge: 0}":              "+0 -1",
		"canary: {steps: [{setWeight: 50}]}": "+1 -1",
		// One of five pods is 20%, so the step keeps all four old ones.
		"canary: {steps: [{setWeight: 20}]}":                                                                        "+1 -0",
		"canary: {trafficRouting: {nginx: {}}, maxSurge: 1}":                                                        "+4 -0 at once",
		"canary: {trafficRouting: {}, dynamicStableScale: true, steps: [{setWeight: 25}, {setWeight: 75}]}":         "+2 -0 at once",
		"canary: {trafficRouting: {}, dynamicStableScale: true, minPodsPerReplicaSet: 3, steps: [{setWeight: 50}]}": "+3 -0 at once",
		"canary: {trafficRouting: {}, minPodsPerReplicaSet: 5}":                                                     "+4 -0 at once unmodelled",
		"blueGreen: {previewReplicaCount: 5}":                                                                       "+4 -0 at once unmodelled",
		"canary: {steps: [{experiment: {}}]}":                                                                       "+1 -1 unmodelled",
		"blueGreen: {antiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}}":                           "+4 -0 at once unmodelled",
	} {
		w := collect(t, rollout(ownTemplate+"replicas: 4, strategy: {"+strategy+"}"))[0]
		surge, unavailable := w.Allowances(0)
		got := fmt.Sprintf("+%d -%d", surge, unavailable)
		if w.AllAtOnce {
			got += " at once"
		}
		if len(w.Unmodelled) > 0 {
			got += " unmodelled"
		}
		if got != want {
			t.Errorf("{%s}: got %s, want %s", strategy, got, want)
		}
	}
}

func TestARolloutBorrowsTheTemplateOfItsWorkloadRef(t *testing.T) {
	borrower := rollout("replicas: 3, workloadRef: {apiVersion: apps/v1, kind: Deployment, name: w}, strategy: {canary: {}}")
	w := collect(t, borrower, controller(Deployment, "replicas: 0", oneContainer))[0]
	if w.Kind != Rollout || w.Replicas != 3 || w.Template.Labels["app"] != "w" || w.Selector == nil || w.LowerBound {
		t.Errorf("got %+v", w)
	}
	if got := collect(t, borrower); len(got) > 0 {
		t.Errorf("with no such Deployment, got %v", got)
	}
}

func TestAnOperatorsDeclaredPodsAreALowerBound(t *testing.T) {
	for _, c := range []struct{ object, want string }{
		{"apiVersion: postgresql.cnpg.io/v1, kind: Cluster, spec: {instances: 3, resources: {requests: {cpu: 64}}, storage: {size: 1Gi}}",
			"[3 x cpu=64, 1 claims]"},
		{"apiVersion: postgresql.cnpg.io/v1, kind: Cluster, spec: {instances: 3, resources: {requests: {cpu: lots}}}", "[3 x , 0 claims]"},
		{"apiVersion: monitoring.coreos.com/v1, kind: Prometheus, spec: {replicas: 2, shards: 2, resources: {requests: {cpu: 1}}}",
			"[4 x cpu=1, 0 claims]"},
		{"apiVersion: ray.io/v1, kind: RayCluster, spec: {workerGroupSpecs: [{replicas: 9, maxReplicas: 2, numOfHosts: 2}]}",
			"[1 x , 0 claims 4 x , 0 claims]"},
		{"apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, spec: {nodeSets: [{name: a, count: 1}, " +
			"{name: b, count: 2, podTemplate: {spec: {containers: [{name: elasticsearch, resources: {requests: {cpu: 2}}}]}}}]}",
			"[1 x , 0 claims 2 x cpu=2, 0 claims]"},
	} {
		var got []string
		for _, w := range collect(t, "{metadata: {name: x}, "+c.object+"}") {
			requests := resourcehelper.PodRequests(&corev1.Pod{Spec: w.Template.Spec}, resourcehelper.PodResourcesOptions{})
			got = append(got, fmt.Sprintf("%d x %s, %d claims", w.Replicas, inventory.AmountsOf(requests), len(w.ClaimTemplates)))
			if !w.LowerBound || !w.Owns("StatefulSet/operated-x-0") || w.Owns("StatefulSet/xy") {
				t.Errorf("%s: is no lower bound, or owns the wrong pods", w)
			}
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", c.object, got, c.want)
		}
	}
}

func TestAPausedScaledObjectMayPassItsMaximum(t *testing.T) {
	w := collect(t, controller(Deployment, "", oneContainer), "{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, metadata: {name: s, "+
		"annotations: {autoscaling.keda.sh/paused-replicas: '9'}}, spec: {scaleTargetRef: {name: w}, maxReplicaCount: 2}}")[0]
	if w.Replicas != 9 {
		t.Errorf("got %d replicas", w.Replicas)
	}
}

func TestAnOperatorsObjectCanBeSuspended(t *testing.T) {
	for object, want := range map[string]bool{
		"apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: x}, spec: {suspend: true}":                             true,
		"apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: x}, spec: {suspend: false}":                            false,
		"apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: x, annotations: {cnpg.io/hibernation: 'on'}}": true,
	} {
		if got := collect(t, "{"+object+"}")[0].Suspended; got != want {
			t.Errorf("%s: got %t", object, got)
		}
	}
}

func TestARolloutAndADeploymentOfOneNameKeepTheirOwnPods(t *testing.T) {
	both := collect(t, controller(Deployment, "", oneContainer), rollout(ownTemplate+"strategy: {canary: {}}"))
	both[1].Name = both[0].Name
	for label, want := range map[string][2]bool{"pod-template-hash=1": {true, false}, "rollouts-pod-template-hash=1": {false, true}} {
		var pod inventory.Pod
		pod.Owner, pod.Labels = "ReplicaSet/w-1", label
		if got := [2]bool{both[0].Controls(&pod), both[1].Controls(&pod)}; got != want {
			t.Errorf("%s: got %v, want %v", label, got, want)
		}
	}
}

func TestARolloutsPodsHaveTheLabelsOfTheirRole(t *testing.T) {
	for key, unmodelled := range map[string]int{"a": 0, "role": 1} {
		w := collect(t, rollout("selector: {matchLabels: {a: r}}, strategy: {canary: {stableMetadata: {labels: {role: stable}}}}, "+
			"template: {metadata: {labels: {a: r}}, spec: {containers: [{name: app}], topologySpreadConstraints: "+
			"[{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {"+key+": r}}}]}}"))[0]
		if w.Template.Labels["role"] != "stable" || len(w.Unmodelled) != unmodelled {
			t.Errorf("a spread by %s: got the labels %v, and %q", key, w.Template.Labels, w.Unmodelled)
		}
	}
}

func TestACompleteKindNeedsACountThatCanBeRead(t *testing.T) {
	entry := v1alpha1.KindEntry{Group: "example.com", Kind: "App", Complete: true}
	entry.Pods = &v1alpha1.KindPods{Template: "spec.template", Replicas: "spec.size"}
	for size, want := range map[string]int{"3": 0, "'3'": 0, "many": 1, "-1": 1} {
		objects := parse(t, "{apiVersion: example.com/v1, kind: App, metadata: {name: x}, spec: {"+ownTemplate+"size: "+size+"}}")
		objects[0].Kinds = objects[0].Kinds.With([]v1alpha1.KindEntry{entry}, nil)
		if _, findings := Read(objects, inventory.DefaultVersion); len(findings) != want {
			t.Errorf("size %s: got %v", size, findings)
		}
	}
}
