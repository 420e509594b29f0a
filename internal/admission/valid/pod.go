package valid

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Pod returns what is wrong with a pod that has its defaults, and its controller's additions.
func Pod(pod *corev1.Pod, release inventory.Version) []string {
	meta, spec := start("metadata", release), &pod.Spec
	meta.metadata(pod.Labels, pod.Annotations)
	meta.in("annotations").podAnnotations(pod)
	a := start("spec", release)
	a.problems = meta.problems
	a.names(spec)
	a.hostSharing(spec)
	a.dns(spec)
	a.scheduling(spec)
	a.volumes(spec)
	a.containers(spec)
	a.podSecurityContext(spec)
	a.operatingSystem(spec)
	oneOf(a.in("restartPolicy"), spec.RestartPolicy, "Always", "OnFailure", "Never")
	within(a.in("activeDeadlineSeconds"), spec.ActiveDeadlineSeconds, 1, math.MaxInt32)
	a.in("ephemeralContainers").want(len(spec.EphemeralContainers) == 0, "cannot be set in a new pod")
	a.in("resources", "claims").want(len(valueOf(spec.Resources).Claims) == 0, "cannot be set for the whole pod")
	return a.found()
}

func (a at) podAnnotations(pod *corev1.Pod) {
	for key, value := range pod.Annotations {
		container, isAppArmor := strings.CutPrefix(key, corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix)
		profile, local := strings.CutPrefix(value, "localhost/")
		switch a := a.in(key); {
		case key == corev1.MirrorPodAnnotationKey:
			a.want(false, "is for a kubelet to set")
		case key == corev1.PodDeletionCost:
			cost, err := strconv.ParseInt(value, 10, 32)
			a.want(err == nil && strconv.FormatInt(cost, 10) == value, "must be a plain integer")
		case isAppArmor:
			named := func(c *corev1.Container) bool { return c.Name == container }
			a.want(slices.ContainsFunc(inventory.Containers(&pod.Spec), named), "names no container")
			a.want(local || slices.Contains([]string{"", "runtime/default", "unconfined"}, value), "is not an AppArmor profile")
		case key != corev1.SeccompPodAnnotationKey && !strings.HasPrefix(key, corev1.SeccompContainerAnnotationKeyPrefix):
		case local:
			a.relative(profile)
		default:
			oneOf(a, value, "runtime/default", "docker/default", "unconfined")
		}
	}
}

func (a at) names(spec *corev1.PodSpec) {
	a.in("serviceAccountName").isIfSet(dnsName, spec.ServiceAccountName)
	a.in("nodeName").isIfSet(dnsName, spec.NodeName)
	a.in("priorityClassName").isIfSet(dnsName, spec.PriorityClassName)
	a.in("hostname").isIfSet(dnsLabel, spec.Hostname)
	a.in("subdomain").isIfSet(dnsLabel, spec.Subdomain)
	if spec.RuntimeClassName != nil {
		a.in("runtimeClassName").is(dnsName, *spec.RuntimeClassName)
	}
	if name := spec.HostnameOverride; name != nil {
		a.in("hostnameOverride").is(dnsName, *name)
		a.in("hostnameOverride").want(len(*name) <= 64 && !spec.HostNetwork && !valueOf(spec.SetHostnameAsFQDN),
			"must have at most 64 characters, and excludes hostNetwork and setHostnameAsFQDN")
	}
	for i, gate := range spec.ReadinessGates {
		a.item("readinessGates", i).in("conditionType").is(qualified, string(gate.ConditionType))
	}
	claims := seen{}
	for i, claim := range spec.ResourceClaims {
		a := a.item("resourceClaims", i)
		a.in("name").is(dnsLabel, claim.Name)
		claims.once(a.in("name"), claim.Name)
		a.exactlyOne(struct{ claim, template *string }{claim.ResourceClaimName, claim.ResourceClaimTemplateName})
		a.is(dnsName, valueOf(claim.ResourceClaimName)+valueOf(claim.ResourceClaimTemplateName))
	}
}

func hasOwnUsers(spec *corev1.PodSpec) bool { return spec.HostUsers != nil && !*spec.HostUsers }

func (a at) hostSharing(spec *corev1.PodSpec) {
	a.in("shareProcessNamespace").want(!spec.HostPID || !valueOf(spec.ShareProcessNamespace), "excludes hostPID")
	a.in("hostUsers").want(!hasOwnUsers(spec) || !spec.HostNetwork && !spec.HostPID && !spec.HostIPC,
		"is false, which excludes hostNetwork, hostPID and hostIPC")
}

func (a at) dns(spec *corev1.PodSpec) {
	oneOf(a.in("dnsPolicy"), spec.DNSPolicy, "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
	for i, alias := range spec.HostAliases {
		a.item("hostAliases", i).in("ip").is(address, alias.IP)
		for j, name := range alias.Hostnames {
			a.item("hostAliases", i).item("hostnames", j).is(dnsName, name)
		}
	}
	config := valueOf(spec.DNSConfig)
	a = a.in("dnsConfig")
	a.in("nameservers").want(spec.DNSPolicy != corev1.DNSNone || len(config.Nameservers) > 0, "is needed when dnsPolicy is None")
	a.want(len(config.Nameservers) <= 3 && len(config.Searches) <= 32 && len(strings.Join(config.Searches, " ")) <= 2048,
		"may have 3 nameservers, and 32 searches of 2048 characters in all")
	for i, server := range config.Nameservers {
		a.item("nameservers", i).is(address, server)
	}
	domain := dnsName
	if a.release >= relaxedSearches {
		domain.faults = validation.IsDNS1123SubdomainWithUnderscore
	}
	for i, search := range config.Searches {
		if search != "." || a.release < relaxedSearches {
			a.item("searches", i).is(domain, strings.TrimSuffix(search, "."))
		}
	}
	for i, option := range config.Options {
		a.item("options", i).in("name").required(option.Name)
	}
}

var sysctlName = regexp.MustCompile(`^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$`)

func (a at) podSecurityContext(spec *corev1.PodSpec) {
	s := spec.SecurityContext
	a = a.in("securityContext")
	a.identity(s.RunAsUser, s.RunAsGroup)
	a.profiles(s.SeccompProfile, s.AppArmorProfile, s.WindowsOptions)
	within(a.in("fsGroup"), s.FSGroup, 0, math.MaxInt32)
	for i := range s.SupplementalGroups {
		within(a.item("supplementalGroups", i), &s.SupplementalGroups[i], 0, math.MaxInt32)
	}
	oneOfIfSet(a.in("fsGroupChangePolicy"), s.FSGroupChangePolicy, "OnRootMismatch", "Always")
	oneOfIfSet(a.in("supplementalGroupsPolicy"), s.SupplementalGroupsPolicy, "Merge", "Strict")
	oneOfIfSet(a.in("seLinuxChangePolicy"), s.SELinuxChangePolicy, "Recursive", "MountOption")
	a.in("seLinuxChangePolicy").want(valueOf(s.SELinuxChangePolicy) != "MountOption" || a.release >= seLinuxMounts, behindAGate, a.release)
	names := seen{}
	for i, sysctl := range s.Sysctls {
		a, name := a.item("sysctls", i).in("name"), strings.ReplaceAll(sysctl.Name, "/", ".")
		a.want(sysctlName.MatchString(name) && len(name) <= 253, "is %.80q, which is not the name of a sysctl", sysctl.Name)
		names.once(a, sysctl.Name)
		ipc := slices.ContainsFunc([]string{"kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."},
			func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		a.want((!spec.HostNetwork || !strings.HasPrefix(name, "net.")) && (!spec.HostIPC || !ipc), "would change the host")
	}
}

func (a at) identity(user, group *int64) {
	within(a.in("runAsUser"), user, 0, math.MaxInt32)
	within(a.in("runAsGroup"), group, 0, math.MaxInt32)
}

func (a at) profiles(seccomp *corev1.SeccompProfile, appArmor *corev1.AppArmorProfile, windows *corev1.WindowsSecurityContextOptions) {
	profile := func(a at, kind string, local *string) {
		oneOf(a.in("type"), kind, "RuntimeDefault", "Localhost", "Unconfined")
		a.in("localhostProfile").want((kind == "Localhost") == (local != nil), "goes with the type Localhost, which needs it")
	}
	if seccomp != nil {
		profile(a.in("seccompProfile"), string(seccomp.Type), seccomp.LocalhostProfile)
		a.in("seccompProfile", "localhostProfile").relative(valueOf(seccomp.LocalhostProfile))
	}
	if appArmor != nil {
		profile(a.in("appArmorProfile"), string(appArmor.Type), appArmor.LocalhostProfile)
		name := appArmor.LocalhostProfile
		a.in("appArmorProfile", "localhostProfile").want(name == nil || *name != "" && isTrimmed(*name), "must be a name with no space around it")
	}
	if windows == nil {
		return
	}
	a = a.in("windowsOptions")
	if windows.GMSACredentialSpecName != nil {
		a.in("gmsaCredentialSpecName").is(dnsName, *windows.GMSACredentialSpecName)
	}
	a.in("gmsaCredentialSpec").want(windows.GMSACredentialSpec == nil || *windows.GMSACredentialSpec != "", "is empty")
	a.in("runAsUserName").want(windows.RunAsUserName == nil || windowsUser().MatchString(*windows.RunAsUserName),
		"is not USER or DOMAIN\\USER")
}

var windowsUser = text.Pattern(`^([^\\/:*?"<>|[:cntrl:]]{1,255}\\)?[^"/\\:;|=,+*?<>@\[\][:cntrl:]]{1,104}$`)

func isTrimmed(text string) bool { return strings.TrimSpace(text) == text }

// operatingSystem refuses the settings of the system that the pod is not for.
func (a at) operatingSystem(spec *corev1.PodSpec) {
	p, all := spec.SecurityContext, inventory.Containers(spec)
	windows := p.WindowsOptions != nil
	linux := spec.HostPID || spec.HostIPC || spec.HostUsers != nil || spec.ShareProcessNamespace != nil || spec.Resources != nil ||
		len(p.Sysctls)+len(p.SupplementalGroups) > 0 || p.SELinuxOptions != nil || p.SeccompProfile != nil || p.AppArmorProfile != nil ||
		p.FSGroup != nil || p.FSGroupChangePolicy != nil || p.RunAsUser != nil || p.RunAsGroup != nil ||
		p.SupplementalGroupsPolicy != nil || p.SELinuxChangePolicy != nil
	onHost, wholePod := 0, valueOf(p.WindowsOptions).HostProcess
	for _, c := range all {
		s := valueOf(c.SecurityContext)
		windows = windows || s.WindowsOptions != nil
		linux = linux || s != corev1.SecurityContext{WindowsOptions: s.WindowsOptions, RunAsNonRoot: s.RunAsNonRoot}
		own := valueOf(s.WindowsOptions).HostProcess
		a.want(own == nil || wholePod == nil || *own == *wholePod, "has a container whose hostProcess is not the pod's")
		if valueOf(own) || valueOf(wholePod) {
			onHost++
		}
	}
	a.want(onHost == 0 || onHost == len(all) && spec.HostNetwork, "must set hostProcess for every container or none, and with hostNetwork")
	if spec.OS != nil {
		oneOf(a.in("os", "name"), spec.OS.Name, "linux", "windows")
		a.in("os").want(spec.OS.Name != corev1.Linux || !windows, "is linux, which excludes windowsOptions")
		a.in("os").want(spec.OS.Name != corev1.Windows || !linux, "is windows, which excludes Linux's security settings and pod-level resources")
	}
}
