package apply

import (
	"encoding/base64"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

// forServer returns a copy of a target, in the form that a later apply can take back.
func forServer(t Target) *Object {
	content := t.DeepCopy()
	content.SetNamespace(t.In.Namespace)
	content.SetManagedFields(nil)
	content.SetUID("")
	// The server moves stringData into data, where a key would stay after it has left the manifest.
	if plain, ok := content.Object["stringData"].(map[string]any); ok && t.In.Resource.GroupResource().String() == "secrets" {
		for key, value := range plain {
			if text, ok := value.(string); ok {
				if content.Object["data"] == nil {
					delete(content.Object, "data")
				}
				if unstructured.SetNestedField(content.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key) == nil {
					delete(plain, key)
				}
			}
		}
		if len(plain) == 0 {
			delete(content.Object, "stringData")
		}
	}
	return content
}

// overlay prepares content for a Put, which would otherwise drop a controller's annotations and an autoscaler's count.
func overlay(content, existing *Object) *Object {
	content.SetResourceVersion("")
	if existing == nil {
		return content
	}
	content.SetAnnotations(labels.Merge(existing.GetAnnotations(), content.GetAnnotations()))
	replicas, counted, _ := unstructured.NestedFieldNoCopy(existing.Object, "spec", "replicas")
	if spec, ok := content.Object["spec"].(map[string]any); ok && counted && spec["replicas"] == nil {
		spec["replicas"] = replicas
	}
	return content
}
