package live

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// Objects reads and writes single objects. It repeats a request that met a passing fault, and each of its writes is safe to repeat.
type Objects struct {
	api       dynamic.Interface
	client    rest.Interface
	discovery *discovery
}

// Collection is the objects of one kind: in a namespace, or, with none, of a cluster-scoped kind.
type Collection struct {
	Resource  schema.GroupVersionResource
	Namespace string
}

// Objects reaches the cluster, and learns its API groups.
func (c *Connection) Objects(ctx context.Context) (*Objects, error) {
	client, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(c.Config))
	if err != nil {
		return nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	found, err := discover(ctx, client)
	return &Objects{api: c.Dynamic, client: client, discovery: found}, err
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
	options.Limit = pageSize
	err = retrying(ctx, func() error {
		for items, options.Continue = nil, ""; ; {
			list, err := o.in(c).List(ctx, options)
			if err != nil {
				return err
			}
			for i := range list.Items {
				items = append(items, &list.Items[i])
			}
			if options.Continue = list.GetContinue(); options.Continue == "" {
				return nil
			}
		}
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

// LogTail returns a container's last lines. Each is whole, so that a Secret value in it can be found.
func (o *Objects) LogTail(ctx context.Context, namespace, pod, container string, lines int) (string, error) {
	const longest = 1 << 20
	body, err := o.client.Get().AbsPath("/api/v1/namespaces", namespace, "pods", pod, "log").SetHeader("Accept", "*/*").
		Param("container", container).Param("tailLines", strconv.Itoa(lines)).Param("limitBytes", strconv.Itoa(longest)).Do(ctx).Raw()
	if err != nil {
		return "", err
	}
	log := string(body)
	if len(log) >= longest {
		log = log[:strings.LastIndexByte(log, '\n')+1]
	}
	return log, nil
}
