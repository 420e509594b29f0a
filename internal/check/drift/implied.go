package drift

import (
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// withImplied spells out what a whole manifest says by silence, where that
// decides who can reach the run: a policy with no rules allows nothing, and a
// Service with no type is internal.
func withImplied(o *manifest.Object) *manifest.Object {
	if !o.Is("NetworkPolicy", "Service") {
		return o
	}
	o = o.Copy()
	spec := o.Get("spec")
	imply := func(key string, value *yaml.Node) {
		if !spec.Get(key).Exists() {
			spec.Get(key).SetNode(value)
		}
	}
	none := &yaml.Node{Kind: yaml.SequenceNode}
	if o.Is("Service") {
		imply("type", manifest.StringNode("ClusterIP"))
		imply("externalIPs", none)
		return o
	}
	imply("podSelector", &yaml.Node{Kind: yaml.MappingNode})
	imply("ingress", none)
	imply("egress", none)
	if types := spec.Get("policyTypes"); len(types.Items()) == 0 {
		types.Append().SetString("Ingress")
		if len(spec.Get("egress").Items()) > 0 {
			types.Append().SetString("Egress")
		}
	}
	return o
}

// autoscalerV2 gives an autoscaling/v1 object the metrics field of later versions.
func autoscalerV2(o *manifest.Object) *manifest.Object {
	o = o.Copy()
	old := o.Get("spec", "targetCPUUtilizationPercentage")
	if percent, ok := old.Int(); ok {
		old.Delete()
		metric := o.Get("spec", "metrics").Append()
		metric.Get("type").SetString("Resource")
		metric.Get("resource", "name").SetString("cpu")
		metric.Get("resource", "target", "type").SetString("Utilization")
		metric.Get("resource", "target", "averageUtilization").SetInt(percent)
	}
	return o
}
