package valid

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/quantity"
)

func (a at) containers(spec *corev1.PodSpec) {
	names, volumes := seen{}, map[string]*corev1.VolumeSource{}
	for i, volume := range spec.Volumes {
		volumes[volume.Name] = &spec.Volumes[i].VolumeSource
	}
	check := func(a at, c *corev1.Container, init bool) {
		a.in("name").is(dnsLabel, c.Name)
		names.once(a.in("name"), c.Name)
		a.in("image").required(c.Image)
		a.in("image").want(isTrimmed(c.Image), "has white space around it")
		oneOf(a.in("imagePullPolicy"), c.ImagePullPolicy, "Always", "IfNotPresent", "Never")
		oneOf(a.in("terminationMessagePolicy"), c.TerminationMessagePolicy, "File", "FallbackToLogsOnError")
		a.ports(c.Ports, spec.HostNetwork)
		a.environment(c, volumes)
		a.mounts(c, volumes)
		a.in("volumeDevices").want(len(c.VolumeDevices) == 0 || !hasOwnUsers(spec), "cannot be set when hostUsers is false")
		a.resources(c, spec)
		a.restarts(c, init)
		a.in("securityContext").securityContext(valueOf(c.SecurityContext), spec)
		if init && valueOf(c.RestartPolicy) != corev1.ContainerRestartPolicyAlways {
			a.want(c.Lifecycle == nil && c.LivenessProbe == nil && c.ReadinessProbe == nil && c.StartupProbe == nil && len(c.ResizePolicy) == 0,
				"has a probe, a hook or a resizePolicy, which an init container may have only as a sidecar")
		}
		a.probes(c)
		a.in("lifecycle", "postStart").hook(valueOf(c.Lifecycle).PostStart, spec)
		a.in("lifecycle", "preStop").hook(valueOf(c.Lifecycle).PreStop, spec)
	}
	for i := range spec.Containers {
		check(a.item("containers", i), &spec.Containers[i], false)
	}
	for i := range spec.InitContainers {
		check(a.item("initContainers", i), &spec.InitContainers[i], true)
	}
}

func (a at) ports(ports []corev1.ContainerPort, hostNetwork bool) {
	names, held := seen{}, seen{}
	for i, port := range ports {
		a := a.item("ports", i)
		if port.Name != "" {
			a.in("name").is(portName, port.Name)
			names.once(a.in("name"), port.Name)
		}
		within(a.in("containerPort"), &port.ContainerPort, 1, math.MaxUint16)
		within(a.in("hostPort"), &port.HostPort, 0, math.MaxUint16)
		oneOf(a.in("protocol"), port.Protocol, "TCP", "UDP", "SCTP")
		if port.HostPort != 0 || hostNetwork {
			held.once(a.in("hostPort"), fmt.Sprintf("%s:%d/%s", port.HostIP, port.HostPort, port.Protocol))
		}
	}
}

func (a at) resources(c *corev1.Container, spec *corev1.PodSpec) {
	var compute, huge bool
	for _, list := range []corev1.ResourceList{c.Resources.Requests, c.Resources.Limits} {
		for name, amount := range list {
			a := a.in("resources")
			a.is(qualified, string(name))
			a.want(!strings.HasPrefix(string(name), corev1.DefaultResourceRequestsPrefix), "names %s, as only a quota may", name)
			compute = compute || name == corev1.ResourceCPU || name == corev1.ResourceMemory
			if size, ok := strings.CutPrefix(string(name), corev1.ResourceHugePagesPrefix); ok {
				huge = true
				page, err := quantity.Parse(size)
				a.want(err == nil && page.Value() > 0 && amount.Value()%page.Value() == 0, "asks for %s, and not in whole pages", name)
			}
		}
	}
	a.in("resources").want(compute || !huge, "asks for huge pages, but for no CPU or memory")
	claims := seen{}
	for i, claim := range c.Resources.Claims {
		a := a.in("resources").item("claims", i)
		named := func(own corev1.PodResourceClaim) bool { return own.Name == claim.Name }
		a.want(slices.ContainsFunc(spec.ResourceClaims, named), "names none of the pod's resourceClaims")
		a.in("request").isIfSet(dnsLabel, claim.Request)
		claims.once(a, claim.Name+"/"+claim.Request)
	}
	resized := seen{}
	for i, policy := range c.ResizePolicy {
		a := a.item("resizePolicy", i)
		oneOf(a.in("resourceName"), policy.ResourceName, "cpu", "memory")
		resized.once(a, string(policy.ResourceName))
		oneOf(a.in("restartPolicy"), policy.RestartPolicy, "NotRequired", "RestartContainer")
		a.want(spec.RestartPolicy != corev1.RestartPolicyNever || policy.RestartPolicy == corev1.NotRequired, "restarts a pod that never does")
	}
}

func (a at) restarts(c *corev1.Container, init bool) {
	if a.release < restartRules {
		sidecar := init && valueOf(c.RestartPolicy) == corev1.ContainerRestartPolicyAlways
		a.in("restartPolicy").want(c.RestartPolicy == nil || sidecar, "can only be Always, and only in an init container")
		return
	}
	oneOfIfSet(a.in("restartPolicy"), c.RestartPolicy, "Always", "OnFailure", "Never")
	a.in("restartPolicyRules").want(len(c.RestartPolicyRules) == 0 || c.RestartPolicy != nil && len(c.RestartPolicyRules) <= 20,
		"needs a restartPolicy, and may have 20 rules")
	for i, rule := range c.RestartPolicyRules {
		oneOf(a.item("restartPolicyRules", i).in("action"), rule.Action, "Restart", "RestartAllContainers")
		oneOf(a.item("restartPolicyRules", i).in("exitCodes", "operator"), valueOf(rule.ExitCodes).Operator, "In", "NotIn")
	}
}

func (a at) securityContext(s corev1.SecurityContext, spec *corev1.PodSpec) {
	a.identity(s.RunAsUser, s.RunAsGroup)
	a.profiles(s.SeccompProfile, s.AppArmorProfile, s.WindowsOptions)
	oneOfIfSet(a.in("procMount"), s.ProcMount, "Default", "Unmasked")
	a.in("procMount").want(valueOf(s.ProcMount) != corev1.UnmaskedProcMount || hasOwnUsers(spec), "is Unmasked, which needs hostUsers: false")
	if s.AllowPrivilegeEscalation != nil && !*s.AllowPrivilegeEscalation {
		a.in("allowPrivilegeEscalation").want(!valueOf(s.Privileged) && !slices.Contains(valueOf(s.Capabilities).Add, "CAP_SYS_ADMIN"),
			"is false, which excludes privileged and CAP_SYS_ADMIN")
	}
}

func (a at) probes(c *corev1.Container) {
	for key, probe := range map[string]*corev1.Probe{
		"livenessProbe": c.LivenessProbe, "readinessProbe": c.ReadinessProbe, "startupProbe": c.StartupProbe,
	} {
		if probe == nil {
			continue
		}
		a := a.in(key)
		a.exactlyOne(probe.ProbeHandler)
		a.actions(probe.Exec, probe.HTTPGet, probe.TCPSocket)
		if probe.GRPC != nil {
			within(a.in("grpc", "port"), &probe.GRPC.Port, 1, math.MaxUint16)
		}
		a.want(min(probe.InitialDelaySeconds, probe.TimeoutSeconds, probe.PeriodSeconds, probe.SuccessThreshold, probe.FailureThreshold) >= 0,
			"has a negative number")
		within(a.in("terminationGracePeriodSeconds"), probe.TerminationGracePeriodSeconds, 1, math.MaxInt64)
		if key == "readinessProbe" {
			a.in("terminationGracePeriodSeconds").want(probe.TerminationGracePeriodSeconds == nil, "cannot be set")
		} else {
			a.in("successThreshold").want(probe.SuccessThreshold == 1, "must be 1")
		}
	}
}

func (a at) hook(h *corev1.LifecycleHandler, spec *corev1.PodSpec) {
	if h == nil {
		return
	}
	a.exactlyOne(*h)
	a.actions(h.Exec, h.HTTPGet, h.TCPSocket)
	if h.Sleep != nil {
		least := int64(1)
		if a.release >= zeroSleeps {
			least = 0
		}
		within(a.in("sleep", "seconds"), &h.Sleep.Seconds, least, *spec.TerminationGracePeriodSeconds)
	}
}

func (a at) actions(exec *corev1.ExecAction, get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
	a.in("exec", "command").want(exec == nil || len(exec.Command) > 0, "is missing")
	if socket != nil {
		a.in("tcpSocket", "port").port(socket.Port)
	}
	if get != nil {
		a.in("httpGet", "port").port(get.Port)
		oneOf(a.in("httpGet", "scheme"), get.Scheme, "HTTP", "HTTPS")
		for i, h := range get.HTTPHeaders {
			a.in("httpGet").item("httpHeaders", i).in("name").want(len(validation.IsHTTPHeaderName(h.Name)) == 0, "is not a header's name")
		}
	}
}

func (a at) port(port intstr.IntOrString) {
	if port.Type == intstr.String {
		a.is(syntax{portName.faults, "an unquoted number, or the name of a port"}, port.StrVal)
	} else {
		within(a, &port.IntVal, 1, math.MaxUint16)
	}
}
