// Package fence keeps a run's traffic within the run.
//
// NetworkPolicies deny what is not allowed, but a policy takes hold only a moment after a pod has started, and some
// clusters ignore it. So each pod begins with a gate: an init container that calls two ports of a witness pod, and ends
// only once the allowed one answers and the denied one does not. No rule of any policy may open the denied port.
package fence

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
)

type (
	peer = networkingv1.NetworkPolicyPeer
	port = networkingv1.NetworkPolicyPort
)

// Label tells the run's pods apart for the policies. An operator's pods lack it.
const Label = v1alpha1.Group + "/fence"

// The values of Label. Policies only add, so a pod that the base's policies restrict must get nothing within the run from ours.
const (
	gated      = "gated"
	ownIngress = "own-ingress"
	ownEgress  = "own-egress"
	ownBoth    = "own-both"
	witness    = "witness"
)

// PolicyName starts the name of each policy.
const PolicyName = "qualification-fence"

// Directions are those in which the base's own policies restrict a pod.
type Directions struct{ Ingress, Egress bool }

// Or returns the directions that are in either.
func (d Directions) Or(other Directions) Directions {
	return Directions{d.Ingress || other.Ingress, d.Egress || other.Egress}
}

// Mark returns the value of Label for a pod.
func (d Directions) Mark() string {
	return map[Directions]string{{}: gated, {Ingress: true}: ownIngress, {Egress: true}: ownEgress, {true, true}: ownBoth}[d]
}

// Fence is what a run's policies allow.
type Fence struct {
	// Namespace holds the labels of the run's namespace.
	Namespace labels.Set
	// Restricted are the directions for which the base has policies.
	Restricted Directions
	Openings   []Opening
}

// Opening is one rule that leads through the fence.
type Opening struct {
	// Group is empty for a rule of all pods. Otherwise it ends the name of the policy of the Pods.
	Group string
	Pods  metav1.LabelSelector
	// Inbound is set for an ingress rule.
	Inbound bool
	Peers   []peer
	Ports   []port
	// Peer, if set, stands for the Peers in a report. Source is what asks for the rule.
	Peer, Source string
}

// Policies returns the NetworkPolicies, with no namespace or labels. Each has one direction: kube-router lets a
// call out if an ingress rule of the same policy would let it in.
func (f Fence) Policies() []*manifest.Object {
	all := []peer{{PodSelector: &metav1.LabelSelector{}}}
	within := []Opening{{Inbound: true, Peers: all}, {Peers: all}}
	if f.Restricted.Ingress {
		within[0].Group, within[0].Pods = "within", marked(false, ownIngress, ownBoth)
	}
	if f.Restricted.Egress {
		within[1].Group, within[1].Pods = "within", marked(false, ownEgress, ownBoth)
	}
	specs := map[string]*networkingv1.NetworkPolicySpec{}
	specOf := func(o Opening) *networkingv1.NetworkPolicySpec {
		direction := networkingv1.PolicyTypeEgress
		if o.Inbound {
			direction = networkingv1.PolicyTypeIngress
		}
		name := strings.TrimSuffix(PolicyName+"-"+strings.ToLower(string(direction))+"-"+o.Group, "-")
		if specs[name] == nil {
			specs[name] = &networkingv1.NetworkPolicySpec{PodSelector: o.Pods, PolicyTypes: []networkingv1.PolicyType{direction}}
		}
		return specs[name]
	}
	specOf(Opening{Inbound: true})
	toWitness := Opening{Peers: []peer{{PodSelector: new(marked(true, witness))}}, Ports: tcp(allowedPort)}
	for _, o := range slices.Concat(within, []Opening{toWitness}, dns(), f.Openings) {
		if spec := specOf(o); o.Inbound {
			spec.Ingress = append(spec.Ingress, networkingv1.NetworkPolicyIngressRule{From: o.Peers, Ports: o.Ports})
		} else {
			spec.Egress = append(spec.Egress, f.spareWitness(networkingv1.NetworkPolicyEgressRule{To: o.Peers, Ports: o.Ports})...)
		}
	}
	var policies []*manifest.Object
	for _, name := range slices.Sorted(maps.Keys(specs)) {
		policies = append(policies, newObject("networking.k8s.io/v1", "NetworkPolicy", name, v1alpha1.RoleFence, specs[name]))
	}
	// Pods that are still terminating must not reach production, so Argo CD, Flux and kpt are to leave the
	// egress policy of all pods to the Namespace's deletion.
	annotations := policies[0].Get("metadata", "annotations")
	annotations.Get("argocd.argoproj.io/sync-options").SetString("Delete=false")
	annotations.Get(order.FluxPrune).SetString("disabled")
	annotations.Get("cli-utils.sigs.k8s.io/on-remove").SetString("keep")
	return policies
}

// dns has the places where clusters serve it: kube-system, OpenShift's own namespace, and the nodes' caches.
func dns() []Opening {
	both := func(number int32) []port {
		return append(tcp(number), port{Protocol: new(corev1.ProtocolUDP), Port: new(intstr.FromInt32(number))})
	}
	return []Opening{
		{Peers: append(blocks("169.254.20.10/32", "169.254.10.10/31"), inNamespace("kube-system")), Ports: both(53)},
		{Peers: []peer{inNamespace("openshift-dns")}, Ports: both(5353)},
	}
}

func newObject(apiVersion, kind, name string, role v1alpha1.Role, spec any) *manifest.Object {
	o := manifest.New(apiVersion, kind, "", name)
	o.Get("metadata", "annotations", v1alpha1.RoleAnnotation).SetString(string(role))
	o.Get("spec").SetNode(manifest.FieldOf(spec).Node())
	return o
}

// marked selects the pods that have, or do not have, one of some values of Label.
func marked(has bool, values ...string) metav1.LabelSelector { return requiring(Label, has, values...) }

// requiring uses an expression, since the commonLabels of a later overlay add to matchLabels.
func requiring(key string, has bool, values ...string) metav1.LabelSelector {
	operator := metav1.LabelSelectorOpNotIn
	if has {
		operator = metav1.LabelSelectorOpIn
	}
	return metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func selecting(set map[string]string) (selector metav1.LabelSelector) {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		selector.MatchExpressions = append(selector.MatchExpressions, requiring(key, true, set[key]).MatchExpressions...)
	}
	return selector
}

func inNamespace(name string) peer {
	return peer{NamespaceSelector: new(requiring(corev1.LabelMetadataName, true, name))}
}

func blocks(cidrs ...string) (peers []peer) {
	for _, cidr := range cidrs {
		peers = append(peers, peer{IPBlock: &networkingv1.IPBlock{CIDR: cidr}})
	}
	return peers
}

func tcp(numbers ...int32) (ports []port) {
	for _, number := range numbers {
		ports = append(ports, port{Port: new(intstr.FromInt32(number))})
	}
	return ports
}

func protocolOf(p port) corev1.Protocol { return *cmp.Or(p.Protocol, new(corev1.ProtocolTCP)) }

// matches reports whether a selector picks the labels. A missing one picks all, and an invalid one none.
func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
	return err == nil && parsed.Matches(set)
}
