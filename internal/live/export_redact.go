package live

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// driverSettings are the fields in which a storage driver takes whatever it likes, passwords too. No proof reads them.
var driverSettings = map[string][][]string{
	"PersistentVolume": {
		{"spec", "csi", "volumeAttributes"}, {"spec", "flexVolume", "options"}, {"spec", "mountOptions"},
	},
	"StorageClass":     {{"parameters"}, {"mountOptions"}},
	"VolumeAttachment": {{"spec", "source", "inlineVolumeSpec"}, {"status", "attachmentMetadata"}},
}

// conceal removes from an object what must not reach the disk.
func (e *exporter) conceal(item *unstructured.Unstructured, p *prober) {
	switch kind := item.GetKind(); {
	case e.options.ForProof:
		for _, path := range driverSettings[kind] {
			unstructured.RemoveNestedField(item.Object, path...)
		}
	default:
		p.secrets.HideInStatus(item.Object, !snapshot.NewKind(item.GetAPIVersion(), kind).Builtin(), p.listed["Secret"])
	}
	redact.Object(item.Object)
}
