package valid

import (
	"math"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// The first release in which each feature's gate is open by default.
const (
	sidecars          inventory.Version = 29
	sleepsAndAppArmor inventory.Version = 30
	successPolicies   inventory.Version = 31
	relaxedVariables  inventory.Version = 32
	managedJobs       inventory.Version = 32
	relaxedSearches   inventory.Version = 33
	zeroSleeps        inventory.Version = 33
	restartRules      inventory.Version = 35
	imageVolumes      inventory.Version = 35
	seLinuxMounts     inventory.Version = 37
	// alpha marks a field whose gate no release opens by default.
	alpha inventory.Version = math.MaxInt8
)

// keptSince has the first release that keeps a field, by the name of its Go type and its key.
var keptSince = map[string]inventory.Version{
	"Container.resizePolicy":                              33,
	"Container.restartPolicy":                             sidecars,
	"Container.restartPolicyRules":                        restartRules,
	"EnvVarSource.fileKeyRef":                             35,
	"HPAScalingRules.tolerance":                           35,
	"JobSpec.managedBy":                                   managedJobs,
	"JobSpec.successPolicy":                               successPolicies,
	"Lifecycle.stopSignal":                                alpha,
	"LifecycleHandler.sleep":                              sleepsAndAppArmor,
	"PersistentVolumeClaimSpec.volumeAttributesClassName": 34,
	"PodAffinityTerm.matchLabelKeys":                      31,
	"PodAffinityTerm.mismatchLabelKeys":                   31,
	"PodSecurityContext.appArmorProfile":                  sleepsAndAppArmor,
	"PodSecurityContext.seLinuxChangePolicy":              33,
	"PodSecurityContext.supplementalGroupsPolicy":         33,
	"PodSpec.hostUsers":                                   33,
	"PodSpec.hostnameOverride":                            35,
	"PodSpec.resourceClaims":                              34,
	"PodSpec.resources":                                   34,
	"PodSpec.schedulingGroup":                             alpha,
	"ResourceRequirements.claims":                         34,
	"RollingUpdateStatefulSetStrategy.maxUnavailable":     37,
	"SecurityContext.appArmorProfile":                     sleepsAndAppArmor,
	"SecurityContext.procMount":                           33,
	"ServiceSpec.trafficDistribution":                     31,
	"TopologySpreadConstraint.matchLabelKeys":             27,
	"TopologySpreadConstraint.minDomains":                 27,
	"TopologySpreadConstraint.nodeAffinityPolicy":         26,
	"TopologySpreadConstraint.nodeTaintsPolicy":           26,
	"Volume.image":                                        imageVolumes,
	"VolumeMount.recursiveReadOnly":                       31,
	"VolumeProjection.clusterTrustBundle":                 37,
	"VolumeProjection.podCertificate":                     37,
}

// Drops reports whether a release with its default gates drops a field of an API type in silence.
func Drops(release inventory.Version, goType, key string) bool {
	return release < keptSince[goType+"."+key]
}

const behindAGate = "needs a feature gate that is off by default in Kubernetes %s"

func dropIf[T any](closed bool, field *T) {
	if closed {
		*field = *new(T)
	}
}

// DropGated removes the fields that a release drops in silence, and what goes with them. The spec has its defaults.
func DropGated(spec *corev1.PodSpec, release inventory.Version) {
	dropped := seen{}
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool {
		dropped[v.Name] = v.Image != nil && release < imageVolumes
		return dropped[v.Name]
	})
	for i, c := range inventory.Containers(spec) {
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return dropped[m.Name] })
		sidecar := i < len(spec.InitContainers) && valueOf(c.RestartPolicy) == corev1.ContainerRestartPolicyAlways
		// The release that brought the gate drops what earlier ones refuse.
		dropIf(release == restartRules-1 && !sidecar, &c.RestartPolicy)
		if hooks := c.Lifecycle; hooks != nil && release < sleepsAndAppArmor {
			dropIf(valueOf(hooks.PostStart).Sleep != nil, &hooks.PostStart)
			dropIf(valueOf(hooks.PreStop).Sleep != nil, &hooks.PreStop)
		}
	}
	dropFields(reflect.ValueOf(spec), release)
}

// dropFields leaves those of alpha: whoever writes one has probably opened its gate.
func dropFields(v reflect.Value, release inventory.Version) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			dropFields(v.Index(i), release)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).IsZero() {
				continue
			}
			if since := keptSince[v.Type().Name()+"."+jsonName(v.Type().Field(i))]; release < since && since != alpha {
				v.Field(i).SetZero()
			}
			dropFields(v.Field(i), release)
		}
	}
}
