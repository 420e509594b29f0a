package fence

import (
	"cmp"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Policy is one of the base's NetworkPolicies.
type Policy networkingv1.NetworkPolicySpec

// Directions returns those in which the policy restricts its pods.
func (p Policy) Directions() Directions {
	if len(p.PolicyTypes) == 0 {
		return Directions{true, len(p.Egress) > 0}
	}
	return Directions{
		slices.Contains(p.PolicyTypes, networkingv1.PolicyTypeIngress), slices.Contains(p.PolicyTypes, networkingv1.PolicyTypeEgress),
	}
}

// MayAllowDNS reports whether an egress rule leads out of the namespace, to a port on which a cluster may serve DNS.
func (p Policy) MayAllowDNS() bool {
	return slices.ContainsFunc(p.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
		return (len(rule.To) == 0 || slices.ContainsFunc(rule.To, func(p peer) bool { return p.IPBlock != nil || p.NamespaceSelector != nil })) &&
			(len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, func(p port) bool { return protocolOf(p) == corev1.ProtocolUDP }))
	})
}

// Outside returns what the policy's rules let through the fence.
func (f Fence) Outside(p Policy, source string) (openings []Opening) {
	add := func(inbound bool, peers []peer, ports []port) {
		outside := slices.DeleteFunc(slices.Clone(peers), f.isInside)
		toDNS := !inbound && len(ports) > 0 && len(outside) == 1 && outside[0].NamespaceSelector != nil &&
			matches(outside[0].NamespaceSelector, labels.Set{corev1.LabelMetadataName: "kube-system"}) &&
			!slices.ContainsFunc(ports, func(p port) bool { return p.Port == nil || p.Port.IntVal != 53 || p.EndPort != nil })
		if len(peers) == 0 || len(outside) > 0 && !toDNS {
			openings = append(openings, Opening{Inbound: inbound, Peers: outside, Ports: ports, Source: source})
		}
	}
	for _, rule := range p.Ingress {
		if p.Directions().Ingress {
			add(true, rule.From, rule.Ports)
		}
	}
	for _, rule := range p.Egress {
		if p.Directions().Egress {
			add(false, rule.To, rule.Ports)
		}
	}
	return openings
}

func (f Fence) isInside(p peer) bool {
	if p.NamespaceSelector == nil {
		return p.IPBlock == nil
	}
	selector, err := metav1.LabelSelectorAsSelector(p.NamespaceSelector)
	if err != nil {
		return false
	}
	name, _ := selector.RequiresExactMatch(corev1.LabelMetadataName)
	return name == f.Namespace[corev1.LabelMetadataName]
}

// Confine returns a policy that allows within the run what this one does, and nothing outside it.
func (f Fence) Confine(p Policy) Policy {
	confined := Policy{PodSelector: p.PodSelector, PolicyTypes: p.PolicyTypes}
	for _, rule := range p.Ingress {
		if rule.From = f.inside(rule.From); len(rule.From) > 0 {
			confined.Ingress = append(confined.Ingress, rule)
		}
	}
	for _, rule := range p.Egress {
		if rule.To = f.inside(rule.To); len(rule.To) > 0 {
			confined.Egress = append(confined.Egress, rule)
		}
	}
	if confined.Directions() != p.Directions() {
		confined.PolicyTypes = []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress}
	}
	return confined
}

// inside returns the part of some peers that lies within the run. With none written, a rule allows all.
func (f Fence) inside(peers []peer) (kept []peer) {
	all := []peer{{PodSelector: &metav1.LabelSelector{}}}
	if len(peers) == 0 {
		return all
	}
	for _, p := range peers {
		switch {
		case f.isInside(p):
			kept = append(kept, p)
		case p.IPBlock != nil:
			// A cluster's pods take a block of at least this size.
			if mayHoldPods(p.IPBlock, 16) {
				return all
			}
		case !matches(p.NamespaceSelector, f.Namespace):
		case p.PodSelector == nil:
			return all
		default:
			kept = append(kept, peer{PodSelector: p.PodSelector})
		}
	}
	return kept
}

// podBlocks are where clusters put their pods. One that puts them elsewhere may keep the gates shut, and never opens them early.
var podBlocks = []string{"10.0.0.0/8", "100.64.0.0/10", "172.16.0.0/12", "192.168.0.0/16", "198.18.0.0/15", "240.0.0.0/4", "::/0"}

// mayHoldPods reports whether a block with a prefix of at most so many bits, or an IPv6 block, may include pods' addresses.
func mayHoldPods(written *networkingv1.IPBlock, bits int) bool {
	block, err := netip.ParsePrefix(written.CIDR)
	if err != nil || block.IsSingleIP() || block.Addr().Is4() && block.Bits() > bits {
		return false
	}
	return slices.ContainsFunc(podBlocks, func(cidr string) bool {
		pods := netip.MustParsePrefix(cidr)
		return pods.Overlaps(block) && !slices.ContainsFunc(written.Except, func(cidr string) bool {
			except, err := netip.ParsePrefix(cidr)
			return err == nil && except.Contains(pods.Addr()) && except.Bits() <= pods.Bits()
		})
	})
}

// SpareWitness returns a policy that allows all that this one does, but for the witness's denied port.
func (f Fence) SpareWitness(p Policy) Policy {
	// Under kube-router, an ingress rule for the witness would open the way out to it too.
	if p.Directions() == (Directions{true, true}) && len(p.Ingress) > 0 {
		p.PodSelector = *f.withoutWitness(&p.PodSelector)
	}
	rules := p.Egress
	p.Egress = nil
	for _, rule := range rules {
		p.Egress = append(p.Egress, f.spareWitness(rule)...)
	}
	return p
}

// spareWitness takes the witness out of a rule's selectors. An address cannot tell it from others, so there the port is taken out.
func (f Fence) spareWitness(rule networkingv1.NetworkPolicyEgressRule) []networkingv1.NetworkPolicyEgressRule {
	ports, cut := withoutDeniedPort(rule.Ports)
	if !cut {
		return []networkingv1.NetworkPolicyEgressRule{rule}
	}
	rules := []networkingv1.NetworkPolicyEgressRule{{Ports: rule.Ports}, {Ports: ports}}
	if len(rule.To) == 0 {
		return rules[1:]
	}
	for _, p := range rule.To {
		if p.IPBlock != nil && mayHoldPods(p.IPBlock, 32) {
			rules[1].To = append(rules[1].To, p)
			continue
		}
		if p.IPBlock == nil && matches(p.NamespaceSelector, f.Namespace) {
			p.PodSelector = f.withoutWitness(p.PodSelector)
		}
		rules[0].To = append(rules[0].To, p)
	}
	return slices.DeleteFunc(rules, func(r networkingv1.NetworkPolicyEgressRule) bool { return len(r.To) == 0 })
}

func (f Fence) withoutWitness(pods *metav1.LabelSelector) *metav1.LabelSelector {
	if !matches(pods, f.witnessLabels()) {
		return pods
	}
	pods = cmp.Or(pods.DeepCopy(), &metav1.LabelSelector{})
	pods.MatchExpressions = append(pods.MatchExpressions, marked(false, witness).MatchExpressions...)
	return pods
}

func withoutDeniedPort(ports []port) (rest []port, cut bool) {
	if len(ports) == 0 {
		ports = []port{{}, {Protocol: new(corev1.ProtocolUDP)}, {Protocol: new(corev1.ProtocolSCTP)}}
	}
	for _, p := range ports {
		if protocolOf(p) == corev1.ProtocolTCP && (p.Port == nil || p.EndPort != nil && *p.EndPort == deniedPort) {
			if p.EndPort, cut = new(int32(deniedPort-1)), true; p.Port == nil {
				p.Port = new(intstr.FromInt32(1))
			}
		}
		rest = append(rest, p)
	}
	return rest, cut
}
