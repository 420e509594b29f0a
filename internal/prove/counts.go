package prove

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// objectCounts says which kinds of workload make an object that a quota can count, in which phase.
var objectCounts = []struct {
	name  corev1.ResourceName
	kinds [2][]string
}{
	{"count/controllerrevisions.apps", [2][]string{{workload.DaemonSet, workload.StatefulSet}, {workload.DaemonSet, workload.StatefulSet}}},
	{"count/cronjobs.batch", [2][]string{{workload.CronJob}}},
	{"count/daemonsets.apps", [2][]string{{workload.DaemonSet}}},
	{"count/deployments.apps", [2][]string{{workload.Deployment}}},
	{"count/jobs.batch", [2][]string{{workload.Job, workload.CronJob}}},
	{"count/replicasets.apps", [2][]string{{workload.Deployment, "ReplicaSet"}, {workload.Deployment}}},
	{"count/replicationcontrollers", [2][]string{{"ReplicationController"}}},
	{"count/statefulsets.apps", [2][]string{{workload.StatefulSet}}},
	{corev1.ResourceReplicationControllers, [2][]string{{"ReplicationController"}}},
}

// countObjects holds the workloads themselves to a quota. Its status includes those whose pods
// the inventory has, and may include the others.
func (m *model) countObjects(quota v1alpha1.InventoryQuota, units []*unit) {
	for _, count := range objectCounts {
		hard, bounded := quota.Spec.Hard[count.name]
		status := quota.Used[count.name]
		used, need := status.Value(), int64(0)
		for _, p := range phases {
			for _, u := range units {
				if slices.Contains(count.kinds[p], u.Kind) && u.classIn(p) != nil && (u.Kind != workload.CronJob || !u.Suspended || count.name != "count/jobs.batch") {
					if need++; p == install && u.installed {
						used = max(0, used-1)
					}
				}
			}
			if !bounded || need == 0 || need+used <= hard.Value() {
				continue
			}
			short := problem{
				message: fmt.Sprintf("the run needs %d of %s, and ResourceQuota %s allows %s with %d in use", need, count.name, quota.Name, &hard, used),
				fix:     fmt.Sprintf("raise %s to %d", count.name, need+used),
			}
			if need > hard.Value() {
				m.barriers[p] = append(m.barriers[p], short)
			} else {
				m.doubts = append(m.doubts, doubt{problem: short, from: p})
			}
			break
		}
	}
}

// tally counts a manifest that is no workload under each name by which a quota can bound it.
func (c *cluster) tally(o *manifest.Object, namespace string) {
	resource, _ := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Group: o.Group(), Kind: o.Kind()})
	names := []string{"count/" + resource.GroupResource().String()}
	if o.Is("ConfigMap", "PersistentVolumeClaim", "Secret", "Service") {
		names = append(names, resource.Resource)
	}
	if o.Is("Service") && o.Get("spec", "type").String() == string(corev1.ServiceTypeLoadBalancer) {
		names = append(names, string(corev1.ResourceServicesLoadBalancers))
	}
	for _, name := range names {
		c.objects[v1alpha1.InventoryName{Namespace: namespace, Name: name}]++
	}
}

// doubtOtherObjects finds a quota that is sure to refuse some manifest that is no workload. The pods may or may not need it.
func (m *model) doubtOtherObjects(quota v1alpha1.InventoryQuota) {
	for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
		hard, need := quota.Spec.Hard[name], m.objects[v1alpha1.InventoryName{Namespace: quota.Namespace, Name: string(name)}]
		if need > hard.Value() {
			m.doubts = append(m.doubts, doubt{problem: problem{
				message: fmt.Sprintf("the manifests have %d of %s, and ResourceQuota %s allows %s, so not all are created", need, name, quota.Name, &hard),
				fix:     fmt.Sprintf("raise %s to at least %d", name, need),
			}})
		}
	}
}
