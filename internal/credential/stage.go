package credential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxStages is how many stages one target may have.
const MaxStages = 128

var errFull = fmt.Errorf("the target has its limit of %d stages: discard some of those that `krm-harness credential list` shows", MaxStages)

// Stage stores a valid request, unless it is stored already.
func (c *Client) Stage(ctx context.Context, request Request) (Intent, error) {
	intent := request.intent(c.targetDigest)
	return intent, retryOnStale(func() error {
		s, err := c.readStage(ctx, intent.ID)
		if errors.Is(err, errNoStage) {
			s, err = c.createStage(ctx, request, intent)
		}
		if err != nil {
			return err
		}
		if s.intent != intent {
			return conflictf("delivery %s is already staged with another %s: repeat the first call exactly, or use a new id",
				intent.ID, strings.Join(s.intent.differences(intent), " and another "))
		}
		if err := s.refuseIfDiscarded(); err != nil {
			return err
		}
		return c.withdrawIfOverLimit(ctx, s)
	})
}

func (c *Client) createStage(ctx context.Context, request Request, intent Intent) (*stage, error) {
	existing, err := c.listStages(ctx, "")
	if err != nil {
		return nil, err
	}
	// The easy mistake is the old token as --previous, and the current publication keeps its stage.
	for _, other := range existing {
		if flag := request.flagRevealing(other.Data[tokenKey]); flag != "" {
			return nil, conflictf("%s holds the token of another stage, and would be printed and stored: give an id that is not a secret, "+
				"as `krm-harness credential list` shows them", flag)
		}
	}
	secret := newStageSecret(intent, request.Token)
	// A twin of this call may have just taken the last place.
	others := slices.DeleteFunc(existing, func(s corev1.Secret) bool { return s.Name == secret.Name })
	if len(others) >= MaxStages {
		return nil, errFull
	}
	created, err := c.stages.create(ctx, secret.Name, secret)
	if err != nil {
		return nil, err
	}
	return c.openStage(created)
}

// withdrawIfOverLimit settles a race for the last places. It counts the stages
// as they were at the instant when this one was created, which gives every racer,
// and every repeat of the call, the same answer.
func (c *Client) withdrawIfOverLimit(ctx context.Context, s *stage) error {
	if s.claim != nil {
		return nil
	}
	then, err := c.listStages(ctx, s.ResourceVersion)
	switch {
	case apierrors.IsResourceExpired(err) || apierrors.IsGone(err):
		// The server keeps only minutes of history, and a stage that old is in no race.
		return nil
	case err != nil || len(then) <= MaxStages:
		return err
	}
	if err := c.stages.remove(ctx, s); err != nil {
		return err
	}
	return errFull
}

// listStages returns the target's stages at a resourceVersion, or now.
func (c *Client) listStages(ctx context.Context, version string) ([]corev1.Secret, error) {
	options := metav1.ListOptions{LabelSelector: stageLabel + "=" + stageLabelValue(c.targetDigest)}
	if version != "" {
		options.ResourceVersion, options.ResourceVersionMatch = version, metav1.ResourceVersionMatchExact
	}
	return c.stages.list(ctx, options)
}

// Inspect returns the intent of one stage.
func (c *Client) Inspect(ctx context.Context, id string) (Intent, error) {
	s, err := c.readStage(ctx, id)
	if err != nil {
		return Intent{}, err
	}
	return s.intent, nil
}

// Page is some of a target's intents, in the order of their ids.
type Page struct {
	Items []Intent `json:"items"`
	// Next is the id to list after, and empty on the last page.
	Next string `json:"next,omitempty"`
}

// List returns the first intents whose ids sort after the given one, which need
// not be staged. The limit must be positive.
func (c *Client) List(ctx context.Context, after string, limit int) (Page, error) {
	secrets, err := c.listStages(ctx, "")
	if err != nil {
		return Page{}, err
	}
	if after != "" {
		secrets = slices.DeleteFunc(secrets, func(s corev1.Secret) bool { return s.Name <= stagePrefix+after })
	}
	slices.SortFunc(secrets, func(a, b corev1.Secret) int { return strings.Compare(a.Name, b.Name) })
	page := Page{Items: []Intent{}}
	for i := range min(limit, len(secrets)) {
		s, err := c.openStage(&secrets[i])
		if err != nil {
			return Page{}, err
		}
		page.Items = append(page.Items, s.intent)
	}
	if len(secrets) > limit {
		page.Next = page.Items[limit-1].ID
	}
	return page, nil
}
