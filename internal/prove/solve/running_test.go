package solve

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/sim"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// installed plays an install at random, and returns an export of the cluster after it, or "" if it got stuck.
func installed(t *rapid.T, c casegen.Case) string {
	s, random := sim.NewState(worldOf(t, c.Inventory, c.Manifests(), model.Options{})), rand.New(rand.NewPCG(1, 1))
	s.Begin(s.World.Apply(), s.Workloads, model.Anywhere)
	if !(policy{order: s.Workloads, rate: func(*sim.State, sim.Move) float64 { return random.Float64() }}).play(s) {
		return ""
	}
	var export strings.Builder
	export.WriteString(c.Inventory + c.Workloads)
	for _, w := range s.Workloads {
		for i, at := range s.At(w.Current, model.Bound) {
			if w.Finishes() || w.IsBare() {
				continue
			}
			if w.Numbered {
				i = int(at.Ordinal)
			}
			pod, owner := w.Pod.DeepCopy(), metav1.OwnerReference{Kind: w.Kind, Name: w.Name, Controller: new(true)}
			pod.APIVersion, pod.Kind, pod.Name, pod.Spec.NodeName = "v1", "Pod", fmt.Sprint(w.Name, "-", i), s.NodeName(at.Node)
			pod.Labels = labels.Merge(w.Current.Labels, labels.Set{appsv1.PodIndexLabel: fmt.Sprint(i)})
			if w.Kind == workload.Deployment {
				owner.Kind, owner.Name = "ReplicaSet", w.Name+"-hash"
			}
			for _, key := range []string{appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey} {
				if hash := pod.Labels[key]; hash != "" {
					pod.Labels[key] = "running-" + hash
				}
			}
			pod.OwnerReferences, pod.Status.Phase = []metav1.OwnerReference{owner}, corev1.PodRunning
			if err := json.NewEncoder(&export).Encode(pod); err != nil {
				t.Fatal(err)
			}
		}
	}
	return export.String()
}

// isDoubted reports whether the model has met something that makes any verdict unknown.
func isDoubted(world *sim.World) bool {
	return slices.ContainsFunc(world.Notes, func(n note.Note) bool { return n.Effect == note.MayDiffer })
}

func TestUpgradesAndDrainsOfRunningPodsAgreeWithBruteForce(t *testing.T) {
	seen := tally{}
	generated(t, []casegen.Options{
		{Nodes: 3, Workloads: 3, Replicas: 3, Upgrade: true},
		{Nodes: 4, Workloads: 2, Replicas: 3, Upgrade: true, Drain: true, Spread: true},
		{Nodes: 3, Workloads: 2, Replicas: 3, Upgrade: true, Drain: true, Volumes: true},
	}, func(t *rapid.T, c casegen.Case) {
		export := installed(t, c)
		if export == "" {
			return
		}
		world := worldOf(t, export, c.Next, model.Options{Start: model.ToUpgrade})
		if isDoubted(world) {
			return
		}
		for _, r := range world.Revisions {
			if len(r.Running) > 0 {
				seen[[]string{"surplus", "outdated", "unchanged"}[r.Generation]]++
			}
		}
		seen.compare(t, export, c.Next, model.Options{Start: model.ToUpgrade}, "upgrade")
		seen.compare(t, export, c.Next, model.Options{Start: model.AsRunning}, "drain")
	})
	seen.require(t, 2, "outdated", "unchanged")
}

func TestPodsThatRunAnywhereAgreeWithBruteForce(t *testing.T) {
	seen := tally{}
	testutil.Property(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed") * 0x9e3779b97f4a7c15
		c := newEdgeCase(seed, seed>>40%2 == 0, true)
		for n := range c.nodes {
			c.exports += node(fmt.Sprint("n", n+1), c.pick("1500m", "2", "3", "4"), zone+": "+c.pick("a", "b"), "")
		}
		if !isDoubted(worldOf(t, c.exports, c.manifests, model.Options{Start: model.ToUpgrade})) {
			seen.compare(t, c.exports, c.manifests, model.Options{Start: model.ToUpgrade}, "upgrade")
			seen.compare(t, c.exports, c.manifests, model.Options{Start: model.AsRunning}, "drain")
		}
	})
	seen.require(t, 2)
}
