package live

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/internal/atomicfs"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// pageSize is kubectl's.
const pageSize = 500

// ExportOptions says what to read.
type ExportOptions struct {
	// ForProof reads what prove needs, from every namespace, in place of what check needs.
	ForProof bool
	snapshot.Needs
	// Table says which kinds are routes.
	Table *kinds.Table
	// Env names the variables to read from running containers.
	Env []string
}

// ExportResult says how an export went.
type ExportResult struct {
	Objects, Lists int
	// Failures has a line for each list or probe that could not be read.
	Failures []string
	// Notes has the same for what would only explain or refine a result.
	Notes []string
}

// Export reads the cluster into a new directory, which appears whole or not at
// all. It goes on past what it may not read. No Secret value reaches the disk.
func (c *Connection) Export(ctx context.Context, dir string, options ExportOptions) (*ExportResult, error) {
	e := &exporter{Connection: c, options: options, redacted: true}
	err := atomicfs.NewDir(ctx, dir, func(scratch string) error {
		e.store = diskStore(scratch)
		return e.run(ctx)
	})
	return &e.result, err
}

type exporter struct {
	*Connection
	options   ExportOptions
	store     store
	redacted  bool
	client    rest.Interface
	discovery *discovery
	result    ExportResult
	// interrupted is set if a list failed in a way that may pass.
	interrupted bool
}

func (e *exporter) run(ctx context.Context) error {
	var err error
	if e.client, err = rest.UnversionedRESTClientFor(dynamic.ConfigFor(e.Config)); err != nil {
		return fmt.Errorf("using the kubeconfig: %w", err)
	}
	if e.discovery, err = discover(ctx, e.client); err != nil {
		return err
	}
	for _, f := range e.options.folders() {
		if err := e.exportFolder(ctx, f); err != nil {
			return err
		}
	}
	return cmp.Or(e.writeDiscovery(ctx), ctx.Err())
}

func (e *exporter) note(what string, failure error) {
	e.result.Notes = append(e.result.Notes, what+": "+describeError(failure))
}

func (e *exporter) exportFolder(ctx context.Context, f folder) error {
	// Names come from manifests, and become paths.
	if f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return fmt.Errorf("%q is not a namespace's name: correct it in the expected manifests", f.namespace)
	}
	prober := newProber(e)
	done := map[string]bool{}
	for i, kind := range slices.Concat(f.kinds, f.extras) {
		found, err := e.discovery.find(ctx, kind, e.options.Versions[kind])
		if found != nil {
			kind = snapshot.Kind{Group: found.resource.Group, Name: found.kind}
		}
		stem, extra := path.Join(f.path, url.PathEscape(fileStem(kind))), i >= len(f.kinds)
		if done[stem] || extra && found == nil && err == nil || f.path != "" && found != nil && !found.namespaced {
			continue
		}
		done[stem] = true
		if err == nil {
			// The pages of a list are of one instant, so after any failure it starts again.
			err = retrying(ctx, func() error {
				return e.store.write(stem+".json", func(w io.Writer) error { return e.writeList(ctx, w, found, f.namespace, prober) })
			})
		}
		e.interrupted = e.interrupted || Transient(err) && kind != snapshot.Event
		if err := e.record(ctx, stem, err, e.options.dispensable(kind, extra, err)); err != nil {
			return err
		}
		prober.listed[kind.Name] = prober.listed[kind.Name] || err == nil
	}
	if err := prober.run(ctx, f); err != nil {
		return err
	}
	return writeText(e.store, path.Join(f.path, snapshot.ScopeFile), cmp.Or(f.namespace, snapshot.AllNamespaces))
}

// record writes how one list went. Only a failure to write, or an interrupt, ends the export.
func (e *exporter) record(ctx context.Context, stem string, failure error, dispensable bool) error {
	if _, local := errors.AsType[*fs.PathError](failure); local || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), failure)
	}
	if failure == nil {
		e.result.Lists++
		return writeText(e.store, stem+snapshot.CodeSuffix, "0")
	}
	reason := describeError(failure)
	if dispensable {
		e.note(stem, failure)
	} else {
		e.result.Failures = append(e.result.Failures, stem+": "+reason)
	}
	return errors.Join(writeText(e.store, stem+snapshot.CodeSuffix, "1"), writeText(e.store, stem+snapshot.ErrorSuffix, reason))
}

// writeList writes every page of a kind as one list, an object to a line. A
// kind that the server does not have has no objects, and its file's name says which.
func (e *exporter) writeList(
	ctx context.Context, w io.Writer, kind *served, namespace string, prober *prober,
) error {
	if kind == nil {
		_, err := io.WriteString(w, `{"apiVersion":"v1","kind":"List","items":[]}`+"\n")
		return err
	}
	if e.options.ForProof && driverSettings[kind.kind] == nil {
		count, err := e.streamList(ctx, w, kind)
		e.result.Objects += count
		return err
	}
	if !kind.namespaced {
		namespace = ""
	}
	// The writer keeps its first error, and Flush returns it.
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `{"apiVersion":%q,"kind":%q,"items":[`, kind.resource.GroupVersion().String(), kind.kind+"List")
	count, separator := 0, "\n"
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := e.listPage(ctx, kind, namespace, options)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			prober.observe(&item)
			if e.redacted || e.options.ForProof {
				e.conceal(&item, prober)
			}
			encoded, err := json.Marshal(item.Object)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "%s%s", separator, encoded)
			count, separator = count+1, ",\n"
		}
		if options.Continue = page.GetContinue(); options.Continue == "" {
			break
		}
	}
	e.result.Objects += count
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}

// listPage takes nothing for a page that is not a list of the kind.
func (e *exporter) listPage(
	ctx context.Context, kind *served, namespace string, options metav1.ListOptions,
) (*unstructured.UnstructuredList, error) {
	page, err := e.Dynamic.Resource(kind.resource).Namespace(namespace).List(ctx, options)
	var status apierrors.APIStatus
	_, unsent := errors.AsType[*url.Error](err)
	switch {
	case errors.As(err, &status), unsent, Transient(err), ctx.Err() != nil:
		return nil, cmp.Or(err, ctx.Err())
	case err != nil, page.GetKind() != kind.kind+"List" && page.GetResourceVersion() == "": // a CRD may name its list otherwise
		return nil, errNoList
	}
	return page, nil
}
