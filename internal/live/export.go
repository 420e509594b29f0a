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

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/atomicfs"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// pageSize is twice kubectl's. etcd counts the rest of a list for every page, and larger pages take much memory.
const pageSize = 1000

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
	e := &exporter{options: options, redacted: true}
	err := atomicfs.NewDir(ctx, dir, func(scratch string) error {
		e.store = diskStore(scratch)
		return e.run(ctx, c)
	})
	return &e.result, err
}

type exporter struct {
	*Objects
	options  ExportOptions
	store    store
	redacted bool
	result   ExportResult
	// interrupted is set if a list failed in a way that may pass.
	interrupted bool
}

func (e *exporter) run(ctx context.Context, c *Connection) (err error) {
	if e.Objects, err = c.Objects(ctx); err != nil {
		return err
	}
	for _, f := range e.options.folders() {
		if err := e.exportFolder(ctx, f); err != nil {
			return err
		}
	}
	// A live check asks only about the kinds that it has listed.
	server := e.describeServer(ctx, e.redacted, e.note)
	return cmp.Or(e.store.write(discoveryFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(server) }), ctx.Err())
}

func (e *exporter) note(what string, failure error) {
	e.result.Notes = append(e.result.Notes, what+": "+describeError(failure))
}

func (e *exporter) exportFolder(ctx context.Context, f folder) error {
	// Names come from manifests, and become paths.
	if f.namespace != "" && len(validation.IsDNS1123Label(f.namespace)) > 0 {
		return fmt.Errorf("%q is not the name of a namespace: correct it in the expected manifests", f.namespace)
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
			// The pages of a list are of one instant, so one that expired starts again.
			err = retry.OnError(retry.DefaultBackoff, expired, func() error {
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
func (e *exporter) writeList(ctx context.Context, w io.Writer, kind *served, namespace string, prober *prober) (err error) {
	if kind == nil {
		_, err := io.WriteString(w, `{"apiVersion":"v1","kind":"List","items":[]}`+"\n")
		return err
	}
	// The writer keeps its first error, and Flush returns it.
	out, apiVersion := bufio.NewWriterSize(w, 64<<10), kind.resource.GroupVersion().String()
	fmt.Fprintf(out, `{"apiVersion":%q,"kind":%q,"items":[`, apiVersion, kind.kind+"List")
	count, separator := 0, "\n"
	write := func(item any) error {
		encoded, err := json.Marshal(item)
		fmt.Fprintf(out, "%s%s", separator, encoded)
		count, separator = count+1, ",\n"
		return err
	}
	if read := inventory.KindNamed(kind.kind); e.options.ForProof {
		err = e.eachObject(ctx, kind, read, func(o inventory.Object) error { return write(read.Strip(o)) })
	} else {
		err = e.eachPart(ctx, kind, v1alpha1.InventoryName{Namespace: namespace}, runtime.ContentTypeJSON, func(text []byte) error {
			item := &unstructured.Unstructured{}
			if utiljson.Unmarshal(text, &item.Object) != nil {
				return errNoList
			}
			item.SetGroupVersionKind(kind.resource.GroupVersion().WithKind(kind.kind))
			if prober.observe(item); e.redacted {
				prober.secrets.HideInStatus(item.Object, !kinds.IsBuiltin(kind.resource.Group, kind.kind), prober.withheld(item))
				redact.Object(item.Object)
			}
			return write(item.Object)
		})
	}
	if err != nil {
		return err
	}
	e.result.Objects += count
	fmt.Fprint(out, "\n]}\n")
	return out.Flush()
}
