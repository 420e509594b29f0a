package graph

import (
	"fmt"
	"slices"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

func object(apiVersion, kind, metadata, body string) *manifest.Object {
	const form = "{apiVersion: %s, kind: %s, metadata: {namespace: n, %s}, %s}"
	return &manifest.Object{Node: yaml.MustParse(fmt.Sprintf(form, apiVersion, kind, metadata, body))}
}

func ownedBy(apiVersion, kind, name, uid string) string {
	return fmt.Sprintf(", ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %s}]", apiVersion, kind, name, uid)
}

func TestAPodFindsItsWorkload(t *testing.T) {
	const selects = "spec: {selector: {matchLabels: {app: web}}, template: {spec: {}}}"
	deployment := object("apps/v1", "Deployment", "name: web, uid: d", selects)
	rollout := object("argoproj.io/v1alpha1", "Rollout", "name: web, uid: d", selects)
	set := func(owner *manifest.Object) *manifest.Object {
		return object("apps/v1", "ReplicaSet", "name: web-1, uid: r"+ownedBy(owner.APIVersion(), owner.Kind(), "web", "d"), selects)
	}
	ofSet := ownedBy("apps/v1", "ReplicaSet", "web-1", "r")
	for name, test := range map[string]struct {
		owner  string
		others []*manifest.Object
		want   *manifest.Object
	}{
		"through its ReplicaSet":          {ofSet, []*manifest.Object{deployment, set(deployment)}, deployment},
		"also a Rollout's":                {ofSet, []*manifest.Object{rollout, set(rollout)}, rollout},
		"by name, without the ReplicaSet": {ofSet, []*manifest.Object{deployment}, deployment},
		"by selector, without an owner":   {"", []*manifest.Object{deployment}, deployment},
		"not in a successor of its owner": {ownedBy("apps/v1", "ReplicaSet", "web-1", "old"), []*manifest.Object{set(deployment)}, nil},
	} {
		state, pod := &snapshot.State{}, object("v1", "Pod", "name: p, labels: {app: web}"+test.owner, "")
		for _, o := range append(test.others, pod) {
			state.Add(o)
		}
		g := New(state)
		if got := g.Pod(pod).Owner.Top(); got != g.Workload(test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}

func TestACustomScalerOutranksItsAutoscaler(t *testing.T) {
	web := object("apps/v1", "Deployment", "name: web", "")
	for spec, want := range map[string][]int32{
		"maxReplicaCount: 3":                                          {0, 1, 2, 3},
		"minReplicaCount: 2, maxReplicaCount: 3":                      {2, 3},
		"minReplicaCount: 2, maxReplicaCount: 3, idleReplicaCount: 0": {0, 2, 3},
	} {
		scalers := Scalers{}
		scalers.Add(object("autoscaling/v2", "HorizontalPodAutoscaler", "name: h",
			"spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: web}}"))
		scalers.Add(object("keda.sh/v1alpha1", "ScaledObject", "name: s", "spec: {scaleTargetRef: {name: web}, "+spec+"}"))
		scaler, _ := scalers.Of(web)
		if got := slices.DeleteFunc([]int32{0, 1, 2, 3, 4}, func(n int32) bool { return !scaler.Allows(n) }); !slices.Equal(got, want) {
			t.Errorf("%s: allows %v, want %v", spec, got, want)
		}
	}
}
