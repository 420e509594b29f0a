package live

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/krm-harness/krm-harness/internal/redact"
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
func (e *exporter) conceal(item *unstructured.Unstructured, secrets *redact.Secrets) {
	switch kind := item.GetKind(); {
	case e.options.ForProof:
		for _, path := range driverSettings[kind] {
			unstructured.RemoveNestedField(item.Object, path...)
		}
	case kind == "Event":
		// A probe's output may hold anything.
		if message, ok := item.Object["message"].(string); ok {
			item.Object["message"] = secrets.Hide(message)
		}
	}
	redact.Object(item.Object)
}
