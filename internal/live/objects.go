package live

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/conversion/queryparams"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// Objects lists, reads and writes objects. It repeats a request that met a passing fault, and each of its writes is safe to repeat.
type Objects struct {
	*Connection
	// streams is client with no time limit.
	client, streams rest.Interface
	discovery       *discovery
}

type object = unstructured.Unstructured

// As returns the typed form of an object that the API server has validated.
func As[T any](o *object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, typed)
	return typed
}

// Collection is the objects of one kind: in a namespace, or, with none, of a cluster-scoped kind.
type Collection struct {
	Resource  schema.GroupVersionResource
	Namespace string
}

// Core returns the collection of a kind of the core group.
func Core(resource, namespace string) Collection {
	return Collection{corev1.SchemeGroupVersion.WithResource(resource), namespace}
}

// Objects reaches the cluster, and learns its API groups.
func (c *Connection) Objects(ctx context.Context) (o *Objects, err error) {
	config := dynamic.ConfigFor(c.Config)
	// Compressing a list takes the server half as long again, which only a network repays.
	if server, err := url.Parse(config.Host); err == nil && net.ParseIP(server.Hostname()).IsLoopback() {
		config.DisableCompression = true
	}
	// The server's errors come in the form that was asked for.
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	o = &Objects{Connection: c}
	unlimited := *config
	unlimited.Timeout = 0
	// A server writes a list item by item, and over HTTP/2 both sides pay for a frame each time.
	config.NextProtos = []string{"http/1.1"}
	if o.client, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	o.streams, _ = rest.UnversionedRESTClientFor(&unlimited) // the same config has just made a client
	o.discovery, err = discover(ctx, o.client)
	return o, err
}

// Find asks discovery where the objects of a kind are, and drops the namespace if the kind has none.
// It returns nil if the server does not serve the kind in this version.
func (o *Objects) Find(ctx context.Context, kind schema.GroupVersionKind, namespace string) (*Collection, error) {
	found, err := o.discovery.exactly(ctx, kind)
	if found == nil {
		return nil, err
	}
	return new(found.in(namespace)), nil
}

// Minor returns the server's minor version.
func (o *Objects) Minor(ctx context.Context) (int, error) {
	written, err := o.discovery.version(ctx)
	if err != nil {
		return 0, err
	}
	parsed, err := version.ParseGeneric(written)
	if err != nil {
		return 0, err
	}
	return int(parsed.Minor()), nil
}

// Contents returns a collection for each kind whose objects go when a namespace is deleted.
func (o *Objects) Contents(ctx context.Context, namespace string) (all []Collection, _ error) {
	for _, group := range slices.DeleteFunc(slices.Clone(o.discovery.groups), holdsMetrics) {
		seen := map[string]bool{}
		for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
			resources, err := o.discovery.resourcesOf(ctx, version.GroupVersion)
			if err != nil {
				return nil, fmt.Errorf("asking for the kinds of %s: %w", version.GroupVersion, err)
			}
			for _, r := range resources {
				if r.Namespaced && !seen[r.Name] && slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete") {
					seen[r.Name] = true
					all = append(all, Collection{schema.GroupVersionResource{Group: group.Name, Version: version.Version, Resource: r.Name}, namespace})
				}
			}
		}
	}
	return all, nil
}

func (o *Objects) in(c Collection) dynamic.ResourceInterface {
	return o.Dynamic.Resource(c.Resource).Namespace(c.Namespace)
}

// Get returns nil if the API server says that there is no such object.
func (o *Objects) Get(ctx context.Context, c Collection, name string) (found *object, err error) {
	err = retrying(ctx, func() error {
		found, err = o.in(c).Get(ctx, name, metav1.GetOptions{})
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return found, err
}

// List returns every page.
func (o *Objects) List(ctx context.Context, c Collection, options metav1.ListOptions) (items []*object, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return o.in(c).List(ctx, options)
	})
	err = retrying(ctx, func() error {
		items = nil
		return pages.EachListItem(ctx, options, func(item runtime.Object) error {
			items = append(items, item.(*object))
			return nil
		})
	})
	return items, err
}

// Absent is a resourceVersion that no object has. The server creates an object that is applied with it, and refuses to change one.
const Absent = "1"

// write repeats a request that changes an object, or with dryRun tries to.
func write(ctx context.Context, dryRun []string, request func(context.Context) (*object, error)) (stored *object, err error) {
	sending := ctx
	// A write that an interrupt cut short could land after the clean-up has looked.
	if dryRun == nil {
		sending = context.WithoutCancel(ctx)
	}
	err = retrying(ctx, func() error {
		// The server answers an unknown field, or a value of the wrong type, with a 500 that no repetition will clear.
		if stored, err = request(sending); err != nil && strings.Contains(err.Error(), "failed to create typed patch object") {
			return apierrors.NewBadRequest(err.Error())
		}
		return err
	})
	return stored, err
}

// Apply is a server-side apply. The object's uid and resourceVersion, where set, are preconditions.
func (o *Objects) Apply(ctx context.Context, c Collection, content *object, options metav1.ApplyOptions) (*object, error) {
	return write(ctx, options.DryRun, func(ctx context.Context) (*object, error) {
		return o.in(c).Apply(ctx, content.GetName(), content, options)
	})
}

// Repeats reports whether a server-side apply was refused for a list that names a variable or a port twice, as kubectl allows.
func Repeats(err error) bool {
	return apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "duplicate entries for key")
}

// Put writes what a server-side apply cannot take. Without a uid it creates the object, and else it replaces the one with that uid.
func (o *Objects) Put(ctx context.Context, c Collection, content *object, manager string) (*object, error) {
	if content.GetUID() == "" {
		return o.create(ctx, c, content, metav1.CreateOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	}
	return o.replace(ctx, c, content, metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
}

func (o *Objects) create(ctx context.Context, c Collection, content *object, options metav1.CreateOptions) (*object, error) {
	return write(ctx, options.DryRun, func(ctx context.Context) (*object, error) { return o.in(c).Create(ctx, content, options) })
}

// replace sets an object's labels, annotations and content by a JSON patch. Unlike an update, that needs no further right.
func (o *Objects) replace(ctx context.Context, c Collection, content *object, options metav1.PatchOptions) (*object, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	operations := []operation{{"add", "/metadata/labels", content.GetLabels()}, {"add", "/metadata/annotations", content.GetAnnotations()}}
	if uid := content.GetUID(); uid != "" {
		operations = append(operations, operation{"test", "/metadata/uid", uid})
	}
	for key, value := range content.Object {
		if key != "metadata" && key != "status" {
			operations = append(operations, operation{"add", "/" + key, value})
		}
	}
	patch, _ := json.Marshal(operations) // it was read from JSON
	return write(ctx, options.DryRun, func(ctx context.Context) (*object, error) {
		return o.in(c).Patch(ctx, content.GetName(), types.JSONPatchType, patch, options)
	})
}

// Delete deletes the object that was read, and none that has taken its name since. One that is gone counts as deleted.
func (o *Objects) Delete(ctx context.Context, c Collection, read metav1.Object, propagation metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(read.GetUID())), PropagationPolicy: &propagation}
	err := retrying(ctx, func() error { return o.in(c).Delete(ctx, read.GetName(), options) })
	if apierrors.IsNotFound(err) {
		return nil
	}
	if apierrors.IsConflict(err) {
		if now, getErr := o.Get(ctx, c, read.GetName()); getErr == nil && (now == nil || now.GetUID() != read.GetUID()) {
			return nil
		}
	}
	return err
}

// Log opens a container's log. Only the context limits how long it stays open.
func (o *Objects) Log(ctx context.Context, namespace, pod string, options corev1.PodLogOptions) (io.ReadCloser, error) {
	return logOf(o.streams, namespace, pod, &options).Stream(ctx)
}

func logOf(client rest.Interface, namespace, pod string, options *corev1.PodLogOptions) *rest.Request {
	request := client.Get().AbsPath("/api/v1/namespaces", namespace, "pods", pod, "log").SetHeader("Accept", "*/*")
	parameters, _ := queryparams.Convert(options) // it is a pointer to a struct
	for name := range parameters {
		request.Param(name, parameters.Get(name))
	}
	return request
}
