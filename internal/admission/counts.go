package admission

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Planned is a workload, and what a scenario does with it.
type Planned struct {
	*workload.Workload
	// Pods is the number of pods that run at once, and Surge how many more there may be.
	Pods, Surge int
	// Rolls is set if it gets a second revision, and Running if the inventory shows pods of its own.
	Rolls, Running bool
}

// tally is what one namespace's objects, but for pods, take from its quotas.
type tally struct {
	// all is the most that they take. No pod runs without vital, and present is in a quota's status already.
	all, vital, present Usage
	// guessed is the part of present that the inventory does not show.
	guessed Usage
	// seen is what the namespace is known to hold.
	seen Usage
	// running is set if any workload is, and mounted has the claims that pods name.
	running bool
	mounted map[string]bool
}

// Counts holds everything but pods to the quotas: the manifests, and the revisions and claims that controllers make.
func (s *Server) Counts(planned []Planned) note.List {
	tallies := map[string]*tally{}
	for _, quota := range s.quotas {
		tallies[quota.Namespace] = &tally{
			all: Usage{}, vital: Usage{}, present: Usage{}, guessed: Usage{}, seen: s.NewDemand().Usage, mounted: map[string]bool{},
		}
	}
	for _, claim := range s.inv.Storage.Claims {
		if t := tallies[claim.Namespace]; t != nil {
			t.seen.Add(claimUsage(claim.Storage, claim.Class, ""), 1)
		}
	}
	for _, p := range planned {
		if t := tallies[p.Namespace]; t != nil {
			s.tallyWorkload(t, p)
		}
	}
	for _, o := range s.objects {
		if t := tallies[o.Namespace()]; t != nil && o.Template() == nil {
			s.tallyObject(t, o)
		}
	}
	var notes note.List
	for _, quota := range s.Quotas() {
		// A scope selects among pods, and so leaves out every other object.
		if len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil {
			for _, n := range tallies[quota.Namespace].against(quota) {
				n.Namespace = quota.Namespace
				notes = append(notes, n)
			}
		}
	}
	return notes
}

func (s *Server) tallyWorkload(t *tally, p Planned) {
	installed := Usage{}
	if p.Object.Template() != nil {
		installed.Add(ObjectUsage(p.Object, ""), 1)
	}
	installed.Add(revisionUsage(p.Workload), 1)
	if s.showsClaims() {
		s.tallyTemplateClaims(t, p)
	} else {
		installed.Add(templateClaims(p.Workload, s.storageClass), p.Pods)
	}
	installed.Add(ephemeralClaims(p.Workload, s.storageClass), p.Pods)
	for _, sum := range []Usage{t.all, t.vital} {
		if sum.Add(installed, 1); p.Rolls {
			sum.Add(revisionUsage(p.Workload), 1)
		}
	}
	t.all.Add(ephemeralClaims(p.Workload, s.storageClass), p.Surge)
	if p.Running {
		t.running = true
		t.present.Add(installed, 1)
	}
	for _, volume := range p.Template.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil && p.Pods > 0 {
			t.mounted[volume.PersistentVolumeClaim.ClaimName] = true
		}
	}
}

func (s *Server) showsClaims() bool {
	return s.inv.Exported("PersistentVolumeClaim") || len(s.inv.Storage.Claims) > 0
}

// tallyTemplateClaims counts only the claims that are yet to be made, since a claim outlives its StatefulSet.
func (s *Server) tallyTemplateClaims(t *tally, p Planned) {
	for i := range p.ClaimTemplates {
		template := &p.ClaimTemplates[i]
		missing := s.missingClaims(p.Workload, template.Name, p.Pods)
		t.all.Add(ClaimUsage(&template.Spec, s.storageClass), missing)
		t.vital.Add(ClaimUsage(&template.Spec, s.storageClass), missing)
	}
}

// missingClaims returns how many of some pods' claims from one template are not in the cluster.
func (s *Server) missingClaims(w *workload.Workload, template string, pods int) int {
	prefix, missing := template+"-"+w.Name+"-", pods
	for _, claim := range s.inv.Storage.ClaimsNamed(w.Namespace, prefix) {
		if ordinal, err := strconv.Atoi(strings.TrimPrefix(claim.Name, prefix)); err == nil && ordinal >= w.Start && ordinal < w.Start+pods {
			missing--
		}
	}
	return missing
}

func (s *Server) tallyObject(t *tally, o *manifest.Object) {
	usage := ObjectUsage(o, s.storageClass)
	t.all.Add(usage, 1)
	switch exists, known := s.exists(o, t.running); {
	case exists:
		if !known {
			t.guessed.Add(usage, 1)
		}
		if claim := s.inv.Storage.Claim(o.Namespace(), o.Name()); claim != nil && o.Is("PersistentVolumeClaim") {
			usage = claimUsage(claim.Storage, claim.Class, s.storageClass)
		}
		if has := s.inv.Service(o.Namespace(), o.Name()); has != nil && o.Is("Service") {
			usage[corev1.ResourceServicesNodePorts] = count(len(has.NodePorts))
			if usage[corev1.ResourceServicesLoadBalancers] = count(0); has.Type == corev1.ServiceTypeLoadBalancer {
				usage[corev1.ResourceServicesLoadBalancers] = count(1)
			}
		}
		t.present.Add(usage, 1)
	case o.Is("PersistentVolumeClaim") && slices.ContainsFunc(aliases(o), func(name string) bool { return t.mounted[name] }):
		t.vital.Add(usage, 1)
	}
}

// exists reports whether a manifest is in the cluster. Where the inventory cannot
// tell, it is taken to have come with the workloads that are running.
func (s *Server) exists(o *manifest.Object, running bool) (exists, known bool) {
	switch {
	case o.Is("ServiceAccount") && s.inv.HasServiceAccount(o.Namespace(), "default"):
		return s.inv.HasServiceAccount(o.Namespace(), o.Name()), true
	case o.Is("PersistentVolumeClaim") && s.showsClaims():
		return s.inv.Storage.Claim(o.Namespace(), o.Name()) != nil, true
	case o.Is("Service") && (s.inv.Exported("Service") || len(s.inv.Services) > 0):
		return s.inv.Service(o.Namespace(), o.Name()) != nil, true
	case o.Is("ResourceQuota"):
		return s.quotas[nameOf(o)].Used != nil, true
	}
	if s.inv.Earlier != nil {
		return running && s.inv.Earlier[inventory.KeyOf(o)], true
	}
	// A generated object has a new name whenever its content changes.
	return running && (len(o.FormerNames) == 0 || !o.Is("ConfigMap", "Secret")), false
}

func (t *tally) against(quota v1alpha1.InventoryQuota) (notes note.List) {
	for _, name := range names(quota.Spec.Hard) {
		hard, need, vital, used := quota.Spec.Hard[name], t.all.Of(name), t.vital.Of(name), quota.Used[name].DeepCopy()
		// A quota that is yet to be made has no status.
		if seen := t.seen.Of(name); used.Cmp(seen) < 0 {
			used = seen.DeepCopy()
		}
		present := t.present.Of(name)
		if guessed := t.guessed.Of(name); !guessed.IsZero() {
			notes.Assume("the workloads are running, so ResourceQuota %s/%s is assumed to count the manifests' %s already", quota.Namespace,
				quota.Name, name)
			if _, counted := quota.Used[name]; counted && present.Cmp(used) > 0 {
				present = used.DeepCopy()
			}
		}
		if used.Sub(present); used.Sign() < 0 {
			used = count(0)
		}
		total := need.DeepCopy()
		if total.Add(used); need.Cmp(present) <= 0 || total.Cmp(hard) <= 0 {
			continue
		}
		switch {
		case vital.Cmp(hard) > 0:
			notes.DoubtAs(note.Refused, note.QuotaShort, nil, &need, name, quota.Name, &hard, &used, &total)
		case vital.IsZero() && need.Cmp(hard) > 0:
			notes.Doubt(note.QuotaOfObjects, nil, &need, name, quota.Name, &hard, &total)
		default:
			notes.Doubt(note.QuotaShort, nil, &need, name, quota.Name, &hard, &used, &total)
		}
	}
	return notes
}

// QuotaRefusals returns a note for each line of a quota that refuses the pod however much is left.
func QuotaRefusals(w *workload.Workload, pod *corev1.Pod, quota v1alpha1.InventoryQuota) note.List {
	r := &review{Workload: w}
	for _, name := range names(quota.Spec.Hard) {
		if unset := UnsetForQuota(pod, name); len(unset) > 0 && !w.LowerBound {
			r.refuse(fmt.Sprintf("ResourceQuota %s bounds %s, which is not set for container %s", quota.Name, name, strings.Join(unset, ", ")),
				fmt.Sprintf("set %s for every container, or give the namespace a LimitRange with a default", name))
		}
	}
	return r.notes
}
