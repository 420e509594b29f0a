package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
	"github.com/krm-harness/krm-harness/internal/text"
)

// findLeftovers warns of references to a source namespace that the move could
// not follow. A namespace's name alone is no reference: it is often the
// application's name too.
func findLeftovers(cfg config, b *base, run *reach.Run, texts []written, out *findings) {
	scan := leftoverScan{
		cfg: cfg, namespaces: sets.New[string](), services: map[string]bool{}, unplaced: map[string]bool{},
		borrowed: func(n reach.Name) bool { return isBorrowed(cfg.Spec.Borrow, run, n) },
	}
	for namespace := range b.sources {
		if namespace != "" && namespace != cfg.Spec.Namespace {
			scan.namespaces.Insert(namespace)
		}
	}
	for _, it := range b.workloads {
		// Kustomize records default for an object that had no namespace.
		if namespace := writtenNamespace(it); namespace != "" && namespace != "default" && namespace != cfg.Spec.Namespace {
			scan.namespaces.Insert(namespace)
		}
	}
	// An omitted Service counts too: its name now leads to the one in the source namespace.
	for _, it := range filter(b.items, func(it *item) bool { return it.Is("Service") && (it.role == moved || it.role == withheld) }) {
		for _, name := range append([]string{it.Name()}, it.FormerNames...) {
			scan.services[name] = true
			if it.role == moved && hasUnknownOrigin(cfg, b, it) {
				scan.unplaced[name] = true
			}
		}
	}
	if len(scan.namespaces)+len(scan.unplaced) == 0 {
		return
	}
	accounts := b.named("ServiceAccount")
	for _, t := range texts {
		if message, fix := scan.leftover(t.Field, t.Value); message != "" && !isLeftToKustomize(t.Field, accounts) {
			out.add(finding.LeftoverReference, t.Field, message, fix)
		}
	}
}

// previousNamespaces is where kustomize lists an object's namespace before each of its renames.
const previousNamespaces = "internal.config.kubernetes.io/previousNamespaces"

// writtenNamespace returns the namespace that an item had before kustomize changed it.
func writtenNamespace(it *item) string {
	first, _, _ := strings.Cut(it.Annotation(previousNamespaces), ",")
	return cmp.Or(first, it.FormerNamespace, it.from)
}

// isLeftToKustomize recognises a subject's namespace that kustomize brings up to
// date after the function has run.
func isLeftToKustomize(f *manifest.Field, accounts nameIndex) bool {
	subject := f.Parent()
	if !f.Object().Is("RoleBinding", "ClusterRoleBinding") || f.Key() != "namespace" || subject.Get("kind").String() != "ServiceAccount" {
		return false
	}
	return slices.ContainsFunc(accounts.referredTo(subject.Get("name").String()), func(account *item) bool {
		return account.from != f.String() && writtenNamespace(account) == f.String()
	})
}

// hasUnknownOrigin reports whether the namespace that an item came with may not
// be the one in which it usually runs: it has none, or kustomize has set it.
func hasUnknownOrigin(cfg config, b *base, it *item) bool {
	return it.from == "" || it.from == cfg.Spec.Namespace && it.from != b.earlier.namespace || writtenNamespace(it) != it.from
}

type leftoverScan struct {
	cfg        config
	namespaces sets.Set[string]
	services   map[string]bool
	// unplaced are the Services whose usual namespace the base does not show.
	unplaced map[string]bool
	borrowed func(reach.Name) bool
}

// namespaceInText matches --namespace=NS, "namespace": "NS", an account's user name and a SPIFFE id.
var namespaceInText = text.Pattern(
	`(?:(?i:namespaces?)["']?\s*[=: ]\s*\[?["']?|system:serviceaccounts?:|/ns/|/namespaces/)([a-z0-9][\w-]*)`)

// leftover describes the field's reference to a source namespace, if it has one.
func (s leftoverScan) leftover(f *manifest.Field, value string) (message, fix string) {
	// DNS ignores case.
	object, folded, own := f.Object(), strings.ToLower(value), s.cfg.Spec.Namespace
	const refers = "it still refers to production's namespace "
	if name, namespace := s.hostIn(f, value, folded); name != "" && object.Is("Secret") {
		return refers + namespace, ""
	} else if service, _, dotted := strings.Cut(name, "."); dotted && strings.HasPrefix(name, service+"."+namespace) && !s.services[service] {
		return refers + namespace + ", in " + name, "point it at a test copy, or let the run call it with " +
			s.cfg.borrowing(namespace+"/"+service) + ", for which all but the run command need a copy of that Service in the base"
	} else if name != "" {
		return refers + namespace + ", in " + name, ""
	}
	named := append(namespacesIn(f, value, folded), s.inTraefikName(value))
	if s.namespaces.Has(value) && namesNamespace(f) {
		named = []string{value}
	}
	if i := slices.IndexFunc(named, s.namespaces.Has); i >= 0 {
		return refers + named[i], "unless that is intended, write " + own + " there, or read the pod's own metadata.namespace"
	}
	return s.twinIn(folded, object), ""
}

var traefikName = text.Pattern(`[a-z0-9-]+@kubernetescrd`)

// inTraefikName returns the source namespace in a NAMESPACE-NAME@kubernetescrd. Either part may have hyphens.
func (s leftoverScan) inTraefikName(value string) string {
	if !strings.Contains(value, "@kubernetescrd") {
		return ""
	}
	for _, name := range traefikName().FindAllString(value, -1) {
		for end, c := range name {
			if c == '-' && s.namespaces.Has(name[:end]) && !strings.HasPrefix(name, s.cfg.Spec.Namespace+"-") {
				return name[:end]
			}
		}
	}
	return ""
}

// hostIn returns a SERVICE.NAMESPACE in the text that may be a host's name, and its namespace.
func (s leftoverScan) hostIn(f *manifest.Field, written, text string) (name, namespace string) {
	for n := range reach.Names(text) {
		if !s.namespaces.Has(n.Namespace) || n.Service == "kubernetes" && n.Namespace == "default" || s.borrowed(n) {
			continue
		}
		name, least := n.Text, asHost
		// With capitals and nothing else to go by, Web.Shop is rather a class than a host.
		if asWritten := len(written) != len(text) || written[n.Start:n.End] == name; asWritten && s.services[n.Service] {
			least = maybeHost
		} else if asWritten && n.Namespace != "default" && (f.Key() == "value" || isCommand(f) || f.Parent().Key() == "data") {
			least = asValue
		}
		// In a URL, even a name that may be public is worth a warning.
		inURL := startsWithPort(text[n.End:]) || strings.HasSuffix(text[:n.Start], "://") || strings.HasSuffix(text[:n.Start], "@")
		if inURL || standingOf(n, text, f) >= least {
			// What stands before an @ may be a password that only looks like a host.
			if line, _, _ := strings.Cut(text[n.End:], "\n"); strings.Contains(line, "@") {
				name = "a host name"
			}
			return name, n.Namespace
		}
	}
	return "", ""
}

// namespacesIn returns the namespaces that a field names, other than in a Service's host name.
func namespacesIn(f *manifest.Field, value, folded string) (found []string) {
	if strings.Contains(folded, "namespace") || strings.Contains(value, "system:") || strings.Contains(value, "/ns/") {
		for _, m := range namespaceInText().FindAllStringSubmatch(value, -1) {
			found = append(found, m[1])
		}
	}
	// An annotation may hold NAMESPACE/name, as cert-manager's inject-ca-from does.
	if namespace, _, qualified := strings.Cut(value, "/"); qualified && f.Parent().Key() == "annotations" {
		found = append(found, namespace)
	}
	// With NAMESPACE.svc in a DNS search path, every short name would lead there.
	for n := range reach.Names(folded) {
		if n.Certain && n.Namespace == "" {
			found = append(found, n.Text[:strings.IndexByte(n.Text, '.')])
		}
	}
	return found
}

// twinIn describes a name that leads to another namespace's copy of an unplaced Service.
func (s leftoverScan) twinIn(text string, object *manifest.Object) string {
	if len(s.unplaced) == 0 {
		return ""
	}
	for n := range reach.Names(text) {
		isShort := n.Text == n.Service+"."+n.Namespace && startsWithPort(text[n.End:])
		if !s.unplaced[n.Service] || n.Namespace == s.cfg.Spec.Namespace || !n.Certain && !isShort || s.borrowed(n) {
			continue
		}
		if object.Is("Secret") {
			return "it names a Service of the run in another namespace"
		}
		return fmt.Sprintf("it names the Service %s in the namespace %s, and not the run's own", n.Service, n.Namespace)
	}
	return ""
}

// namesNamespace reports whether the field's place says that it holds a namespace.
func namesNamespace(f *manifest.Field) bool {
	context := []string{f.Key(), f.Parent().Key()}
	switch parent := f.Parent(); {
	case f.Key() == "value":
		context = []string{parent.Get("name").String()}
	case parent.IsList():
		context = []string{parent.Key(), parent.Parent().Key()}
		if i := slices.Index(parent.Node().Content, f.Node()); i > 0 && parent.Index(i-1).String() != "" {
			context = append(context, strings.Replace(parent.Index(i-1).String()+" ", "-n ", "namespace", 1))
		}
	case parent.Key() == "matchLabels":
		context = []string{f.Key(), parent.Parent().Key()}
	}
	return slices.ContainsFunc(context, func(s string) bool { return strings.Contains(strings.ToLower(s), "namespace") })
}
