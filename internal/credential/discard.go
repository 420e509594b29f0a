package credential

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Discarded says what a successful Discard found.
type Discarded struct {
	// Absent means that there was no stage to delete.
	Absent bool
	// KeptBy names the finalizers that keep the deleted stage, and its token, in the cluster.
	KeptBy []string
}

// Discard deletes a stage that is not the current publication.
func (c *Client) Discard(ctx context.Context, id string) (Discarded, error) {
	s, err := c.readStage(ctx, id)
	switch {
	case errors.Is(err, errNoStage):
		return Discarded{Absent: true}, nil
	case err != nil:
		return Discarded{}, err
	case s.DeletionTimestamp != nil:
		return Discarded{KeptBy: s.Finalizers}, nil
	}
	if err := retryOnStale(func() error { return c.keepFromPublication(ctx, s) }); err != nil {
		return Discarded{}, err
	}
	err = c.stages.remove(ctx, s)
	if apierrors.IsConflict(err) {
		return Discarded{}, conflictf("the stage of delivery %s was replaced, changed or taken up by a publish meanwhile, "+
			"and was not deleted: inspect it before you discard it again", id)
	}
	if err != nil {
		return Discarded{}, err
	}
	return Discarded{KeptBy: s.Finalizers}, nil
}

// keepFromPublication makes sure that the stage is not published, and that no
// publish which has claimed it so far can succeed. That one may be slow or dead:
// a new version of the Secret defeats its write either way.
func (c *Client) keepFromPublication(ctx context.Context, s *stage) error {
	t, err := c.readTarget(ctx)
	switch {
	case err != nil:
		return err
	case t.holds(s.intent.ID):
		return conflictf("delivery %s is the current publication in %s: publish its successor first", s.intent.ID, c.secrets.describe(t.Name))
	case s.claim == nil || s.claim.ResourceVersion != t.ResourceVersion:
		return nil
	}
	// The value is new each time, as it must be: a patch that changes nothing keeps the version.
	_, err = c.secrets.swap(ctx, t, change{Metadata: changedMeta{Annotations: map[string]string{fenceAnnotation: t.ResourceVersion}}})
	return err
}
