package kinds

import (
	"path"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// NoticeAnnotation marks a ConfigMap by which a render shows a verdict or its warnings on an Argo CD Application.
const NoticeAnnotation = v1alpha1.Group + "/proof"

// IsHostFile reports whether an item is one that kpt or kustomize keeps beside a package's objects.
func IsHostFile(group, kind, file string) bool {
	if kind == "" {
		return strings.HasPrefix(strings.ToLower(path.Base(file)), "kustomization")
	}
	return group == "kpt.dev" || group == "kustomize.config.k8s.io" || group == "" && kind == "Kustomization"
}

// IsBuildKey reports whether an annotation is one by which kustomize or kpt steers a build or an apply.
func IsBuildKey(key string) bool {
	return inDomain(key, "config.kubernetes.io", "config.k8s.io", "kpt.dev")
}

// IsHostKey reports whether a label or an annotation is kustomize's, kpt's, Flux's or Argo CD's.
func IsHostKey(key string) bool {
	return IsBuildKey(key) || inDomain(key, "cli-utils.sigs.k8s.io", "fluxcd.io", "argocd.argoproj.io")
}

func inDomain(key string, domains ...string) bool {
	prefix, _, _ := strings.Cut(key, "/")
	return slices.ContainsFunc(domains, func(domain string) bool {
		sub, ok := strings.CutSuffix(prefix, domain)
		return ok && (sub == "" || sub[len(sub)-1] == '.')
	})
}
