package live

import (
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// checkKinds are read in this order: Secrets before what may quote them, controllers before their pods, and pods
// before what follows from them. The lists are not of one instant, and so a
// rollout that moves on meanwhile looks less finished, never more.
func checkKinds() []snapshot.Kind {
	return snapshot.ParseKinds("Secret Deployment StatefulSet DaemonSet CronJob Job ReplicaSet HorizontalPodAutoscaler Pod Service " +
		"EndpointSlice Ingress HTTPRoute NetworkPolicy ConfigMap ServiceAccount PersistentVolumeClaim ResourceQuota " +
		"LimitRange PodDisruptionBudget Role RoleBinding Namespace Node PriorityClass StorageClass")
}

// dispensable reports whether an export is whole without a kind that failed so. A proof
// says where it misses storage or running workloads, which an account need not be allowed to see.
func (o ExportOptions) dispensable(kind snapshot.Kind, extra bool, failure error) bool {
	if o.ForProof {
		return apierrors.IsForbidden(failure) && inventory.KindNamed(kind.Name).Need >= inventory.Optional
	}
	return extra && !kind.IsStandardRoute()
}

// folder is the part of an export that comes from one namespace, or from all.
type folder struct {
	// path is empty for the top of the export, which also has what is cluster-scoped.
	path, namespace string
	kinds           []snapshot.Kind
	// extras are read where they are served.
	extras []snapshot.Kind
}

// folders puts the first namespace at the top, and any other in a folder of its name.
func (o ExportOptions) folders() []folder {
	if o.ForProof {
		var f folder
		for _, kind := range inventory.Kinds {
			if kind.Need != inventory.Unasked {
				f.kinds = append(f.kinds, snapshot.Kind{Group: kind.Group, Name: kind.Name})
			}
		}
		return []folder{f}
	}
	whole := folder{kinds: distinct(append(checkKinds(), o.Kinds...)), extras: append(snapshot.Companions(o.Table), snapshot.Event)}
	folders := []folder{whole}
	for i, namespace := range o.Namespaces {
		if i == 0 {
			folders[0].namespace = namespace
		} else {
			folders = append(folders, folder{namespace, namespace, whole.kinds, whole.extras})
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(o.Elsewhere)) {
		folders = append(folders, folder{path: namespace, namespace: namespace, kinds: distinct(o.Elsewhere[namespace])})
	}
	return folders
}

func distinct(all []snapshot.Kind) []snapshot.Kind {
	seen := map[snapshot.Kind]bool{}
	return slices.DeleteFunc(slices.Clone(all), func(kind snapshot.Kind) bool {
		repeated := seen[kind]
		seen[kind] = true
		return repeated
	})
}

// fileStem names a list's files for its kind. A custom kind has its group too,
// since its name need not be unique.
func fileStem(kind snapshot.Kind) string {
	if kind.Builtin() || !kind.Recognized() || kind.IsStandardRoute() {
		return kind.Resource()
	}
	return kind.Resource() + "." + kind.Group
}
