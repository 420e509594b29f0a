package live

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// DryRun is a v1alpha1.DryRunner. It tries the writes side by side, and the server stores none of them.
func (c *Connection) DryRun(ctx context.Context, writes []v1alpha1.DryRun) error {
	const atOnce = 16
	r, err := c.newReader(ctx)
	if err != nil {
		return err
	}
	var secrets redact.Secrets
	var tries errgroup.Group
	tries.SetLimit(atOnce)
	for i := range writes {
		w, object := &writes[i], &unstructured.Unstructured{}
		if object.UnmarshalJSON(w.Object) != nil {
			w.Skipped = "it is no object that a server could read"
			continue
		}
		if secrets.Public(object.GetName(), object.GetNamespace()); object.GetKind() == "Secret" {
			secrets.AddSecret(object.Object)
		}
		if api := r.collectionOf(ctx, w, object); api != nil {
			tries.Go(func() error { return judge(w, try(ctx, api, w, object)) })
		}
	}
	err = tries.Wait()
	for i, w := range writes {
		writes[i].Refusal, writes[i].Skipped = shorten(secrets.Hide(w.Refusal)), shorten(secrets.Hide(w.Skipped))
	}
	return cmp.Or(ctx.Err(), err)
}

// collectionOf returns where to send a write, or answers it and returns nil.
func (r *reader) collectionOf(ctx context.Context, w *v1alpha1.DryRun, object *unstructured.Unstructured) dynamic.ResourceInterface {
	kind := snapshot.Kind{Group: object.GroupVersionKind().Group, Name: object.GetKind()}
	switch found, err := r.discovery.find(ctx, kind, object.GetAPIVersion()); {
	case err != nil:
		w.Skipped = describeError(err)
	case found == nil || found.resource.GroupVersion().String() != object.GetAPIVersion():
		w.Refusal = fmt.Sprintf("the server has no kind %s in %s", kind.Name, object.GetAPIVersion())
		w.Missing = &v1alpha1.ResourceRef{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
	case !found.stored && !kind.Builtin():
		w.Skipped = "an extension API server answers for " + kind.Name + ", and may not heed a dry run"
	case len(rest.IsValidPathSegmentName(object.GetName()+object.GetNamespace())) > 0 || object.GetName() == "" && !w.Create:
		w.Skipped = "its name cannot be sent to a server"
	case found.namespaced:
		return r.Dynamic.Resource(found.resource).Namespace(cmp.Or(object.GetNamespace(), w.Resource.Namespace, r.Namespace))
	default:
		return r.Dynamic.Resource(found.resource)
	}
	return nil
}

// try creates or applies an object. A server-side apply refuses some changes that kubectl and Helm make: a repeated
// variable, or a switch of strategy that leaves the old one's defaults behind. So it then tries to replace the object's content.
func try(ctx context.Context, api dynamic.ResourceInterface, w *v1alpha1.DryRun, object *unstructured.Unstructured) error {
	const manager = "krm-harness"
	dry := []string{metav1.DryRunAll}
	send := func(write func() (*unstructured.Unstructured, error)) error {
		return retrying(ctx, func() error {
			stored, err := write()
			if err == nil {
				// What a dry run creates gets no version.
				w.Existed = stored.GetResourceVersion() != ""
				w.Stored, err = stored.MarshalJSON()
			} else if strings.Contains(err.Error(), "failed to create typed patch object") {
				return apierrors.NewBadRequest(err.Error()) // the server calls it a 500
			}
			return err
		})
	}
	create := func() (*unstructured.Unstructured, error) {
		return api.Create(ctx, object, metav1.CreateOptions{DryRun: dry, FieldManager: manager})
	}
	// A manifest that was saved from a cluster has what only a server may write.
	object.SetManagedFields(nil)
	object.SetResourceVersion("")
	object.SetUID("")
	if w.Create {
		return send(create)
	}
	applied := send(func() (*unstructured.Unstructured, error) {
		return api.Apply(ctx, object.GetName(), object, metav1.ApplyOptions{DryRun: dry, FieldManager: manager, Force: true})
	})
	repeats := applied != nil && strings.Contains(applied.Error(), "duplicate entries for key")
	if !repeats && !apierrors.IsInvalid(applied) {
		return applied
	}
	replaced := send(func() (*unstructured.Unstructured, error) {
		return api.Patch(ctx, object.GetName(), types.JSONPatchType, replacement(object), metav1.PatchOptions{DryRun: dry, FieldManager: manager})
	})
	if w.Existed = !apierrors.IsNotFound(replaced); repeats && !w.Existed {
		return send(create)
	} else if repeats || replaced == nil {
		return replaced
	}
	return applied
}

// replacement is a JSON patch that sets each part of an object. Unlike an update, it needs no further right.
func replacement(object *unstructured.Unstructured) []byte {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	metadata, _ := object.Object["metadata"].(map[string]any)
	operations := []operation{{"add", "/metadata/labels", metadata["labels"]}, {"add", "/metadata/annotations", metadata["annotations"]}}
	for key, value := range object.Object {
		if key != "metadata" && key != "status" {
			operations = append(operations, operation{"add", "/" + key, value})
		}
	}
	patch, _ := json.Marshal(operations) // it was read from JSON
	return patch
}

var (
	missingRight = regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "[^"]*"(?: in the namespace "([^"]+)")?`)
	// noJudgment matches a refusal of the dry run itself, or of who asks.
	noJudgment = regexp.MustCompile(`does not support dry run|is attempting to grant RBAC permissions`)
	// quotedObject is a whole struct that the server quotes, with its variables.
	quotedObject = regexp.MustCompile(`Invalid value: [\w.&]*[{\[].*[}\]]: `)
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
	words = quotedObject.ReplaceAllString(strings.Join(strings.Fields(words), " "), "")
	refusals := []int32{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge}
	switch right := missingRight.FindStringSubmatch(words); {
	case right != nil && right[3] != "":
		w.Skipped = fmt.Sprintf("the right to %s %s in namespace %s is missing", right[1], right[2], right[3])
	case right != nil:
		w.Skipped = fmt.Sprintf("the right to %s %s is missing", right[1], right[2])
	case apierrors.IsAlreadyExists(err): // admission has passed by then
		w.Existed, w.Skipped = true, words
	case status.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == "namespaces":
		w.Refusal, w.Missing = words, &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Namespace", Name: status.Details.Name}
	case slices.Contains(refusals, status.Code) && !noJudgment.MatchString(words), strings.Contains(words, "denied the request"):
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
