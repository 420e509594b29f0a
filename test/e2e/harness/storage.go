package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	provisionerAnnotation  = "volume.kubernetes.io/storage-provisioner"
	selectedNodeAnnotation = "volume.kubernetes.io/selected-node"
)

// startStorageDriver stands in for every CSI driver. It provisions, attaches and deletes what
// the real controllers ask it to, so it is they that keep a ReadWriteOnce volume to one node.
func startStorageDriver(t testing.TB, m *mirror) {
	reconcile(t, m.claims, m.provision)
	reconcile(t, m.attachments, func(ctx context.Context, attachment *storagev1.VolumeAttachment) error {
		if attachment.Status.Attached {
			return nil
		}
		attachment = attachment.DeepCopy()
		attachment.Status.Attached = true
		return m.attachments.updateStatus(ctx, attachment)
	})
	reconcile(t, m.volumes, func(ctx context.Context, volume *corev1.PersistentVolume) error {
		if volume.Status.Phase != corev1.VolumeReleased || volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
			return nil
		}
		return m.volumes.at(m.core.Delete(), volume).Do(ctx).Error()
	})
}

func awaitsDriver(claim *corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName == "" && claim.Annotations[provisionerAnnotation] != "" && claim.DeletionTimestamp == nil
}

func (m *mirror) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	if !awaitsDriver(claim) {
		return nil
	}
	class := m.classes.get(*claim.Spec.StorageClassName)
	if class == nil {
		return errNotYet
	}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: "pvc-" + string(claim.UID), Annotations: map[string]string{"pv.kubernetes.io/provisioned-by": class.Provisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests, VolumeMode: claim.Spec.VolumeMode,
			StorageClassName: class.Name, PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef:     &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			NodeAffinity: m.topology(class, claim.Annotations[selectedNodeAnnotation]),
		},
	}
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: volume.Name}
	if err := m.core.Post().Resource(m.volumes.resource).Body(volume).Do(ctx).Error(); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// topology is that of the selected node or, with none, of any node that the class allows. It is nil if the driver has no topology keys.
func (m *mirror) topology(class *storagev1.StorageClass, selected string) *corev1.VolumeNodeAffinity {
	var choices []corev1.NodeSelectorTerm
	for _, csiNode := range m.csiNodes.in("") {
		node := m.nodes.get(csiNode.Name)
		i := slices.IndexFunc(csiNode.Spec.Drivers, func(d storagev1.CSINodeDriver) bool { return d.Name == class.Provisioner })
		if node == nil || i < 0 || selected != "" && node.Name != selected || !allows(class, node) {
			continue
		}
		var term corev1.NodeSelectorTerm
		for _, key := range csiNode.Spec.Drivers[i].TopologyKeys {
			term.MatchExpressions = append(term.MatchExpressions,
				corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[key]}})
		}
		if term.MatchExpressions != nil {
			choices = append(choices, term)
		}
	}
	if choices == nil {
		return nil
	}
	i := rand.IntN(len(choices))
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: choices[i : i+1]}}
}

func allows(class *storagev1.StorageClass, node *corev1.Node) bool {
	fails := func(r corev1.TopologySelectorLabelRequirement) bool {
		return !slices.Contains(r.Values, node.Labels[r.Key])
	}
	return len(class.AllowedTopologies) == 0 || slices.ContainsFunc(class.AllowedTopologies, func(term corev1.TopologySelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchLabelExpressions, fails)
	})
}

// volumesOf returns the volume of each of a pod's claims, and nil for one that has none yet.
func (m *mirror) volumesOf(pod *corev1.Pod) []*corev1.PersistentVolume {
	var volumes []*corev1.PersistentVolume
	for _, v := range pod.Spec.Volumes {
		name := pod.Name + "-" + v.Name
		if v.PersistentVolumeClaim != nil {
			name = v.PersistentVolumeClaim.ClaimName
		} else if v.Ephemeral == nil {
			continue
		}
		var volume *corev1.PersistentVolume
		if claim := m.claims.get(pod.Namespace + "/" + name); claim != nil {
			volume = m.volumes.get(claim.Spec.VolumeName)
		}
		volumes = append(volumes, volume)
	}
	return volumes
}

// usableOn reports whether a volume is attached to a node, or needs no attaching.
func (m *mirror) usableOn(volume *corev1.PersistentVolume, node string) bool {
	csi := volume.Spec.CSI
	if csi == nil {
		return true
	}
	if driver := m.drivers.get(csi.Driver); driver != nil && !*driver.Spec.AttachRequired {
		return true
	}
	// A real kubelet finds the attachment by this name too.
	attachment := m.attachments.get(fmt.Sprintf("csi-%x", sha256.Sum256([]byte(csi.VolumeHandle+csi.Driver+node))))
	return attachment != nil && attachment.Status.Attached
}

func (m *mirror) canMount(pod *corev1.Pod) bool {
	return !slices.ContainsFunc(m.volumesOf(pod), func(v *corev1.PersistentVolume) bool {
		return v == nil || !m.usableOn(v, pod.Spec.NodeName)
	})
}

// lockedOut reports whether a bound pod lacks a volume that a pod on another node holds.
func (m *mirror) lockedOut(pod *corev1.Pod) bool {
	for _, volume := range m.volumesOf(pod) {
		if volume == nil || m.usableOn(volume, pod.Spec.NodeName) || slices.Contains(volume.Spec.AccessModes, corev1.ReadWriteMany) {
			continue
		}
		same := func(v *corev1.PersistentVolume) bool { return v != nil && v.Name == volume.Name }
		for _, other := range m.pods.in(pod.Namespace) {
			if !ended(other) && m.usableOn(volume, other.Spec.NodeName) && slices.ContainsFunc(m.volumesOf(other), same) {
				return true
			}
		}
	}
	return false
}

func ended(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}
