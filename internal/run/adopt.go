package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/text"
)

var (
	// preparations are what a namespace that is made for a run may hold.
	preparations = []string{"secrets", "configmaps", "events", "events.events.k8s.io"}
	// furnishings are the kinds of which a cluster may put an object into every namespace.
	furnishings = []string{
		"serviceaccounts", "limitranges", "resourcequotas", "networkpolicies.networking.k8s.io",
		"roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io",
	}
)

// vet refuses a namespace that has the run's name and label, unless it is the run's, or was prepared for it.
func (t *trial) vet(ctx context.Context, seen sighting) error {
	if seen.namespace == nil || seen.record != nil || runOf(seen.namespace) != t.id {
		return nil
	}
	if recordOf(seen.namespace) != nil || isSystem(t.namespace) {
		return t.refuseNamespace("it has the marks of the run "+t.id+", and no run has made it", "choose another --id, or another spec.namespace")
	}
	others, err := t.contents(ctx)
	switch {
	case live.Transient(err) || ctx.Err() != nil:
		return err
	case err != nil:
		return t.refuseNamespace("no run has made it, and what it holds cannot be told: "+err.Error(),
			"give this account the right to list it, or let the run make its namespace and name its Secrets in spec.secrets")
	case len(others) > 0:
		return t.refuseNamespace("no run has made it, and it holds "+text.List(others)+", which the clean-up would delete",
			"choose another --id, or another spec.namespace: one that is prepared for a run may hold only Secrets and ConfigMaps")
	}
	return nil
}

func (t *trial) refuseNamespace(message, fix string) error {
	place := finding.Place{Resource: &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Namespace", Name: t.namespace}}
	return t.fail(finding.NamespaceTaken.At(place, message, fix))
}

// contents names what the namespace holds besides preparations, and the furnishings that the default namespace has too.
func (t *trial) contents(ctx context.Context) ([]string, error) {
	collections, err := t.objects.Contents(ctx, t.namespace)
	found := make([][]string, len(collections))
	const atOnce = 8
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, in := range collections {
		resource := in.Resource.GroupResource().String()
		if slices.Contains(preparations, resource) {
			continue
		}
		group.Go(func() error {
			held, err := t.objects.List(ctx, in, metav1.ListOptions{})
			var usual []*object
			if len(held) > 0 && slices.Contains(furnishings, resource) {
				usual, err = t.objects.List(ctx, live.Collection{Resource: in.Resource, Namespace: metav1.NamespaceDefault}, metav1.ListOptions{})
			}
			for _, o := range held {
				isLock := in == leases(t.namespace) && o.GetName() == leaseName
				if !isLock && !slices.ContainsFunc(usual, func(u *object) bool { return u.GetName() == o.GetName() }) {
					found[i] = append(found[i], o.GetKind()+"/"+o.GetName())
				}
			}
			return err
		})
	}
	if err == nil {
		err = group.Wait()
	}
	return slices.Concat(found...), err
}

// adopts reports whether the namespace was prepared for the run, and no push has been applied to it.
func (t *trial) adopts(seen sighting) bool {
	return seen.namespace != nil && runOf(seen.namespace) == t.id && len(appliedKinds(seen.namespace)) == 0 &&
		seen.namespace.GetAnnotations()[renderAnnotation] == ""
}

// expireAdopted gives an expiry to a prepared namespace whose run ends before its first write, and leaves it for the next
// attempt. One that has turned out to hold someone else's objects is not adopted.
func (t *trial) expireAdopted(ctx context.Context, seen sighting) {
	if !t.adopts(seen) || t.DryRun || slices.ContainsFunc(slices.Concat(t.report.Findings, t.findings), func(f finding.Finding) bool {
		return f.Rule == finding.TargetTaken.ID || f.Rule == finding.NamespaceTaken.ID
	}) {
		return
	}
	expires := t.expiry()
	namespace := &object{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	namespace.SetName(t.namespace)
	namespace.SetResourceVersion(seen.namespace.GetResourceVersion())
	// A policy may let the run's account write only to a namespace that enforces a level.
	const enforce = "pod-security.kubernetes.io/enforce"
	namespace.SetLabels(labels.Merge(map[string]string{enforce: "baseline"}, seen.namespace.GetLabels()))
	namespace.SetAnnotations(map[string]string{
		recordAnnotation:           record{Namespace: t.namespace, application: t.application, Installing: true}.String(),
		v1alpha1.ExpiresAnnotation: expires.Format(time.RFC3339),
	})
	if _, err := t.objects.Apply(ctx, namespaces, namespace, metav1.ApplyOptions{FieldManager: apply.Manager(t.id), Force: true}); err != nil {
		t.Progress.Note(t.secrets.Hide(fmt.Sprintf("the namespace %s could not be given an expiry: %v", t.namespace, err)))
		return
	}
	t.report.Expires = expires
	t.Progress.Note(t.adoption() + ", and expires at " + expires.Format(time.RFC3339))
}

func (t *trial) adoption() string {
	return "the namespace " + t.namespace + " is adopted: it goes with the run, with all that is in it"
}

func (t *trial) expiry() time.Time { return t.conn.Now().Add(t.TTL).UTC().Truncate(time.Second) }
