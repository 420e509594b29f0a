package valid

import (
	"math"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
)

func (a at) volumes(spec *corev1.PodSpec) {
	names := seen{}
	for i, volume := range spec.Volumes {
		a := a.item("volumes", i)
		a.in("name").is(dnsLabel, volume.Name)
		names.once(a.in("name"), volume.Name)
		a.exactlyOne(volume.VolumeSource)
		a.requiredFields(volume.VolumeSource)
		a.fileVolume(&volume.VolumeSource)
		a.storageVolume(&volume.VolumeSource)
	}
}

// requiredOf names the fields that each kind of volume must set.
var requiredOf = map[string][]string{
	"AWSElasticBlockStore": {"VolumeID"}, "AzureDisk": {"DiskName", "DataDiskURI"}, "AzureFile": {"SecretName", "ShareName"},
	"CephFS": {"Monitors"}, "Cinder": {"VolumeID"}, "ConfigMap": {"Name"}, "CSI": {"Driver"}, "FlexVolume": {"Driver"},
	"GCEPersistentDisk": {"PDName"}, "GitRepo": {"Repository"}, "Glusterfs": {"EndpointsName", "Path"}, "HostPath": {"Path"},
	"Image": {"Reference"}, "ISCSI": {"TargetPortal", "IQN"}, "NFS": {"Server", "Path"}, "PersistentVolumeClaim": {"ClaimName"},
	"PhotonPersistentDisk": {"PdID"}, "PortworxVolume": {"VolumeID"}, "Quobyte": {"Registry", "Volume"}, "RBD": {"CephMonitors", "RBDImage"},
	"ScaleIO": {"Gateway", "System", "VolumeName"}, "Secret": {"SecretName"}, "VsphereVolume": {"VolumePath"},
	"Ephemeral": {"VolumeClaimTemplate"},
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	return name
}

func (a at) requiredFields(v corev1.VolumeSource) {
	for kind, source := range reflect.ValueOf(v).Fields() {
		if source.IsNil() {
			continue
		}
		for _, name := range requiredOf[kind.Name] {
			f, _ := kind.Type.Elem().FieldByName(name)
			value := source.Elem().FieldByName(name)
			a.in(jsonName(kind), jsonName(f)).want(!value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0), "is missing")
		}
	}
}

func (a at) fileVolume(v *corev1.VolumeSource) {
	switch {
	case v.Secret != nil:
		a.in("secret").files(v.Secret.DefaultMode, v.Secret.Items, nil)
	case v.ConfigMap != nil:
		a.in("configMap").files(v.ConfigMap.DefaultMode, v.ConfigMap.Items, nil)
	case v.DownwardAPI != nil:
		a.in("downwardAPI").files(v.DownwardAPI.DefaultMode, nil, v.DownwardAPI.Items)
	case v.Projected != nil:
		a.in("projected").projected(v.Projected)
	case v.EmptyDir != nil:
		a.in("emptyDir", "sizeLimit").want(v.EmptyDir.SizeLimit == nil || v.EmptyDir.SizeLimit.Sign() >= 0, "is negative")
	case v.HostPath != nil:
		a.in("hostPath", "path").noBacksteps(v.HostPath.Path)
		oneOfIfSet(a.in("hostPath", "type"), v.HostPath.Type,
			"", "DirectoryOrCreate", "Directory", "FileOrCreate", "File", "Socket", "CharDevice", "BlockDevice")
	case v.Image != nil:
		oneOf(a.in("image", "pullPolicy"), v.Image.PullPolicy, "Always", "IfNotPresent", "Never")
	case v.GitRepo != nil:
		a.in("gitRepo", "directory").relative(v.GitRepo.Directory)
	}
}

func (a at) storageVolume(v *corev1.VolumeSource) {
	switch {
	case v.NFS != nil:
		a.in("nfs", "path").want(path.IsAbs(v.NFS.Path), "must be an absolute path")
	case v.FC != nil:
		a.in("fc").want((len(v.FC.TargetWWNs) > 0) != (len(v.FC.WWIDs) > 0) && (v.FC.Lun != nil || len(v.FC.WWIDs) > 0),
			"needs either targetWWNs and a lun, or wwids")
	case v.Flocker != nil, v.StorageOS != nil:
		a.want(false, "has a type whose driver was removed in Kubernetes 1.25")
	case v.CSI != nil:
		a.in("csi", "driver").want(len(v.CSI.Driver) <= 63 && len(dnsName.faults(strings.ToLower(v.CSI.Driver))) == 0, "is not a driver's name")
		if ref := v.CSI.NodePublishSecretRef; ref != nil {
			a.in("csi", "nodePublishSecretRef", "name").is(dnsName, ref.Name)
		}
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		a, claim := a.in("ephemeral", "volumeClaimTemplate"), v.Ephemeral.VolumeClaimTemplate
		a.in("metadata").metadata(claim.Labels, claim.Annotations)
		a.in("metadata").want(claim.Name+claim.Namespace+claim.GenerateName == "", "may only have labels and annotations")
		a.in("spec").claim(&claim.Spec)
	}
}

func (a at) file(name string, mode *int32) {
	a.in("path").required(name)
	a.in("path").relative(name)
	a.in("path").want(!strings.HasPrefix(name, ".."), "must not start with ..")
	within(a.in("mode"), mode, 0, 0o777)
}

// files returns the paths that it checked.
func (a at) files(mode *int32, keys []corev1.KeyToPath, fields []corev1.DownwardAPIVolumeFile) (paths []string) {
	within(a.in("defaultMode"), mode, 0, 0o777)
	for i, item := range keys {
		a.item("items", i).in("key").required(item.Key)
		a.item("items", i).file(item.Path, item.Mode)
		paths = append(paths, item.Path)
	}
	for i, item := range fields {
		a := a.item("items", i)
		a.file(item.Path, item.Mode)
		a.want((item.FieldRef == nil) != (item.ResourceFieldRef == nil), "must set one of fieldRef and resourceFieldRef")
		a.in("fieldRef").fieldRef(item.FieldRef, "metadata.labels", "metadata.annotations")
		a.in("resourceFieldRef").resourceRef(item.ResourceFieldRef)
		a.in("resourceFieldRef", "containerName").want(item.ResourceFieldRef == nil || item.ResourceFieldRef.ContainerName != "", "is missing")
		paths = append(paths, item.Path)
	}
	return paths
}

func (a at) projected(p *corev1.ProjectedVolumeSource) {
	a.files(p.DefaultMode, nil, nil)
	paths := seen{}
	for i, source := range p.Sources {
		a := a.item("sources", i)
		if source != (corev1.VolumeProjection{}) {
			a.exactlyOne(source)
		}
		a.want((source.Secret == nil || source.Secret.Name != "") && (source.ConfigMap == nil || source.ConfigMap.Name != ""), "has no name")
		keys := slices.Concat(valueOf(source.Secret).Items, valueOf(source.ConfigMap).Items)
		for _, name := range a.files(nil, keys, valueOf(source.DownwardAPI).Items) {
			paths.once(a, name)
		}
		if token := source.ServiceAccountToken; token != nil {
			a.in("serviceAccountToken").file(token.Path, nil)
			within(a.in("serviceAccountToken", "expirationSeconds"), token.ExpirationSeconds, 600, math.MaxUint32+1)
		}
	}
}

func (a at) mounts(c *corev1.Container, volumes map[string]*corev1.VolumeSource) {
	paths, mounted := seen{}, seen{}
	for i, mount := range c.VolumeMounts {
		a := a.item("volumeMounts", i)
		a.in("name").want(volumes[mount.Name] != nil, "is %.80q, which is no volume of the pod", mount.Name)
		mounted[mount.Name] = true
		a.in("mountPath").required(mount.MountPath)
		paths.once(a.in("mountPath"), mount.MountPath)
		a.in("subPath").relative(mount.SubPath + mount.SubPathExpr)
		a.want(mount.SubPath == "" || mount.SubPathExpr == "", "has both subPath and subPathExpr")
		propagation := valueOf(mount.MountPropagation)
		oneOfIfSet(a.in("mountPropagation"), mount.MountPropagation, "None", "HostToContainer", "Bidirectional")
		a.in("mountPropagation").want(propagation != "Bidirectional" || valueOf(valueOf(c.SecurityContext).Privileged),
			"is Bidirectional, which needs a privileged container")
		oneOfIfSet(a.in("recursiveReadOnly"), mount.RecursiveReadOnly, "Disabled", "IfPossible", "Enabled")
		if mode := mount.RecursiveReadOnly; mode != nil && *mode != corev1.RecursiveReadOnlyDisabled {
			a.in("recursiveReadOnly").want(mount.ReadOnly && (propagation == "" || propagation == "None"), "needs readOnly, and no propagation")
		}
	}
	for i, device := range c.VolumeDevices {
		a, volume := a.item("volumeDevices", i), valueOf(volumes[device.Name])
		a.in("name").want(volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil, "must name a claim among the pod's volumes")
		mounted.once(a.in("name"), device.Name)
		a.in("devicePath").required(device.DevicePath)
		a.in("devicePath").noBacksteps(device.DevicePath)
		paths.once(a.in("devicePath"), device.DevicePath)
	}
}

// Claim returns what is wrong with a PersistentVolumeClaim's spec.
func Claim(spec *corev1.PersistentVolumeClaimSpec, release inventory.Version) []string {
	a := start("spec", release)
	a.claim(spec)
	return a.found()
}

func (a at) claim(spec *corev1.PersistentVolumeClaimSpec) {
	a.in("accessModes").want(len(spec.AccessModes) > 0, "is missing")
	for _, mode := range spec.AccessModes {
		oneOf(a.in("accessModes"), mode, "ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
		a.in("accessModes").want(mode == corev1.ReadWriteOncePod || !slices.Contains(spec.AccessModes, corev1.ReadWriteOncePod),
			"has ReadWriteOncePod, which excludes the others")
	}
	a.in("resources", "requests", "storage").want(spec.Resources.Requests.Storage().Sign() > 0, "must be more than 0")
	a.in("selector").selector(spec.Selector)
	a.in("storageClassName").isIfSet(dnsName, valueOf(spec.StorageClassName))
	a.in("volumeAttributesClassName").isIfSet(dnsName, valueOf(spec.VolumeAttributesClassName))
	oneOfIfSet(a.in("volumeMode"), spec.VolumeMode, "Filesystem", "Block")
	if source := spec.DataSource; source != nil {
		a.in("dataSource").dataSource(valueOf(source.APIGroup), source.Kind, source.Name)
	}
	if source := spec.DataSourceRef; source != nil {
		a.in("dataSourceRef").dataSource(valueOf(source.APIGroup), source.Kind, source.Name)
	}
}

func (a at) dataSource(group, kind, name string) {
	a.in("apiGroup").isIfSet(dnsName, group)
	a.want(name != "" && kind != "" && (group != "" || kind == "PersistentVolumeClaim"), "needs a name, a kind, and the kind's apiGroup")
}
