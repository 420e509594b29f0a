package gitops

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Cluster is what a build may ask about the cluster.
type Cluster struct {
	// KubeVersion is such as 1.34.0. If it is empty, helm assumes one.
	KubeVersion string
	// APIVersions are GROUP/VERSION and GROUP/VERSION/KIND, beyond the versions that helm assumes.
	APIVersions []string
	// Inventory may be nil.
	Inventory *inventory.Inventory
}

// stableKinds are those that every supported cluster serves, and that charts ask about. By itself, helm knows only their groups.
var stableKinds = map[string]string{
	"v1":                              "ConfigMap Namespace PersistentVolumeClaim Pod Secret Service ServiceAccount",
	"admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
	"apiextensions.k8s.io/v1":         "CustomResourceDefinition",
	"apiregistration.k8s.io/v1":       "APIService",
	"apps/v1":                         "DaemonSet Deployment ReplicaSet StatefulSet",
	"autoscaling/v1":                  "HorizontalPodAutoscaler",
	"autoscaling/v2":                  "HorizontalPodAutoscaler",
	"batch/v1":                        "CronJob Job",
	"coordination.k8s.io/v1":          "Lease",
	"discovery.k8s.io/v1":             "EndpointSlice",
	"networking.k8s.io/v1":            "Ingress IngressClass NetworkPolicy",
	"node.k8s.io/v1":                  "RuntimeClass",
	"policy/v1":                       "PodDisruptionBudget",
	"rbac.authorization.k8s.io/v1":    "ClusterRole ClusterRoleBinding Role RoleBinding",
	"scheduling.k8s.io/v1":            "PriorityClass",
	"storage.k8s.io/v1":               "CSIDriver StorageClass",
}

// ClusterOf returns what an inventory shows of its cluster.
func ClusterOf(inv *inventory.Inventory) Cluster {
	var apis []string
	for version, kinds := range stableKinds {
		for kind := range strings.FieldsSeq(kinds) {
			apis = append(apis, version, version+"/"+kind)
		}
	}
	for _, kind := range inv.Kinds {
		for version := range strings.FieldsSeq(kind.Versions) {
			apis = append(apis, kind.Group+"/"+version, kind.Group+"/"+version+"/"+kind.Kind)
		}
	}
	slices.Sort(apis)
	return Cluster{KubeVersion: inv.Version().String() + ".0", APIVersions: slices.Compact(apis), Inventory: inv}
}

func (c Cluster) runs(o *manifest.Object) bool {
	return c.Inventory != nil && c.Inventory.Workload(o.Kind(), o.Namespace(), o.Name()) != nil
}

// unserved refuses a declaration in a version that the cluster does not serve, unless the repository brings the kind's CRD.
func (a *application) unserved() error {
	o := a.declaration
	cluster, _ := a.Builder.cluster() // the proof reports an inventory that cannot be read
	if cluster.Inventory == nil ||
		a.known[identity{"apiextensions.k8s.io", "CustomResourceDefinition", "", strings.ToLower(o.Kind()) + "s." + o.Group()}] != nil {
		return nil
	}
	for _, kind := range cluster.Inventory.Kinds {
		versions := strings.Fields(kind.Versions)
		if kind.Group == o.Group() && kind.Kind == o.Kind() && len(versions) > 0 && !slices.Contains(versions, path.Base(o.APIVersion())) {
			return because("set apiVersion: "+o.Group()+"/"+versions[0], "the cluster serves no %s in %s", o.Kind(), o.APIVersion())
		}
	}
	return nil
}

// createNamespace records that the host makes a namespace, or gives it labels. One that exists keeps the labels that it has.
func (a *application) createNamespace(name string, labels map[string]string) error {
	cluster, err := a.Builder.cluster()
	if name == "" || err != nil {
		return err
	}
	all := map[string]string{}
	if cluster.Inventory != nil {
		has, exists := cluster.Inventory.NamespaceLabels(name)
		if exists && len(labels) == 0 {
			return nil
		}
		maps.Copy(all, has)
	}
	maps.Copy(all, labels)
	a.namespace = manifest.New("v1", "Namespace", "", name)
	a.namespace.Pruning = manifest.Untracked
	a.namespace.File, a.namespace.Node.YNode().Line = a.declaration.File, a.declaration.Get("spec").Place().Line
	for _, key := range slices.Sorted(maps.Keys(all)) {
		a.namespace.Get("metadata", "labels", key).SetString(all[key])
	}
	return nil
}
