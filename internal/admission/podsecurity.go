package admission

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// PodSecurity returns the pod's violations of a Pod Security level.
func (d *Defaults) PodSecurity(level string, pod *corev1.Pod) []string {
	return d.podSecurityIn(map[string]string{api.EnforceLevelLabel: level}, pod)
}

// podSecurityIn returns the pod's violations of what a namespace's labels enforce.
func (d *Defaults) podSecurityIn(namespaceLabels map[string]string, pod *corev1.Pod) []string {
	// Like the server, this reads an invalid level as restricted.
	enforced, _ := api.PolicyToEvaluate(namespaceLabels, api.Policy{
		Enforce: api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()},
	})
	if enforced.Enforce.Level == api.LevelPrivileged {
		return nil
	}
	// To a server, latest is its own release, and it knows no later one.
	if own := api.MajorMinorVersion(1, int(d.version)); own.Older(enforced.Enforce.Version) {
		enforced.Enforce.Version = own
	}
	var violations []string
	for _, result := range inventory.PodSecurity().EvaluatePod(enforced.Enforce, &pod.ObjectMeta, &pod.Spec) {
		switch {
		case result.Allowed:
		case result.ForbiddenDetail == "":
			violations = append(violations, result.ForbiddenReason)
		default:
			violations = append(violations, result.ForbiddenReason+" ("+result.ForbiddenDetail+")")
		}
	}
	return violations
}
