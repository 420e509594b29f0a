package inventory

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// PodConstraints is Exported if the pods have their constraints, which an Inventory of an earlier release lacks.
const PodConstraints = "PodConstraints"

// staysOnItsNode reports whether a pod of this owner is never placed elsewhere.
func staysOnItsNode(owner string) bool {
	return owner == "Node" || strings.HasPrefix(owner, "DaemonSet/")
}

// constraintsOf returns what bounds where a pod like this one can go, or nil.
func constraintsOf(spec *corev1.PodSpec) *v1alpha1.InventoryConstraints {
	affinity := valueOf(spec.Affinity)
	c := v1alpha1.InventoryConstraints{
		NodeAffinity:  valueOf(affinity.NodeAffinity).RequiredDuringSchedulingIgnoredDuringExecution,
		NeverPreempts: valueOf(spec.PreemptionPolicy) == corev1.PreemptNever,
	}
	c.Affinity = append(c.Affinity, valueOf(affinity.PodAffinity).RequiredDuringSchedulingIgnoredDuringExecution...)
	if len(spec.NodeSelector) > 0 {
		c.NodeSelector = spec.NodeSelector
	}
	if spec.SchedulerName != corev1.DefaultSchedulerName {
		c.Scheduler = spec.SchedulerName
	}
	for _, t := range spec.Tolerations {
		// The server gives every pod these two.
		if t.Key != corev1.TaintNodeNotReady && t.Key != corev1.TaintNodeUnreachable || valueOf(t.TolerationSeconds) != 300 {
			c.Tolerations = append(c.Tolerations, t)
		}
	}
	for _, spread := range spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable != corev1.ScheduleAnyway {
			c.Spreads = append(c.Spreads, spread)
		}
	}
	if len(spec.ResourceClaims) > 0 {
		c.Unmodelled = "resource claims"
	} else if len(spec.SchedulingGates) > 0 {
		c.Unmodelled = "scheduling gates"
	}
	if reflect.ValueOf(c).IsZero() {
		return nil
	}
	return &c
}

// mounts is what a pod's volumes say of its placement.
type mounts struct {
	claims []string
	// ephemeral has the names of volumes, from which those of their claims follow.
	ephemeral                []string
	emptyDir, disk, hostPath bool
}

// shaping returns volumes that Pod Security judges as it does the pod's own.
func (m *mounts) shaping() []corev1.Volume {
	if !m.hostPath {
		return nil
	}
	return []corev1.Volume{{VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}}}
}

func mountsOf(volumes []corev1.Volume) (m mounts) {
	for i := range volumes {
		v := &volumes[i]
		m.add(v.Name, valueOf(v.PersistentVolumeClaim).ClaimName, v.Ephemeral != nil)
		m.emptyDir, m.disk, m.hostPath = m.emptyDir || v.EmptyDir != nil, m.disk || IsDisk(v), m.hostPath || v.HostPath != nil
	}
	return m
}

func (m *mounts) add(volume, claim string, ephemeral bool) {
	if ephemeral {
		m.ephemeral = append(m.ephemeral, volume)
	} else if claim != "" {
		m.claims = append(m.claims, claim)
	}
}

// claimsOf returns the names of all the claims of a pod, and of the ephemeral ones.
func (m *mounts) claimsOf(pod string) (all, ephemeral string) {
	if len(m.claims)+len(m.ephemeral) == 0 {
		return "", ""
	}
	var made []string
	for _, volume := range m.ephemeral {
		made = append(made, pod+"-"+volume)
	}
	join := func(names []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), " ")
	}
	return join(slices.Concat(m.claims, made)), join(made)
}

// IsDisk reports whether a volume is a disk that is attached with no claim.
func IsDisk(v *corev1.Volume) bool {
	return cmp.Or(v.GCEPersistentDisk != nil, v.AWSElasticBlockStore != nil, v.AzureDisk != nil, v.Cinder != nil,
		v.ISCSI != nil, v.RBD != nil, v.VsphereVolume != nil, v.PortworxVolume != nil)
}

// diskKeys are how the keys of the same volumes end in JSON.
var diskKeys = []string{`Disk":`, `BlockStore":`, `Volume":`, `cinder":`, `iscsi":`, `rbd":`}
