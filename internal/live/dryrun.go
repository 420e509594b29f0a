package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/text"
)

// DryRun is a v1alpha1.DryRunner. It tries the writes side by side, and the server stores none of them.
func (c *Connection) DryRun(ctx context.Context, writes []v1alpha1.DryRun) error {
	const atOnce = 16
	o, err := c.Objects(ctx)
	if err != nil {
		return err
	}
	var secrets redact.Secrets
	var tries errgroup.Group
	tries.SetLimit(atOnce)
	for i := range writes {
		w, content := &writes[i], &object{}
		if content.UnmarshalJSON(w.Object) != nil {
			w.Skipped = "it is not an object that a server could read"
			continue
		}
		if secrets.Public(content.GetName(), content.GetNamespace()); content.GetKind() == "Secret" {
			secrets.AddSecret(content.Object)
		}
		if in := o.collectionOf(ctx, w, content); in != nil {
			tries.Go(func() error {
				stored, err := o.try(ctx, *in, w, content)
				if err != nil {
					return judge(w, err)
				}
				// What a dry run creates gets no version.
				w.Existed = stored.GetResourceVersion() != ""
				w.Stored, err = stored.MarshalJSON()
				return err
			})
		}
	}
	err = tries.Wait()
	for i, w := range writes {
		writes[i].Refusal, writes[i].Skipped = shorten(secrets.Hide(w.Refusal)), shorten(secrets.Hide(w.Skipped))
	}
	return cmp.Or(ctx.Err(), err)
}

// collectionOf returns where to send a write, or answers it and returns nil.
func (o *Objects) collectionOf(ctx context.Context, w *v1alpha1.DryRun, content *object) *Collection {
	kind := content.GroupVersionKind()
	switch found, err := o.discovery.exactly(ctx, kind); {
	case err != nil:
		w.Skipped = describeError(err)
	case found == nil:
		w.Refusal = fmt.Sprintf("the server has no kind %s in %s", kind.Kind, content.GetAPIVersion())
		w.Missing = &v1alpha1.ResourceRef{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
	case !found.stored && !kinds.IsBuiltin(kind.Group, kind.Kind):
		w.Skipped = "an extension API server answers for " + kind.Kind + ", and may not honour a dry run"
	case len(rest.IsValidPathSegmentName(content.GetName()+content.GetNamespace())) > 0 || content.GetName() == "" && !w.Create:
		w.Skipped = "its name cannot be sent to a server"
	default:
		return new(found.in(cmp.Or(content.GetNamespace(), w.Resource.Namespace, o.Namespace)))
	}
	return nil
}

// try creates or applies an object. A server-side apply refuses some changes that kubectl and Helm make: a repeated
// variable, or a switch of strategy that leaves the old one's defaults behind. So it then tries to replace the object's content.
func (o *Objects) try(ctx context.Context, in Collection, w *v1alpha1.DryRun, content *object) (*object, error) {
	const manager = "krm-harness"
	dry := []string{metav1.DryRunAll}
	// A manifest that was saved from a cluster has what only a server may write.
	content.SetManagedFields(nil)
	content.SetResourceVersion("")
	content.SetUID("")
	if !w.Create {
		stored, refusal := o.Apply(ctx, in, content, metav1.ApplyOptions{DryRun: dry, FieldManager: manager, Force: true})
		if !Repeats(refusal) && !apierrors.IsInvalid(refusal) {
			return stored, refusal
		}
		stored, err := o.replace(ctx, in, content, metav1.PatchOptions{DryRun: dry, FieldManager: manager})
		if w.Existed = !apierrors.IsNotFound(err); err != nil && !Repeats(refusal) {
			return nil, refusal
		} else if w.Existed {
			return stored, err
		}
	}
	return o.create(ctx, in, content, metav1.CreateOptions{DryRun: dry, FieldManager: manager})
}

var (
	missingRight = text.Pattern(`cannot (\w+) resource "([^"]+)" in API group "[^"]*"(?: in the namespace "([^"]+)")?`)
	// noJudgment matches a refusal of the dry run itself, or of who asks.
	noJudgment = text.Pattern(`does not support dry run|is attempting to grant RBAC permissions`)
	// quotedObject is a whole struct that the server quotes, with its variables.
	quotedObject = text.Pattern(`Invalid value: [\w.&]*[{\[].*[}\]]: `)
)

// judge fills in the answer to a write that failed. It returns the error if there was no answer.
func judge(w *v1alpha1.DryRun, err error) error {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) || apierrors.IsUnauthorized(err) {
		return err
	}
	status := answer.Status()
	// What follows a first line may be a difference between the object and the live one.
	words := status.Message
	if before, _, isDiff := strings.Cut(words, "\n"); isDiff && !strings.HasPrefix(words, "admission webhook") {
		words = before
	}
	words = quotedObject().ReplaceAllString(strings.Join(strings.Fields(words), " "), "")
	refusals := []int32{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge}
	switch right := missingRight().FindStringSubmatch(words); {
	case right != nil && right[3] != "":
		w.Skipped = fmt.Sprintf("the right to %s %s in namespace %s is missing", right[1], right[2], right[3])
	case right != nil:
		w.Skipped = fmt.Sprintf("the right to %s %s is missing", right[1], right[2])
	case apierrors.IsAlreadyExists(err): // admission has passed by then
		w.Existed, w.Skipped = true, words
	case status.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "namespaces":
		w.Refusal, w.Missing = words, &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Namespace", Name: status.Details.Name}
	case slices.Contains(refusals, status.Code) && !noJudgment().MatchString(words), strings.Contains(words, "denied the request"):
		w.Refusal = words
	default:
		w.Skipped = words
	}
	return nil
}

func shorten(words string) string {
	const longest = 1500
	if runes := []rune(words); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return words
}
