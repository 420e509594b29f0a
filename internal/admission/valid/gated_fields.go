package valid

import (
	"math"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// alpha marks a field whose gate no release opens by default.
const alpha inventory.Version = math.MaxInt8

// keptSince has the first release that keeps a field, by the name of its Go type and its key.
var keptSince = map[string]inventory.Version{
	"Container.resizePolicy":                              resizes,
	"Container.restartPolicyRules":                        restartRules,
	"EnvVarSource.fileKeyRef":                             environmentFiles,
	"HPAScalingRules.tolerance":                           35,
	"JobSpec.managedBy":                                   32,
	"JobSpec.successPolicy":                               31,
	"Lifecycle.stopSignal":                                alpha,
	"LifecycleHandler.sleep":                              sleepsAndAppArmor,
	"PersistentVolumeClaimSpec.volumeAttributesClassName": 34,
	"PodAffinityTerm.matchLabelKeys":                      affinityKeys,
	"PodAffinityTerm.mismatchLabelKeys":                   affinityKeys,
	"PodSecurityContext.appArmorProfile":                  sleepsAndAppArmor,
	"PodSecurityContext.seLinuxChangePolicy":              securityPolicies,
	"PodSecurityContext.supplementalGroupsPolicy":         securityPolicies,
	"PodSpec.hostUsers":                                   userNamespaces,
	"PodSpec.hostnameOverride":                            hostnameOverrides,
	"PodSpec.resourceClaims":                              resourceClaims,
	"PodSpec.resources":                                   podLevelResources,
	"PodSpec.schedulingGroup":                             alpha,
	"ResourceRequirements.claims":                         resourceClaims,
	"RollingUpdateStatefulSetStrategy.maxUnavailable":     37,
	"SecurityContext.appArmorProfile":                     sleepsAndAppArmor,
	"SecurityContext.procMount":                           userNamespaces,
	"ServiceSpec.trafficDistribution":                     31,
	"Volume.image":                                        imageVolumes,
	"VolumeMount.recursiveReadOnly":                       recursiveMounts,
	"VolumeProjection.clusterTrustBundle":                 certificateSources,
	"VolumeProjection.podCertificate":                     certificateSources,
}

// Drops reports whether a release with its default gates drops a field of an API type in silence.
func Drops(release inventory.Version, goType, key string) bool {
	return release < keptSince[goType+"."+key]
}
