package harness

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// Scenery is a label for a bound pod that only takes up room. No stand-in watches it, so it stays Pending and costs one write.
const Scenery = "e2e.krm-harness.dev/scenery"

// mirror follows what the stand-ins act on. Polling for it would starve the control plane.
type mirror struct {
	core        rest.Interface
	pods        watched[*corev1.Pod]
	claims      watched[*corev1.PersistentVolumeClaim]
	volumes     watched[*corev1.PersistentVolume]
	nodes       watched[*corev1.Node]
	attachments watched[*storagev1.VolumeAttachment]
	classes     watched[*storagev1.StorageClass]
	drivers     watched[*storagev1.CSIDriver]
	csiNodes    watched[*storagev1.CSINode]
}

func startMirror(t testing.TB, config *rest.Config) *mirror {
	core := protobufClient(t, config, "/api", corev1.SchemeGroupVersion)
	storage := protobufClient(t, config, "/apis", storagev1.SchemeGroupVersion)
	return &mirror{
		core:        core,
		pods:        watch(t, core, "pods", &corev1.Pod{}),
		claims:      watch(t, core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}),
		volumes:     watch(t, core, "persistentvolumes", &corev1.PersistentVolume{}),
		nodes:       watch(t, core, "nodes", &corev1.Node{}),
		attachments: watch(t, storage, "volumeattachments", &storagev1.VolumeAttachment{}),
		classes:     watch(t, storage, "storageclasses", &storagev1.StorageClass{}),
		drivers:     watch(t, storage, "csidrivers", &storagev1.CSIDriver{}),
		csiNodes:    watch(t, storage, "csinodes", &storagev1.CSINode{}),
	}
}

func protobufClient(t testing.TB, config *rest.Config, root string, version schema.GroupVersion) rest.Interface {
	scheme := runtime.NewScheme()
	must(t, errors.Join(corev1.AddToScheme(scheme), storagev1.AddToScheme(scheme), policyv1.AddToScheme(scheme)))
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion, config.ContentType = root, &version, runtime.ContentTypeProtobuf
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	must(t, err)
	return client
}

type apiObject interface {
	runtime.Object
	metav1.Object
}

// watched is the objects of one resource. They are shared, so copy one before changing it.
type watched[T apiObject] struct {
	client   rest.Interface
	resource string
	informer cache.SharedIndexInformer
}

func watch[T apiObject](t testing.TB, client rest.Interface, resource string, example T) watched[T] {
	source := cache.NewFilteredListWatchFromClient(client, resource, "", func(o *metav1.ListOptions) { o.LabelSelector = "!" + Scenery })
	informer := cache.NewSharedIndexInformer(source, example, 0, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
	go informer.RunWithContext(t.Context())
	return watched[T]{client, resource, informer}
}

// get takes a name, or namespace/name, and returns nil if there is no such object.
func (w watched[T]) get(key string) T {
	item, _, _ := w.informer.GetStore().GetByKey(key)
	object, _ := item.(T)
	return object
}

// in returns the objects of a namespace, or with none those of the cluster's scope.
func (w watched[T]) in(namespace string) []T {
	items, _ := w.informer.GetIndexer().ByIndex(cache.NamespaceIndex, namespace)
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i] = item.(T)
	}
	return objects
}

// at aims a request at an object.
func (w watched[T]) at(request *rest.Request, object T) *rest.Request {
	return request.NamespaceIfScoped(object.GetNamespace(), object.GetNamespace() != "").Resource(w.resource).Name(object.GetName())
}

func (w watched[T]) updateStatus(ctx context.Context, object T) error {
	return w.at(w.client.Put(), object).SubResource("status").Body(object).Do(ctx).Error()
}

var errNotYet = errors.New("not yet")

// reconcile calls act for each object that changes, and again a moment later for as long as it fails.
func reconcile[T apiObject](t testing.TB, w watched[T], act func(context.Context, T) error) {
	queue := workqueue.NewTypedDelayingQueue[string]()
	add := func(object any) { queue.Add(cache.MetaObjectToName(object.(T)).String()) }
	_, err := w.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, object any) { add(object) }})
	must(t, err)
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				if item, exists, _ := w.informer.GetStore().GetByKey(key); exists && act(t.Context(), item.(T)) != nil {
					queue.AddAfter(key, 100*time.Millisecond)
				}
				queue.Done(key)
			}
		})
	}
	t.Cleanup(func() {
		queue.ShutDown()
		workers.Wait()
	})
}
