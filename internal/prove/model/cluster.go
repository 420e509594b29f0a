package model

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Cluster is the inventory with the manifests applied to it, before any pod is placed.
type Cluster struct {
	Inventory *inventory.Inventory
	Server    *admission.Server
	Admitted  []*Admitted
	// own marks the inventory's pods that belong to the workloads, and passing those that may or may not stay.
	own, passing map[*inventory.Pod]bool
	// mounted marks the claims that the templates name, as NAMESPACE/NAME.
	mounted map[string]bool
	running bool
	// labelled has the inventory's pods, by namespace.
	labelled map[string]*refs.Index[*inventory.Pod]
	notes    note.List
}

// Admitted is a workload and its pod as the API server would store it.
type Admitted struct {
	*workload.Workload
	Pod *corev1.Pod
	// own are its pods in the inventory. unselected is set if it controls others, which its selector no longer matches.
	own        []*inventory.Pod
	unselected bool
	// idle is set if its manifest is not applied, or if it can make no pod.
	idle  bool
	notes note.List
	// unseen are the containers that its pods may get, and Unseen says why.
	unseen []v1alpha1.InventoryContainer
	Unseen string
}

// Trial is how a search changes a cluster. The zero value changes nothing.
type Trial struct {
	// Workloads, if set, replace the objects' own.
	Workloads []*workload.Workload
	// OnlyRoom leaves out what is wrong with the objects on any nodes.
	OnlyRoom bool
}

// NewCluster puts the objects that name no namespace into the given one. A workload that cannot be understood is
// left out. If any other object cannot, it returns only findings.
func NewCluster(inv *inventory.Inventory, objects []*manifest.Object, namespace string) (*Cluster, []finding.Finding) {
	return Trial{}.NewCluster(inv, objects, namespace)
}

// NewCluster returns the changed cluster.
func (t Trial) NewCluster(inv *inventory.Inventory, objects []*manifest.Object, namespace string) (*Cluster, []finding.Finding) {
	objects = admission.Applied(objects, namespace)
	workloads, findings := slices.Clone(t.Workloads), []finding.Finding(nil)
	if t.Workloads == nil {
		workloads, findings = admission.Read(objects, inv)
	}
	server, invalid := admission.New(objects, inv)
	server.OnlyRoom = t.OnlyRoom
	workloads, unreadable := setApart(workloads, findings)
	if findings = append(findings, invalid...); finding.HasError(invalid) || finding.HasError(findings) && len(workloads) == 0 {
		return nil, findings
	}
	c := &Cluster{
		Inventory: inv, Server: server, own: map[*inventory.Pod]bool{}, passing: map[*inventory.Pod]bool{}, mounted: map[string]bool{},
		labelled: map[string]*refs.Index[*inventory.Pod]{},
	}
	// The answer must not depend on the order of the files.
	slices.SortStableFunc(workloads, func(a, b *workload.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	c.noteCustomKinds(objects, slices.Concat(workloads, unreadable))
	for _, w := range unreadable {
		c.notes.Doubt(note.Unreadable, w.Object)
	}
	c.Admitted = make([]*Admitted, len(workloads))
	manifest.Each(len(workloads), func(i int) { c.Admitted[i] = c.admitted(workloads[i]) })
	for _, a := range c.Admitted {
		for _, volume := range a.Pod.Spec.Volumes {
			if claim := volume.PersistentVolumeClaim; claim != nil {
				c.mounted[a.Namespace+"/"+claim.ClaimName] = true
			}
		}
	}
	if !t.OnlyRoom {
		notes, unknown := server.Inspect()
		c.notes, findings = slices.Concat(c.notes, notes, server.Notes(workloads)), append(findings, unknown...)
	}
	c.sortResidents()
	for _, a := range c.Admitted {
		a.unseen, a.Unseen = server.Unseen(a.Workload, a.own)
		c.running = c.running || a.unselected || slices.ContainsFunc(a.own, func(pod *inventory.Pod) bool { return !pod.Deleting })
	}
	return c, findings
}

// setApart returns the workloads that have no error, and those that have. An error of any other object leaves none.
func setApart(workloads []*workload.Workload, findings []finding.Finding) (sound, faulty []*workload.Workload) {
	errors, explained := map[v1alpha1.ResourceRef]bool{}, map[v1alpha1.ResourceRef]bool{}
	for _, f := range findings {
		if f.Severity == v1alpha1.SeverityError {
			errors[*cmp.Or(f.Resource, &v1alpha1.ResourceRef{})] = true
		}
	}
	for _, w := range workloads {
		if ref := w.Object.Ref(); errors[ref] {
			faulty, explained[ref] = append(faulty, w), true
		} else {
			sound = append(sound, w)
		}
	}
	if len(explained) < len(errors) {
		return nil, faulty
	}
	return sound, faulty
}

func (c *Cluster) admitted(w *workload.Workload) *Admitted {
	a := &Admitted{Workload: w}
	if a.Pod, a.notes = c.Server.Admit(w); c.Server.MakesPods(w, a.Pod) {
		a.noteUnmodelled()
	}
	return a
}

// Selector compiles a selector that has been validated.
func Selector(s *metav1.LabelSelector) labels.Selector {
	if s != nil && len(s.MatchExpressions) == 0 {
		return labels.SelectorFromValidatedSet(s.MatchLabels)
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// sortResidents finds the inventory's pods that are the workloads' own, and those that may leave.
func (c *Cluster) sortResidents() {
	// A controller's name is that of its workload, perhaps with a suffix.
	byOwner := map[v1alpha1.InventoryName][]*inventory.Pod{}
	for _, pod := range c.Inventory.Pods {
		_, name, _ := strings.Cut(pod.Owner, "/")
		for _, name := range slices.Compact([]string{name, name[:max(0, strings.LastIndex(name, "-"))]}) {
			if key := (v1alpha1.InventoryName{Namespace: pod.Namespace, Name: name}); name != "" || pod.Owner == "" {
				byOwner[key] = append(byOwner[key], pod)
			}
		}
	}
	for _, a := range c.Admitted {
		selector := Selector(cmp.Or(a.Selector, &metav1.LabelSelector{}))
		pods := slices.Concat(byOwner[v1alpha1.InventoryName{Namespace: a.Namespace, Name: a.Name}],
			byOwner[v1alpha1.InventoryName{Namespace: a.Namespace}])
		if a.LowerBound {
			pods = c.Inventory.PodsIn(a.Namespace)
		}
		for _, pod := range pods {
			switch owns := a.Controls(pod); {
			case owns && !c.own[pod] && selector.Matches(inventory.Labels(pod.Labels)):
				c.own[pod], a.own = true, append(a.own, pod)
			case owns:
				a.unselected = a.unselected || !pod.Deleting && !c.own[pod] && a.Object.Info().Builtin && !a.Finishes()
			case pod.Owner == "" && !pod.Omitted && a.adopts() && selector.Matches(inventory.Labels(pod.Labels)):
				c.passing[pod] = true
			case a.Kind == workload.Pod && pod.Owner == "" && !pod.Omitted && a.resembles(pod):
				// An inventory keeps no pod's name, so this may be that very Pod.
				c.passing[pod] = true
			}
		}
	}
	for _, pod := range c.Inventory.Pods {
		if strings.HasPrefix(pod.Owner, workload.Job+"/") && !c.own[pod] {
			c.passing[pod] = true
		}
	}
}

// adopts reports whether the workload's controller takes over a pod that its selector matches and that has no owner.
func (a *Admitted) adopts() bool {
	return a.Object.Is(workload.DaemonSet, workload.StatefulSet, "ReplicaSet", "ReplicationController")
}

func (a *Admitted) resembles(pod *inventory.Pod) bool {
	return labels.SelectorFromValidatedSet(a.Pod.Labels).Matches(inventory.Labels(pod.Labels)) && (len(a.Pod.Labels) > 0 || pod.Labels == "")
}

// Owns reports whether a pod of the inventory belongs to one of the workloads.
func (c *Cluster) Owns(pod *inventory.Pod) bool { return c.own[pod] }

// HasPassingPods reports whether some of the inventory's pods may or may not be in the run's way.
func (c *Cluster) HasPassingPods() bool { return len(c.passing) > 0 }

// IsRunning reports whether the inventory has pods of any of the workloads.
func (c *Cluster) IsRunning() bool { return c.running }

// Warnings returns what should be changed although it stops no pod.
func (c *Cluster) Warnings() []finding.Finding {
	var workloads []*workload.Workload
	for _, a := range c.Admitted {
		workloads = append(workloads, a.Workload)
	}
	// The workloads' own pods are replaced by those of the manifests.
	others := func(namespace string, selector labels.Selector) []*inventory.Pod {
		return slices.DeleteFunc(c.PodsIn(namespace, selector), c.Owns)
	}
	return append(c.Server.Warnings(workloads), c.Server.ServiceWarnings(workloads, others)...)
}

// IsInstalled reports whether the inventory has pods of the workload.
func (a *Admitted) IsInstalled() bool { return len(a.own) > 0 }
