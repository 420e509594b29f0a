package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
)

// Object is an object of any kind.
type Object = unstructured.Unstructured

// Parse reads YAML or JSON documents as kubectl does, and opens lists. It shares
// no code with the product's reader, so that a fault there cannot hide itself.
func Parse(t testing.TB, documents string) []*Object {
	t.Helper()
	// The marker keeps a document in flow style from being taken for JSON.
	if !strings.HasPrefix(strings.Join(strings.Fields(documents[:min(len(documents), 64)]), ""), `{"`) {
		documents = "---\n" + documents
	}
	var objects []*Object
	decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(documents), 4096)
	for {
		var document runtime.RawExtension
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if len(document.Raw) == 0 {
			continue
		}
		decoded, err := runtime.Decode(unstructured.UnstructuredJSONScheme, document.Raw)
		must(t, err)
		switch decoded := decoded.(type) {
		case *Object:
			objects = append(objects, decoded)
		case *unstructured.UnstructuredList:
			objects = append(objects, itemsOf(decoded)...)
		}
	}
}

func itemsOf(list *unstructured.UnstructuredList) []*Object {
	items := make([]*Object, len(list.Items))
	for i := range list.Items {
		items[i] = &list.Items[i]
	}
	return items
}

// As converts an object to its struct, such as corev1.Pod.
func As[T any](t testing.TB, object *Object) *T {
	t.Helper()
	typed := new(T)
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
	return typed
}

func stringAt(object *Object, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func (c *Cluster) resourceOf(object *Object) dynamic.ResourceInterface {
	c.t.Helper()
	return c.Resource(object.GetAPIVersion(), object.GetKind(), cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
}

// Get returns an object that must exist.
func (c *Cluster) Get(apiVersion, kind, namespace, name string) *Object {
	c.t.Helper()
	object, err := c.Resource(apiVersion, kind, namespace).Get(c.t.Context(), name, metav1.GetOptions{})
	must(c.t, err)
	return object
}

// List returns the objects of a kind. An empty namespace means all of them.
func (c *Cluster) List(apiVersion, kind, namespace string) []*Object {
	c.t.Helper()
	list, err := c.Resource(apiVersion, kind, namespace).List(c.t.Context(), metav1.ListOptions{})
	must(c.t, err)
	return itemsOf(list)
}

// Patch sends a merge patch, in YAML or JSON, to the object or a subresource.
func (c *Cluster) Patch(object *Object, patch string, subresource ...string) *Object {
	c.t.Helper()
	body, err := yaml.ToJSON([]byte("---\n" + patch))
	must(c.t, err)
	client := c.resourceOf(object)
	patched, err := client.Patch(c.t.Context(), object.GetName(), types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
	must(c.t, err)
	return patched
}

// Delete deletes an object, without waiting for it to go.
func (c *Cluster) Delete(object *Object) {
	c.t.Helper()
	background := metav1.DeletePropagationBackground
	must(c.t, c.resourceOf(object).Delete(c.t.Context(), object.GetName(), metav1.DeleteOptions{PropagationPolicy: &background}))
}

// Create is CreateObjects for YAML or JSON.
func (c *Cluster) Create(documents string) []*Object {
	c.t.Helper()
	return c.CreateObjects(Parse(c.t, documents)...)
}

// CreateObjects creates objects in order and returns them as stored. It waits
// until a Namespace can take pods. Nodes and Pods keep their status, and a Node
// loses its addresses, so that nothing can dial it.
func (c *Cluster) CreateObjects(objects ...*Object) []*Object {
	c.t.Helper()
	return c.store(objects, func(object *Object) (*Object, error) {
		return c.resourceOf(object).Create(c.t.Context(), object, metav1.CreateOptions{})
	})
}

// Apply is ApplyObjects for YAML or JSON.
func (c *Cluster) Apply(documents string) []*Object {
	c.t.Helper()
	return c.ApplyObjects(Parse(c.t, documents)...)
}

// ApplyObjects is CreateObjects by a forced server-side apply.
func (c *Cluster) ApplyObjects(objects ...*Object) []*Object {
	c.t.Helper()
	return c.store(objects, func(object *Object) (*Object, error) {
		return c.resourceOf(object).Apply(c.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "e2e", Force: true})
	})
}

func (c *Cluster) store(objects []*Object, send func(*Object) (*Object, error)) []*Object {
	c.t.Helper()
	var results []*Object
	for _, given := range objects {
		object := portable(given)
		if object.GetKind() == "Node" && c.settings.storage {
			// A kubelet says this of its node.
			object.SetAnnotations(map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"})
		}
		if object.GetKind() == "PersistentVolumeClaim" && c.settings.storage {
			// The claim gets a new UID, so the binder would take it for lost unless it binds it again.
			unstructured.RemoveNestedField(object.Object, "metadata", "annotations", "pv.kubernetes.io/bind-completed")
		}
		stored, err := send(object)
		if err != nil {
			c.t.Fatalf("storing %s/%s: %v", object.GetKind(), object.GetName(), err)
		}
		switch kind, status := object.GetKind(), object.Object["status"]; {
		case kind == "Namespace":
			c.awaitServiceAccount(object.GetName())
		case (kind == "Node" || kind == "Pod") && status != nil && object.GetLabels()[Scenery] == "":
			patch, err := json.Marshal(map[string]any{"status": status})
			must(c.t, err)
			stored = c.Patch(stored, string(patch), "status")
		}
		results = append(results, stored)
	}
	return results
}

// portable returns a copy without what tied an exported object to its cluster.
func portable(object *Object) *Object {
	object = object.DeepCopy()
	dropped := []string{"metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp", "metadata.managedFields",
		"metadata.selfLink"}
	if object.GetKind() == "Node" {
		// Exports often have these redacted into something invalid, and scheduling reads none of them.
		dropped = append(dropped, "metadata.annotations", "metadata.ownerReferences", "metadata.finalizers",
			"spec.podCIDR", "spec.podCIDRs", "spec.providerID", "spec.configSource",
			"status.addresses", "status.daemonEndpoints", "status.config")
	}
	for _, path := range dropped {
		unstructured.RemoveNestedField(object.Object, strings.Split(path, ".")...)
	}
	return object
}

func (c *Cluster) awaitServiceAccount(namespace string) {
	c.t.Helper()
	Eventually(c.t, "the default service account of "+namespace, func() error {
		_, err := c.Resource("v1", "ServiceAccount", namespace).Get(c.t.Context(), "default", metav1.GetOptions{})
		return err
	})
}

// CreateNamespace creates a namespace and waits until it can take pods.
func (c *Cluster) CreateNamespace(name string) {
	c.t.Helper()
	c.Create(fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", name))
}

// AddNodes creates the Nodes of an export, and skips its other objects.
func (c *Cluster) AddNodes(export string) []*Object {
	c.t.Helper()
	var nodes []*Object
	for _, object := range Parse(c.t, export) {
		if object.GetKind() == "Node" {
			nodes = append(nodes, object)
		}
	}
	return c.CreateObjects(nodes...)
}

// AddNode creates a Ready Node with room for any test's pods.
func (c *Cluster) AddNode(name string) *Object {
	c.t.Helper()
	return c.Create(fmt.Sprintf(`
apiVersion: v1
kind: Node
metadata:
  name: %[1]q
  labels: {kubernetes.io/hostname: %[1]q, kubernetes.io/os: linux}
status:
  capacity: %[2]s
  allocatable: %[2]s
  conditions: [{type: Ready, status: "True"}]
`, name, `{cpu: "64", memory: 256Gi, ephemeral-storage: 1Ti, pods: "500"}`))[0]
}
