package check

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/undo"
)

// mayBeGone says why an expected object need not exist, or returns "".
func mayBeGone(o *manifest.Object) string {
	switch {
	case o.Is("Job") && o.Get("spec", "ttlSecondsAfterFinished").Exists():
		return "it is gone, as its ttlSecondsAfterFinished allows"
	case order.DeletedOnSuccess(o):
		return "it is gone, as its hook's delete policy allows"
	case order.First(o, order.Install) > order.Post:
		return "it does not exist, and is a hook that an install does not run"
	case hasGeneratedName(o):
		return "it does not exist under this name, and is a hook that Argo CD names anew at each sync"
	}
	return ""
}

func hasGeneratedName(o *manifest.Object) bool {
	return order.IsHook(o) && o.Get("metadata", "generateName").String() != ""
}

// addedByHost recognises what a host applies beside a run's pool: hooks under names of its own, the hooks and tests
// that follow the install, and the ConfigMaps of render --argocd.
func addedByHost(o *manifest.Object) bool {
	first := order.First(o, order.AnyEvent)
	return hasGeneratedName(o) || first == order.Test || first == order.Post && !order.IsHelmHook(o) ||
		o.Is("ConfigMap") && o.Annotation(kinds.NoticeAnnotation) != ""
}

// asApplied returns what can be expected of an object once its host has applied it.
func asApplied(o *manifest.Object) *manifest.Object {
	// A kept object outside the run may have another owner, who takes off a render's annotations or never lets them on.
	if o.Annotation(undo.Annotation) != "" && len(runsOf(o.Get("metadata", "labels").StringMap())) == 0 {
		written := o.Copy()
		if _, err := undo.Revert(written); err == nil {
			o = withoutAnnotationsBeyond(o, written)
		}
	}
	return decrypted(o)
}

func withoutAnnotationsBeyond(o, written *manifest.Object) *manifest.Object {
	o = o.Copy()
	for _, f := range o.Get("metadata", "annotations").Entries() {
		if f.String() != written.Annotation(f.Key()) {
			f.Prune(1)
		}
	}
	return o
}

// isEncrypted recognises a value that SOPS has encrypted.
func isEncrypted(value string) bool { return strings.HasPrefix(value, "ENC[") }

// decrypted returns what is known of an object once its host has decrypted it: of
// an encrypted value nothing, but for the key that holds it in a Secret.
func decrypted(o *manifest.Object) *manifest.Object {
	if !o.Get("sops").IsMap() || !o.Info().Builtin {
		return o
	}
	o = o.Copy()
	o.Get("sops").Delete()
	var encrypted []*manifest.Field
	o.Get().Walk(func(f *manifest.Field) {
		if isEncrypted(f.String()) {
			encrypted = append(encrypted, f)
		}
	})
	for _, f := range slices.Backward(encrypted) {
		value, holder := f.String(), f.Up(1).Path()
		if f.Delete(); o.Is("Secret") && (holder == "data" || holder == "stringData") {
			o.Get("stringData", f.Key()).SetString(value)
		}
	}
	return o
}
