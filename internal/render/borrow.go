package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/render/fence"
	"github.com/krm-harness/krm-harness/internal/text"
)

// loan is a Service of production that the run uses.
type loan struct {
	fence.Service
	// Entry is the one of spec.borrow.
	Entry string `json:"entry"`
	// Links are the variables that the kubelet would set for the Service, were it the run's own.
	Links []corev1.EnvVar `json:"links,omitempty"`
}

// borrowServices makes each borrowed name lead to production's Service, and leaves out what only served it.
// It returns the base's own Services that are to lead there.
func borrowServices(cfg config, cluster Cluster, b *base, out *findings) map[*item]loan {
	services, replaced := b.named("Service"), map[*item]loan{}
	// homes are where a Service with no namespace may be. If the base names none, the first entry for such a Service does.
	homes := b.memory.Sources
	for i, entry := range cfg.Spec.Borrow {
		own := services.holding("Service", entry[strings.LastIndexByte(entry, '/')+1:])
		l, problem, fix := findLoan(cluster, b, entry, cmp.Or(b.lent[entry], own))
		namespace, _, qualified := strings.Cut(entry, "/")
		if qualified && own != nil && own.from == "" && len(homes) == 0 {
			homes = []string{namespace}
		}
		if qualified && own != nil && (own.from == "" && !slices.Contains(homes, namespace) ||
			own.from != namespace && slices.Contains(b.memory.Sources, own.from) || b.lent[entry] != nil) {
			problem = fmt.Sprintf("the base has another Service named %s, whose callers would then reach production's %s", own.Name(), entry)
			fix = fmt.Sprintf("add Service/%s to spec.omit if they should; or remove the entry, and allow its pods in spec.network.allowTo",
				own.Name())
		}
		if problem != "" {
			out.add(finding.BorrowUnresolved, cfg.field("spec.borrow[%d]", i), problem, fix)
			continue
		}
		b.memory.Borrowed = append(b.memory.Borrowed, l)
		if own != nil {
			replaced[own] = l
			continue
		}
		alias := manifest.New("v1", "Service", "", l.Name)
		alias.Get("metadata", "annotations", v1alpha1.RoleAnnotation).SetString(string(v1alpha1.RoleBorrowed))
		leadTo(cfg, alias.Get("spec"), l)
		b.add(cfg, alias)
	}
	if len(replaced) > 0 {
		leaveOutLenders(b, replaced, out)
	}
	return replaced
}

// replaceBorrowed comes after the steps that would take the new spec for a reference that the user has left.
func replaceBorrowed(cfg config, replaced map[*item]loan, b *base) {
	for it, l := range replaced {
		leadTo(cfg, it.track(it.Get("spec")), l)
		it.track(it.Get("metadata", "annotations", order.Borrowed)).SetString("true")
	}
	// An ExternalName Service has no links. They go first, where other variables can refer to them.
	for _, l := range b.memory.Borrowed {
		sources := b.named("ConfigMap", "Secret")
		for _, it := range b.workloads {
			if enabled := it.Template().Get("spec", "enableServiceLinks"); enabled.Exists() && !enabled.Bool() {
				continue
			}
			for _, container := range manifest.Containers(it.Template()) {
				names, _ := variablesOf(container, sources, nil)
				for i, link := range filter(l.Links, func(link corev1.EnvVar) bool { return !slices.Contains(names, link.Name) }) {
					it.track(container.Get("env")).Insert(i, manifest.FieldOf(link).Node())
				}
			}
		}
	}
}

func leadTo(cfg config, spec *manifest.Field, l loan) {
	spec.Graft(manifest.FieldOf(corev1.ServiceSpec{
		Type:         corev1.ServiceTypeExternalName,
		ExternalName: fmt.Sprintf("%s.%s.svc.%s", l.Name, l.Namespace, cmp.Or(cfg.Spec.Network.ClusterDomain, "cluster.local")),
	}))
}

// findLoan asks the cluster, since the base's own Service, which may be nil, is not yet production's.
func findLoan(cluster Cluster, b *base, entry string, own *item) (l loan, problem, fix string) {
	if i := slices.IndexFunc(b.earlier.Borrowed, func(l loan) bool { return l.Entry == entry }); i >= 0 && cluster.Service == nil {
		return b.earlier.Borrowed[i], "", ""
	}
	namespace, name, qualified := strings.Cut(entry, "/")
	if !qualified {
		if name, namespace = entry, b.onlySource(); own != nil && slices.Contains(b.memory.Sources, own.from) {
			namespace = own.from
		}
	}
	if namespace == "" {
		return l, "the base does not show in which namespace production's " + name + " is", "write it as NAMESPACE/" + name
	}
	var spec *corev1.ServiceSpec
	problem = fmt.Sprintf("the base has no Service %s, and only the run command reads one from the cluster", name)
	fix = fmt.Sprintf("add a copy of the Service %s/%s to the base, for its selector and ports", namespace, name)
	if cluster.Service != nil {
		switch live, err := cluster.Service(namespace, name); {
		case err != nil:
			problem = fmt.Sprintf("the Service %s/%s could not be read: %v", namespace, name, err)
		case live == nil:
			return l, fmt.Sprintf("the cluster has no Service %s in %s", name, namespace), "correct the entry, as NAME or NAMESPACE/NAME"
		default:
			spec = &live.Spec
		}
	}
	if spec == nil && own != nil {
		spec = &corev1.ServiceSpec{}
		own.Get("spec").Decode(spec) // classify has reported its faults
	}
	switch {
	case spec == nil:
		return l, problem, fix
	case len(spec.Selector) == 0:
		return l, fmt.Sprintf("the Service %s/%s selects no pods, so nothing tells what to allow", namespace, name),
			"remove the entry, and allow what the Service leads to in spec.network.allowTo"
	}
	return loan{fence.ServiceOf(namespace, name, *spec), entry, linksOf(name, *spec)}, "", ""
}

func linksOf(name string, spec corev1.ServiceSpec) (links []corev1.EnvVar) {
	variable := func(suffix, value string) {
		links = append(links, corev1.EnvVar{Name: strings.ToUpper(strings.ReplaceAll(name+"_SERVICE_"+suffix, "-", "_")), Value: value})
	}
	if spec.ClusterIP == corev1.ClusterIPNone || len(spec.Ports) == 0 {
		return nil
	}
	variable("HOST", name)
	variable("PORT", fmt.Sprint(spec.Ports[0].Port))
	for _, port := range filter(spec.Ports, func(p corev1.ServicePort) bool { return p.Name != "" }) {
		variable("PORT_"+port.Name, fmt.Sprint(port.Port))
	}
	return links
}

// onlySource returns the namespace that all of the base's workloads were in, or "".
func (b *base) onlySource() string {
	if len(b.memory.Sources) != 1 {
		return ""
	}
	return b.memory.Sources[0]
}

// leaveOutLenders leaves out the workloads that only borrowed Services select, and what is there only for those. A test stays.
func leaveOutLenders(b *base, replaced map[*item]loan, out *findings) {
	workloads := b.workloads
	index, lends, serves := refs.NewIndex(workloads, templateLabels), map[*item]string{}, map[*item]*item{}
	for _, service := range b.ownedOf("Service") {
		if _, selector := podSelector(service); selector != nil {
			for _, selected := range index.Matching(selector) {
				if l, borrowed := replaced[service]; !borrowed {
					serves[selected] = service
				} else if selected.stage == atInstall {
					lends[selected] = l.Namespace + "/" + l.Name
				}
			}
		}
	}
	// A companion goes if all the workloads that it is for do.
	goes := func(it *item) bool { return lends[it] != "" && serves[it] == nil }
	companions, claims := map[*item][]*item{}, b.named("PersistentVolumeClaim")
	for it, autoscalers := range autoscalersOf(b, b.index(workloads)) {
		for _, a := range autoscalers {
			companions[a.item] = []*item{it}
		}
	}
	for _, it := range workloads {
		if companions[it] = []*item{it}; lends[it] != "" && serves[it] != nil {
			out.add(finding.BorrowPartial, it.Get("kind"),
				fmt.Sprintf("it still runs though %s is borrowed, since the Service %s selects it too", lends[it], serves[it].Name()),
				fmt.Sprintf("add %[1]s to spec.borrow, or Service/%[1]s to spec.omit", serves[it].Name()))
		}
		for _, name := range it.Template().Select("spec.volumes[].persistentVolumeClaim.claimName") {
			for _, claim := range claims.referredTo(name.String()) {
				companions[claim] = append(companions[claim], it)
			}
		}
	}
	for _, budget := range b.ownedOf("PodDisruptionBudget") {
		if _, selector := podSelector(budget); selector != nil {
			companions[budget] = append(companions[budget], index.Matching(selector)...)
		}
	}
	b.leaveOut(func(it *item) bool {
		of := companions[it]
		if len(of) == 0 || len(filter(of, goes)) < len(of) {
			return false
		}
		for _, name := range mentionsOf(it) {
			b.absent.Insert(name)
			b.memory.Absent = addSorted(b.memory.Absent, name)
		}
		out.add(finding.ObjectReplaced, it.Get("kind"), "it is left out, since the run borrows the Service "+lends[of[0]], "")
		return true
	})
}

// chooseSecrets gives each entry its namespace, and leaves out a Secret of the base that one replaces.
func chooseSecrets(entries []v1alpha1.SecretEntry, at *manifest.Field, b *base, out *findings) (secrets []v1alpha1.SecretEntry) {
	for i, entry := range entries {
		if entry.Namespace = cmp.Or(entry.Namespace, b.onlySource()); entry.Namespace == "" {
			out.add(finding.EntryAmbiguous, at.Index(i),
				fmt.Sprintf("the base's workloads name %s, so it is not known where %s is", text.Count(len(b.memory.Sources), "namespace"), entry.Name),
				fmt.Sprintf("write it as {name: %s, namespace: NAMESPACE}", entry.Name))
		}
		secrets = append(secrets, entry)
	}
	b.leaveOut(func(it *item) bool {
		copied := it.Is("Secret") && slices.ContainsFunc(secrets, func(e v1alpha1.SecretEntry) bool { return e.Name == it.Name() })
		if copied {
			out.add(finding.ObjectReplaced, it.Get("kind"), "it is left out, since spec.secrets names a Secret to copy in its place", "")
		}
		return copied
	})
	return secrets
}
