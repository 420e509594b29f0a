package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/render/fence"
	"github.com/krm-harness/krm-harness/internal/text"
)

// fenceRun confines the base's policies, gates its pods, and generates the fence and its witness.
func fenceRun(cfg config, cluster Cluster, b *base, out *findings) *v1alpha1.NetworkReport {
	if cfg.Spec.Network.Open {
		out.add(finding.NetworkOpen, cfg.field("spec.network.open"), "the run is not fenced, so it can read and change production's data", "")
		return &v1alpha1.NetworkReport{}
	}
	f := fence.Fence{Namespace: namespaceLabels(cfg)}
	warnOfBlockedDNS(b, out)
	restricted, meant := confinePolicies(&f, b, out)
	f.Openings = fence.Configured(cfg.Spec.Network)
	for _, l := range b.memory.Borrowed {
		f.Openings = append(f.Openings, fence.Borrowed(l.Service, "spec.borrow"))
	}
	f.Openings = slices.Concat(f.Openings, apiOpenings(cfg, cluster, b, out), meshOpenings(cfg, b), exposures(b))
	for _, it := range b.items {
		// Cilium's, Calico's and the cluster-wide kinds, which are applied only if they are kept.
		if it.isApplied() && it.allowed && !it.Is("NetworkPolicy") && strings.HasSuffix(it.Kind(), "NetworkPolicy") {
			peer := "whatever " + it.key() + " allows"
			meant = append(meant, fence.Opening{Peer: peer, Source: it.key()}, fence.Opening{Inbound: true, Peer: peer, Source: it.key()})
		}
	}
	report := fence.Describe(slices.Concat(f.Openings, meant))
	b.add(cfg, f.Policies()...)

	addGate, gates := fence.Gates(fence.Image(cfg.Spec.Network)), len(b.memory.Acceptance)
	for _, it := range b.workloads {
		if at, why := fence.Obstacle(it.Template()); at != nil {
			if report.Ungated = append(report.Ungated, it.Ref()); it.reach == "" {
				refuseUnlessKept(it, finding.PodUnfenced, at, why, out)
			}
			continue
		}
		addGate(it.Template())
		if gates++; !isOperated(it) {
			it.Template().Get("metadata", "labels", fence.Label).SetString(restricted[it].Mark())
		}
	}
	for _, it := range filter(b.moved, func(it *item) bool { return isOperated(it) && it.Template() == nil }) {
		report.Ungated = append(report.Ungated, it.Ref())
	}
	if gates > 0 {
		service, deployment := f.Witness(witnessOf(cfg, b))
		b.add(cfg, service, deployment)
		b.witness = &item{Object: deployment, role: generated}
	}
	return report
}

// checkRules finds the mistakes in allowTo and allowFrom that the rules' types do not show.
func checkRules(network *manifest.Field, own string, inv *inventory.Inventory, out *findings) {
	for _, rule := range network.Select("allow*[]") {
		rule.Walk(func(f *manifest.Field) {
			if !f.Exists() || (f.IsList() || f.Key() == "matchLabels") && len(f.Node().Content) == 0 {
				out.add(finding.ConfigInvalid, f, "it is empty, which would allow everything",
					"give it a value, or remove it; to mean every namespace or pod, write the selector as {}")
			}
			if f.Key() != corev1.LabelMetadataName || len(inv.Namespaces) == 0 || f.String() == own {
				return
			}
			if _, exists := inv.NamespaceLabels(f.String()); !exists && f.Exists() {
				var names []string
				for _, namespace := range inv.Namespaces {
					names = append(names, namespace.Name)
				}
				out.add(finding.PeerUnknown, f, fmt.Sprintf("the inventory has no namespace %q%s", f.String(), text.Suggest(f.String(), names)), "")
			}
		})
	}
}

// isOperated reports whether a kept object's controller makes pods, and may have to call them.
func isOperated(it *item) bool {
	return it.allowed && !it.Info().Builtin && (it.SignOfPods() != nil && !it.borrows || it.Template() != nil && it.IsRoute())
}

// warnOfBlockedDNS reports each policy that lets a workload make calls, if none lets it look up a name.
func warnOfBlockedDNS(b *base, out *findings) {
	pods, resolves := refs.NewIndex(b.workloads, templateLabels), map[*item]bool{}
	policies, selected := b.ownedOf("NetworkPolicy"), map[*item][]*item{}
	for _, it := range policies {
		var policy fence.Policy
		if len(it.Get("spec").Decode(&policy)) == 0 && policy.Directions().Egress && len(policy.Egress) > 0 {
			selected[it] = pods.Matching(selectorOf(it.Get("spec", "podSelector")))
		}
		for _, w := range selected[it] {
			resolves[w] = resolves[w] || policy.MayAllowDNS()
		}
	}
	for _, it := range policies {
		if i := slices.IndexFunc(selected[it], func(w *item) bool { return !resolves[w] }); i >= 0 {
			out.add(finding.PolicyBlocksDNS, it.Get("spec", "egress"),
				"no policy of the base lets "+selected[it][i].key()+" call DNS; the run has DNS, and production may not", "")
		}
	}
}

// confinePolicies returns in which directions the base's policies restrict each workload, and what those that the config names let through.
func confinePolicies(f *fence.Fence, b *base, out *findings) (restricted map[*item]fence.Directions, meant []fence.Opening) {
	restricted = map[*item]fence.Directions{}
	pods := refs.NewIndex(b.workloads, templateLabels)
	for _, it := range b.ownedOf("NetworkPolicy") {
		var policy fence.Policy
		if len(it.Get("spec").Decode(&policy)) > 0 {
			continue // classify has reported it
		}
		f.Restricted = f.Restricted.Or(policy.Directions())
		for _, selected := range pods.Matching(selectorOf(it.Get("spec", "podSelector"))) {
			restricted[selected] = restricted[selected].Or(policy.Directions())
		}
		outside, edited := f.Outside(policy, "NetworkPolicy/"+it.Name()), policy
		if it.allowed || it.meant {
			meant = append(meant, outside...)
		} else if edited = f.Confine(policy); len(outside) > 0 {
			report, lost := fence.Describe(outside), []string{}
			for _, o := range report.To {
				lost = append(lost, "calls to "+o.String())
			}
			for _, o := range report.From {
				lost = append(lost, "calls from "+o.String())
			}
			out.add(finding.PolicyConfined, it.Get("spec"), "it now applies only within the run, and no longer allows "+text.List(lost),
				"add "+entryFor(it.Kind(), "", it.Name())+" to spec.keep to leave it as it is")
		}
		if edited = f.SpareWitness(edited); reflect.DeepEqual(edited, policy) && it.rendered == nil {
			continue
		}
		before, after := manifest.FieldOf(policy), manifest.FieldOf(edited)
		for _, key := range []string{"podSelector", "policyTypes", "ingress", "egress"} {
			if list := it.track(it.Get("spec", key)); !after.Get(key).Exists() && before.Get(key).Exists() {
				list.Delete()
			} else if !manifest.Equal(before.Get(key), after.Get(key)) {
				list.Graft(after.Get(key))
			}
		}
	}
	return restricted, meant
}

// apiOpenings lets the run call the API server, and kept operators their pods.
func apiOpenings(cfg config, cluster Cluster, b *base, out *findings) (openings []fence.Opening) {
	wish, operators := cfg.Spec.Network.APIServer, filter(b.moved, isOperated)
	open := func(unknown *finding.Rule, at *manifest.Field, source string) []fence.Opening {
		return fence.APIServer(apiAddresses(cfg, cluster, b, unknown, at, out), source)
	}
	var forOperators []fence.Opening
	switch binding := ownBinding(cfg, b); {
	case wish != nil && *wish:
		openings = open(finding.APIServerUnknown, cfg.field("spec.network.apiServer"), "spec.network.apiServer")
	case wish != nil:
	case binding != nil:
		openings = open(finding.APIServerBlocked, binding.Get("subjects"), binding.key())
	case len(operators) > 0:
		forOperators = open(finding.APIServerBlocked, operators[0].Get("kind"), operators[0].key())
	}
	if len(operators) > 0 {
		openings = append(openings, fence.Operated(b.memory.Sources, operators[0].key(), forOperators)...)
	}
	return openings
}

// ownBinding returns a binding that gives a role to one of the base's own accounts, or nil.
func ownBinding(cfg config, b *base) *item {
	accounts := map[string]bool{}
	for account := range b.origins("ServiceAccount") {
		accounts[account.name] = true
	}
	for _, it := range b.workloads {
		name := it.Template().Get("spec", "serviceAccountName").String()
		accounts[name], accounts["default"] = true, accounts["default"] || name == ""
	}
	for _, it := range b.ownedOf("RoleBinding", "ClusterRoleBinding") {
		for _, subject := range it.Get("subjects").Items() {
			namespace, isAccount := subjectNamespace(subject), subject.Get("kind").String() == "ServiceAccount"
			if isAccount && (namespace == "" || namespace == cfg.Spec.Namespace) && accounts[subject.Get("name").String()] ||
				!isAccount && namespace == cfg.Spec.Namespace {
				return it
			}
		}
	}
	return nil
}

// apiAddresses takes them from the config, the cluster or an earlier render. No selector matches the API server.
func apiAddresses(cfg config, cluster Cluster, b *base, unknown *finding.Rule, at *manifest.Field, out *findings) []string {
	if given := cfg.Spec.Network.APIServerAddresses; len(given) > 0 {
		return given
	}
	why := "its addresses are not known"
	if b.memory.APIServer = b.earlier.APIServer; cluster.APIServer != nil {
		addresses, err := cluster.APIServer()
		if b.memory.APIServer = slices.Sorted(slices.Values(addresses)); err != nil {
			why = fmt.Sprintf("its addresses could not be read: %v", err)
		}
	}
	if len(b.memory.APIServer) == 0 {
		out.add(unknown, at, "the fence will block the run's calls to the API server, since "+why, "")
	}
	return b.memory.APIServer
}

// exposures opens the Services that routes lead to, and those that are kept with a load balancer or a node port.
func exposures(b *base) (openings []fence.Opening) {
	services := b.named("Service")
	expose := func(service *item, port, source string) {
		var spec corev1.ServiceSpec
		service.Get("spec").Decode(&spec) // classify has reported its faults
		named := filter(spec.Ports, func(p corev1.ServicePort) bool { return port == p.Name || port == fmt.Sprint(p.Port) })
		if port != "" && named != nil {
			spec.Ports = named
		}
		if len(spec.Selector) > 0 && len(spec.Ports) > 0 {
			openings = append(openings, fence.Exposed(fence.ServiceOf("", service.Name(), spec), source))
		}
	}
	solving := ""
	for _, it := range b.moved {
		if spec := it.Get("spec"); it.Is("Service") && it.allowed &&
			(slices.Contains([]string{"LoadBalancer", "NodePort"}, spec.Get("type").String()) || len(spec.Get("externalIPs").Items()) > 0) {
			expose(it, "", it.key())
		}
		if it.IsRoute() && (it.allowed || it.hostsRenamed) {
			for _, backend := range backendsOf(it) {
				name, port, _ := strings.Cut(backend.String(), ":")
				name, _, _ = strings.Cut(name, ".")
				for _, service := range services.referredTo(name) {
					expose(service, port+portBeside(backend), it.key())
				}
			}
		}
		if solving == "" && issuerOf(it) != "" && (it.allowed || it.hostsRenamed) {
			solving = it.key()
			openings = append(openings, fence.Solvers(solving))
		}
	}
	return openings
}

// backendsOf returns the fields of a route that may name a Service. Every API keeps them under one of a few words.
func backendsOf(route *item) (backends []*manifest.Field) {
	route.Get("spec").Walk(func(f *manifest.Field) {
		if !f.IsScalar() || !slices.Contains([]string{"name", "serviceName", "service", "host"}, f.Key()) || f.Parent().Key() == "port" {
			return
		}
		path := strings.ToLower(f.Path())
		if slices.ContainsFunc([]string{"backend", "service", "destination", "upstream", "spec.to."},
			func(word string) bool { return strings.Contains(path, word) }) {
			backends = append(backends, f)
		}
	})
	return backends
}

// portBeside returns the number or the name of the Service's port that a backend names, or "".
func portBeside(backend *manifest.Field) string {
	holder := backend.Parent()
	return holder.Get("port").String() + holder.Get("servicePort").String() +
		holder.Get("port", "number").String() + holder.Get("port", "name").String()
}

func witnessOf(cfg config, b *base) fence.Witness {
	w := fence.Witness{Image: fence.Image(cfg.Spec.Network), PriorityClass: cfg.id, Tolerate: cfg.Spec.Nodes.Tolerate}
	for _, it := range b.moved {
		secrets := it.Get("imagePullSecrets")
		if template := it.Template(); template != nil {
			secrets = template.Get("spec", "imagePullSecrets")
		} else if it.Is("LimitRange") {
			var spec corev1.LimitRangeSpec
			it.Get("spec").Decode(&spec) // classify has reported its faults
			w.Limits = append(w.Limits, spec.Limits...)
		}
		// A mirror of busybox may need the login that the base's own images do.
		for _, secret := range secrets.Items() {
			if cfg.Spec.Network.GateImage != "" && it.stage == atInstall {
				w.PullSecrets = addSorted(w.PullSecrets, secret.Get("name").String())
			}
		}
	}
	return w
}
