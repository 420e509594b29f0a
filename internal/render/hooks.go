package render

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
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

// stageOf returns the first stage in which a host applies an object.
func stageOf(o *manifest.Object) stage {
	switch first := order.First(o, order.AnyEvent); {
	case first == order.Never:
		return never
	case first == order.Test:
		return asTest
	case first == order.Post && !order.IsHelmHook(o):
		return afterSync
	}
	return atInstall
}

// precedeEarly puts the generated objects, and the base's own limits and policies, in Argo CD's first wave. They are no hooks,
// since Argo CD does not reconcile a hook. It runs PreSync hooks before any wave, so those become Sync hooks in the waves between.
func precedeEarly(generated []*manifest.Object, items []*item) {
	var setup, early []*item
	var waves []int
	main := 0
	for _, stage := range order.Stages(filter(items, (*item).isApplied), order.AnyEvent, nil) {
		switch stage.Phase {
		case order.Setup:
			setup = stage.Objects
		case order.Pre:
			early, waves = append(early, stage.Objects...), append(waves, stage.Wave)
		case order.Main:
			main = min(main, stage.Wave)
		}
	}
	waves = slices.Compact(waves)
	first := main - len(waves) - 1
	for _, it := range early {
		hook, wave := "Sync", first+1+slices.Index(waves, order.Wave(it))
		if slices.Contains(order.Phases(it, order.AnyEvent), order.Post) {
			hook += ",PostSync"
		}
		setHook(it.Object, it.track, hook, wave)
	}
	for _, it := range setup {
		it.track(it.Get("metadata", "annotations", order.ArgoWave)).SetString(strconv.Itoa(first))
	}
	for _, o := range generated {
		o.Get("metadata", "annotations", order.ArgoWave).SetString(strconv.Itoa(first))
	}
	for _, it := range filter(items, func(it *item) bool { return it.role == kept && !it.nameless && order.IsHook(it) }) {
		// Argo CD deletes a hook before each sync, and this object is not the run's to delete.
		for _, key := range []string{order.ArgoHook, order.HelmHook, order.Translated} {
			it.track(it.Get("metadata", "annotations", key)).Delete()
		}
	}
}

// setHook tells Argo CD when to run an object. For Helm's order, a hook of Helm's stays as it is.
func setHook(o *manifest.Object, track func(*manifest.Field) *manifest.Field, hook string, wave int) {
	if order.IsHelmHook(o) {
		track(o.Get("metadata", "annotations", order.Translated)).SetString("true")
	}
	track(o.Get("metadata", "annotations", order.ArgoHook)).SetString(hook)
	track(o.Get("metadata", "annotations", order.ArgoWave)).SetString(strconv.Itoa(wave))
}

// nameHook gives a hook with a generateName a name for the time of the render.
func nameHook(it *item) {
	if prefix := it.Get("metadata", "generateName").String(); it.Name() == "" && prefix != "" && order.IsHook(it) {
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
		setSyncOptions(it, "Force=true", "Replace=true")
		it.track(it.Get("metadata", "annotations", order.FluxForce)).SetString("enabled")
	}
}

// applyCredentialsOnServer keeps a delivered token out of last-applied-configuration, where Argo CD's client-side apply copies it.
func applyCredentialsOnServer(secrets []*item) {
	for _, it := range secrets {
		if it.Label(v1alpha1.CredentialTargetLabel) != "" {
			setSyncOptions(it, "ServerSideApply=true")
		}
	}
}

// setSyncOptions gives an item some of Argo CD's options, each as NAME=VALUE, and leaves its others.
func setSyncOptions(it *item, set ...string) {
	field := it.track(it.Get("metadata", "annotations", order.ArgoOptions))
	others := filter(order.List(field.String()), func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return !slices.ContainsFunc(set, func(s string) bool { return strings.HasPrefix(s, name+"=") })
	})
	field.SetString(strings.Join(append(others, set...), ","))
}
