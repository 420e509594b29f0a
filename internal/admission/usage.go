package admission

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Usage is what something takes from a ResourceQuota. Its keys are those that Dimension returns.
type Usage map[corev1.ResourceName]resource.Quantity

// Dimension gives one name to the several by which a quota can bound the same thing, such as cpu and requests.cpu.
func Dimension(name corev1.ResourceName) corev1.ResourceName {
	if core, ok := strings.CutPrefix(string(name), "count/"); ok && !strings.Contains(core, ".") {
		return corev1.ResourceName(core)
	}
	if isCompute(name) || isHugePages(name) {
		return corev1.DefaultResourceRequestsPrefix + name
	}
	return name
}

func isCompute(name corev1.ResourceName) bool {
	return name == corev1.ResourceCPU || name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage
}

// Of returns the amount that a quota's line counts, however the line is spelt.
func (u Usage) Of(name corev1.ResourceName) resource.Quantity { return u[Dimension(name)] }

// Add adds a multiple of another usage.
func (u Usage) Add(other Usage, times int) {
	for dimension, each := range other {
		sum, each := u[dimension].DeepCopy(), each.DeepCopy()
		each.Mul(int64(times))
		sum.Add(each)
		u[dimension] = sum
	}
}

func count(n int) resource.Quantity { return *resource.NewQuantity(int64(n), resource.DecimalSI) }

// PodUsage returns what one admitted pod takes.
func PodUsage(pod *corev1.Pod) Usage {
	options := resourcehelper.PodResourcesOptions{}
	usage := Usage{corev1.ResourcePods: count(1)}
	for name, quantity := range resourcehelper.PodRequests(pod, options) {
		usage[corev1.DefaultResourceRequestsPrefix+name] = quantity
	}
	for name, quantity := range resourcehelper.PodLimits(pod, options) {
		if isCompute(name) {
			usage["limits."+name] = quantity
		}
	}
	return usage
}

// ClaimUsage returns what one claim takes. The default class may be "".
func ClaimUsage(spec *corev1.PersistentVolumeClaimSpec, defaultClass string) Usage {
	return claimUsage(*spec.Resources.Requests.Storage(), spec.StorageClassName, defaultClass)
}

func claimUsage(size resource.Quantity, named *string, class string) Usage {
	if named != nil {
		class = *named
	}
	usage := Usage{corev1.ResourcePersistentVolumeClaims: count(1), corev1.ResourceRequestsStorage: size}
	if class != "" {
		prefix := corev1.ResourceName(class + ".storageclass.storage.k8s.io/")
		usage[prefix+corev1.ResourcePersistentVolumeClaims], usage[prefix+corev1.ResourceRequestsStorage] = count(1), size
	}
	return usage
}

// ObjectUsage returns what an object takes by itself. A Pod, and what a controller makes, are counted apart.
func ObjectUsage(o *manifest.Object, defaultClass string) Usage {
	switch {
	case o.Is("Pod"), o.Is("ServiceAccount") && o.Name() == "default":
		return nil
	case o.Is("PersistentVolumeClaim"):
		// A value of the wrong type is reported where the claim is validated.
		var spec corev1.PersistentVolumeClaimSpec
		o.Get("spec").Decode(&spec)
		return ClaimUsage(&spec, defaultClass)
	}
	counted := schema.GroupResource{Group: o.Group(), Resource: o.Info().Resource()}
	usage := Usage{Dimension(corev1.ResourceName("count/" + counted.String())): count(1)}
	if o.Is("Service") {
		addService(usage, o.Get("spec"))
	}
	return usage
}

func addService(usage Usage, spec *manifest.Field) {
	ports := spec.Get("ports").Items()
	switch corev1.ServiceType(spec.Get("type").String()) {
	case corev1.ServiceTypeLoadBalancer:
		usage[corev1.ResourceServicesLoadBalancers] = count(1)
		if allocate := spec.Get("allocateLoadBalancerNodePorts"); allocate.Exists() && !allocate.Bool() {
			ports = slices.DeleteFunc(ports, func(port *manifest.Field) bool { return !port.Get("nodePort").Exists() })
		}
		fallthrough
	case corev1.ServiceTypeNodePort:
		usage[corev1.ResourceServicesNodePorts] = count(len(ports))
	}
}

// UnsetForQuota returns the containers for whose sake a quota on name refuses
// the pod. Only CPU and memory must be set, and pod-level resources excuse them.
func UnsetForQuota(pod *corev1.Pod, name corev1.ResourceName) []string {
	side, what, _ := strings.Cut(string(Dimension(name)), ".")
	if what != "cpu" && what != "memory" || resourcehelper.IsPodLevelResourcesSet(pod) {
		return nil
	}
	var unset []string
	for _, c := range containers(pod) {
		list := c.Resources.Requests
		if side == "limits" {
			list = c.Resources.Limits
		}
		if _, set := list[corev1.ResourceName(what)]; !set {
			unset = append(unset, c.Name)
		}
	}
	return unset
}
