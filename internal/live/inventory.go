package live

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Inventory is what a proof needs of a cluster: one Inventory object, and the
// side files of the kinds that could not be listed.
type Inventory struct{ files []file }

type file struct {
	path    string
	content []byte
}

// Sources returns the inventory as an export, with new readers at each call.
func (i *Inventory) Sources() []load.Source {
	var sources []load.Source
	for _, f := range i.files {
		sources = append(sources, load.Source{Path: f.path, Reader: bytes.NewReader(f.content)})
	}
	return sources
}

// Inventory reads the cluster, and holds only a few pages of it at a time. Without
// its nodes or pods it fails. Any other kind that it may not list is a failed export.
func (c *Connection) Inventory(ctx context.Context) (whole *Inventory, err error) {
	// A page is tried again after a passing fault. What was reduced of a list that expired cannot be taken back.
	err = retry.OnError(retry.DefaultBackoff, expired, func() error {
		whole, err = c.readInventory(ctx)
		return err
	})
	return whole, err
}

func (c *Connection) readInventory(ctx context.Context) (*Inventory, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reducer := &reducingStore{Connection: c, ctx: ctx, stop: cancel, reduction: inventory.NewReduction()}
	err := (&exporter{Connection: c, options: ExportOptions{ForProof: true}, store: reducer}).run(ctx)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	whole, err := reducer.reduction.Finish()
	if err != nil {
		return nil, err
	}
	stored, err := whole.Stored(labels.Everything())
	if err != nil {
		return nil, err
	}
	content, err := json.Marshal(stored)
	return &Inventory{append(reducer.failures, file{path.Join(liveDirectory, "inventory.json"), content})}, err
}

// reducingStore takes an export, and keeps only what a proof needs of each list.
type reducingStore struct {
	*Connection
	ctx context.Context
	// stop ends the export, which would otherwise go on past a list that failed.
	stop      context.CancelCauseFunc
	reduction *inventory.Reduction
	failures  []file
}

func (s *reducingStore) write(name string, fill func(io.Writer) error) error {
	// The two large lists are read as protobuf, which costs the server a third as much as JSON.
	switch name {
	case fileStem(snapshot.Node) + ".json":
		return s.must(reduceAll(s.ctx, s.Connection, "Node", "nodes", s.reduction.AddNode))
	case fileStem(snapshot.Pod) + ".json":
		return s.must(reduceAll(s.ctx, s.Connection, "Pod", "pods", s.reduction.AddPod))
	}
	var content bytes.Buffer
	if err := fill(&content); err != nil {
		return err
	}
	switch name = path.Join(liveDirectory, name); path.Ext(name) {
	case ".json":
		return s.must(s.reduction.AddExport(s.ctx, load.Source{Path: name, Reader: &content}))
	case snapshot.ErrorSuffix:
		s.failures = append(s.failures, file{name, content.Bytes()})
	}
	return nil
}

func (s *reducingStore) must(err error) error {
	if err != nil {
		s.stop(err)
	}
	return err
}

// reduceAll hands on every object of a core kind.
func reduceAll[T any, Message interface {
	*T
	Unmarshal([]byte) error
}](ctx context.Context, c *Connection, kind, resource string, add func(Message) error) error {
	err := c.eachItem(ctx, &served{resource: corev1.SchemeGroupVersion.WithResource(resource), kind: kind}, asProtobuf,
		func(item []byte) error {
			object := Message(new(T))
			if err := object.Unmarshal(item); err != nil {
				return errNoList
			}
			return add(object)
		})
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return unlisted{resource, err}
}

// unlisted is the failure of a list that no proof can go without.
type unlisted struct {
	resource string
	cause    error
}

func (e unlisted) Error() string {
	return fmt.Sprintf("listing the cluster's %s: %s: a proof needs all of them: mend that, or pass an export",
		e.resource, describeError(e.cause))
}

func (e unlisted) Unwrap() error { return e.cause }
