//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// schedulerSweep is how often the scheduler retries the pods that no event has woken.
const schedulerSweep = 35 * time.Second

// liveTrial is a case on a control plane. Its workloads are all in one namespace.
type liveTrial struct {
	*trial
	t                    *testing.T
	cluster              *harness.Cluster
	namespace, version   string
	inventory, workloads []*harness.Object
	// usedBefore is what each quota counted before the workloads came.
	usedBefore map[string]corev1.ResourceList
	// refused is set once the API server has turned down a manifest.
	refused bool
	// halted is set once a stage is stuck, and dryRuns has the server's answers for the next outcome.
	halted  bool
	dryRuns []v1alpha1.DryRun
}

func (tr *trial) run(t *testing.T, cluster *harness.Cluster) {
	r := &liveTrial{trial: tr, t: t, cluster: cluster, version: cluster.Version(), usedBefore: map[string]corev1.ResourceList{}}
	inventory, manifests := harness.Parse(t, tr.files[inventoryFile]), harness.Parse(t, tr.files[manifestsFile])
	if !tr.apart && canIsolate(t, tr) {
		isolate(t, tr.name, slices.Concat(inventory, manifests))
	}
	r.install(inventory, manifests)
	installed := r.observe(v1alpha1.ScenarioInstall, inventoryFile, manifestsFile, r.whole)
	switch {
	case tr.files[nextFile] != "" && installed:
		r.cluster.Create(tr.files[liveFile])
		r.files[runningFile] = r.export()
		// The other upgrades are proved from the running pods alone.
		if len(tr.files[nextFile])%2 == 0 {
			r.askServer(v1alpha1.ScenarioUpgrade, runningFile, nextFile)
		}
		r.upgrade(manifests, harness.Parse(t, tr.files[nextFile]))
		r.observe(v1alpha1.ScenarioUpgrade, runningFile, nextFile, r.whole)
	case tr.suite == "drain" && installed:
		r.files[runningFile] = r.export()
		r.drainEachNode()
	case installed:
		r.retemplate()
		r.observe(v1alpha1.ScenarioRollout, inventoryFile, manifestsFile, r.whole)
	case tr.suite == "drain":
		r.repeatAs(v1alpha1.ScenarioDrain, inventoryFile)
	case tr.files[nextFile] == "":
		r.repeatAs(v1alpha1.ScenarioRollout, inventoryFile)
	}
	r.stopRetries()
}

// askServer makes the dry runs of a proof, in the one suite that has a webhook.
func (r *liveTrial) askServer(scenario, inventory, manifests string) {
	if r.suite != "surroundings" {
		return
	}
	connection, err := live.Connect(live.Options{Kubeconfig: r.cluster.Kubeconfig})
	if err != nil {
		r.t.Fatal(err)
	}
	o := outcome{Scenario: scenario, Inventory: inventory, Manifests: manifests, Version: r.version}
	r.proveWith(r.t, o, func(ctx context.Context, writes []v1alpha1.DryRun) error {
		r.dryRuns = writes
		return connection.DryRun(ctx, writes)
	})
}

// inStages applies each object as Helm or Argo CD would, and stops at a stage that is stuck.
func (r *liveTrial) inStages(objects []*harness.Object, event order.Event, apply func(i int, o *harness.Object)) {
	var all []staged
	for i, o := range objects {
		if isWorkload(o) {
			all = append(all, staged{o, i})
		}
	}
	for i, stage := range order.Stages(all, event, nil) {
		if r.halted = i > 0 && !r.settle("", "", "", r.whole).Finished; r.halted {
			return
		}
		for _, o := range stage.Objects {
			apply(o.index, o.Object)
		}
	}
}

type staged struct {
	*harness.Object
	index int
}

func (s staged) Name() string                 { return s.GetName() }
func (s staged) Is(kinds ...string) bool      { return slices.Contains(kinds, s.GetKind()) }
func (s staged) Annotation(key string) string { return s.GetAnnotations()[key] }

// settle waits for the end of a scenario, and knows nothing of its verdict. One that is stuck is given the scheduler's sweep,
// which can refute a does-not-fit as well as confirm a fits.
func (r *liveTrial) settle(scenario, inventory, manifests string, done func() bool) outcome {
	o := outcome{Scenario: scenario, Inventory: inventory, Manifests: manifests, Version: r.version, DryRuns: r.dryRuns}
	o.Finished = !r.refused && !r.halted && r.cluster.Settle(r.namespace, done)
	if !o.Finished && !r.refused && !r.halted {
		r.quotas()
		<-turns
		time.Sleep(schedulerSweep)
		turns <- struct{}{}
		o.Finished = r.cluster.Settle(r.namespace, done)
		o.Late = o.Finished
	}
	if !o.Finished {
		o.Pods = r.cluster.Describe(r.namespace)
	}
	// What follows an overrun starts from one.
	o.Quotas, o.Overrun = r.quotas()
	o.Overrun = o.Overrun || slices.ContainsFunc(r.outcomes, func(o outcome) bool { return o.Overrun })
	return o
}

// quotas has each quota counted afresh, as its controller does every five minutes, since the count drifts on a busy server.
// It returns their statuses, and whether the server has let in more than one of them allows.
func (r *liveTrial) quotas() (statuses map[string]corev1.ResourceQuotaStatus, overrun bool) {
	statuses = map[string]corev1.ResourceQuotaStatus{}
	for _, o := range r.cluster.List("v1", "ResourceQuota", r.namespace) {
		status := r.cluster.Recount(o)
		statuses[o.GetName()] = status
		for name, used := range status.Used {
			overrun = overrun || used.Cmp(status.Hard[name]) > 0 && used.Cmp(r.usedBefore[o.GetName()][name]) > 0
		}
	}
	return statuses, overrun
}

func (r *liveTrial) observe(scenario, inventory, manifests string, done func() bool) bool {
	o := r.settle(scenario, inventory, manifests, done)
	r.outcomes, r.dryRuns = append(r.outcomes, o), nil
	return o.Finished
}

// repeatAs notes the last outcome as the answer to another question too.
func (r *liveTrial) repeatAs(scenario, inventory string) {
	o := r.outcomes[len(r.outcomes)-1]
	o.Scenario, o.Inventory = scenario, inventory
	r.outcomes = append(r.outcomes, o)
}

func isWorkload(o *harness.Object) bool {
	return slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "Pod"}, o.GetKind())
}

func (r *liveTrial) install(inventory, manifests []*harness.Object) {
	r.inventory, r.namespace = inventory, cmp.Or(manifests[slices.IndexFunc(manifests, isWorkload)].GetNamespace(), "default")
	r.createNamespaces(slices.Concat(inventory, manifests))
	r.cluster.CreateObjects(slices.DeleteFunc(slices.Clone(inventory), func(o *harness.Object) bool { return o.GetKind() == "Namespace" })...)
	// A finished pod is made first and finished after. A quota that comes between the two, in its controller's cache, may keep counting it.
	r.cluster.Round()
	for _, o := range manifests {
		if !isWorkload(o) && o.GetKind() != "Namespace" {
			r.create(o)
			r.prepare(o, manifests)
		}
	}
	// Admission and the scheduler read from caches.
	r.cluster.Round()
	r.askServer(v1alpha1.ScenarioInstall, inventoryFile, manifestsFile)
	r.inStages(manifests, order.Install, func(i int, o *harness.Object) {
		if r.create(o) {
			r.workloads = append(r.workloads, o)
			// In a generated case some workloads get a head start, and others race.
			if r.apart && (len(r.files[manifestsFile])+i)%2 == 0 {
				r.cluster.Round()
			}
		}
	})
}

func (r *liveTrial) createNamespaces(objects []*harness.Object) {
	made := map[string]bool{"": true, "default": true, "kube-system": true}
	for _, o := range objects {
		if o.GetKind() == "Namespace" && !made[o.GetName()] {
			made[o.GetName()] = true
			r.cluster.CreateObjects(o)
		}
	}
	for _, o := range objects {
		if !made[o.GetNamespace()] {
			made[o.GetNamespace()] = true
			r.cluster.CreateNamespace(o.GetNamespace())
		}
	}
}

// prepare lets a policy take effect before the workloads come.
func (r *liveTrial) prepare(policy *harness.Object, manifests []*harness.Object) {
	switch policy.GetKind() {
	case "ResourceQuota":
		r.usedBefore[policy.GetName()] = r.cluster.Recount(policy).Used
		r.cluster.Round()
	case "HorizontalPodAutoscaler":
		// The proof asks about the autoscaler's maximum, and there are no metrics to drive it there.
		spec := harness.As[autoscalingv2.HorizontalPodAutoscaler](r.t, policy).Spec
		for _, o := range manifests {
			if o.GetKind() == spec.ScaleTargetRef.Kind && o.GetName() == spec.ScaleTargetRef.Name {
				o.Object["spec"].(map[string]any)["replicas"] = int64(spec.MaxReplicas)
			}
		}
	}
}

func (r *liveTrial) create(o *harness.Object) bool {
	_, err := r.cluster.Resource(o.GetAPIVersion(), o.GetKind(), r.namespace).Create(r.t.Context(), o, metav1.CreateOptions{})
	return r.accepted(err)
}

func (r *liveTrial) accepted(err error) bool {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		r.t.Log(err)
		r.refused = true
	} else if err != nil {
		r.t.Fatal(err)
	}
	return err == nil
}

func (r *liveTrial) retemplate() {
	for _, w := range r.workloads {
		if slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, w.GetKind()) {
			r.cluster.Patch(w, "{spec: {template: {metadata: {annotations: {revision: next}}}}}")
		}
	}
}

// upgrade takes manifests in the order of the installed ones, with any new ones last.
func (r *liveTrial) upgrade(installed, next []*harness.Object) {
	for _, autoscaler := range harness.Parse(r.t, r.files[liveFile]) {
		// The proof takes a workload to its maximum only if it rolls.
		i := slices.IndexFunc(next, func(o *harness.Object) bool {
			return o.GetKind() == "Deployment" && o.GetName() == autoscaler.GetName()
		})
		was, spec, most := installed[i].Object["spec"].(map[string]any), next[i].Object["spec"].(map[string]any),
			int64(harness.As[autoscalingv2.HorizontalPodAutoscaler](r.t, autoscaler).Spec.MaxReplicas)
		if !equality.Semantic.DeepEqual(was["template"], spec["template"]) || spec["replicas"].(int64) > most {
			spec["replicas"] = most
		}
	}
	r.inStages(next, order.Upgrade, func(i int, o *harness.Object) {
		hook := order.IsHook(staged{Object: o})
		if hook {
			// A new name does what deleting the Job of the install would.
			o.SetName(o.GetName() + "-again")
		}
		if i >= len(installed) || hook {
			r.create(o)
			r.workloads = append(r.workloads, o)
		} else if !equality.Semantic.DeepEqual(installed[i], o) {
			_, err := r.cluster.Resource(o.GetAPIVersion(), o.GetKind(), r.namespace).Update(r.t.Context(), o, metav1.UpdateOptions{})
			r.accepted(err)
		}
	})
}

func (r *liveTrial) namesOf(kind string) []string {
	var names []string
	for _, o := range r.inventory {
		if o.GetKind() == kind {
			names = append(names, o.GetName())
		}
	}
	return names
}

// drainEachNode drains the nodes in turn, each from the same start, until one sticks.
func (r *liveTrial) drainEachNode() {
	nodes, start := r.namesOf("Node"), r.cluster.Pods(r.namespace)
	used := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return len(r.cluster.Evictable(r.namespace, node)) == 0 })
	o := outcome{Scenario: v1alpha1.ScenarioDrain, Inventory: runningFile, Manifests: manifestsFile, Version: r.version, Finished: true}
	for i, node := range used {
		uncordon := []func(){r.cluster.Cordon(node)}
		r.cluster.Round()
		o = r.settle(o.Scenario, o.Inventory, o.Manifests, func() bool { return r.cluster.Evict(r.namespace, node) && r.whole() })
		if !o.Finished {
			o.Pods = "draining " + node + "\n" + o.Pods
		}
		if !o.Finished || i == len(used)-1 {
			break
		}
		for _, other := range nodes {
			uncordon = append(uncordon, r.cluster.Cordon(other))
		}
		r.cluster.Round()
		r.cluster.MoveBack(r.namespace, node, start, r.whole)
		for _, undo := range uncordon {
			undo()
		}
		start = r.cluster.Pods(r.namespace)
	}
	r.outcomes = append(r.outcomes, o)
	r.repeatAs(v1alpha1.ScenarioDrain, inventoryFile)
}

// export is what kubectl would print of the case, were it alone on the control plane.
func (r *liveTrial) export() string {
	var objects []*harness.Object
	for _, o := range r.inventory {
		if o.GetNamespace() == "" && o.GetKind() != "PersistentVolume" {
			objects = append(objects, r.cluster.Get(o.GetAPIVersion(), o.GetKind(), "", o.GetName()))
		}
	}
	for _, volume := range r.cluster.List("v1", "PersistentVolume", "") {
		if class, _, _ := unstructured.NestedString(volume.Object, "spec", "storageClassName"); slices.Contains(r.namesOf("StorageClass"),
			class) {
			objects = append(objects, volume)
		}
	}
	for _, namespace := range r.namesOf("Namespace") {
		objects = slices.Concat(objects, r.cluster.List("v1", "Pod", namespace), r.cluster.List("v1", "PersistentVolumeClaim", namespace))
	}
	for _, kind := range []string{
		"v1 ResourceQuota", "v1 LimitRange", "policy/v1 PodDisruptionBudget", "batch/v1 Job", "autoscaling/v2 HorizontalPodAutoscaler",
		"apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "apps/v1 DaemonSet",
	} {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		objects = append(objects, r.cluster.List(apiVersion, kind, r.namespace)...)
	}
	var out strings.Builder
	for _, o := range objects {
		o.SetManagedFields(nil)
		document, err := o.MarshalJSON()
		if err != nil {
			r.t.Fatal(err)
		}
		fmt.Fprintf(&out, "%s", document)
	}
	return out.String()
}

// whole reports whether every workload has all its pods, of its current template.
func (r *liveTrial) whole() bool {
	pending := func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodPending }
	return !slices.ContainsFunc(r.cluster.Pods(r.namespace), pending) && !slices.ContainsFunc(r.workloads, r.unfinished)
}

func (r *liveTrial) unfinished(w *harness.Object) bool {
	if w.GetKind() != "StatefulSet" {
		return r.cluster.RolledOut(w) != nil
	}
	set := harness.As[appsv1.StatefulSet](r.t, r.cluster.Get("apps/v1", "StatefulSet", r.namespace, w.GetName()))
	replicas, status := *set.Spec.Replicas, set.Status
	updates := replicas
	if strategy := set.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		updates = 0
	} else if strategy.RollingUpdate != nil && strategy.RollingUpdate.Partition != nil {
		updates -= *strategy.RollingUpdate.Partition
	}
	return status.ObservedGeneration != set.Generation || status.Replicas != replicas || status.ReadyReplicas != replicas ||
		status.UpdatedReplicas < updates
}

// stopRetries removes what is stuck, which would keep the scheduler and the controllers busy.
func (r *liveTrial) stopRetries() {
	if r.outcomes[len(r.outcomes)-1].Finished {
		return
	}
	for _, kind := range []string{"apps/v1 Deployment", "apps/v1 ReplicaSet", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "batch/v1 Job",
		"v1 Pod"} {
		apiVersion, kind, _ := strings.Cut(kind, " ")
		var which metav1.ListOptions
		if kind == "Pod" {
			which.FieldSelector = "spec.nodeName="
		}
		now := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
		if err := r.cluster.Resource(apiVersion, kind, r.namespace).DeleteCollection(r.t.Context(), now, which); err != nil {
			r.t.Fatal(err)
		}
	}
}
