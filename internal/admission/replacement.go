package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/pod-security-admission/api"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// Replacement says why the pod that follows a running one may be refused, or differ from it. The running pod was admitted under the
// rules of its day, and its controller makes the next from the template that it has now.
func (s *Server) Replacement(controller *manifest.Object, pod *inventory.Pod) (notes note.List) {
	refused := func(fix, format string, args ...any) {
		notes.Doubt(note.ReplacementRefused, controller, fmt.Sprintf(format, args...), fix)
	}
	missing := func(kind, name string, known, listed bool) {
		if name != "" && !known && listed {
			refused("create it again, or take it out of the template", "there is no %s %s", kind, name)
		}
	}
	_, known := s.priorityClasses[pod.PriorityClassName]
	missing("PriorityClass", pod.PriorityClassName, known, s.inv.Exported("PriorityClass") || len(s.inv.PriorityClasses) > 0)
	_, known = s.RuntimeClasses[pod.RuntimeClass]
	missing("RuntimeClass", pod.RuntimeClass, known, s.inv.Exported("RuntimeClass") || len(s.inv.RuntimeClasses) > 0)
	known = s.inv.HasServiceAccount(pod.Namespace, pod.ServiceAccount) || s.declares("ServiceAccount", pod.Namespace, pod.ServiceAccount)
	missing("ServiceAccount", pod.ServiceAccount, known, s.inv.HasServiceAccount(pod.Namespace, "default"))

	namespace, _ := s.NamespaceLabels(pod.Namespace)
	if level := namespace[api.EnforceLevelLabel]; pod.Violates != "" && (level == pod.Violates || level == string(api.LevelRestricted)) {
		refused("change the pod's security settings, or the level that the namespace enforces",
			"it violates the Pod Security level %s, which its namespace now enforces", level)
	}
	for _, a := range s.inv.Admitters {
		switch {
		case a.ServedBy == nil:
		case serves(pod, a.ServedBy) && s.asks(a, pod.Namespace, inventory.Labels(pod.Labels)):
			notes.Doubt(note.ServesWebhook, controller, a.Name)
		case s.unanswered()[a.ServedBy] && s.asks(a, pod.Namespace, inventory.Labels(pod.Labels)):
			refused("make the webhook's pods Ready, or delete its configuration", "no Ready pod serves the webhook %s", a.Name)
		}
	}

	next := inventory.Amounts{}
	if ranges := s.rangesIn(pod.Namespace); len(ranges) > 0 {
		sized := sizeOf(controller, pod)
		for _, r := range ranges {
			applyLimitRange(sized, r)
		}
		if problems := s.sizeProblems(sized); len(problems) > 0 {
			refused("change that request or limit in the template, or the LimitRange", "%s", problems[0])
		}
		next = inventory.RequestsOf(&sized.Spec)
	}
	switch live := s.inv.Workload(controller.Kind(), pod.Namespace, controller.Name()); {
	case live == nil:
	case !live.Updating:
		written, _ := inventory.ParseResources(live.Requests)
		for name, amount := range inventory.AmountsOf(written) {
			next[name] = max(next[name], amount)
		}
	// A ReplicaSet makes its pods from its own template.
	case live.Kind == workload.StatefulSet && live.Revision != "" && !slices.Contains(strings.Split(pod.Labels, ","), live.Revision):
		notes.Doubt(note.UpdateUnfinished, controller)
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if now := pod.Requested[name]; next[name] > now {
			notes.Doubt(note.ReplacementGrows, controller, inventory.Format(name, next[name]), name, inventory.Format(name, now))
		}
	}
	return notes
}

func serves(pod *inventory.Pod, backend *v1alpha1.InventoryBackend) bool {
	return pod.Namespace == backend.Namespace && labels.SelectorFromValidatedSet(backend.Selector).Matches(inventory.Labels(pod.Labels))
}

// unansweredIn marks the webhooks that have no Ready pod.
func unansweredIn(inv *inventory.Inventory) map[*v1alpha1.InventoryBackend]bool {
	unanswered := map[*v1alpha1.InventoryBackend]bool{}
	for _, a := range inv.Admitters {
		unanswered[a.ServedBy] = a.ServedBy != nil && !slices.ContainsFunc(inv.PodsIn(a.ServedBy.Namespace), func(pod *inventory.Pod) bool {
			return pod.Omitted || serves(pod, a.ServedBy) && len(pod.Nodes) > 0 && !pod.NotReady && !pod.Deleting
		})
	}
	return unanswered
}

// sizeOf returns a pod with the containers' requests and limits of a running one. The inventory has no name for an only container.
func sizeOf(controller *manifest.Object, pod *inventory.Pod) *corev1.Pod {
	sized, all := &corev1.Pod{}, pod.Containers
	if sized.Namespace = pod.Namespace; len(all) == 0 {
		all = []v1alpha1.InventoryContainer{{Name: "of " + controller.Name(), Requests: pod.Requests, Limits: pod.Limits}}
	}
	addContainers(sized, all, nil)
	return sized
}
