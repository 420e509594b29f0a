// Package order is the one place that reads Helm's hooks and weights and Argo CD's hooks and waves, and turns them into
// the stages of an install or an upgrade.
package order

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The annotations by which Helm and Argo CD apply an object at a moment of its own.
const (
	HelmHook   = "helm.sh/hook"
	HelmWeight = "helm.sh/hook-weight"
	ArgoHook   = "argocd.argoproj.io/hook"
	ArgoWave   = "argocd.argoproj.io/sync-wave"
	// ArgoOptions holds Argo CD's sync options. FluxForce lets Flux replace an object, and FluxPrune keeps it from deleting one.
	ArgoOptions = "argocd.argoproj.io/sync-options"
	FluxForce   = "kustomize.toolkit.fluxcd.io/force"
	FluxPrune   = "kustomize.toolkit.fluxcd.io/prune"
	// Translated marks a Helm hook to which a render has added Argo CD's hook and wave. It is still ordered as Helm would.
	Translated = "krm-harness.dev/helm-hook"
	// Borrowed marks a Service of the base that a render has made lead to production's, which is there before any hook.
	Borrowed = "krm-harness.dev/borrowed"
)

// Object is what the order depends on.
type Object interface {
	Name() string
	// Is reports whether the object is of one of Kubernetes' own kinds.
	Is(kinds ...string) bool
	Annotation(key string) string
}

// Event is what an apply is.
type Event int

// The events. Helm tells them apart, and Argo CD does not.
const (
	Install Event = 1 << iota
	Upgrade
	// AnyEvent asks about both at once.
	AnyEvent = Install | Upgrade
)

// Phase is a part of an apply.
type Phase int

// The phases, in their order.
const (
	// Setup has what every pod must find in force. Only Stages gives it.
	Setup Phase = iota
	Pre
	Main
	Post
	// Test has Helm's tests, which no install or upgrade runs by itself.
	Test
	// Never is for the hooks of another event, of a deletion and of a rollback.
	Never
)

type moment struct {
	phase Phase
	event Event
}

// moments has every hook that an apply or a test runs. The hosts skip an object whose hook they do not know.
var moments = map[string]moment{
	"pre-install": {Pre, Install}, "pre-upgrade": {Pre, Upgrade}, "post-install": {Post, Install}, "post-upgrade": {Post, Upgrade},
	"test": {Test, AnyEvent}, "test-success": {Test, AnyEvent},
	"presync": {Pre, AnyEvent}, "sync": {Main, AnyEvent}, "postsync": {Post, AnyEvent},
	// Helm 2 installed CRDs by this hook, and Argo CD takes such an object for an ordinary one.
	"crd-install": {Main, AnyEvent},
}

// List returns the parts of an annotation's value.
func List(value string) []string {
	return strings.FieldsFunc(value, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// IsHook reports whether either host runs the object as a hook.
func IsHook(o Object) bool { return len(hooks(o)) > 0 && o.Annotation(HelmHook) != "crd-install" }

// IsHelmHook reports whether Helm's annotation decides when the object is applied. Argo CD's wins where there are both.
func IsHelmHook(o Object) bool {
	return IsHook(o) && (o.Annotation(ArgoHook) == "" || isTranslated(o))
}

func isTranslated(o Object) bool {
	return o.Annotation(Translated) != "" && o.Annotation(HelmHook) != ""
}

func hooks(o Object) []string {
	value := o.Annotation(ArgoHook)
	if value == "" || isTranslated(o) {
		value = o.Annotation(HelmHook)
	}
	return List(strings.ToLower(value))
}

// Phases returns the phases in which an event applies the object, in their order. A hook may run in several, or in none.
func Phases(o Object, event Event) []Phase {
	names := hooks(o)
	if len(names) == 0 {
		return []Phase{Main}
	}
	var phases []Phase
	for _, name := range names {
		if m := moments[name]; m.event&event != 0 {
			phases = append(phases, m.phase)
		}
	}
	slices.Sort(phases)
	return slices.Compact(phases)
}

// First returns the first of the object's phases, or Never.
func First(o Object, event Event) Phase { return append(Phases(o, event), Never)[0] }

// Wave returns the object's wave or, of a hook that has none, its weight. The hosts take what is no number for 0.
func Wave(o Object) int {
	if wave, err := strconv.Atoi(strings.TrimSpace(o.Annotation(ArgoWave))); err == nil && !isTranslated(o) {
		return wave
	}
	if !IsHook(o) {
		return 0
	}
	weight, _ := strconv.Atoi(strings.TrimSpace(o.Annotation(HelmWeight)))
	return weight
}

// DeletedOnSuccess reports whether the host deletes a hook once its phase has succeeded.
func DeletedOnSuccess(o Object) bool {
	return IsHook(o) && (slices.Contains(List(o.Annotation(HelmHook+"-delete-policy")), "hook-succeeded") ||
		slices.Contains(List(o.Annotation(ArgoHook+"-delete-policy")), "HookSucceeded"))
}

// IsReplaced reports whether Helm, Argo CD or Flux deletes an object to change it.
func IsReplaced(o Object) bool {
	return IsHook(o) || slices.Contains(List(o.Annotation(ArgoOptions)), "Force=true") ||
		strings.EqualFold(o.Annotation(FluxForce), "enabled")
}

// IsSpared reports whether an object asks its host to leave it in the cluster when its manifest is removed.
func IsSpared(o Object) bool {
	return slices.Contains(List(o.Annotation(ArgoOptions)), "Prune=false") || strings.EqualFold(o.Annotation(FluxPrune), "disabled") ||
		o.Annotation("helm.sh/resource-policy") == "keep"
}
