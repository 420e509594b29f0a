package prove

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// problem is one reason for a verdict, with its remedy.
type problem struct {
	// object is nil for a problem of the whole run.
	object       *manifest.Object
	message, fix string
}

func (p problem) String() string {
	if p.object == nil {
		return p.message
	}
	return p.object.String() + ": " + p.message
}

// doubt is something that the model leaves out, and that makes the verdict unknown.
type doubt struct {
	problem
	// mayHelp is set if the truth could be kinder than the model, so that not even does-not-fit stands.
	mayHelp bool
	// from is the first phase that it bears on.
	from phase
}

func (m *model) doubt(u *unit, message, fix string, mayHelp bool) {
	d := doubt{problem: problem{u.Object, message, fix}, mayHelp: mayHelp}
	if u.size > 0 && (len(m.doubts) == 0 || m.doubts[len(m.doubts)-1] != d) {
		m.doubts = append(m.doubts, d)
	}
}

// admitted is a workload and its pod as the API server would store it.
type admitted struct {
	*workload.Workload
	pod *corev1.Pod
	// installed is set if the inventory has pods of its own.
	installed bool
}

// admission judges one workload's pod.
type admission struct {
	*cluster
	*admitted
}

func (a admission) refuse(message, fix string) {
	a.refusals = append(a.refusals, problem{a.Object, "its pods are refused: " + message, fix})
}

func (a admission) doubt(message, fix string, mayHelp bool) {
	a.unmodelled = append(a.unmodelled, doubt{problem: problem{a.Object, message, fix}, mayHelp: mayHelp})
}

func (c *cluster) admit(w *workload.Workload) *admitted {
	pod, refusals := c.defaults.Pod(w)
	a := admission{c, &admitted{Workload: w, pod: pod}}
	if w.Suspended {
		c.assume("%s stays suspended, and makes no pods", w)
	}
	if !a.hasPods() {
		return a.admitted
	}
	if w.Paused {
		c.assume("%s is installed unpaused: a Deployment that is created paused makes no pods", w)
	}
	if c.defaults.Ambiguous(w) {
		a.doubt("several LimitRanges give it different defaults, and which one wins is not defined", "keep the defaults in one LimitRange", true)
		refusals = nil
	}
	for _, refusal := range refusals {
		a.refuse(refusal, "set resources and ports that the namespace and the API server accept")
	}
	a.checkPodSecurity()
	a.checkPriority()
	a.checkRuntimeClass()
	a.checkServiceAccount()
	a.checkName()
	a.checkTemplate()
	a.checkNamespace()
	a.checkModelled()
	return a.admitted
}

func (a admission) hasPods() bool {
	if a.Kind == workload.DaemonSet {
		// Nodes that were left out, or an unknown RuntimeClass's tolerations, could give it some.
		return a.inv.Selector != "" || a.pod.Spec.RuntimeClassName != nil || slices.ContainsFunc(a.inv.Nodes, workload.NewNodeFilter(a.pod).CanUse)
	}
	return !a.Suspended && a.Replicas > 0 && (!a.Finishes() || a.Completions > 0)
}

func (a admission) checkPodSecurity() {
	namespaceLabels, known := a.namespaceSet(a.Namespace)
	if !known {
		a.assume("namespace %s exists and enforces no Pod Security level", a.Namespace)
	}
	if violations := workload.PodSecurityIn(namespaceLabels, a.pod); len(violations) > 0 {
		a.refuse("Pod Security forbids "+strings.Join(violations, "; "), "change the pod's security settings, or the level that the namespace enforces")
	}
}

// missing handles a reference to a class that neither the manifests nor the inventory have.
func (a admission) missing(kind, name string, mayHelp bool) {
	if a.inv.Exported(kind) {
		a.refuse(fmt.Sprintf("there is no %s %s", kind, name), "create it, or name one that exists")
		return
	}
	a.doubt(fmt.Sprintf("%s %s is in neither the manifests nor the inventory", kind, name),
		fmt.Sprintf("add the output of `kubectl get %ses -o json` to the inventory", strings.ToLower(kind)), mayHelp)
}

// checkPriority is the Priority plugin, which also names the default class in the pod.
func (a admission) checkPriority() {
	spec := &a.pod.Spec
	if spec.PriorityClassName == "" {
		spec.PriorityClassName = a.defaultPriorityClass()
	}
	class, known := a.priorityClasses[spec.PriorityClassName]
	if spec.PriorityClassName == "" {
		class.PreemptionPolicy = corev1.PreemptLowerPriority
	} else if !known {
		a.missing("PriorityClass", spec.PriorityClassName, false)
		return
	}
	const message, fix = "its priority or preemptionPolicy is not that of its PriorityClass", "remove both from the pod, and set them in a PriorityClass"
	switch {
	case (spec.Priority == nil || *spec.Priority == class.Value) && (spec.PreemptionPolicy == nil || *spec.PreemptionPolicy == class.PreemptionPolicy):
	case known || a.inv.Exported("PriorityClass"):
		a.refuse(message, fix)
	default:
		a.doubt(message+", unless the cluster has a default class that agrees", fix, false)
	}
}

// defaultPriorityClass returns the lowest of the classes marked as default, or "".
func (c *cluster) defaultPriorityClass() string {
	lowest := ""
	for _, name := range slices.Sorted(maps.Keys(c.priorityClasses)) {
		if class := c.priorityClasses[name]; class.GlobalDefault && (lowest == "" || class.Value < c.priorityClasses[lowest].Value) {
			lowest = class.Name
		}
	}
	return lowest
}

func (a admission) checkRuntimeClass() {
	name := a.pod.Spec.RuntimeClassName
	if name == nil {
		return
	}
	class, known := a.defaults.RuntimeClasses[*name]
	if class.Scheduling != nil && a.Kind == workload.DaemonSet {
		a.checkDaemonNodes(*name)
	}
	if !known {
		// The class may tolerate a taint, or narrow the nodes of a spread or of a DaemonSet.
		anyTaint := slices.ContainsFunc(a.inv.Nodes, func(n *inventory.Node) bool { return len(n.Taints) > 0 })
		a.missing("RuntimeClass", *name, anyTaint || a.Kind == workload.DaemonSet || len(hardSpreads(a.pod)) > 0)
	}
}

// checkDaemonNodes rests on this: a DaemonSet's controller picks the nodes before admission adds what the RuntimeClass asks.
func (a admission) checkDaemonNodes(class string) {
	plain := *a.Workload
	plain.Template.Spec.RuntimeClassName = nil
	pod, _ := a.defaults.Pod(&plain)
	a.pod.Spec.Tolerations = pod.Spec.Tolerations
	picked, admitted := workload.NewNodeFilter(pod), workload.NewNodeFilter(a.pod)
	if i := slices.IndexFunc(a.inv.Nodes, func(n *inventory.Node) bool { return picked.CanUse(n) && !admitted.CanUse(n) }); i >= 0 {
		a.refusals = append(a.refusals, problem{
			a.Object, fmt.Sprintf("its controller makes a pod for %s, which the nodeSelector of RuntimeClass %s keeps off that node", a.inv.Nodes[i].Name, class),
			"give the template the same nodeSelector",
		})
	}
}

func (a admission) checkNamespace() {
	if slices.Contains(a.inv.DeletingNamespaces, a.Namespace) {
		a.doubt("namespace "+a.Namespace+" is being deleted, and admits nothing until it is gone", "wait for that, and export the cluster again", true)
	}
}

func (a admission) checkServiceAccount() {
	name := a.pod.Spec.ServiceAccountName
	if name == "" || name == "default" || a.accounts[v1alpha1.InventoryName{Namespace: a.Namespace, Name: name}] || a.inv.HasServiceAccount(a.Namespace, name) {
		return
	}
	const fix = "add the ServiceAccount to the manifests"
	_, declared := a.namespaces[a.Namespace]
	_, shown := a.inv.NamespaceLabels(a.Namespace)
	switch {
	// Every namespace has a default account, so an export that shows it shows them all.
	case a.inv.HasServiceAccount(a.Namespace, "default"):
		a.refuse("there is no ServiceAccount "+name, fix)
	case declared && !shown:
		a.doubt(fmt.Sprintf("the manifests make namespace %s but not its ServiceAccount %s, without which the pods are refused", a.Namespace, name), fix, false)
	default:
		a.assume("ServiceAccount %s/%s exists", a.Namespace, name)
	}
}

// doubtTaints keeps does-not-fit from resting on a taint that need not bind: the kubelet
// enforces only NoExecute, and what lifts a scheduling gate may add a toleration first.
func (m *model) doubtTaints() {
	for _, u := range m.units {
		if len(u.pod.Spec.SchedulingGates) == 0 && !hasOtherScheduler(u.pod) {
			continue
		}
		for n, o := range u.selection.obstacles {
			if o == tainted && covers(m.free[n], u.request) {
				m.doubt(u, "its scheduler, or what lifts its gates, may let it past the taints of "+m.inv.Nodes[n].Name, "", true)
				break
			}
		}
	}
}

func hasOtherScheduler(pod *corev1.Pod) bool {
	return pod.Spec.SchedulerName != "" && pod.Spec.SchedulerName != corev1.DefaultSchedulerName && pod.Spec.NodeName == ""
}

func (a admission) checkModelled() {
	spec := &a.pod.Spec
	if a.Claims > 0 || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }) {
		a.doubt("it uses a persistent volume claim, and where a volume can attach is not modelled", "confirm that its storage is available on the feasible nodes", false)
	}
	if slices.ContainsFunc(spec.Volumes, isDisk) {
		a.doubt("it mounts a disk directly, and where a disk can attach is not modelled", "confirm that the disk is available on the feasible nodes", false)
	}
	if len(spec.ResourceClaims) > 0 {
		a.doubt("it has resource claims, which are not modelled", "confirm that the devices are free", false)
	}
	if len(spec.SchedulingGates) > 0 {
		a.doubt("it has scheduling gates, and what lifts them is not modelled", "", false)
	}
	if spec.SchedulingGroup != nil {
		a.doubt("it is in a scheduling group, which is not modelled", "", false)
	}
	if hasOtherScheduler(a.pod) {
		// The kubelet enforces room and ports under any scheduler, but not the rules between pods.
		attract, repel := workload.AffinityTerms(spec.Affinity)
		a.doubt("it names the scheduler "+spec.SchedulerName+", which is not modelled", "", len(attract)+len(repel)+len(hardSpreads(a.pod)) > 0)
	}
}

// isDisk reports whether the scheduler limits who may share a volume, or how many a node may attach.
func isDisk(v corev1.Volume) bool {
	return v.GCEPersistentDisk != nil || v.AWSElasticBlockStore != nil || v.AzureDisk != nil || v.Cinder != nil ||
		v.ISCSI != nil || v.RBD != nil || v.VsphereVolume != nil || v.PortworxVolume != nil
}
