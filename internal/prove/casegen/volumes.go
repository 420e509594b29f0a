package casegen

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// storage is the objects that a case's volumes add.
type storage struct {
	*generator
	inventory, manifests []any
	claims               []string
	zonal                bool
}

func (g *generator) storage(workloads []any) *storage {
	s := &storage{generator: g}
	s.addDriver()
	s.addClasses()
	if g.chance(25) {
		s.addResident()
	}
	for i, w := range workloads {
		if i == 0 || g.chance(60) {
			s.mount(w)
		}
	}
	if g.chance(12) {
		hard := pick(g,
			corev1.ResourceList{corev1.ResourcePersistentVolumeClaims: count(g.between(1, 4))},
			corev1.ResourceList{corev1.ResourceRequestsStorage: gibibytes(g.between(2, 6))},
			corev1.ResourceList{corev1.ResourceName(s.class("late") + ".storageclass.storage.k8s.io/persistentvolumeclaims"): count(2)})
		quota := corev1.ResourceQuota{TypeMeta: typeOf("v1", "ResourceQuota"), ObjectMeta: g.meta("storage")}
		quota.Spec.Hard = hard
		s.manifests = append([]any{quota}, s.manifests...)
	}
	return s
}

func gibibytes(n int) resource.Quantity {
	return *resource.NewQuantity(int64(n)<<30, resource.BinarySI)
}

func (s *storage) driver() string { return s.name + ".csi.test" }

func (s *storage) class(kind string) string { return s.name + "-" + kind }

func (s *storage) addDriver() {
	s.inventory = append(s.inventory, storagev1.CSIDriver{
		TypeMeta: typeOf("storage.k8s.io/v1", "CSIDriver"), ObjectMeta: metav1.ObjectMeta{Name: s.driver()},
		Spec: storagev1.CSIDriverSpec{AttachRequired: new(s.chance(85))},
	})
	driver := storagev1.CSINodeDriver{Name: s.driver()}
	driver.TopologyKeys = pick(s.generator, []string{s.key("zone")}, []string{s.key("zone")}, []string{s.key("zone")}, []string{s.key("host")},
		nil)
	limited := s.chance(35)
	for _, node := range s.nodes {
		if driver.NodeID = node; limited {
			driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(s.between(1, 3)))}
		}
		s.inventory = append(s.inventory, storagev1.CSINode{
			TypeMeta: typeOf("storage.k8s.io/v1", "CSINode"), ObjectMeta: metav1.ObjectMeta{Name: node},
			Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{driver}},
		})
	}
	s.zonal = len(driver.TopologyKeys) > 0 && driver.TopologyKeys[0] == s.key("zone")
}

func (s *storage) addClasses() {
	add := func(kind, provisioner string, mode storagev1.VolumeBindingMode) {
		class := storagev1.StorageClass{
			TypeMeta: typeOf("storage.k8s.io/v1", "StorageClass"), ObjectMeta: metav1.ObjectMeta{Name: s.class(kind)},
			Provisioner: provisioner, VolumeBindingMode: &mode,
		}
		if s.zonal && provisioner == s.driver() && s.chance(20) {
			zone := corev1.TopologySelectorLabelRequirement{Key: s.key("zone"), Values: []string{s.zones[pick(s.generator, s.nodes...)]}}
			class.AllowedTopologies = []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{zone}}}
		}
		s.inventory = append(s.inventory, class)
	}
	add("late", s.driver(), storagev1.VolumeBindingWaitForFirstConsumer)
	add("early", s.driver(), storagev1.VolumeBindingImmediate)
	add("local", "kubernetes.io/no-provisioner", storagev1.VolumeBindingWaitForFirstConsumer)
	for i := range s.between(1, 4) {
		volume := s.volume(fmt.Sprintf("local-%d", i), "local", s.key("host"), pick(s.generator, s.nodes...))
		volume.Spec.Local = &corev1.LocalVolumeSource{Path: "/mnt/" + volume.Name}
		volume.Status.Phase = corev1.VolumeAvailable
		s.inventory = append(s.inventory, volume)
	}
}

func (s *storage) volume(name, class, key, value string) corev1.PersistentVolume {
	here := []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}}
	return corev1.PersistentVolume{
		TypeMeta: typeOf("v1", "PersistentVolume"), ObjectMeta: metav1.ObjectMeta{Name: s.name + "-" + name},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:         corev1.ResourceList{corev1.ResourceStorage: gibibytes(pick(s.generator, 2, 2, 2, 1))},
			StorageClassName: s.class(class),
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: here}}},
			},
		},
	}
}

func (s *storage) claimSpec() corev1.PersistentVolumeClaimSpec {
	class := pick(s.generator, "late", "late", "late", "late", "late", "early", "early", "local")
	if s.chance(2) {
		class = "missing"
	}
	mode := corev1.ReadWriteOnce
	if class != "local" {
		mode = pick(s.generator, mode, mode, mode, mode, corev1.ReadWriteOncePod, corev1.ReadWriteMany)
	}
	return claimOf(s.class(class), mode, pick(s.generator, 1, 1, 2))
}

func claimOf(class string, mode corev1.PersistentVolumeAccessMode, size int) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class, AccessModes: []corev1.PersistentVolumeAccessMode{mode},
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: gibibytes(size)}},
	}
}

// addBound adds to the inventory a claim whose volume is in a node's zone.
func (s *storage) addBound(namespace, name, node string) {
	volume := s.volume(name, "late", s.key("zone"), s.zones[node])
	volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: s.driver(), VolumeHandle: volume.Name}
	volume.Spec.ClaimRef = &corev1.ObjectReference{APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}
	volume.Status.Phase = corev1.VolumeBound
	claim := corev1.PersistentVolumeClaim{
		TypeMeta:   typeOf("v1", "PersistentVolumeClaim"),
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec:       claimOf(s.class("late"), corev1.ReadWriteOnce, 1),
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	}
	claim.Spec.VolumeName = volume.Name
	s.inventory = append(s.inventory, volume, claim)
}

// addResident adds another team's pod, whose volume counts towards its node's limit.
func (s *storage) addResident() {
	node := pick(s.generator, s.nodes...)
	s.addBound(s.otherNamespace(), "theirs", node)
	s.inventory = append(s.inventory, corev1.Pod{
		TypeMeta: typeOf("v1", "Pod"), ObjectMeta: metav1.ObjectMeta{Name: "keeper", Namespace: s.otherNamespace()},
		Spec: corev1.PodSpec{NodeName: node, Containers: []corev1.Container{container("app", 100)},
			Volumes: []corev1.Volume{claimed("theirs")}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning},
	})
}

func claimed(name string) corev1.Volume {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
	return corev1.Volume{Name: "data", VolumeSource: source}
}

func (s *storage) mount(workload any) {
	spec := podSpecOf(workload)
	spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	if set, ok := workload.(*appsv1.StatefulSet); ok && s.chance(85) {
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}, Spec: s.claimSpec()}}
		return
	}
	// Only the scheduler has an ephemeral volume made, so a test could not move its pod back after a drain.
	if s.chance(20) && !s.Drain {
		source := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: s.claimSpec()}}
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{Ephemeral: source}}}
		return
	}
	if deployment, ok := workload.(*appsv1.Deployment); ok && s.chance(65) {
		deployment.Spec.Replicas = new(int32(1))
		if s.chance(50) {
			deployment.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}
	}
	spec.Volumes = []corev1.Volume{claimed(s.claim())}
}

// claim returns the name of a claim that another workload uses, that is bound already, or that the manifests add.
func (s *storage) claim() string {
	if len(s.claims) > 0 && s.chance(20) {
		return pick(s.generator, s.claims...)
	}
	name := fmt.Sprintf("data-%d", len(s.claims))
	if s.claims = append(s.claims, name); s.chance(20) {
		s.addBound(s.name, name, pick(s.generator, s.nodes...))
	} else {
		claim := corev1.PersistentVolumeClaim{TypeMeta: typeOf("v1", "PersistentVolumeClaim"), ObjectMeta: s.meta(name), Spec: s.claimSpec()}
		s.manifests = append(s.manifests, claim)
	}
	return name
}

func podSpecOf(workload any) *corev1.PodSpec {
	switch w := workload.(type) {
	case *appsv1.Deployment:
		return &w.Spec.Template.Spec
	case *appsv1.StatefulSet:
		return &w.Spec.Template.Spec
	case *appsv1.DaemonSet:
		return &w.Spec.Template.Spec
	case *batchv1.Job:
		return &w.Spec.Template.Spec
	}
	return &workload.(*corev1.Pod).Spec
}
