package live

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/internal/redact"
)

// page is one part of a list, with its items not yet decoded.
type page struct {
	kind  string
	meta  metav1.ListMeta
	items [][]byte
}

// encoding is a form in which the server sends a list.
type encoding struct {
	mediaType string
	split     func(body []byte) (page, error)
}

var (
	asJSON     = encoding{runtime.ContentTypeJSON, splitJSON}
	asProtobuf = encoding{runtime.ContentTypeProtobuf, splitProtobuf}

	errNoList = errors.New("the reply is not a Kubernetes API server's list")
)

// eachItem visits every object of a kind, in all namespaces. The server
// works on the next page while the items of one are visited.
func (c *Connection) eachItem(ctx context.Context, kind *served, as encoding, visit func(item []byte) error) error {
	config := dynamic.ConfigFor(c.Config)
	// Compressing a list takes the server half as long again, which only a network repays.
	if server, err := url.Parse(config.Host); err == nil && net.ParseIP(server.Hostname()).IsLoopback() {
		config.DisableCompression = true
	}
	// The server's errors come in the form that was asked for.
	statuses := runtime.NewScheme()
	metav1.AddToGroupVersion(statuses, schema.GroupVersion{Version: "v1"})
	config.NegotiatedSerializer = serializer.NewCodecFactory(statuses).WithoutConversion()
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return err
	}
	pages := make(chan page, 1)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(pages)
		for token := ""; ; {
			var p page
			err := retrying(ctx, func() (err error) {
				p, err = fetchPage(ctx, client, kind, as, token)
				return err
			})
			if err != nil {
				return err
			}
			select {
			case pages <- p:
			case <-ctx.Done():
				return ctx.Err()
			}
			if token = p.meta.Continue; token == "" {
				return nil
			}
		}
	})
	group.Go(func() error {
		for p := range pages {
			for _, item := range p.items {
				if err := visit(item); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

func fetchPage(ctx context.Context, client rest.Interface, kind *served, as encoding, token string) (page, error) {
	request := client.Get().AbsPath(listPath(kind.resource)).SetHeader("Accept", as.mediaType).Param("limit", strconv.Itoa(pageSize))
	if token != "" {
		request.Param("continue", token)
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return page{}, err
	}
	body, _ := result.Raw() // its error is the one above
	p, err := as.split(body)
	if err != nil || p.kind != kind.kind+"List" {
		return page{}, errNoList
	}
	return p, nil
}

func listPath(resource schema.GroupVersionResource) string {
	if resource.Group == "" {
		return "/api/" + resource.Version + "/" + resource.Resource
	}
	return "/apis/" + resource.GroupVersion().String() + "/" + resource.Resource
}

func splitJSON(body []byte) (page, error) {
	var list struct {
		Kind     string           `json:"kind"`
		Metadata metav1.ListMeta  `json:"metadata"`
		Items    []jsontext.Value `json:"items"`
	}
	err := json.Unmarshal(body, &list, unchecked)
	p := page{kind: list.Kind, meta: list.Metadata}
	for _, item := range list.Items {
		p.items = append(p.items, item)
	}
	return p, err
}

// unchecked leaves the search for duplicate keys to whoever reads the export.
var unchecked = jsontext.AllowDuplicateNames(true)

// splitProtobuf relies on what the lists of all built-in kinds have in common: their two fields.
func splitProtobuf(body []byte) (p page, err error) {
	const metadataField, itemsField = 1, 2
	var envelope runtime.Unknown
	if message, ok := bytes.CutPrefix(body, []byte("k8s\x00")); !ok || envelope.Unmarshal(message) != nil || len(envelope.Raw) == 0 {
		return p, errNoList
	}
	p.kind = envelope.Kind
	for rest := envelope.Raw; len(rest) > 0 && err == nil; {
		field, wireType, tagSize := protowire.ConsumeTag(rest)
		value, size := protowire.ConsumeBytes(rest[max(tagSize, 0):])
		if tagSize < 0 || size < 0 || wireType != protowire.BytesType {
			return p, errNoList
		}
		switch rest = rest[tagSize+size:]; field {
		case metadataField:
			err = p.meta.Unmarshal(value)
		case itemsField:
			p.items = append(p.items, value)
		}
	}
	return p, err
}

// streamList writes every object of a kind as one redacted list, an object to a line. It is not for Secrets or ConfigMaps.
func (c *Connection) streamList(ctx context.Context, w io.Writer, kind *served) (count int, _ error) {
	// The writer keeps its first error, and Flush returns it.
	out := bufio.NewWriterSize(w, 256<<10)
	fmt.Fprintf(out, `{"apiVersion":%q,"kind":%q,"items":[`, kind.resource.GroupVersion().String(), kind.kind+"List")
	var line bytes.Buffer
	var decoder jsontext.Decoder
	var encoder jsontext.Encoder
	separator := "\n"
	err := c.eachItem(ctx, kind, asJSON, func(item []byte) error {
		line.Reset()
		decoder.Reset(bytes.NewBuffer(item), unchecked)
		encoder.Reset(&line, unchecked)
		if err := redact.CopyJSON(&encoder, &decoder); err != nil {
			return err
		}
		_, err := fmt.Fprintf(out, "%s%s", separator, bytes.TrimSpace(line.Bytes()))
		count, separator = count+1, ",\n"
		return err
	})
	if err != nil {
		return 0, err
	}
	fmt.Fprint(out, "\n]}\n")
	return count, out.Flush()
}
