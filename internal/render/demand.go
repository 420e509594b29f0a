package render

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// demand is what the run uses of each quota dimension at the peak of a rollout.
type demand struct {
	amounts corev1.ResourceList
	// reasons name who uses each dimension.
	reasons map[corev1.ResourceName][]string
}

func (d demand) add(dimension corev1.ResourceName, each resource.Quantity, times int, reason string) {
	sum, each := d.amounts[dimension], each.DeepCopy()
	each.Mul(int64(times))
	sum.Add(each)
	d.amounts[dimension] = sum
	if !each.IsZero() {
		d.reasons[dimension] = append(d.reasons[dimension], reason)
	}
}

func (d demand) count(dimension corev1.ResourceName, n int, reason string) {
	d.add(dimension, *resource.NewQuantity(1, resource.DecimalSI), n, reason)
}

func demandOf(b *base, pods []pod, nodes []*inventory.Node) demand {
	d := demand{amounts: corev1.ResourceList{}, reasons: map[corev1.ResourceName][]string{}}
	for _, p := range pods {
		d.addPods(p, len(p.usable(nodes)))
	}
	for _, it := range b.moved {
		switch name := it.Name(); {
		case it.Is("Pod"):
		case it.Is("PersistentVolumeClaim"):
			d.addClaims(it.Get("spec"), 1, name)
		default:
			plural, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: it.Group(), Kind: it.Kind()})
			d.count(canonicalDimension("count/"+plural.GroupResource().String()), 1, name)
		}
		if it.Is("Service") {
			d.addService(it)
		}
	}
	d.count(corev1.ResourceConfigMaps, 1, rootCA)
	d.count(corev1.ResourceQuotas, 1, quotaName)
	return d
}

func (d demand) addPods(p pod, nodes int) {
	peak, why := p.workload.Peak(nodes)
	reason := fmt.Sprintf("%s: %s", p.item.Name(), why)
	for dimension, each := range workload.QuotaUsage(p.Pod) {
		d.add(dimension, each, peak, reason)
	}
	for _, volume := range p.item.Template().Get("spec", "volumes").Items() {
		if claim := volume.Get("ephemeral", "volumeClaimTemplate"); claim.Exists() {
			d.addClaims(claim.Get("spec"), peak, reason)
		}
	}
	for _, claim := range p.item.Get("spec", "volumeClaimTemplates").Items() {
		d.addClaims(claim.Get("spec"), p.workload.Replicas, fmt.Sprintf("%s: %s", p.item.Name(), text.Count(p.workload.Replicas, "replica")))
	}
	if p.item.Is("Deployment") {
		d.count("count/replicasets.apps", 2, p.item.Name()+": 2 revisions")
	} else if p.item.Is("CronJob") {
		d.count("count/jobs.batch", 1, p.item.Name())
	}
}

func (d demand) addClaims(spec *manifest.Field, n int, reason string) {
	size, _ := quantity.Parse(spec.Get("resources", "requests", "storage").String())
	d.count(corev1.ResourcePersistentVolumeClaims, n, reason)
	d.add(corev1.ResourceRequestsStorage, size, n, reason)
	if class := spec.Get("storageClassName").String(); class != "" {
		prefix := corev1.ResourceName(class + ".storageclass.storage.k8s.io/")
		d.count(prefix+corev1.ResourcePersistentVolumeClaims, n, reason)
		d.add(prefix+corev1.ResourceRequestsStorage, size, n, reason)
	}
}

func (d demand) addService(service *item) {
	spec := service.Get("spec")
	ports := spec.Get("ports").Items()
	switch spec.Get("type").String() {
	case "LoadBalancer":
		d.count(corev1.ResourceServicesLoadBalancers, 1, service.Name())
		if allocate := spec.Get("allocateLoadBalancerNodePorts"); allocate.Exists() && !allocate.Bool() {
			ports = filter(ports, func(port *manifest.Field) bool { return port.Get("nodePort").Exists() })
		}
		fallthrough
	case "NodePort":
		d.count(corev1.ResourceServicesNodePorts, len(ports), service.Name())
	}
}
