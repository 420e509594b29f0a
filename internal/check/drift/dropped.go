package drift

import "math"

// never marks a field whose feature gate no release opens by default.
const never = math.MaxInt

// keptSince has the minor version of Kubernetes from which a server with default
// feature gates keeps a field. An older one drops it in silence.
var keptSince = map[string]int{
	"Container.resizePolicy": 33, "Container.restartPolicyRules": 35, "EnvVarSource.fileKeyRef": 35,
	"HPAScalingRules.tolerance": 35, "JobSpec.managedBy": 32, "JobSpec.successPolicy": 31,
	"Lifecycle.stopSignal": never, "LifecycleHandler.sleep": 30, "PersistentVolumeClaimSpec.volumeAttributesClassName": 34,
	"PodAffinityTerm.matchLabelKeys": 31, "PodAffinityTerm.mismatchLabelKeys": 31,
	"PodSecurityContext.appArmorProfile": 30, "PodSecurityContext.seLinuxChangePolicy": 33,
	"PodSecurityContext.supplementalGroupsPolicy": 33,
	"PodSpec.hostUsers":                           33, "PodSpec.hostnameOverride": 35, "PodSpec.resourceClaims": 34, "PodSpec.resources": 34,
	"PodSpec.schedulingGroup": never, "ResourceRequirements.claims": 34, "RollingUpdateStatefulSetStrategy.maxUnavailable": never,
	"SecurityContext.appArmorProfile": 30, "SecurityContext.procMount": 33, "ServiceSpec.trafficDistribution": 31,
	"Volume.image": 35, "VolumeMount.recursiveReadOnly": 31,
	"VolumeProjection.clusterTrustBundle": never, "VolumeProjection.podCertificate": never,
}

// mayDrop reports whether a server of a minor version drops a field. Version 0 is any.
func (s shape) mayDrop(minor int) bool {
	return s.parent != nil && minor < keptSince[s.parent.Name()+"."+s.key]
}
