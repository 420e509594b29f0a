package render

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// The annotations by which Helm and Argo CD run an object at a moment of its own.
const (
	helmHook   = "helm.sh/hook"
	helmWeight = "helm.sh/hook-weight"
	argoHook   = "argocd.argoproj.io/hook"
	argoWave   = "argocd.argoproj.io/sync-wave"
)

// stage is when in the life of a run an object is applied.
type stage int

const (
	atInstall stage = iota
	// afterSync is for Argo CD's PostSync hooks. They are acceptance, and stay in a stream, where Argo CD holds them back.
	afterSync
	// asTest is for Helm's tests and the Jobs of spec.acceptance.
	asTest
	// never is for the hooks of a deletion or a rollback.
	never
)

// commaList returns the parts of an annotation's value.
func commaList(value string) []string {
	return strings.FieldsFunc(value, func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// hookEvents returns the events of a hook. Argo CD prefers its own annotation to Helm's.
func hookEvents(o *manifest.Object) []string {
	return commaList(strings.ToLower(cmp.Or(o.Annotation(argoHook), o.Annotation(helmHook))))
}

var eventStages = map[string]stage{
	"postsync": afterSync, "test": asTest, "test-success": asTest,
	"pre-delete": never, "post-delete": never, "pre-rollback": never, "post-rollback": never, "test-failure": never,
	"predelete": never, "postdelete": never, "syncfail": never, "skip": never,
}

// stageOf returns the first stage of an object's events.
func stageOf(o *manifest.Object) stage {
	events := hookEvents(o)
	if len(events) == 0 {
		return atInstall
	}
	first := never
	for _, event := range events {
		first = min(first, eventStages[event])
	}
	return first
}

// Early reports whether a host applies an object before the ordinary ones, and whether it is a hook. The order is
// a phase, -1 before the sync and else 0, and then a wave or a weight.
func Early(o *manifest.Object) (order [2]int, early, hook bool) {
	events := hookEvents(o)
	if slices.ContainsFunc(events, func(e string) bool { return e == "presync" || e == "pre-install" || e == "pre-upgrade" }) {
		order[0] = -1
	}
	// Hosts take what is no number for 0.
	order[1], _ = strconv.Atoi(strings.TrimSpace(cmp.Or(o.Annotation(argoWave), o.Annotation(helmWeight))))
	afterwards := len(events) > 0 && !slices.Contains(events, "sync")
	return order, order[0] < 0 || order[1] < 0 && !afterwards, len(events) > 0
}

// precedeEarly orders the generated objects before early hooks and waves, whose pods need the PriorityClass.
func precedeEarly(generated []*manifest.Object, items []*item) {
	var first [2]int
	for _, it := range items {
		if order, early, _ := Early(it.Object); early && it.isApplied() {
			first = [2]int{min(first[0], order[0]), min(first[1], order[1])}
		}
	}
	if first == [2]int{} {
		return
	}
	for _, o := range generated {
		annotations := o.Get("metadata", "annotations")
		// Argo CD deletes a hook before each sync. It moves a Namespace forward by itself.
		if first[0] < 0 && !o.Is("Namespace") {
			annotations.Get(argoHook).SetString("PreSync")
		}
		annotations.Get(argoWave).SetString(strconv.Itoa(first[1] - 1))
	}
}

// nameHook gives a hook with a generateName a name for the time of the render.
func nameHook(it *item) {
	if prefix := it.Get("metadata", "generateName").String(); it.Name() == "" && prefix != "" && len(hookEvents(it.Object)) > 0 {
		it.Get("metadata", "name").SetString(fmt.Sprintf("%.57s%d", prefix, it.index))
		it.nameless, it.FormerNames = true, []string{prefix, strings.TrimSuffix(prefix, "-")}
	}
}

// withNames gives copies of nameless hooks a name that follows from their content, since an apply needs one.
func withNames(objects []*manifest.Object) []*manifest.Object {
	objects = slices.Clone(objects)
	for i, o := range objects {
		if o.Name() == "" {
			content, _ := o.Get().JSON() // what has no JSON form, the server refuses
			objects[i] = o.Copy()
			objects[i].Get("metadata", "name").SetString(
				fmt.Sprintf("%.55s%.4x", o.Get("metadata", "generateName").String(), sha256.Sum256(content)))
		}
	}
	return objects
}

// replaceChangedJobs lets a host apply a second commit. A Job's template is immutable.
func replaceChangedJobs(jobs []*item) {
	for _, it := range jobs {
		annotations := it.Get("metadata", "annotations")
		field := it.track(annotations.Get("argocd.argoproj.io/sync-options"))
		options := filter(commaList(field.String()), func(option string) bool {
			return !strings.HasPrefix(option, "Force=") && !strings.HasPrefix(option, "Replace=")
		})
		field.SetString(strings.Join(append(options, "Force=true", "Replace=true"), ","))
		it.track(annotations.Get("kustomize.toolkit.fluxcd.io/force")).SetString("enabled")
	}
}
