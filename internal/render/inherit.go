package render

import (
	"cmp"
	"maps"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/render/fence"
)

// The keys by which a namespace or a pod asks for a mesh. Linkerd's is an annotation.
const (
	istioInjection = "istio-injection"
	istioRevision  = "istio.io/rev"
	istioMode      = "istio.io/dataplane-mode"
	linkerdInject  = "linkerd.io/inject"
)

// inheritNamespace takes over what all source namespaces do to their pods: the restricted level, and the injection of sidecars.
func inheritNamespace(cfg config, b *base, inv *inventory.Inventory) {
	b.memory.Inherited = b.earlier.Inherited
	written, shown := map[string]*item{}, 0
	for _, it := range filter(b.items, func(it *item) bool { return it.Is("Namespace") && it.role != generated && it.role != ignored }) {
		written[it.Name()] = it
	}
	for _, source := range b.memory.Sources {
		all, exists := cmp.Or(inv, &inventory.Inventory{}).NamespaceLabels(source)
		own := map[string]string{}
		maps.Copy(own, all)
		if it := written[source]; it != nil {
			maps.Copy(own, it.Get("metadata", "labels").StringMap())
			own[linkerdInject] = it.Annotation(linkerdInject)
		} else if !exists || b.earlier.namespace != "" && b.earlier.Inherited != nil {
			continue
		}
		maps.DeleteFunc(own, func(key, value string) bool {
			carries := key == enforceLabel && value == "restricted" || key == istioInjection || key == istioRevision || key == istioMode ||
				key == linkerdInject && value != ""
			return !carries || shown > 0 && b.memory.Inherited[key] != value
		})
		b.memory.Inherited, shown = own, shown+1
	}
	maps.Copy(cfg.inherited, b.memory.Inherited)
	delete(cfg.inherited, linkerdInject)
	if cfg.field("spec.podSecurity").Exists() {
		delete(cfg.inherited, enforceLabel)
	}
}

// meshOpenings let injected proxies reach their control plane.
func meshOpenings(cfg config, b *base) (openings []fence.Opening) {
	var istio, ambient, linkerd bool
	look := func(keys map[string]string) {
		istio = istio || keys[istioInjection] == "enabled" || keys[istioRevision] != "" || keys["sidecar.istio.io/inject"] == "true"
		ambient = ambient || keys[istioMode] == "ambient"
		linkerd = linkerd || keys[linkerdInject] == "enabled" || keys[linkerdInject] == "ingress"
	}
	look(namespaceLabels(cfg))
	look(map[string]string{linkerdInject: b.memory.Inherited[linkerdInject]})
	for _, it := range b.workloads {
		look(it.Template().Get("metadata", "labels").StringMap())
		look(it.Template().Get("metadata", "annotations").StringMap())
	}
	if istio {
		openings = append(openings, fence.Istio)
	}
	if ambient {
		openings = append(openings, fence.AmbientProbes)
	}
	if linkerd {
		openings = append(openings, fence.Linkerd)
	}
	return openings
}
