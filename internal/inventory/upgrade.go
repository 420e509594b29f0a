package inventory

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// autoscaler is the part of a HorizontalPodAutoscaler that all its versions share.
type autoscaler struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Target target `json:"scaleTargetRef"`
		Min    *int32 `json:"minReplicas,omitempty"`
		Max    int32  `json:"maxReplicas"`
	} `json:"spec"`
}

func reduceAutoscaler(a *autoscaler) (v1alpha1.InventoryAutoscaler, error) {
	return v1alpha1.InventoryAutoscaler{
		InventoryName: nameOf(a), TargetKind: a.Spec.Target.Kind, Target: a.Spec.Target.Name,
		Min: *cmp.Or(a.Spec.Min, new(int32(1))), Max: a.Spec.Max,
	}, nil
}

func (b *Builder) addAutoscaler(a v1alpha1.InventoryAutoscaler) error {
	return b.autoscalers.add(keyOf(a.InventoryName), a)
}

type target struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

type verticalAutoscaler struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Target target `json:"targetRef"`
		Policy struct {
			Mode string `json:"updateMode,omitempty"`
		} `json:"updatePolicy,omitzero"`
	} `json:"spec"`
}

// addClusterVertical leaves out one that only recommends. YAML reads an Off with no quotes as false.
func (b *Builder) addClusterVertical(a *verticalAutoscaler) error {
	if mode := a.Spec.Policy.Mode; mode == "Off" || mode == "false" {
		return nil
	}
	to := a.Spec.Target
	return b.addVertical(v1alpha1.InventoryVerticalAutoscaler{InventoryName: nameOf(a), TargetKind: to.Kind, Target: to.Name})
}

func (b *Builder) addVertical(a v1alpha1.InventoryVerticalAutoscaler) error {
	return b.verticals.add(keyOf(a.InventoryName), a)
}

type service struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Type                corev1.ServiceType `json:"type,omitempty"`
		Selector            map[string]string  `json:"selector,omitempty"`
		ClusterIP           string             `json:"clusterIP,omitempty"`
		ClusterIPs          []string           `json:"clusterIPs,omitempty"`
		HealthCheckNodePort int32              `json:"healthCheckNodePort,omitempty"`
		Ports               []struct {
			NodePort int32 `json:"nodePort,omitempty"`
		} `json:"ports,omitempty"`
		IPFamilies        []corev1.IPFamily `json:"ipFamilies,omitempty"`
		LoadBalancerClass string            `json:"loadBalancerClass,omitempty"`
	} `json:"spec"`
}

func (b *Builder) addClusterService(s *service) error {
	stored := v1alpha1.InventoryService{
		InventoryName: nameOf(s), Type: cmp.Or(s.Spec.Type, corev1.ServiceTypeClusterIP), ClusterIP: s.Spec.ClusterIP,
		IPFamily: cmp.Or(s.Spec.IPFamilies...), LoadBalancerClass: s.Spec.LoadBalancerClass,
	}
	if len(s.Spec.ClusterIPs) > 1 {
		stored.SecondIP = s.Spec.ClusterIPs[1]
	}
	ports := map[int32]bool{s.Spec.HealthCheckNodePort: true}
	for _, port := range s.Spec.Ports {
		ports[port.NodePort] = true
	}
	delete(ports, 0)
	stored.NodePorts = slices.Sorted(maps.Keys(ports))
	b.selectors.set(keyOf(stored.InventoryName), s.Spec.Selector)
	return b.addService(stored)
}

func (b *Builder) addService(s v1alpha1.InventoryService) error {
	return b.services.add(keyOf(s.InventoryName), s)
}

// Service returns a Service that is in the cluster, or nil.
func (inv *Inventory) Service(namespace, name string) *v1alpha1.InventoryService {
	return lookup(inv.Services, namespace+"/"+name, func(s *v1alpha1.InventoryService) string { return keyOf(s.InventoryName) })
}
