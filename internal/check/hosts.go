package check

import (
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

// mayBeGone says why an expected object need not exist, or returns "".
func mayBeGone(o *manifest.Object) string {
	list := func(suffix string) []string {
		both := o.Annotation("helm.sh/hook"+suffix) + "," + o.Annotation("argocd.argoproj.io/hook"+suffix)
		return strings.FieldsFunc(both, func(r rune) bool { return r == ',' || r == ' ' })
	}
	anyOf := func(values []string, wanted ...string) bool {
		return slices.ContainsFunc(values, func(value string) bool { return slices.Contains(wanted, value) })
	}
	switch hooks := list(""); {
	case o.Is("Job") && o.Get("spec", "ttlSecondsAfterFinished").Exists():
		return "it is gone, as its ttlSecondsAfterFinished allows"
	case len(hooks) == 0:
	case anyOf(list("-delete-policy"), "hook-succeeded", "HookSucceeded"):
		return "it is gone, as its hook's delete policy allows"
	case !anyOf(hooks, "pre-install", "post-install", "PreSync", "Sync", "PostSync"):
		return "it does not exist, and is a hook that an install does not run"
	}
	return ""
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
