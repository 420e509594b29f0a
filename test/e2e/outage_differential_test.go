//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/prove/casegen"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// TestDifferentialOutages drains each node of generated clusters with kubectl, and takes each of their zones away.
// Each event is proved from an export of the cluster as the event before has left it.
func TestDifferentialOutages(t *testing.T) {
	t.Parallel()
	const perControlPlane, atOnce = 75, 38
	first, counts := numberSetting(t, "KRM_HARNESS_SEED", 1), &outageCounts{counts: map[string]int{}}
	var seeds []int
	for i := range numberSetting(t, "KRM_HARNESS_CASES", 4) {
		seeds = append(seeds, first+i)
	}
	for batch := range slices.Chunk(seeds, perControlPlane) {
		t.Run("real", func(t *testing.T) {
			cluster, places := harness.Start(t, harness.Lean(), harness.Storage()), make(chan struct{}, atOnce)
			cluster.Kubelet.Decide(func(pod *corev1.Pod) harness.Fate {
				if pod.Labels[casegen.Unwell] != "" {
					return harness.NeverReady
				}
				return harness.AsUsual
			})
			var group sync.WaitGroup
			cache := t.TempDir()
			for _, seed := range batch {
				group.Go(func() {
					places <- struct{}{}
					defer func() { <-places }()
					shared := casegen.Teams(uint64(seed), casegen.Options{Nodes: 5, Workloads: 6, Replicas: 3, Volumes: seed%3 == 0})
					t.Run(shared.Name, func(t *testing.T) {
						(&outageTrial{t: t, cluster: cluster.For(t), Shared: shared, counts: counts, cache: cache}).run()
					})
				})
			}
			group.Wait()
		})
	}
	counts.report(t, len(seeds))
}

type outageCounts struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *outageCounts) add(words ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.counts[strings.TrimSpace(fmt.Sprintln(words...))]++
}

func (c *outageCounts) report(t *testing.T, cases int) {
	var lines []string
	for words, count := range c.counts {
		lines = append(lines, fmt.Sprintf("%s: %d", words, count))
	}
	slices.Sort(lines)
	t.Logf("%d clusters\n%s", cases, strings.Join(lines, "\n"))
	for _, scenario := range []string{v1alpha1.ScenarioDrain, v1alpha1.ScenarioZone} {
		// In a few clusters, one that is unknown is already too many.
		if unknown, all := c.counts[scenario+" workloads unknown"], c.counts[scenario+" workloads"]; cases >= 50 && unknown*20 > all {
			t.Errorf("%s: %d of %d workloads are unknown, which is more than 5%%", scenario, unknown, all)
		}
	}
}

type outageTrial struct {
	casegen.Shared
	t       *testing.T
	cluster *harness.Cluster
	counts  *outageCounts
	cache   string
	// fixed is the export of what no event changes, and exported the last whole export.
	fixed, exported string
	budgets         []*harness.Object
}

func (o *outageTrial) run() {
	objects := o.cluster.Create(o.Cluster)
	for _, namespace := range o.Namespaces {
		harness.Eventually(o.t, "the default account", func() error {
			_, err := o.cluster.Resource("v1", "ServiceAccount", namespace).Get(o.t.Context(), "default", metav1.GetOptions{})
			return err
		})
	}
	o.fixed = o.Cluster
	for _, object := range o.cluster.Create(o.Workloads) {
		if object.GetKind() == "PodDisruptionBudget" {
			o.budgets = append(o.budgets, object)
		} else if object.GetKind() != "Pod" {
			o.fixed += o.encode(object)
		}
	}
	zones := map[string][]*harness.Object{}
	var names []string
	for _, node := range objects {
		if zone := node.GetLabels()[corev1.LabelTopologyZone]; node.GetKind() == "Node" {
			zones[zone], names = append(zones[zone], node), append(names, zone)
		}
	}
	slices.Sort(names)
	// A bare Pod does not outlive its first event, so the order varies.
	drains := func() {
		for _, node := range objects {
			if node.GetKind() == "Node" {
				o.drain(node.GetName())
			}
		}
	}
	if len(o.fixed)%2 == 0 {
		drains()
	} else {
		defer drains()
	}
	for _, zone := range slices.Compact(names) {
		o.lose(zone, zones[zone])
	}
}

func (o *outageTrial) encode(object any) string {
	data, err := json.Marshal(object)
	if err != nil {
		o.t.Fatal(err)
	}
	return string(data) + "\n"
}

func (o *outageTrial) pods() (pods []*corev1.Pod) {
	for _, namespace := range o.Namespaces {
		pods = append(pods, o.cluster.Pods(namespace)...)
	}
	return pods
}

func (o *outageTrial) describe() string {
	return o.cluster.Describe(o.Namespaces[0]) + "\n" + o.cluster.Describe(o.Namespaces[1])
}

// rest waits until nothing has changed for a round.
func (o *outageTrial) rest() {
	const mostRounds = 300
	last := ""
	for range mostRounds {
		o.cluster.Round()
		now := o.describe()
		if now == last && !strings.Contains(now, "(busy)") {
			return
		}
		last = now
	}
	o.t.Fatalf("it never comes to rest:\n%s", last)
}

// prove exports the cluster at rest, and judges it.
func (o *outageTrial) prove(scenario string) (*v1alpha1.Report, *v1alpha1.Scenario) {
	o.rest()
	o.exported = o.fixed
	for _, pod := range o.pods() {
		pod = pod.DeepCopy()
		pod.APIVersion, pod.Kind = "v1", "Pod"
		o.exported += o.encode(pod)
	}
	for _, budget := range o.budgets {
		o.exported += o.encode(o.cluster.Get("policy/v1", "PodDisruptionBudget", budget.GetNamespace(), budget.GetName()))
	}
	for i := 0; i < len(o.Namespaces) && strings.Contains(o.Workloads, "volumeClaimTemplates"); i++ {
		for _, claim := range o.cluster.List("v1", "PersistentVolumeClaim", o.Namespaces[i]) {
			if o.exported += o.encode(claim); harness.As[corev1.PersistentVolumeClaim](o.t, claim).Spec.VolumeName != "" {
				o.exported += o.encode(o.cluster.Get("v1", "PersistentVolume", "",
					harness.As[corev1.PersistentVolumeClaim](o.t, claim).Spec.VolumeName))
			}
		}
	}
	report, err := fn.Prove(o.t.Context(), fn.ProveOptions{
		Running: true, Scenarios: []string{scenario}, Inventory: []fn.Source{{Path: "export.json", Reader: strings.NewReader(o.exported)}},
	})
	if err != nil {
		o.t.Fatal(err)
	}
	s := report.Scenarios.Drain
	if scenario == v1alpha1.ScenarioZone {
		s = report.Scenarios.Zone
	}
	for _, verdict := range s.Workloads {
		o.counts.add(scenario, "workloads")
		o.counts.add(scenario, "workloads", verdict)
	}
	for _, doubt := range s.Doubts {
		o.counts.add(scenario, "proofs that doubt", doubt)
	}
	return report, s
}

// up returns the workloads that have a running pod.
func (o *outageTrial) up() map[string]bool {
	up := map[string]bool{}
	for _, pod := range o.pods() {
		if owner := metav1.GetControllerOf(pod); owner != nil && pod.Status.Phase == corev1.PodRunning {
			up[strings.Replace(owner.Kind, "ReplicaSet", "Deployment", 1)+"/"+pod.Namespace+"/"+pod.Labels["app"]] = true
		}
	}
	return up
}

// wrongAbout compares the workloads that are down with those that the report says may be, and will be, at a site.
func (o *outageTrial) wrongAbout(report *v1alpha1.Report, site string, mayBe []string, before map[string]bool) (wrong []string,
	down []string) {
	now := o.up()
	for workload := range before {
		willBe := slices.ContainsFunc(report.Findings, func(f v1alpha1.Finding) bool {
			when, _, _ := strings.Cut(f.Message, ":")
			return f.Rule == finding.WorkloadDown.ID && f.Workload == workload && strings.Contains(when, site)
		})
		if !now[workload] {
			down = append(down, workload)
		}
		if now[workload] && willBe || !now[workload] && !slices.Contains(mayBe, workload) {
			wrong = append(wrong, fmt.Sprintf("%s is up: %t", workload, now[workload]))
		}
	}
	return wrong, down
}

// judge gives a cluster that contradicts the proof the scheduler's sweep, since a pod can miss the event that should wake it.
func (o *outageTrial) judge(site string, report *v1alpha1.Report, observe func() (wrong []string)) {
	wrong := observe()
	if len(wrong) > 0 {
		time.Sleep(schedulerSweep)
		wrong = observe()
	}
	if len(wrong) > 0 {
		o.t.Errorf("%s: %v\nfindings: %s\n%s\nthe export is %s", site, wrong, o.encode(report.Findings), o.describe(),
			testutil.Write(o.t, o.t.ArtifactDir(), site+".json", o.exported))
	}
}

func (o *outageTrial) drain(name string) {
	report, s := o.prove(v1alpha1.ScenarioDrain)
	var entry v1alpha1.ZoneNode
	for _, zone := range report.Cluster.Zones {
		if i := slices.IndexFunc(zone.Nodes, func(n v1alpha1.ZoneNode) bool { return n.Name == name }); i >= 0 {
			entry = zone.Nodes[i]
		}
	}
	before := o.up()
	// No node controller runs here to turn a cordon into its taint.
	defer o.cluster.Cordon(name)()
	o.cluster.Round()
	ctx, stop := context.WithCancel(o.t.Context())
	var output bytes.Buffer
	kubectl := exec.CommandContext(ctx, harness.Tool(o.t, "kubectl"), "--kubeconfig="+o.cluster.Kubeconfig, "--cache-dir="+o.cache,
		"drain", name, "--ignore-daemonsets", "--delete-emptydir-data", "--force")
	kubectl.Env, kubectl.Stdout, kubectl.Stderr = []string{}, &output, &output
	ended := make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = kubectl.Run()
	}()
	defer func() {
		stop()
		<-ended
	}()
	var emptied bool
	var down []string
	o.judge(name, report, func() (wrong []string) {
		if emptied = o.awaitDrain(name, ended); emptied {
			if <-ended; err != nil {
				o.t.Fatalf("kubectl drain: %v\n%s", err, &output)
			}
		}
		wrong, down = o.wrongAbout(report, name, entry.Down, before)
		if verdict := s.Nodes[name]; verdict == v1alpha1.Fits && !emptied || verdict == v1alpha1.DoesNotFit && emptied {
			wrong = append(wrong, fmt.Sprintf("the node is %s, and emptied is %t", verdict, emptied))
		}
		return wrong
	})
	o.counts.add("drain nodes", s.Nodes[name], "and emptied is", emptied)
	for range down {
		o.counts.add("drain took a workload down")
	}
}

// awaitDrain waits until the node is empty or the server refuses to evict any pod on it, and reports which.
func (o *outageTrial) awaitDrain(node string, ended chan struct{}) (emptied bool) {
	for refusals := 0; refusals < 2; {
		o.rest()
		left := slices.DeleteFunc(o.pods(), func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node })
		if len(left) == 0 {
			return true
		}
		switch {
		case o.forgetDisruptions():
			// That need not free a pod that is left: kubectl ends for good at one that two budgets select.
			refusals = 0
		case slices.ContainsFunc(left, o.evictable):
			refusals = 0
			select {
			case <-ended:
				o.t.Fatalf("kubectl has ended, and left a pod on %s that can be evicted:\n%s", node, o.describe())
			default:
			}
		default:
			refusals++
		}
	}
	return false
}

// forgetDisruptions does what a budget's controller does after two minutes. Without a kubelet's delays, a
// StatefulSet's pod can be back under its name before that controller has seen it go, and is then not counted.
func (o *outageTrial) forgetDisruptions() (forgot bool) {
	for _, budget := range o.budgets {
		budget = o.cluster.Get("policy/v1", "PodDisruptionBudget", budget.GetNamespace(), budget.GetName())
		if len(harness.As[policyv1.PodDisruptionBudget](o.t, budget).Status.DisruptedPods) > 0 {
			o.cluster.Patch(budget, "{status: {disruptedPods: null}}", "status")
			forgot = true
		}
	}
	return forgot
}

func (o *outageTrial) evictable(pod *corev1.Pod) bool {
	eviction := &harness.Object{Object: map[string]any{
		"apiVersion": "policy/v1", "kind": "Eviction", "metadata": map[string]any{"name": pod.Name},
		"deleteOptions": map[string]any{"dryRun": []any{metav1.DryRunAll}},
	}}
	_, err := o.cluster.Resource("v1", "Pod", pod.Namespace).Create(o.t.Context(), eviction, metav1.CreateOptions{}, "eviction")
	return err == nil
}

// lose does what the node controller would do to unreachable nodes, and then deletes their pods.
func (o *outageTrial) lose(name string, nodes []*harness.Object) {
	report, s := o.prove(v1alpha1.ScenarioZone)
	zone := report.Cluster.Zones[slices.IndexFunc(report.Cluster.Zones, func(z v1alpha1.Zone) bool { return z.Name == name })]
	before := o.up()
	for _, node := range nodes {
		o.cluster.Patch(node, "{spec: {taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}}")
		defer o.cluster.Patch(node, "{spec: {taints: null}}")
	}
	o.cluster.Round()
	for _, pod := range o.pods() {
		if slices.ContainsFunc(nodes, func(node *harness.Object) bool { return node.GetName() == pod.Spec.NodeName }) {
			err := o.cluster.Resource("v1", "Pod", pod.Namespace).Delete(o.t.Context(), pod.Name,
				metav1.DeleteOptions{GracePeriodSeconds: new(int64)})
			if err != nil {
				o.t.Fatal(err)
			}
		}
	}
	var down []string
	o.judge(name, report, func() (wrong []string) {
		o.rest()
		wrong, down = o.wrongAbout(report, name, zone.Down, before)
		return wrong
	})
	o.counts.add("zone zones", s.Zones[name], "and a workload is down is", len(down) > 0)
}
