package render

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// pod is one workload's pod as the server would store it, before it is pinned.
type pod struct {
	*corev1.Pod
	item     *item
	workload *workload.Workload
	filter   *workload.NodeFilter
	// insecure holds its violations of the run's Pod Security level.
	insecure []string
	// nodes are those of the run that the pod can use.
	nodes []*inventory.Node
	// singleNodeClaim is a claim that keeps all replicas on one node.
	singleNodeClaim string
	// spread is set once the render has given it a spread.
	spread bool
}

// place is where findings about the pod point.
func (p pod) place() *manifest.Field {
	if template := p.item.Template(); template != nil {
		return template.Get("spec")
	}
	return p.item.Get("spec")
}

// readPods takes the typed view that the remaining steps work from.
func readPods(cfg config, b *base, inv *inventory.Inventory, out *findings) (pods []pod, defaults *admission.Defaults) {
	objects, items := []*manifest.Object{}, map[*manifest.Object]*item{}
	for _, it := range append(slices.Clip(b.items), b.witness) {
		if it != nil && items[it.Object] == nil && (it == b.witness || it.isApplied() && !it.invalid) {
			objects, items[it.Object] = append(objects, it.Object), it
		}
	}
	workloads, invalid := admission.Read(objects, inv)
	defaults, invalidDefaults := admission.NewDefaults(objects, inv)
	// An invalid config has written its faults into the pods, and they are reported already.
	if !cfg.invalid {
		*out = append(append(*out, invalid...), invalidDefaults...)
	}
	level, claims := namespaceLabels(cfg)[enforceLabel], b.named("PersistentVolumeClaim")
	for _, w := range workloads {
		admitted, refusals := defaults.Pod(w)
		p := pod{Pod: admitted, item: items[w.Object], workload: w, filter: workload.NewNodeFilter(admitted)}
		if len(refusals) > 0 && !w.LowerBound && !cfg.invalid {
			out.add(finding.PodInvalid, p.place(), strings.Join(refusals, "; "), "")
		}
		// An operator fills in the security context.
		if !w.LowerBound && (level == "baseline" || level == "restricted") {
			p.insecure = defaults.PodSecurity(level, admitted)
		}
		p.singleNodeClaim = singleNodeClaim(p, claims)
		pods = append(pods, p)
	}
	return pods, defaults
}

// guardPods refuses pods that would escape the pins, or that the namespace would not admit.
func guardPods(cfg config, b *base, pods []pod, out *findings) {
	for _, it := range b.workloads {
		refuseEscapes(it.Template(), out)
	}
	for _, p := range pods {
		if len(p.insecure) > 0 {
			out.add(finding.PodSecurityRefused, p.place(),
				fmt.Sprintf("the %s level refuses its pods: %s", namespaceLabels(cfg)[enforceLabel], strings.Join(p.insecure, "; ")), "")
		}
	}
}

func refuseEscapes(template *manifest.Field, out *findings) {
	if name := template.Get("spec", "nodeName"); name.String() != "" {
		out.add(finding.NodeNameSet, name, "nodeName binds the pod to "+name.String()+", which bypasses the scheduler", "")
	}
	for _, toleration := range template.Get("spec", "tolerations").Items() {
		switch key := toleration.Get("key").String(); {
		case key == "" && toleration.Get("operator").String() == string(corev1.TolerationOpExists):
			out.add(finding.TolerationTooBroad, toleration, "a toleration with no key tolerates every taint", "")
		case key == "CriticalAddonsOnly":
			out.add(finding.TolerationTooBroad, toleration, "it tolerates CriticalAddonsOnly, the taint of system nodes", "remove the toleration")
		}
	}
}
