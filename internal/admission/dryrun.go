package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// WithDryRuns has the server try each object and one pod of each workload, and returns the inventory with its answers.
// With no runner it returns the inventory as it is.
func WithDryRuns(ctx context.Context, inv *inventory.Inventory, objects []*manifest.Object, namespace string,
	runner v1alpha1.DryRunner) (*inventory.Inventory, error) {
	if runner == nil {
		return inv, nil
	}
	tried := *inv
	tried.DryRuns, objects = nil, Applied(objects, namespace)
	s, _ := New(objects, &tried)
	for _, o := range objects {
		data, err := o.Get().JSON()
		// A host decrypts what SOPS has encrypted before the server sees it.
		if err == nil && isApplied(o) && !o.Is(workload.Pod) && !o.Get("sops").Exists() {
			tried.DryRuns = append(tried.DryRuns, v1alpha1.DryRun{Resource: o.Ref(), Create: o.Name() == "", Object: data})
		}
	}
	workloads, _ := Read(objects, inv)
	for _, w := range workloads {
		if w, _ = s.Upgraded(w, order.Upgrade); isApplied(w.Object) && !w.LowerBound && !w.Faulty {
			data, _ := json.Marshal(s.podToTry(w)) // Kubernetes' own types always marshal
			tried.DryRuns = append(tried.DryRuns, v1alpha1.DryRun{Resource: w.Object.Ref(), Pod: true, Create: true, Object: data})
		}
	}
	tried.DryRuns = append(tried.DryRuns, s.undeclaredInputs(workloads)...)
	err := runner(ctx, tried.DryRuns)
	if err == nil {
		err = s.tryAsNew(ctx, tried.DryRuns, runner)
	}
	if err != nil {
		return nil, fmt.Errorf("trying the manifests on the server: %w", err)
	}
	return &tried, nil
}

// undeclaredInputs returns a create of each Secret and ConfigMap that pods need and the manifests lack. The answer tells
// whether it exists, and nothing of what it holds.
func (s *Server) undeclaredInputs(workloads []*workload.Workload) (creates []v1alpha1.DryRun) {
	seen := map[v1alpha1.ResourceRef]bool{}
	for _, w := range workloads {
		for _, ref := range refs.In(w.Object) {
			if input, ok := inputOf(w, ref); ok && !seen[input] && isNeeded(w, ref) && !s.declares(ref.Kind, w.Namespace, ref.Name) {
				data, _ := json.Marshal(metav1.PartialObjectMetadata{
					TypeMeta:   metav1.TypeMeta{APIVersion: input.APIVersion, Kind: input.Kind},
					ObjectMeta: metav1.ObjectMeta{Namespace: input.Namespace, Name: input.Name},
				})
				seen[input], creates = true, append(creates, v1alpha1.DryRun{Resource: input, Create: true, Object: data})
			}
		}
	}
	return creates
}

// tryAsNew sends as a create each apply that a policy has refused, or whose object is deleted and made anew. A policy may judge
// a create and an update differently, and an apply meets only one. Afterwards, a refusal with Existed set is of the update alone.
func (s *Server) tryAsNew(ctx context.Context, writes []v1alpha1.DryRun, runner v1alpha1.DryRunner) error {
	var creates []v1alpha1.DryRun
	var applies []*v1alpha1.DryRun
	for i, write := range writes {
		named := s.named[reference{write.Resource.Kind, write.Resource.Namespace, write.Resource.Name}]
		replaced := slices.ContainsFunc(named, func(o *manifest.Object) bool { return order.IsReplaced(o) })
		if !write.Create && (byPolicy(&write) || write.Existed && replaced) {
			creates = append(creates, v1alpha1.DryRun{Resource: write.Resource, Create: true, Object: write.Object})
			applies = append(applies, &writes[i])
		}
	}
	if len(creates) == 0 {
		return nil
	}
	err := runner(ctx, creates)
	for i, create := range creates {
		switch apply := applies[i]; {
		case byPolicy(&create):
			*apply = create
		case byPolicy(apply):
			// A create that the server refuses for another reason, such as a port that the object itself holds, shows that it is there.
			apply.Existed = create.Existed || apply.Existed && create.Refusal != ""
		}
	}
	return err
}

func isApplied(o *manifest.Object) bool {
	return order.First(o, order.AnyEvent) < order.Test && !o.IsHostFile() && o.Group() != v1alpha1.Group
}

// podToTry returns a pod as the workload's controller would send it. It leaves out an account or a class that is still to be made,
// for which the server would refuse it before any webhook is asked.
func (s *Server) podToTry(w *workload.Workload) *corev1.Pod {
	pod := s.fromTemplate(w)
	spec := &pod.Spec
	pod.APIVersion, pod.Kind, pod.Name, pod.GenerateName = "v1", workload.Pod, "", cmp.Or(w.Name, "hook")+"-"
	if w.Kind != workload.Pod {
		// A policy may forbid a pod with no controller.
		kind := cmp.Or(map[string]string{workload.Deployment: "ReplicaSet", workload.CronJob: workload.Job}[w.Kind], w.Object.Kind())
		pod.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: w.Object.APIVersion(), Kind: kind, Name: cmp.Or(w.Name, "hook"), UID: "dry-run", Controller: new(true),
		}}
	}
	spec.Volumes = withClaims(spec.Volumes, w)
	if name := spec.ServiceAccountName; s.declares("ServiceAccount", w.Namespace, name) && !s.inv.HasServiceAccount(w.Namespace, name) {
		spec.ServiceAccountName, spec.DeprecatedServiceAccount = "", ""
	}
	if _, exists := s.inv.PriorityClassLabels(spec.PriorityClassName); !exists && s.declares("PriorityClass", "", spec.PriorityClassName) {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = "", nil, nil
	}
	if name := spec.RuntimeClassName; name != nil && s.declares("RuntimeClass", "", *name) {
		spec.RuntimeClassName, spec.Overhead = nil, nil
	}
	return pod
}

func (s *Server) declares(kind, namespace, name string) bool {
	return len(s.named[reference{kind, namespace, name}]) > 0
}

// dryRunKey tells the writes apart.
type dryRunKey struct {
	resource v1alpha1.ResourceRef
	pod      bool
}

// dryRunPod returns the pod that was sent for a workload and the one that came back, or nil.
func (d *Defaults) dryRunPod(w *workload.Workload) (sent, stored *corev1.Pod) {
	if len(d.dryRuns) == 0 {
		return nil, nil
	}
	write := d.dryRuns[dryRunKey{w.Object.Ref(), true}]
	if write == nil || json.Unmarshal(write.Object, &sent) != nil || json.Unmarshal(write.Stored, &stored) != nil {
		return nil, nil
	}
	return sent, stored
}

// accepts reports whether the server has taken an object, or one of its pods.
func (s *Server) accepts(o *manifest.Object, pod bool) bool {
	write := s.dryRuns[dryRunKey{o.Ref(), pod}]
	return write != nil && write.Stored != nil
}

// judge notes the server's answer to one write. The refusal of a change to what is there holds only for an upgrade.
func (s *Server) judge(notes *note.List, o *manifest.Object, pod, upgrade bool) {
	write := s.dryRuns[dryRunKey{o.Ref(), pod}]
	if write == nil || write.Stored != nil {
		return
	}
	message, fix := "the server refuses it: ", "correct what the server names"
	if pod {
		message = "the server refuses its pods: "
	}
	switch excuse := s.excuse(o, write); {
	case excuse != "":
		notes.Assume("the server could not try some objects, so they are judged from the inventory alone: %s", excuse)
	case write.Existed && (!upgrade || order.IsReplaced(o)), !write.Existed && upgrade:
	case write.Missing != nil && write.Missing.Kind == "Namespace":
		notes.Refuse(o, message+write.Refusal, "run `kubectl create namespace "+o.Namespace()+"`, or add the Namespace to the manifests")
	case write.Missing != nil:
		notes.Refuse(o, message+write.Refusal, "install its CustomResourceDefinition, or use an apiVersion that the server has")
	default:
		// The name that the server makes up for a pod differs each time.
		notes.Refuse(o, message+generatedName.ReplaceAllString(write.Refusal, ""), fix)
	}
}

var (
	generatedName = regexp.MustCompile(`^(?i:pods?) "[^"]*" is (?:forbidden|invalid): `)
	notFound      = regexp.MustCompile(`"([^"]+)" (?:was )?not found`)
)

func byPolicy(write *v1alpha1.DryRun) bool {
	return strings.Contains(write.Refusal, "denied the request") || strings.Contains(write.Refusal, "denied request")
}

// excuse says why an answer tells nothing of the manifests as a whole, or returns "".
func (s *Server) excuse(o *manifest.Object, write *v1alpha1.DryRun) string {
	says := func(words string) bool { return !byPolicy(write) && strings.Contains(write.Refusal, words) }
	switch missing := notFound.FindStringSubmatch(write.Refusal); {
	case write.Refusal == "":
		return cmp.Or(write.Skipped, "the server gave no answer")
	case write.Missing != nil && write.Missing.Kind == "Namespace":
		if s.declares("Namespace", "", o.Namespace()) {
			return "namespace " + o.Namespace() + " is not made yet"
		}
	case write.Missing != nil:
		if s.defined[schema.GroupKind{Group: o.Group(), Kind: o.Kind()}] {
			return "the CustomResourceDefinition of " + o.Kind() + " is not made yet"
		}
	case missing != nil && slices.ContainsFunc(s.objects, func(other *manifest.Object) bool {
		return other != o && other.Name() == missing[1] && strings.Contains(strings.ToLower(write.Refusal), strings.ToLower(other.Kind()))
	}), says(`serviceaccount "default" not found`):
		return missing[1] + " is not made yet"
	case write.Pod && says("exceeded quota"), says("status unknown for quota"):
		// The proof counts the quota itself, and knows that old pods leave.
		return "a quota in " + o.Namespace() + " has no room for them now"
	case says("quota") && s.changesPolicy(o.Namespace(), "ResourceQuota", "LimitRange"),
		says("violates PodSecurity") && s.changesPolicy(o.Namespace(), "Namespace"),
		says(" per ") && s.changesPolicy(o.Namespace(), "LimitRange"):
		return "the manifests change the rules of namespace " + o.Namespace()
	}
	return ""
}

// changesPolicy reports whether the manifests change an object of one of some kinds by which a namespace admits pods.
func (s *Server) changesPolicy(namespace string, kinds ...string) bool {
	const level = "pod-security.kubernetes.io/enforce"
	for key, pruning := range s.inv.Removed {
		if key.Namespace == namespace && slices.Contains(kinds, key.Kind) && pruning == manifest.AlwaysPruned {
			return true
		}
	}
	return slices.ContainsFunc(s.objects, func(o *manifest.Object) bool {
		switch {
		case !o.Is(kinds...):
			return false
		case o.Is("Namespace"):
			has, _ := s.inv.NamespaceLabels(namespace)
			return o.Name() == namespace && o.Label(level) != has[level]
		case o.Namespace() != namespace:
			return false
		case o.Is("ResourceQuota"):
			return !slices.ContainsFunc(s.inv.Quotas, func(has v1alpha1.InventoryQuota) bool {
				return has.InventoryName == nameOf(o) && equality.Semantic.DeepEqual(has.Spec, s.quotas[nameOf(o)].Spec)
			})
		}
		return !slices.ContainsFunc(s.inv.LimitRanges, func(has v1alpha1.InventoryLimitRange) bool {
			return has.InventoryName == nameOf(o) && slices.ContainsFunc(s.rangesIn(namespace), func(r corev1.LimitRange) bool {
				return r.Name == o.Name() && equality.Semantic.DeepEqual(has.Limits, r.Spec.Limits)
			})
		})
	})
}
