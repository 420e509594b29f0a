package valid

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

// The first release in which each feature's gate is open by default.
const (
	spreadPolicies     inventory.Version = 26
	spreadKeys         inventory.Version = 27
	sidecars           inventory.Version = 29
	sleepsAndAppArmor  inventory.Version = 30
	successPolicies    inventory.Version = 31
	affinityKeys       inventory.Version = 31
	recursiveMounts    inventory.Version = 31
	relaxedVariables   inventory.Version = 32
	managedJobs        inventory.Version = 32
	relaxedSearches    inventory.Version = 33
	zeroSleeps         inventory.Version = 33
	userNamespaces     inventory.Version = 33
	resizes            inventory.Version = 33
	securityPolicies   inventory.Version = 33
	podLevelResources  inventory.Version = 34
	resourceClaims     inventory.Version = 34
	restartRules       inventory.Version = 35
	imageVolumes       inventory.Version = 35
	environmentFiles   inventory.Version = 35
	hostnameOverrides  inventory.Version = 35
	seLinuxMounts      inventory.Version = 37
	certificateSources inventory.Version = 37
)

const behindAGate = "needs a feature gate that Kubernetes %s keeps closed"

func dropIf[T any](closed bool, field *T) {
	if closed {
		*field = *new(T)
	}
}

// DropGated removes the fields that a release drops in silence. The spec has its defaults.
func DropGated(spec *corev1.PodSpec, release inventory.Version) {
	dropIf(release < podLevelResources, &spec.Resources)
	dropIf(release < resourceClaims, &spec.ResourceClaims)
	dropIf(release < userNamespaces, &spec.HostUsers)
	dropIf(release < hostnameOverrides, &spec.HostnameOverride)
	dropIf(release < sleepsAndAppArmor, &spec.SecurityContext.AppArmorProfile)
	dropIf(release < securityPolicies, &spec.SecurityContext.SupplementalGroupsPolicy)
	dropIf(release < securityPolicies, &spec.SecurityContext.SELinuxChangePolicy)
	for i := range spec.TopologySpreadConstraints {
		spread := &spec.TopologySpreadConstraints[i]
		dropIf(release < spreadPolicies, &spread.NodeAffinityPolicy)
		dropIf(release < spreadPolicies, &spread.NodeTaintsPolicy)
		dropIf(release < spreadKeys, &spread.MatchLabelKeys)
		dropIf(release < spreadKeys, &spread.MinDomains)
	}
	for _, term := range inventory.PodTerms(spec.Affinity) {
		dropIf(release < affinityKeys, &term.MatchLabelKeys)
		dropIf(release < affinityKeys, &term.MismatchLabelKeys)
	}
	if release < imageVolumes {
		dropImageVolumes(spec)
	}
	for i := range spec.Volumes {
		sources := valueOf(spec.Volumes[i].Projected).Sources
		for j := range sources {
			dropIf(release < certificateSources, &sources[j].ClusterTrustBundle)
			dropIf(release < certificateSources, &sources[j].PodCertificate)
		}
	}
	for i, c := range inventory.Containers(spec) {
		sidecar := i < len(spec.InitContainers) && valueOf(c.RestartPolicy) == corev1.ContainerRestartPolicyAlways
		// The release that brought the gate drops what earlier ones refuse.
		dropIf(release == restartRules-1 && !sidecar, &c.RestartPolicy)
		dropGatedOf(c, release)
	}
}

func dropImageVolumes(spec *corev1.PodSpec) {
	dropped := seen{}
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v corev1.Volume) bool {
		dropped[v.Name] = v.Image != nil
		return v.Image != nil
	})
	for _, c := range inventory.Containers(spec) {
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return dropped[m.Name] })
	}
}

func dropGatedOf(c *corev1.Container, release inventory.Version) {
	dropIf(release < sidecars, &c.RestartPolicy)
	dropIf(release < restartRules, &c.RestartPolicyRules)
	dropIf(release < resizes, &c.ResizePolicy)
	dropIf(release < resourceClaims, &c.Resources.Claims)
	if s := c.SecurityContext; s != nil {
		if release < userNamespaces && s.ProcMount != nil {
			s.ProcMount = new(corev1.DefaultProcMount)
		}
		dropIf(release < sleepsAndAppArmor, &s.AppArmorProfile)
	}
	for i := range c.VolumeMounts {
		dropIf(release < recursiveMounts, &c.VolumeMounts[i].RecursiveReadOnly)
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil {
			dropIf(release < environmentFiles, &env.ValueFrom.FileKeyRef)
		}
	}
	if hooks := c.Lifecycle; hooks != nil && release < sleepsAndAppArmor {
		dropIf(valueOf(hooks.PostStart).Sleep != nil, &hooks.PostStart)
		dropIf(valueOf(hooks.PreStop).Sleep != nil, &hooks.PreStop)
	}
}
