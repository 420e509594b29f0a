package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// Pod stands for a group of pods that differ only in name and node.
type Pod struct {
	v1alpha1.InventoryPod
	// Requested and Limited are Requests and Limits, parsed. They are shared, and must not be changed.
	Requested, Limited Amounts
	// Nodes has the index in Inventory.Nodes of each pod's node, in order.
	Nodes []int32
	// Elsewhere counts the pods that are on no node, or on one that was not exported.
	Elsewhere int
	// Omitted marks a stand-in for pods on nodes that a selector left out.
	Omitted bool

	// eachLarger and summed are Requests and SummedRequests, of which the cluster's version picks Requested.
	eachLarger, summed Amounts
}

// ClaimNames returns the PersistentVolumeClaims that each of the pods mounts.
func (p *Pod) ClaimNames() []string { return strings.Fields(p.Claims) }

// Count returns the number of pods in the group.
func (p *Pod) Count() int { return len(p.Nodes) + p.Elsewhere }

// HostPort is a port that a pod holds on its node.
type HostPort = v1alpha1.InventoryPort

// HostPortOf returns a container port's claim on the node, with defaults filled in.
func HostPortOf(port corev1.ContainerPort) HostPort {
	if port.HostIP == "0.0.0.0" {
		port.HostIP = ""
	}
	return HostPort{Port: port.HostPort, Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP), IP: port.HostIP}
}

// HostPorts returns the ports that a pod holds. Of its init containers, only sidecars hold any.
func HostPorts(spec *corev1.PodSpec) []HostPort {
	var ports []HostPort
	for i, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		if i >= len(spec.Containers) && (c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways) {
			continue
		}
		for _, port := range c.Ports {
			if spec.HostNetwork {
				port.HostPort = cmp.Or(port.HostPort, port.ContainerPort)
			}
			if port.HostPort > 0 {
				ports = append(ports, HostPortOf(port))
			}
		}
	}
	return ports
}

// Scopes returns those of the quota scopes BestEffort, Terminating and
// CrossNamespacePodAffinity that a pod is in. The others follow from these.
func Scopes(pod *corev1.Pod) []corev1.ResourceQuotaScope {
	var scopes []corev1.ResourceQuotaScope
	options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
	requests, limits := resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options)
	if requests.Cpu().IsZero() && requests.Memory().IsZero() && limits.Cpu().IsZero() && limits.Memory().IsZero() {
		scopes = append(scopes, corev1.ResourceQuotaScopeBestEffort)
	}
	if pod.Spec.ActiveDeadlineSeconds != nil {
		scopes = append(scopes, corev1.ResourceQuotaScopeTerminating)
	}
	if slices.ContainsFunc(PodTerms(pod.Spec.Affinity),
		func(t *corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil }) {
		scopes = append(scopes, corev1.ResourceQuotaScopeCrossNamespacePodAffinity)
	}
	return scopes
}

// PodTerms returns every term of pod affinity and anti-affinity, required or preferred.
func PodTerms(a *corev1.Affinity) []*corev1.PodAffinityTerm {
	var terms []*corev1.PodAffinityTerm
	add := func(required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			terms = append(terms, &required[i])
		}
		for i := range preferred {
			terms = append(terms, &preferred[i].PodAffinityTerm)
		}
	}
	if a != nil && a.PodAffinity != nil {
		add(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a != nil && a.PodAntiAffinity != nil {
		add(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, a.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}

// Usage returns what one of the pods counts for under pods, requests.NAME or limits.NAME in a quota.
func (p *Pod) Usage(name corev1.ResourceName) int64 {
	switch kind, resource, _ := strings.Cut(string(name), "."); kind {
	case "requests":
		return p.Requested[corev1.ResourceName(resource)]
	case "limits":
		return p.Limited[corev1.ResourceName(resource)]
	}
	return 1
}

// checkPod refuses what would be read as a pod that is in nobody's way, or that can go nowhere.
func checkPod(p *v1alpha1.InventoryPod) error {
	for _, term := range valueOf(valueOf(p.Constraints).NodeAffinity).NodeSelectorTerms {
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			if !slices.Contains([]corev1.NodeSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}, r.Operator) {
				return fmt.Errorf("node affinity: %q is not an operator: use In, NotIn, Exists, DoesNotExist, Gt or Lt", r.Operator)
			}
		}
	}
	for _, term := range p.AntiAffinity {
		for _, selector := range []*metav1.LabelSelector{term.LabelSelector, term.NamespaceSelector} {
			if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
				return fmt.Errorf("pod anti-affinity: invalid selector: %w", err)
			}
		}
	}
	return nil
}

// podKey identifies a group, and orders the groups by namespace and owner.
type podKey struct {
	namespace, owner, labels, claims, name, ephemeral, account string
	emptyDir, disk                                             bool
	// rest is the JSON of the other fields, which many groups share.
	rest string
}

func (k podKey) compare(other podKey) int {
	if c := strings.Compare(k.namespace, other.namespace); c != 0 {
		return c
	}
	return cmp.Or(strings.Compare(k.owner, other.owner), strings.Compare(k.labels, other.labels),
		strings.Compare(k.claims, other.claims), strings.Compare(k.rest, other.rest), strings.Compare(k.name, other.name),
		strings.Compare(k.ephemeral, other.ephemeral), strings.Compare(k.account, other.account),
		compareFlags(k.emptyDir, other.emptyDir), compareFlags(k.disk, other.disk))
}

func compareFlags(a, b bool) int {
	return strings.Compare(strconv.FormatBool(a), strconv.FormatBool(b))
}
