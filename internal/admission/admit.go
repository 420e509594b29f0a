package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// review gathers the notes on one workload's pod.
type review struct {
	*Server
	*workload.Workload
	pod   *corev1.Pod
	notes note.List
}

func (r *review) doubt(d *note.Doubt, values ...any) { r.notes.Doubt(d, r.Object, values...) }

func (r *review) refuse(message, fix string) {
	r.notes.Refuse(r.Object, "its pods are refused: "+message, fix)
}

// Admit returns the workload's pod as the server would store it, which is never nil, and what stands in its way.
func (s *Server) Admit(w *workload.Workload) (*corev1.Pod, note.List) {
	pod, refusals := s.ownPod(w)
	r := &review{Server: s, Workload: w, pod: pod}
	if w.Suspended {
		r.notes.Assume("%s stays suspended, and makes no pods", w)
	}
	accepted := s.accepts(w.Object, true) && (w.Kind == workload.Pod || s.accepts(w.Object, false))
	if !accepted && !w.LowerBound && !s.OnlyRoom {
		r.checkValidity()
	}
	if !s.MakesPods(w, pod) {
		return pod, r.notes
	}
	if w.LowerBound {
		r.checkPriority()
		r.checkOperatorsClaims()
		return pod, r.notes
	}
	r.checkController()
	if w.Paused && w.Object.Get("spec", "paused").Bool() {
		r.notes.Assume("%s is installed unpaused: a Deployment that is created paused makes no pods", w)
	}
	if s.ambiguous(w) {
		r.doubt(note.LimitRangesDiffer)
		refusals = nil
	}
	if !s.OnlyRoom {
		r.checkPodSecurity()
		r.checkKubelet()
	}
	r.checkPriority()
	r.checkRuntimeClass()
	r.checkServiceAccount()
	r.checkNewerFeatures()
	r.checkOmittedUsers()
	r.checkClaims()
	if slices.Contains(s.inv.DeletingNamespaces, w.Namespace) {
		r.doubt(note.NamespaceDeleting, w.Namespace)
	}
	// The rules above would misjudge a container of which only the size is known.
	if s.inject(w, pod) && len(refusals) == 0 {
		refusals = s.sizeProblems(pod)
	}
	for _, refusal := range refusals {
		r.refuse(refusal, "change that request, limit or port in the pod template")
	}
	if len(r.notes.With(note.Refused)) == 0 {
		s.judge(&r.notes, w.Object, true, false)
	}
	return pod, r.notes
}

// MakesPods reports whether a workload with this pod may have any.
func (s *Server) MakesPods(w *workload.Workload, pod *corev1.Pod) bool {
	if w.Kind == workload.DaemonSet {
		// Nodes that were left out, or an unknown RuntimeClass's tolerations, could give it some.
		return s.inv.Selector != "" || pod.Spec.RuntimeClassName != nil || slices.ContainsFunc(s.inv.Nodes, workload.NewNodeFilter(pod).CanUse)
	}
	return !w.Suspended && w.Replicas > 0 && (!w.Finishes() || w.Completions > 0)
}

func (r *review) checkController() {
	for _, what := range r.Unmodelled {
		r.doubt(note.Controller, what)
	}
	if name := r.Resizer(r.Object); name != "" {
		r.doubt(note.Resized, name)
	} else if slices.Contains(r.inv.Failed, "VerticalPodAutoscaler") {
		r.notes.Assume("no VerticalPodAutoscaler changes the pods' requests: their export failed")
	}
	if !r.Object.Info().Builtin && r.Kind != workload.Rollout {
		r.notes.Assume("%s replaces its pods as Kubernetes' own controllers do by default", r.Workload)
	}
	if attract, _ := workload.AffinityTerms(r.pod.Spec.Affinity); len(attract) > 0 && r.operated {
		r.doubt(note.OperatorLabels)
	}
}

// checkOperatorsClaims finds claims that the operator may have made already, under names of its own.
func (r *review) checkOperatorsClaims() {
	own := func(c v1alpha1.InventoryClaim) bool { return strings.Contains(c.Name, r.Object.Name()) }
	if len(r.ClaimTemplates) > 0 && slices.ContainsFunc(r.inv.Storage.ClaimsNamed(r.Namespace, ""), own) {
		r.doubt(note.OperatorClaims)
	}
}

// checkOmittedUsers covers the pods that a selector left out, whose claims the inventory does not keep.
func (r *review) checkOmittedUsers() {
	if r.inv.Selector == "" || !slices.ContainsFunc(r.inv.PodsIn(r.Namespace), func(p *inventory.Pod) bool { return p.Omitted }) {
		return
	}
	for _, volume := range r.pod.Spec.Volumes {
		if c := volume.PersistentVolumeClaim; c != nil && r.inv.Storage.Claim(r.Namespace, c.ClaimName) != nil {
			r.doubt(note.ClaimHeld, c.ClaimName)
		}
	}
}

func (r *review) checkPodSecurity() {
	namespaceLabels, known := r.NamespaceLabels(r.Namespace)
	if !known {
		r.notes.AssumeRoutine("namespace %s exists and enforces no Pod Security level", r.Namespace)
	}
	if violations := r.podSecurityIn(namespaceLabels, r.pod); len(violations) > 0 {
		r.refuse("Pod Security forbids "+strings.Join(violations, "; "),
			"change the pod's security settings, or the level that the namespace enforces")
	}
}

// missing handles a reference to a class that neither the manifests nor the inventory have.
func (r *review) missing(kind, name string, unless note.Effect) {
	if r.inv.Exported(kind) {
		r.refuse(fmt.Sprintf("there is no %s %s", kind, name), fmt.Sprintf("add %s %s to the manifests, or name one that exists", kind, name))
		return
	}
	r.notes.DoubtAs(unless, note.ClassUnknown, r.Object, kind, name, strings.ToLower(kind)+"es")
}

// checkPriority is the Priority plugin, which also writes the class and its values into the pod.
func (r *review) checkPriority() {
	spec := &r.pod.Spec
	if spec.PriorityClassName == "" {
		spec.PriorityClassName = r.defaultPriorityClass()
	}
	class, known := r.priorityClasses[spec.PriorityClassName]
	if spec.PriorityClassName == "" {
		class.PreemptionPolicy = corev1.PreemptLowerPriority
	} else if !known {
		r.missing("PriorityClass", spec.PriorityClassName, note.MayFail)
		return
	}
	switch {
	case (spec.Priority == nil || *spec.Priority == class.Value) &&
		(spec.PreemptionPolicy == nil || *spec.PreemptionPolicy == class.PreemptionPolicy):
	case known || r.inv.Exported("PriorityClass"):
		r.refuse("its priority or preemptionPolicy is not that of its PriorityClass", note.PriorityDiffers.Fix)
	default:
		r.doubt(note.PriorityDiffers)
	}
	spec.Priority, spec.PreemptionPolicy = &class.Value, &class.PreemptionPolicy
}

// defaultPriorityClass returns the lowest of the classes marked as default, or "".
func (s *Server) defaultPriorityClass() string {
	lowest := ""
	for _, name := range slices.Sorted(maps.Keys(s.priorityClasses)) {
		if class := s.priorityClasses[name]; class.GlobalDefault && (lowest == "" || class.Value < s.priorityClasses[lowest].Value) {
			lowest = class.Name
		}
	}
	return lowest
}

func (r *review) checkRuntimeClass() {
	name := r.pod.Spec.RuntimeClassName
	if name == nil {
		return
	}
	class, known := r.RuntimeClasses[*name]
	if class.Scheduling != nil && r.Kind == workload.DaemonSet {
		r.checkDaemonNodes(*name)
	}
	if known {
		return
	}
	// The class may tolerate a taint, or narrow the nodes of a spread or of a DaemonSet.
	tainted := func(n *inventory.Node) bool { return len(n.Taints) > 0 }
	hard := func(c corev1.TopologySpreadConstraint) bool { return c.WhenUnsatisfiable == corev1.DoNotSchedule }
	effect := note.MayFail
	if r.Kind == workload.DaemonSet || slices.ContainsFunc(r.inv.Nodes, tainted) ||
		slices.ContainsFunc(r.pod.Spec.TopologySpreadConstraints, hard) {
		effect = note.MayDiffer
	}
	r.missing("RuntimeClass", *name, effect)
}

// checkDaemonNodes rests on this: a DaemonSet's controller picks the nodes before admission adds what the RuntimeClass asks.
func (r *review) checkDaemonNodes(class string) {
	plain := *r.Workload
	plain.Template.Spec.RuntimeClassName = nil
	pod, _ := r.ownPod(&plain)
	r.pod.Spec.Tolerations = pod.Spec.Tolerations
	picked, admitted := workload.NewNodeFilter(pod), workload.NewNodeFilter(r.pod)
	if i := slices.IndexFunc(r.inv.Nodes, func(n *inventory.Node) bool { return picked.CanUse(n) && !admitted.CanUse(n) }); i >= 0 {
		r.notes.Refuse(r.Object, fmt.Sprintf("its controller makes a pod for %s, which the nodeSelector of RuntimeClass %s keeps off that node",
			r.inv.Nodes[i].Name, class), "give the template the same nodeSelector")
	}
}

func (r *review) checkServiceAccount() {
	name := r.pod.Spec.ServiceAccountName
	if name == "" || name == "default" || r.declares("ServiceAccount", r.Namespace, name) || r.inv.HasServiceAccount(r.Namespace, name) {
		return
	}
	_, declared := r.namespaces[r.Namespace]
	_, shown := r.inv.NamespaceLabels(r.Namespace)
	switch {
	// Every namespace has a default account, so an export that shows it shows them all.
	case r.inv.HasServiceAccount(r.Namespace, "default"):
		r.refuse("there is no ServiceAccount "+name, "add ServiceAccount "+name+" to the manifests")
	case slices.Contains(r.inv.Failed, "ServiceAccount"):
		r.doubt(note.AccountsFailed, name)
	case declared && !shown:
		r.doubt(note.AccountNotMade, r.Namespace, name)
	default:
		r.notes.Assume("ServiceAccount %s/%s exists", r.Namespace, name)
	}
}
