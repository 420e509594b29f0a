package inventory

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

// PodSecurity has the checks of Kubernetes' Pod Security admission.
var PodSecurity = sync.OnceValue(func() policy.Evaluator {
	checks, _ := policy.NewEvaluator(policy.DefaultChecks(), nil) // the library's own checks are valid
	return checks
})

// violatedLevel returns the loosest level that a pod violates, or "".
func violatedLevel(pod *corev1.Pod) string {
	for _, level := range []api.Level{api.LevelBaseline, api.LevelRestricted} {
		results := PodSecurity().EvaluatePod(api.LevelVersion{Level: level, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)
		if !policy.AggregateCheckResults(results).Allowed {
			return string(level)
		}
	}
	return ""
}
