package credential

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// fieldManager owns what a delivery writes. Users name it in Argo CD's
// settings, and Flux reverts the fields of any manager that starts with kubectl.
const fieldManager = "krm-harness"

// Client delivers to one target.
type Client struct {
	spec         v1alpha1.CredentialDeliverySpec
	targetDigest string
	stages       resource[corev1.Secret]
	secrets      resource[corev1.Secret]
	deployments  resource[appsv1.Deployment]
}

// Open returns a client for a valid spec, unless the cluster is another one.
func Open(ctx context.Context, api dynamic.Interface, spec v1alpha1.CredentialDeliverySpec) (*Client, error) {
	namespaces := newResource[corev1.Namespace](api, corev1.SchemeGroupVersion.WithResource("namespaces"), "Namespace", "")
	system, err := namespaces.get(ctx, metav1.NamespaceSystem)
	if err != nil {
		return nil, err
	}
	if string(system.UID) != spec.ClusterUID {
		return nil, conflictf("this is cluster %s, and the config's spec.clusterUID is %s: check --kubeconfig and --context", system.UID,
			spec.ClusterUID)
	}
	secrets := corev1.SchemeGroupVersion.WithResource("secrets")
	return &Client{
		spec:         spec,
		targetDigest: TargetDigest(spec),
		stages:       newResource[corev1.Secret](api, secrets, "Secret", spec.StageNamespace),
		secrets:      newResource[corev1.Secret](api, secrets, "Secret", spec.Namespace),
		deployments:  newResource[appsv1.Deployment](api, appsv1.SchemeGroupVersion.WithResource("deployments"), "Deployment", spec.Namespace),
	}, nil
}

// retryOnStale repeats an attempt whose write met a newer version. Each attempt
// reads afresh. Other failures are left to the caller, who can run it all again.
func retryOnStale(attempt func() error) error {
	const attempts = 10
	stale := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.7, Jitter: 1, Steps: attempts}, stale, attempt)
	if stale(err) {
		return fmt.Errorf("another writer came first %d times: %w", attempts, err)
	}
	return err
}

// resource is a typed view of one kind in one namespace. All its errors are requestErrors.
type resource[T any] struct {
	api dynamic.ResourceInterface
	// scope is Kind or Kind/namespace.
	scope string
}

func newResource[T any](api dynamic.Interface, name schema.GroupVersionResource, kind, namespace string) resource[T] {
	if namespace == "" {
		return resource[T]{api: api.Resource(name), scope: kind}
	}
	return resource[T]{api: api.Resource(name).Namespace(namespace), scope: kind + "/" + namespace}
}

func (r resource[T]) describe(name string) string { return r.scope + "/" + name }

func (r resource[T]) get(ctx context.Context, name string) (*T, error) {
	reply, err := r.api.Get(ctx, name, metav1.GetOptions{})
	return decode[T](reply, err, "get "+r.describe(name))
}

func (r resource[T]) list(ctx context.Context, options metav1.ListOptions) ([]T, error) {
	reply, err := r.api.List(ctx, options)
	list, err := decode[struct {
		Items []T `json:"items"`
	}](reply, err, "list "+r.scope)
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (r resource[T]) create(ctx context.Context, name string, object *T) (*T, error) {
	action := "create " + r.describe(name)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, &requestError{action, err}
	}
	reply, err := r.api.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{FieldManager: fieldManager})
	return decode[T](reply, err, action)
}

// change is a JSON merge patch. Unlike an update, it keeps the fields that this
// release's types do not know.
type change struct {
	Metadata changedMeta       `json:"metadata"`
	Data     map[string][]byte `json:"data,omitempty"`
	Spec     changedSpec       `json:"spec,omitzero"`
}

type changedMeta struct {
	ResourceVersion string            `json:"resourceVersion,omitempty"`
	Annotations     map[string]string `json:"annotations,omitempty"`
}

type changedSpec struct {
	Template struct {
		Metadata changedMeta `json:"metadata"`
	} `json:"template"`
}

// swap changes an object only if it is still the version that was read.
func (r resource[T]) swap(ctx context.Context, read metav1.Object, patch change) (*T, error) {
	action := "patch " + r.describe(read.GetName())
	patch.Metadata.ResourceVersion = read.GetResourceVersion()
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, &requestError{action, err}
	}
	reply, err := r.api.Patch(ctx, read.GetName(), types.MergePatchType, body, metav1.PatchOptions{FieldManager: fieldManager})
	return decode[T](reply, err, action)
}

// remove deletes an object only if it is still the version that was read. One
// that is gone already counts as removed.
func (r resource[T]) remove(ctx context.Context, read metav1.Object) error {
	same := metav1.Preconditions{UID: new(read.GetUID()), ResourceVersion: new(read.GetResourceVersion())}
	err := r.api.Delete(ctx, read.GetName(), metav1.DeleteOptions{Preconditions: &same})
	if err != nil && !apierrors.IsNotFound(err) {
		return &requestError{"delete " + r.describe(read.GetName()), err}
	}
	return nil
}

func decode[T any](reply runtime.Unstructured, err error, action string) (*T, error) {
	object := new(T)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(reply.UnstructuredContent(), object)
	}
	if err != nil {
		return nil, &requestError{action, err}
	}
	return object, nil
}
