package live

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	apiversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// Objects reads and writes single objects. It repeats a request that met a passing fault, and each of its writes is safe to repeat.
type Objects struct {
	api dynamic.Interface
	// streams has no time limit.
	streams   rest.Interface
	discovery *discovery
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
func (c *Connection) Objects(ctx context.Context) (*Objects, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.Config))
	if err != nil {
		return nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	unlimited := dynamic.ConfigFor(c.Config)
	unlimited.Timeout = 0
	streams, _ := rest.UnversionedRESTClientFor(unlimited) // the same config has just made a client
	found, err := discover(ctx, client)
	return &Objects{api: c.Dynamic, streams: streams, discovery: found}, err
}

// Find asks discovery where the objects of a kind are, and drops the namespace if the kind has none.
// It returns nil if the server does not serve the kind in this version.
func (o *Objects) Find(ctx context.Context, kind schema.GroupVersionKind, namespace string) (*Collection, error) {
	apiVersion := kind.GroupVersion().String()
	if !slices.ContainsFunc(o.discovery.groups, func(g metav1.APIGroup) bool {
		return slices.ContainsFunc(g.Versions, func(v metav1.GroupVersionForDiscovery) bool { return v.GroupVersion == apiVersion })
	}) {
		return nil, nil
	}
	resources, err := o.discovery.resourcesOf(ctx, apiVersion)
	for _, r := range resources {
		if r.Kind == kind.Kind && !strings.Contains(r.Name, "/") {
			if !r.Namespaced {
				namespace = ""
			}
			return &Collection{kind.GroupVersion().WithResource(r.Name), namespace}, nil
		}
	}
	return nil, err
}

// Minor returns the server's minor version.
func (o *Objects) Minor(ctx context.Context) (int, error) {
	var info apiversion.Info
	if err := o.discovery.get(ctx, "/version", &info, func() bool { return info.GitVersion != "" }); err != nil {
		return 0, err
	}
	parsed, err := version.ParseGeneric(info.GitVersion)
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
	return o.api.Resource(c.Resource).Namespace(c.Namespace)
}

// Get returns nil if the API server says that there is no such object.
func (o *Objects) Get(ctx context.Context, c Collection, name string) (found *unstructured.Unstructured, err error) {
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
func (o *Objects) List(ctx context.Context, c Collection, options metav1.ListOptions) (items []*unstructured.Unstructured, err error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return o.in(c).List(ctx, options)
	})
	err = retrying(ctx, func() error {
		items = nil
		return pages.EachListItem(ctx, options, func(item runtime.Object) error {
			items = append(items, item.(*unstructured.Unstructured))
			return nil
		})
	})
	return items, err
}

// Absent is a resourceVersion that no object has. The server creates an object that is applied with it, and refuses to change one.
const Absent = "1"

// Apply is a server-side apply. The object's uid and resourceVersion, where set, are preconditions.
func (o *Objects) Apply(
	ctx context.Context, c Collection, object *unstructured.Unstructured, options metav1.ApplyOptions,
) (stored *unstructured.Unstructured, err error) {
	err = retrying(ctx, func() error {
		// A write that an interrupt cut short could land after the clean-up has looked.
		stored, err = o.in(c).Apply(context.WithoutCancel(ctx), object.GetName(), object, options)
		// The server answers an unknown field, or a value of the wrong type, with a 500 that no repetition will clear.
		if err != nil && strings.Contains(err.Error(), "failed to create typed patch object") {
			err = apierrors.NewBadRequest(err.Error())
		}
		return err
	})
	return stored, err
}

// Repeats reports whether a server-side apply was refused for a list that names a variable or a port twice, as kubectl allows.
func Repeats(err error) bool {
	return apierrors.IsBadRequest(err) && strings.Contains(err.Error(), "duplicate entries for key")
}

// Put writes what a server-side apply cannot take. Without a uid it creates the object, and else it replaces the labels,
// the annotations and the spec of the object with that uid.
func (o *Objects) Put(
	ctx context.Context, c Collection, object *unstructured.Unstructured, manager string,
) (stored *unstructured.Unstructured, err error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch, err := json.Marshal([]operation{
		{"test", "/metadata/uid", object.GetUID()}, {"add", "/spec", object.Object["spec"]},
		{"add", "/metadata/labels", object.GetLabels()}, {"add", "/metadata/annotations", object.GetAnnotations()},
	})
	if err != nil {
		return nil, err
	}
	uncut := context.WithoutCancel(ctx)
	err = retrying(ctx, func() error {
		if object.GetUID() == "" {
			stored, err = o.in(c).Create(uncut, object, metav1.CreateOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
		} else {
			stored, err = o.in(c).Patch(uncut, object.GetName(), types.JSONPatchType, patch,
				metav1.PatchOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
		}
		return err
	})
	return stored, err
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
	request := o.streams.Get().AbsPath("/api/v1/namespaces", namespace, "pods", pod, "log").SetHeader("Accept", "*/*").
		Param("container", options.Container).Param("previous", strconv.FormatBool(options.Previous)).
		Param("follow", strconv.FormatBool(options.Follow))
	if options.TailLines != nil {
		request.Param("tailLines", strconv.FormatInt(*options.TailLines, 10))
	}
	return request.Stream(ctx)
}
