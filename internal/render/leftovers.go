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

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// findLeftovers warns of references to a source namespace that the move could
// not follow. A namespace's name alone is no reference: it is often the
// application's name too.
func findLeftovers(cfg config, b *base, out *findings) {
	scan := leftoverScan{run: cfg.Spec.Namespace, services: map[string]bool{}, unplaced: map[string]bool{}}
	for namespace := range b.sources {
		if namespace != "" && namespace != cfg.Spec.Namespace {
			scan.namespaces = addSorted(scan.namespaces, namespace)
		}
	}
	for _, it := range b.workloads {
		// Kustomize records default for an object that had no namespace.
		if namespace := writtenNamespace(it); namespace != "" && namespace != "default" && namespace != cfg.Spec.Namespace {
			scan.namespaces = addSorted(scan.namespaces, namespace)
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
	for _, it := range b.items {
		if !it.isApplied() {
			continue
		}
		for _, f := range fieldsOfUser(it) {
			f.Walk(func(f *manifest.Field) {
				if message := scan.leftover(f); message != "" && !isLeftToKustomize(b, f) {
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
func isLeftToKustomize(b *base, f *manifest.Field) bool {
	subject := f.Parent()
	if !f.Object().Is("RoleBinding", "ClusterRoleBinding") || f.Key() != "namespace" || subject.Get("kind").String() != "ServiceAccount" {
		return false
	}
	return slices.ContainsFunc(b.ownedOf("ServiceAccount"), func(account *item) bool {
		return account.from != f.String() && writtenNamespace(account) == f.String() && account.isReferredToAs(subject.Get("name").String())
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
	namespaces []string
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
	for _, namespace := range s.namespaces {
		if !strings.Contains(folded, namespace) {
			continue
		}
		message := "it still refers to the source namespace " + namespace
		if name := s.hostIn(value, folded, namespace); name != "" {
			if object.Is("Secret") {
				return message
			}
			return fmt.Sprintf("%s, in %s", message, name)
		}
		inText := slices.ContainsFunc(namespaceInText.FindAllStringSubmatch(value, -1), func(m []string) bool { return m[1] == namespace })
		if inText || value == namespace && namesNamespace(f) || isQualifiedReference(f, namespace) || hasDomainOf(folded, namespace) {
			return message
		}
	}
	return s.twinIn(folded, object)
}

// hostIn returns a SERVICE.NAMESPACE in the text that is clearly a host's name.
func (s leftoverScan) hostIn(written, text, namespace string) string {
	for h := range hosts(text) {
		if h.namespace != namespace || h.origin == (origin{"kubernetes", "default"}) {
			continue
		}
		name, before, after := text[h.start:h.end], text[:h.start], text[h.end:]
		// With capitals and nothing else to go by, Web.Shop is rather a class than a host.
		isService := s.services[h.name] && strings.Contains(written, name)
		if h.certain || isService || startsWithPort(after) || strings.HasSuffix(before, "://") || strings.HasSuffix(before, "@") {
			// What stands before an @ may be a password that only looks like a host.
			if strings.Contains(strings.SplitN(after, "\n", 2)[0], "@") {
				return "a host name"
			}
			return name
		}
	}
	return ""
}

// hasDomainOf finds NAMESPACE.svc with no Service before it, as in a DNS search
// path, through which every short name would lead to that namespace.
func hasDomainOf(text, namespace string) bool {
	for _, word := range strings.FieldsFunc(text, func(c rune) bool { return c > unicode.MaxASCII || !isHostByte(byte(c)) }) {
		if strings.HasPrefix(word+".", namespace+".svc.") {
			return true
		}
	}
	return false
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

// isQualifiedReference recognises NAMESPACE/name in an annotation, as in cert-manager's inject-ca-from.
func isQualifiedReference(f *manifest.Field, namespace string) bool {
	return f.Parent().Key() == "annotations" && strings.HasPrefix(f.String(), namespace+"/")
}
