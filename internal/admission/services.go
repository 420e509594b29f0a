package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// The ports that a server gives to Services, unless it is told otherwise.
const firstNodePort, lastNodePort = 30000, 32767

// allocation is an address or a node port, of which the whole cluster has one.
type allocation struct{ field, value string }

func nodePort(port any) allocation { return allocation{"nodePort", fmt.Sprint(port)} }

// allocationsOf returns those that a Service asks for by their value.
func allocationsOf(spec *manifest.Field) (all []allocation) {
	for _, f := range append(spec.Get("clusterIPs").Items(), spec.Get("clusterIP")) {
		if address := f.String(); address != "" && address != corev1.ClusterIPNone {
			all = append(all, allocation{"clusterIP", address})
		}
	}
	for _, f := range append(spec.Select("ports[].nodePort"), spec.Get("healthCheckNodePort")) {
		if port, _ := strconv.Atoi(f.String()); port != 0 {
			all = append(all, nodePort(port))
		}
	}
	return all
}

// serviceNotes holds the manifests' Services to what other Services have, in the cluster and among the manifests.
func (s *Server) serviceNotes() (notes note.List) {
	held, asked := map[allocation]v1alpha1.InventoryName{}, map[allocation]v1alpha1.InventoryName{}
	first, last, shown := firstNodePort, lastNodePort, s.inv.Exported("Service")
	for _, has := range s.inv.Services {
		held[allocation{"clusterIP", has.ClusterIP}], held[allocation{"clusterIP", has.SecondIP}] = has.InventoryName, has.InventoryName
		for _, port := range has.NodePorts {
			held[nodePort(port)], first, last = has.InventoryName, min(first, int(port)), max(last, int(port))
		}
		// An Inventory of an earlier release has no ports.
		shown = shown && (len(has.NodePorts) > 0 || has.Type != corev1.ServiceTypeNodePort && has.Type != corev1.ServiceTypeLoadBalancer)
	}
	for _, o := range s.objects {
		if !o.Is("Service") || !isApplied(o) {
			continue
		}
		s.notePorts(&notes, o)
		for _, a := range allocationsOf(o.Get("spec")) {
			own, fix := nameOf(o), "remove "+a.field+": "+a.value+", so that the server picks a free one"
			holder, rival := cmp.Or(held[a], own), cmp.Or(asked[a], own)
			switch port, _ := strconv.Atoi(a.value); {
			case rival != own:
				notes.Refuse(o, fmt.Sprintf("the server refuses it: Service %s/%s of the manifests has the %s %s too", rival.Namespace, rival.Name,
					a.field, a.value), fix)
			case holder != own && s.declares("Service", holder.Namespace, holder.Name):
				notes.Doubt(note.ValueHeld, o, a.field, a.value, holder.Namespace+"/"+holder.Name)
			case holder != own:
				notes.Refuse(o, fmt.Sprintf("the server refuses it: Service %s/%s has the %s %s", holder.Namespace, holder.Name, a.field, a.value), fix)
			case port != 0 && (port < first || port > last):
				notes.Doubt(note.NodePortRange, o, port)
			case !shown && held[a] != own && !s.accepts(o, false):
				notes.Assume("no other Service has the %s %s of %s: the inventory does not show them all", a.field, a.value, o)
			}
			asked[a] = rival
		}
	}
	return notes
}

// notePorts refuses a Service whose ports cannot be told apart, or ask for a node port that its type does not have.
func (s *Server) notePorts(notes *note.List, o *manifest.Object) {
	ports, seen := o.Get("spec", "ports").Items(), map[string]bool{}
	// A change of type drops the node ports that the Service had.
	internal := cmp.Or(o.Get("spec", "type").String(), "ClusterIP") == "ClusterIP" && s.inv.Service(o.Namespace(), o.Name()) == nil
	for _, port := range ports {
		if name := port.Get("name").String(); len(ports) > 1 && (name == "" || seen[name]) {
			notes.Refuse(o, "the server refuses it: each of several ports needs a name of its own", "name each port")
		}
		seen[port.Get("name").String()] = true
		for _, field := range []string{"port", "nodePort"} {
			number, _ := strconv.Atoi(port.Get(field).String())
			key := fmt.Sprintf("%s %d (%s)", field, number, cmp.Or(port.Get("protocol").String(), "TCP"))
			switch {
			case number == 0:
			case seen[key]:
				notes.Refuse(o, "the server refuses it: two of its ports have the "+key, "give each its own "+field)
			case field == "nodePort" && internal:
				notes.Refuse(o, "the server refuses it: a ClusterIP Service cannot have the "+key, "set type: NodePort, or remove nodePort")
			}
			seen[key] = true
		}
	}
}

// mayChangeAddress reports whether a Service sets its address, or none, where nothing shows what it had. A StatefulSet's is
// headless from the start.
func (s *Server) mayChangeAddress(o *manifest.Object) bool {
	governs := func(set *manifest.Object) bool {
		return set.Is(workload.StatefulSet) && set.Get("spec", "serviceName").String() == o.Name()
	}
	return o.Is("Service") && o.Get("spec", "clusterIP").String() != "" && !s.inv.Exported("Service") && len(s.inv.Services) == 0 &&
		len(s.inv.PodsIn(o.Namespace())) > 0 && !slices.ContainsFunc(s.objects, governs)
}

func (s *Server) serviceChange(o *manifest.Object) string {
	has, spec := s.inv.Service(o.Namespace(), o.Name()), o.Get("spec")
	// An ExternalName has no address, so a Service that becomes one, or was one, starts afresh.
	if external := corev1.ServiceTypeExternalName; has == nil || !o.Is("Service") || has.Type == external ||
		spec.Get("type").String() == string(external) {
		return ""
	}
	address, family := cmp.Or(spec.Get("clusterIP").String(), spec.Get("clusterIPs").Index(0).String()),
		spec.Get("ipFamilies").Index(0).String()
	switch class, balanced := spec.Get("loadBalancerClass").String(), corev1.ServiceTypeLoadBalancer; {
	case address != "" && has.ClusterIP != "" && address != has.ClusterIP:
		return immutable("clusterIP", has.ClusterIP, address)
	case has.ClusterIP == corev1.ClusterIPNone && slices.Contains([]string{"LoadBalancer", "NodePort"}, spec.Get("type").String()):
		return "its spec.clusterIP is immutable and is None in the cluster, which a " + spec.Get("type").String() + " Service cannot have"
	case family != "" && has.IPFamily != "" && family != string(has.IPFamily) && has.ClusterIP != corev1.ClusterIPNone:
		return immutable("ipFamilies[0]", string(has.IPFamily), family)
	case class != "" && class != has.LoadBalancerClass && has.Type == balanced && spec.Get("type").String() == string(balanced):
		return immutable("loadBalancerClass", has.LoadBalancerClass, class)
	}
	return ""
}
