package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

var errNoList = errors.New("the reply is not a Kubernetes API server's list")

// reader lists one cluster.
type reader struct {
	*Connection
	client    rest.Interface
	discovery *discovery
}

func (c *Connection) newReader(ctx context.Context) (r *reader, err error) {
	config := dynamic.ConfigFor(c.Config)
	// Compressing a list takes the server half as long again, which only a network repays.
	if server, err := url.Parse(config.Host); err == nil && net.ParseIP(server.Hostname()).IsLoopback() {
		config.DisableCompression = true
	}
	// The server's errors come in the form that was asked for.
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	r = &reader{Connection: c}
	if r.client, err = rest.UnversionedRESTClientFor(config); err != nil {
		return nil, fmt.Errorf("using the kubeconfig: %w", err)
	}
	r.discovery, err = discover(ctx, r.client)
	return r, err
}

// path returns where the objects of the kind are, in one namespace or in all.
func (kind *served) path(namespace string) string {
	root := "/apis"
	if kind.resource.Group == "" {
		root = "/api"
	}
	if !kind.namespaced || namespace == "" {
		return path.Join(root, kind.resource.GroupVersion().String(), kind.resource.Resource)
	}
	return path.Join(root, kind.resource.GroupVersion().String(), "namespaces", namespace, kind.resource.Resource)
}

// eachPart visits each item of a list as JSON, or each page as protobuf. The server works on the next page meanwhile.
// With a name, it visits only that object.
func (r *reader) eachPart(ctx context.Context, kind *served, in v1alpha1.InventoryName, mediaType string, visit func([]byte) error) error {
	var which metav1.ListOptions
	if in.Name != "" {
		which.FieldSelector = "metadata.name=" + in.Name
	}
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
		err = retrying(ctx, func() error {
			result := r.client.Get().AbsPath(kind.path(in.Namespace)).SetHeader("Accept", mediaType).
				SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx)
			body, err := result.Raw()
			if err != nil {
				return result.Error() // it has the server's Status
			}
			list, err := split(body, kind, mediaType)
			if page = list; err != nil {
				return err
			}
			// The pager visits only what is an Object.
			for i, item := range list.Items {
				list.Items[i].Object = &runtime.Unknown{Raw: item.Raw}
			}
			return nil
		})
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = pageSize, 1
	return pages.EachListItem(ctx, which, func(part runtime.Object) error { return visit(part.(*runtime.Unknown).Raw) })
}

// split takes nothing for a page that is not a list of the kind.
func split(body []byte, kind *served, mediaType string) (*metav1.List, error) {
	page := &metav1.List{}
	if mediaType == runtime.ContentTypeProtobuf {
		// The lists of all built-in kinds have their metadata in the same field.
		var envelope runtime.Unknown
		message, ok := bytes.CutPrefix(body, []byte("k8s\x00"))
		if !ok || envelope.Unmarshal(message) != nil || envelope.Kind != kind.kind+"List" || len(envelope.Raw) == 0 ||
			page.Unmarshal(envelope.Raw) != nil {
			return nil, errNoList
		}
		page.Items = []runtime.RawExtension{{Raw: envelope.Raw}}
		return page, nil
	}
	// A CRD may name its list otherwise.
	if json.Unmarshal(body, page, unchecked) != nil || page.Kind != kind.kind+"List" && page.ResourceVersion == "" {
		return nil, errNoList
	}
	return page, nil
}

// unchecked spares a search for duplicate keys, which a server does not write.
var unchecked = jsontext.AllowDuplicateNames(true)

type protobufList interface {
	runtime.Object
	Unmarshal([]byte) error
}

// largeLists are read as protobuf, which costs the server a third as much as JSON.
var largeLists = map[string]func() protobufList{
	"Node": func() protobufList { return &corev1.NodeList{} }, "Pod": func() protobufList { return &corev1.PodList{} },
}

// eachObject visits every object of a kind that an inventory is made of, in all namespaces.
func (r *reader) eachObject(ctx context.Context, found *served, kind *inventory.Kind, visit func(inventory.Object) error) error {
	if newList := largeLists[kind.Name]; newList != nil {
		return r.eachPart(ctx, found, kind.Only, runtime.ContentTypeProtobuf, func(page []byte) error {
			list := newList()
			if list.Unmarshal(page) != nil {
				return errNoList
			}
			return meta.EachListItem(list, func(item runtime.Object) error { return visit(item.(inventory.Object)) })
		})
	}
	return r.eachPart(ctx, found, kind.Only, runtime.ContentTypeJSON, func(item []byte) error {
		o := kind.New()
		if json.Unmarshal(item, o, unchecked) != nil {
			return errNoList
		}
		return visit(o)
	})
}
