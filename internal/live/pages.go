package live

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/inventory"
)

var errNoList = errors.New("the reply is not a list from a Kubernetes API server")

// path returns where the objects are, in one namespace or in all.
func (c Collection) path() string {
	root := "/apis"
	if c.Resource.Group == "" {
		root = "/api"
	}
	if root = path.Join(root, c.Resource.GroupVersion().String()); c.Namespace != "" {
		root = path.Join(root, "namespaces", c.Namespace)
	}
	return path.Join(root, c.Resource.Resource)
}

// eachPart visits each item of a list as JSON, or each page as protobuf. The server works on the next page meanwhile.
// With a name, it visits only that object.
func (o *Objects) eachPart(ctx context.Context, kind *served, in v1alpha1.InventoryName, mediaType string, visit func([]byte) error) error {
	var which metav1.ListOptions
	if in.Name != "" {
		which.FieldSelector = "metadata.name=" + in.Name
	}
	var body bytes.Buffer
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (page runtime.Object, err error) {
		err = retrying(ctx, func() error {
			stream, err := o.client.Get().AbsPath(kind.in(in.Namespace).path()).SetHeader("Accept", mediaType).
				SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
			if err != nil {
				return err
			}
			defer stream.Close()
			body.Reset()
			if _, err := body.ReadFrom(stream); err != nil {
				return fmt.Errorf("%s: %w", cutShort, err)
			}
			list, err := split(body.Bytes(), kind, mediaType)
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

// split takes nothing for a page that is not a list of the kind. The page shares no memory with the body.
func split(body []byte, kind *served, mediaType string) (*metav1.List, error) {
	page := &metav1.List{}
	if mediaType == runtime.ContentTypeProtobuf {
		// Every list has its metadata in the first field, which is the only one of a RawExtension.
		var envelope runtime.Unknown
		var metadata runtime.RawExtension
		message, ok := bytes.CutPrefix(body, []byte("k8s\x00"))
		if !ok || envelope.Unmarshal(message) != nil || envelope.Kind != kind.kind+"List" || len(envelope.Raw) == 0 ||
			metadata.Unmarshal(envelope.Raw) != nil || page.ListMeta.Unmarshal(metadata.Raw) != nil {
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

// eachOf returns what visits the items of a protobuf page. Those of the next page take their place.
func eachOf[T any](items *[]T, unmarshal func([]byte) error, visit func(inventory.Object) error) func([]byte) error {
	return func(page []byte) (err error) {
		if *items = (*items)[:0]; unmarshal(page) != nil {
			return errNoList
		}
		for i := 0; i < len(*items) && err == nil; i++ {
			err = visit(any(&(*items)[i]).(inventory.Object))
		}
		return err
	}
}

// eachObject visits every object of a kind that an inventory is made of, in all namespaces.
func (o *Objects) eachObject(ctx context.Context, found *served, kind *inventory.Kind, visit func(inventory.Object) error) error {
	// The large lists are read as protobuf, which costs the server a third as much as JSON.
	switch nodes, pods := new(corev1.NodeList), new(corev1.PodList); kind.Name {
	case "Node":
		return o.eachPart(ctx, found, kind.Only, runtime.ContentTypeProtobuf, eachOf(&nodes.Items, nodes.Unmarshal, visit))
	case "Pod":
		return o.eachPart(ctx, found, kind.Only, runtime.ContentTypeProtobuf, eachOf(&pods.Items, pods.Unmarshal, visit))
	}
	return o.eachPart(ctx, found, kind.Only, runtime.ContentTypeJSON, func(item []byte) error {
		decoded := kind.New()
		if json.Unmarshal(item, decoded, unchecked) != nil {
			return errNoList
		}
		return visit(decoded)
	})
}
