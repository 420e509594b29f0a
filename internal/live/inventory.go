package live

import (
	"cmp"
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/retry"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Inventory reads the cluster, and holds only a few pages of it at a time. Without
// its nodes or pods it fails. Any other kind that it may not list is a failed export.
func (c *Connection) Inventory(ctx context.Context) (whole *inventory.Inventory, err error) {
	// What was reduced of a list that expired cannot be taken back.
	err = retry.OnError(retry.DefaultBackoff, expired, func() error {
		whole, err = c.readInventory(ctx)
		return err
	})
	return whole, err
}

func (c *Connection) readInventory(ctx context.Context) (*inventory.Inventory, error) {
	r, err := c.Objects(ctx)
	if err != nil {
		return nil, err
	}
	b := inventory.NewBuilder()
	lists, listing := errgroup.WithContext(ctx)
	lists.SetLimit(8) // each takes a connection
	for _, kind := range inventory.Kinds {
		if kind.Need == inventory.Unasked {
			continue
		}
		found, err := r.discovery.find(listing, snapshot.Kind{Group: kind.Group, Name: kind.Name}, "")
		lists.Go(func() error {
			taken := 0
			if found != nil {
				err = r.eachObject(listing, found, &kind, func(o inventory.Object) error { taken++; return b.Add(&kind, o) })
			}
			switch {
			case err == nil && found == nil:
			case err == nil:
				b.Listed(&kind)
			case kind.Need == inventory.Essential || taken > 0:
				return unlisted{kind.Name, err}
			default:
				b.Fail(&kind, "", describeError(err))
			}
			return nil
		})
	}
	server := r.describeServer(listing, true, func(string, error) {})
	if err := lists.Wait(); err != nil || ctx.Err() != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := b.AddDiscovery(server); err != nil {
		return nil, err
	}
	return b.Build()
}

// unlisted is the failure of a list that no proof can go without, or that was read in part.
type unlisted struct {
	kind  string
	cause error
}

func (e unlisted) Error() string {
	return fmt.Sprintf("listing the cluster's %s: %s: a proof needs all of them: remove the cause, or pass an export",
		snapshot.ParseKind(e.kind).Resource(), describeError(e.cause))
}

func (e unlisted) Unwrap() error { return e.cause }
