package render

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// findLeftovers warns of references to a source namespace that the move could
// not follow. A namespace's name alone is no reference: it is often the
// application's name too.
func findLeftovers(cfg config, b *base, out *findings) {
	scan := leftoverScan{run: cfg.Spec.Namespace, namespaces: sets.New[string](), services: map[string]bool{}, unplaced: map[string]bool{}}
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
	accounts := indexNames(b, b.ownedOf("ServiceAccount"))
	for _, it := range b.items {
		if !it.isApplied() {
			continue
		}
		for _, f := range fieldsOfUser(it) {
			f.Walk(func(f *manifest.Field) {
				if message := scan.leftover(f); message != "" && !isLeftToKustomize(f, accounts) {
					out.add(finding.LeftoverReference, f, message, "")
				}
			})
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

// fieldsOfUser leaves out an object's identity and the annotations of tools.
func fieldsOfUser(it *item) []*manifest.Field {
	fields := filter(it.Get().Entries(), func(f *manifest.Field) bool { return f.Key() != "metadata" && f.Key() != "status" })
	return append(fields, filter(it.Get("metadata", "annotations").Entries(), func(f *manifest.Field) bool {
		return !kinds.IsBuildKey(f.Key()) && f.Key() != corev1.LastAppliedConfigAnnotation
	})...)
}

type leftoverScan struct {
	run        string
	namespaces sets.Set[string]
	services   map[string]bool
	// unplaced are the Services whose usual namespace the base does not show.
	unplaced map[string]bool
}

// namespaceInText matches --namespace=NS, "namespace": "NS", an account's user name and a SPIFFE id.
var namespaceInText = regexp.MustCompile(
	`(?:(?i:namespaces?)["']?\s*[=: ]\s*\[?["']?|system:serviceaccounts?:|/ns/|/namespaces/)([a-z0-9][a-z0-9-]*)`)

// leftover describes the field's reference to a source namespace, if it has one.
func (s leftoverScan) leftover(f *manifest.Field) string {
	value, object := f.String(), f.Object()
	if value == "" {
		return ""
	}
	if section := f.Parent().Key(); object.Is("Secret") && section == "data" || object.Is("ConfigMap") && section == "binaryData" {
		decoded, _ := base64.StdEncoding.DecodeString(value) // Normalize has reported what is not base64
		value = string(decoded)
	}
	// DNS ignores case.
	folded := strings.ToLower(value)
	const message = "it still refers to the source namespace "
	if name, namespace := s.hostIn(f, value, folded); name != "" && object.Is("Secret") {
		return message + namespace
	} else if name != "" {
		return message + namespace + ", in " + name
	}
	if s.namespaces.Has(value) && namesNamespace(f) {
		return message + value
	}
	for _, namespace := range namespacesIn(f, value, folded) {
		if s.namespaces.Has(namespace) {
			return message + namespace
		}
	}
	if namespace := s.inTraefikName(value); namespace != "" {
		return message + namespace
	}
	return s.twinIn(folded, object)
}

var traefikName = regexp.MustCompile(`[a-z0-9-]+@kubernetescrd`)

// inTraefikName returns the source namespace in a NAMESPACE-NAME@kubernetescrd. Either part may have hyphens.
func (s leftoverScan) inTraefikName(value string) string {
	if !strings.Contains(value, "@kubernetescrd") {
		return ""
	}
	for _, name := range traefikName.FindAllString(value, -1) {
		for end, c := range name {
			if c == '-' && s.namespaces.Has(name[:end]) && !strings.HasPrefix(name, s.run+"-") {
				return name[:end]
			}
		}
	}
	return ""
}

// hostIn returns a SERVICE.NAMESPACE in the text that may be a host's name, and its namespace.
func (s leftoverScan) hostIn(f *manifest.Field, written, text string) (name, namespace string) {
	for h := range hosts(text) {
		if !s.namespaces.Has(h.namespace) || h.origin == (origin{"kubernetes", "default"}) {
			continue
		}
		name, least := text[h.start:h.end], asHost
		// With capitals and nothing else to go by, Web.Shop is rather a class than a host.
		if asWritten := len(written) != len(text) || written[h.start:h.end] == name; asWritten && s.services[h.name] {
			least = maybeHost
		} else if asWritten && h.namespace != "default" && (f.Key() == "value" || isCommand(f) || f.Parent().Key() == "data") {
			least = asValue
		}
		// In a URL, even a name that may be public is worth a warning.
		inURL := startsWithPort(text[h.end:]) || strings.HasSuffix(text[:h.start], "://") || strings.HasSuffix(text[:h.start], "@")
		if inURL || h.standingIn(text, f) >= least {
			// What stands before an @ may be a password that only looks like a host.
			if line, _, _ := strings.Cut(text[h.end:], "\n"); strings.Contains(line, "@") {
				name = "a host name"
			}
			return name, h.namespace
		}
	}
	return "", ""
}

// namespacesIn returns the namespaces that a field names, other than in a Service's host name.
func namespacesIn(f *manifest.Field, value, folded string) (found []string) {
	if strings.Contains(folded, "namespace") || strings.Contains(value, "system:") || strings.Contains(value, "/ns/") {
		for _, m := range namespaceInText.FindAllStringSubmatch(value, -1) {
			found = append(found, m[1])
		}
	}
	// An annotation may hold NAMESPACE/name, as cert-manager's inject-ca-from does.
	if namespace, _, qualified := strings.Cut(value, "/"); qualified && f.Parent().Key() == "annotations" {
		found = append(found, namespace)
	}
	// With NAMESPACE.svc in a DNS search path, every short name would lead there.
	for word := range strings.FieldsFuncSeq(folded, func(c rune) bool { return c > unicode.MaxASCII || !isHostByte(byte(c)) }) {
		if namespace, rest, _ := strings.Cut(word, "."); rest == "svc" || strings.HasPrefix(rest, "svc.") {
			found = append(found, namespace)
		}
	}
	return found
}

// twinIn describes a name that leads to another namespace's copy of an unplaced Service.
func (s leftoverScan) twinIn(text string, object *manifest.Object) string {
	if len(s.unplaced) == 0 {
		return ""
	}
	for h := range hosts(text) {
		isShort := text[h.start:h.end] == h.name+"."+h.namespace && startsWithPort(text[h.end:])
		if !s.unplaced[h.name] || h.namespace == s.run || !h.certain && !isShort {
			continue
		}
		if object.Is("Secret") {
			return "it names a Service of the run in another namespace"
		}
		return fmt.Sprintf("it names the Service %s in the namespace %s, and not the run's own", h.name, h.namespace)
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
