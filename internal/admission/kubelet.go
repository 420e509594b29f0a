package admission

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

// leastMemory is less than any runtime needs to start a container.
var leastMemory = resource.MustParse("1Mi")

// checkKubelet finds what the server accepts and a kubelet does not run. A webhook or the kubelet's settings may still mend it, which a
// template shows that has been rolled out.
func (r *review) checkKubelet() {
	if live := r.inv.Workload(r.Kind, r.Namespace, r.Name); live != nil && !live.Updating &&
		live.Template == inventory.TemplateDigest(&r.Template) {
		return
	}
	whole := cmp.Or(r.pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	for _, sysctl := range whole.Sysctls {
		// Pod Security's baseline allows those that every kubelet does.
		only := &corev1.Pod{Spec: corev1.PodSpec{SecurityContext: &corev1.PodSecurityContext{Sysctls: []corev1.Sysctl{sysctl}}}}
		if len(r.PodSecurity("baseline", only)) > 0 {
			r.doubt(note.UnsafeSysctl, sysctl.Name)
		}
	}
	for _, c := range containers(r.pod) {
		own := cmp.Or(c.SecurityContext, &corev1.SecurityContext{})
		root := *cmp.Or(own.RunAsUser, whole.RunAsUser, new(int64(-1))) == 0
		if root && *cmp.Or(own.RunAsNonRoot, whole.RunAsNonRoot, new(false)) {
			r.doubt(note.RootForbidden, c.Name)
		}
		if limit := c.Resources.Limits.Memory(); limit.Sign() > 0 && limit.Cmp(leastMemory) < 0 {
			r.doubt(note.TinyMemory, c.Name, limit)
		}
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe} {
			port := portOf(probe)
			// One that is no name at all is invalid.
			named := port.Type == intstr.String && len(validation.IsValidPortName(port.StrVal)) == 0
			if named && !slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal }) {
				r.doubt(note.ProbePort, c.Name, port.StrVal)
			}
		}
	}
}

func portOf(probe *corev1.Probe) (port intstr.IntOrString) {
	switch {
	case probe != nil && probe.HTTPGet != nil:
		return probe.HTTPGet.Port
	case probe != nil && probe.TCPSocket != nil:
		return probe.TCPSocket.Port
	}
	return port
}
