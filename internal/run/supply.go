package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/text"
)

// copiedAnnotation is on a copied Secret, and on the pods that read it, which a new version of its original therefore restarts.
const copiedAnnotation = v1alpha1.Group + "/copied-from"

// supply reads the Secrets of spec.secrets, and refuses the run if a pod needs what nothing will supply.
func (t *trial) supply(
	ctx context.Context, rendered *fn.RenderResult, seen sighting,
) (copies []*manifest.Object, refusals []finding.Finding, _ error) {
	originals := map[string]*object{}
	for _, entry := range rendered.Secrets {
		original, err := t.objects.Get(ctx, live.Core("secrets", entry.Namespace), entry.Name)
		place := finding.Place{Resource: &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Secret", Namespace: entry.Namespace, Name: entry.Name}}
		switch originals[entry.Name] = original; {
		case apierrors.IsForbidden(err):
			refusals = append(refusals, finding.InputUnsupplied.At(place, "spec.secrets names it, and this account may not read it",
				"give the account the right to get it"))
		case err != nil:
			return nil, nil, fmt.Errorf("reading the Secret %s/%s: %w", entry.Namespace, entry.Name, err)
		case original == nil:
			refusals = append(refusals, finding.InputUnsupplied.At(place, "spec.secrets names it, and it does not exist",
				"correct the entry's name, or give it the namespace that the Secret is in"))
		default:
			copies = append(copies, t.copyOf(original))
		}
	}
	for _, need := range rendered.Needs {
		source, copied := originals[need.Name]
		if copied = copied && need.Kind == "Secret"; need.MadeBy != nil && !copied || copied && source == nil {
			continue
		}
		if !copied {
			var err error
			if source, err = t.prepared(ctx, need, seen); apierrors.IsForbidden(err) {
				continue
			} else if err != nil {
				return nil, nil, fmt.Errorf("reading the %s %s: %w", need.Kind, need.Name, err)
			}
		}
		if f, unmet := unsupplied(need, source); unmet && need.Pull {
			t.warnings = append(t.warnings, f)
		} else if unmet {
			refusals = append(refusals, f)
		}
	}
	return copies, refusals, nil
}

// prepared returns what someone has put into the run's namespace to meet a need, or nil. What an earlier push put there is about to go.
func (t *trial) prepared(ctx context.Context, need v1alpha1.Need, seen sighting) (*object, error) {
	if seen.namespace == nil || need.Held {
		return nil, nil
	}
	found, err := t.objects.Get(ctx, live.Core(strings.ToLower(need.Kind)+"s", t.namespace), need.Name)
	if found != nil && apply.Wrote(t.id, found) {
		return nil, nil
	}
	return found, err
}

// unsupplied holds a need to the object that is to meet it, which may be nil.
func unsupplied(need v1alpha1.Need, source *object) (_ finding.Finding, unmet bool) {
	place, name, missing := finding.Place{Resource: &need.UsedBy}, need.Kind+" "+need.Name, need.Keys
	if source != nil {
		held := live.As[corev1.ConfigMap](source)
		missing = slices.DeleteFunc(slices.Clone(missing), func(key string) bool {
			_, plain := held.Data[key]
			_, binary := held.BinaryData[key]
			return plain || binary
		})
	}
	entry := "add `secrets: [{name: " + need.Name + "}]` to the config's spec, or pass --set 'spec.secrets=[{name: " + need.Name + "}]'"
	switch {
	case source != nil || need.Held:
		return finding.InputUnsupplied.At(place, "it needs "+text.List(missing)+" of the "+name+", which has no such key",
			"add the key to the "+name+", or mark the reference optional"), len(missing) > 0
	case need.Pull:
		return finding.PullSecretUnsupplied.At(place, "it pulls with the "+name+", which the run does not have", entry), true
	case need.Kind == "Secret":
		return finding.InputUnsupplied.At(place, "it needs the "+name+", which nothing will supply", entry), true
	}
	return finding.InputUnsupplied.At(place, "it needs the "+name+", which nothing will supply", "add the ConfigMap to the base"), true
}

func awaitsController(needs []v1alpha1.Need) bool {
	return slices.ContainsFunc(needs, func(need v1alpha1.Need) bool {
		return need.MadeBy != nil && !kinds.IsBuiltin(manifest.GroupOf(need.MadeBy.APIVersion), need.MadeBy.Kind)
	})
}

// copyOf takes a Secret's type and data. Its labels and annotations could have a controller pass the copy on.
func (t *trial) copyOf(original *object) *manifest.Object {
	o := manifest.New("v1", "Secret", t.namespace, original.GetName())
	o.Get("metadata", "labels", t.label).SetString(t.id)
	o.Get("metadata", "annotations", copiedAnnotation).SetString(
		original.GetNamespace() + "/" + original.GetName() + "@" + original.GetResourceVersion())
	o.Get("type").SetString(string(live.As[corev1.Secret](original).Type))
	encoded := live.As[corev1.ConfigMap](original).Data
	for _, key := range slices.Sorted(maps.Keys(encoded)) {
		o.Get("data", key).SetString(encoded[key])
	}
	return o
}

// withCopies adds the copies to a pool, each in place of any Secret of its name.
func withCopies(pool, copies []*manifest.Object) []*manifest.Object {
	versions := map[string]string{}
	for _, o := range copies {
		versions[o.Name()] = o.Annotation(copiedAnnotation)
	}
	for _, o := range pool {
		if !o.Is("Deployment", "StatefulSet", "DaemonSet") {
			continue
		}
		var read []string
		for _, input := range manifest.Inputs(o.Template()) {
			if version := versions[input.Name]; version != "" && input.Kind == "Secret" && !input.Pull && !slices.Contains(read, version) {
				read = append(read, version)
			}
		}
		if len(read) > 0 {
			o.Template().Get("metadata", "annotations", copiedAnnotation).SetString(strings.Join(read, " "))
		}
	}
	return append(slices.DeleteFunc(slices.Clone(pool), func(o *manifest.Object) bool {
		return o.Is("Secret") && versions[o.Name()] != "" && o.Namespace() == copies[0].Namespace()
	}), copies...)
}

func (t *trial) readSecretKeys(ctx context.Context, namespace, name string) ([]string, error) {
	found, err := t.objects.Get(ctx, live.Core("secrets", namespace), name)
	if found == nil {
		return nil, cmp.Or(err, errors.New("it does not exist"))
	}
	return slices.Sorted(maps.Keys(live.As[corev1.ConfigMap](found).Data)), nil
}

// readService returns nil if there is no such Service.
func (t *trial) readService(ctx context.Context, namespace, name string) (*corev1.Service, error) {
	found, err := t.objects.Get(ctx, live.Core("services", namespace), name)
	if found == nil {
		return nil, err
	}
	return live.As[corev1.Service](found), nil
}

// readAPIServer returns the API server's endpoints and its Service's address, since a network plugin may see either.
func (t *trial) readAPIServer(ctx context.Context) (addresses []string, _ error) {
	const name = "kubernetes"
	in := live.Collection{Resource: discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), Namespace: metav1.NamespaceDefault}
	found, err := t.objects.List(ctx, in, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	if err != nil {
		return nil, err
	}
	add := func(ips []string, port int32) {
		for _, ip := range ips {
			addresses = append(addresses, net.JoinHostPort(ip, strconv.Itoa(int(port))))
		}
	}
	for _, o := range found {
		slice := live.As[discoveryv1.EndpointSlice](o)
		for _, port := range slices.DeleteFunc(slice.Ports, func(p discoveryv1.EndpointPort) bool { return p.Port == nil }) {
			for _, endpoint := range slice.Endpoints {
				add(endpoint.Addresses, *port.Port)
			}
		}
	}
	if service, _ := t.readService(ctx, metav1.NamespaceDefault, name); service != nil {
		for _, port := range service.Spec.Ports {
			add(service.Spec.ClusterIPs, port.Port)
		}
	}
	return addresses, nil
}
