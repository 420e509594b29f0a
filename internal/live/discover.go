package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// served is a kind as one server offers it.
type served struct {
	resource   schema.GroupVersionResource
	kind       string
	namespaced bool
	// stored is set if the server keeps the objects in the usual way.
	stored bool
}

// in returns the kind's objects in a namespace, if it has them.
func (s *served) in(namespace string) Collection {
	if !s.namespaced {
		namespace = ""
	}
	return Collection{s.resource, namespace}
}

// discovery asks a server for its kinds, one group version at a time and only
// as needed. client-go's discovery client would link in every typed API.
type discovery struct {
	client    rest.Interface
	groups    []metav1.APIGroup
	resources map[string][]metav1.APIResource
}

func discover(ctx context.Context, client rest.Interface) (*discovery, error) {
	d := &discovery{client: client, resources: map[string][]metav1.APIResource{}}
	var list metav1.APIGroupList
	if err := d.get(ctx, "/apis", &list, func() bool { return list.Kind == "APIGroupList" }); err != nil {
		return nil, unreachable{err}
	}
	core := metav1.GroupVersionForDiscovery{GroupVersion: "v1", Version: "v1"}
	d.groups = list.Groups
	d.groups = append(d.groups, metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{core}, PreferredVersion: core})
	return d, nil
}

// unreachable is the failure of the first request.
type unreachable struct{ cause error }

func (e unreachable) Error() string {
	return fmt.Sprintf("reaching the cluster: %s: check the kubeconfig, its context and its credentials", describeError(e.cause))
}

func (e unreachable) Unwrap() error { return e.cause }

// get reads a document. A proxy's empty answer would pass for a server that has no kinds, so it must be genuine.
func (d *discovery) get(ctx context.Context, path string, into any, genuine func() bool) error {
	return retrying(ctx, func() error {
		// Unlike DoRaw, Do marks a body that was cut, and keeps the server's Status.
		result := d.client.Get().AbsPath(path).Do(ctx)
		if body, err := result.Raw(); err == nil && (json.Unmarshal(body, into) != nil || !genuine()) {
			return errGarbled
		}
		return result.Error()
	})
}

func (d *discovery) version(ctx context.Context) (string, error) {
	var info version.Info
	err := d.get(ctx, "/version", &info, func() bool { return info.GitVersion != "" })
	return info.GitVersion, err
}

// exactly is find for a kind in one version.
func (d *discovery) exactly(ctx context.Context, kind schema.GroupVersionKind) (*served, error) {
	named, wanted := snapshot.Kind{Group: kind.Group, Name: kind.Kind}, kind.GroupVersion().String()
	if !slices.Contains(d.candidates(named, wanted), wanted) {
		return nil, nil
	}
	resources, err := d.resourcesOf(ctx, wanted)
	for _, r := range resources {
		if r.Kind == kind.Kind && !strings.Contains(r.Name, "/") {
			return &served{kind.GroupVersion().WithResource(r.Name), r.Kind, r.Namespaced, r.StorageVersionHash != ""}, nil
		}
	}
	return nil, err
}

// find returns how a kind is served, in the wanted apiVersion if it can be. It
// returns nil and no error only if the server is known not to have the kind.
func (d *discovery) find(ctx context.Context, kind snapshot.Kind, wanted string) (*served, error) {
	var failure error
	for _, apiVersion := range d.candidates(kind, wanted) {
		resources, err := d.resourcesOf(ctx, apiVersion)
		failure = cmp.Or(failure, err)
		for _, r := range resources {
			offered := snapshot.NewKind(apiVersion, r.Kind)
			names := func(word string) bool { return (snapshot.Kind{Group: offered.Group, Name: word}).Matches(kind) }
			switch {
			case strings.Contains(r.Name, "/"):
			case offered.Matches(kind):
				resource := schema.FromAPIVersionAndKind(apiVersion, r.Kind).GroupVersion().WithResource(r.Name)
				return &served{resource, r.Kind, r.Namespaced, r.StorageVersionHash != ""}, nil
			case slices.ContainsFunc(slices.Concat(r.ShortNames, r.Categories, []string{r.Name, r.SingularName}), names):
				// An export does not say what else its kinds are called, so a check would find none under this word.
				failure = fmt.Errorf("%s stands for %s on this server: write that in the model", kind.Name,
					schema.GroupKind{Group: offered.Group, Kind: r.Kind})
			}
		}
	}
	return nil, failure
}

// candidates returns the group versions that may have a kind, the best first.
func (d *discovery) candidates(kind snapshot.Kind, wanted string) []string {
	var versions []string
	for _, group := range d.groups {
		if group.Name != kind.Group && (kind.Recognized() || holdsMetrics(group)) {
			continue
		}
		versions = append(versions, group.PreferredVersion.GroupVersion)
		for _, version := range group.Versions {
			versions = append(versions, version.GroupVersion)
		}
	}
	if slices.Contains(versions, wanted) {
		return slices.Insert(versions, 0, wanted)
	}
	return versions
}

func (d *discovery) resourcesOf(ctx context.Context, apiVersion string) ([]metav1.APIResource, error) {
	if resources, ok := d.resources[apiVersion]; ok {
		return resources, nil
	}
	location := "/apis/" + apiVersion
	if apiVersion == "v1" {
		location = "/api/v1"
	}
	var list metav1.APIResourceList
	if err := d.get(ctx, location, &list, func() bool { return list.Kind == "APIResourceList" }); err != nil {
		return nil, err
	}
	d.resources[apiVersion] = list.APIResources
	return list.APIResources, nil
}

// describeError words an error as kubectl does, without any object that it quotes.
func describeError(err error) string {
	if reason := apierrors.ReasonForError(err); reason != metav1.StatusReasonUnknown {
		return snapshot.QuoteError(fmt.Sprintf("Error from server (%s): %v", reason, err))
	}
	return snapshot.QuoteError("error: " + err.Error())
}
