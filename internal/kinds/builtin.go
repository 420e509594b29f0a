package kinds

import (
	"iter"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// builtinKinds lists the kinds that Kubernetes itself stores, by group. A
// leading * marks a cluster-scoped one. kyaml's table misses several of these,
// and its first lookup costs 50 ms.
var builtinKinds = map[string]string{
	"": "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController " +
		"ResourceQuota Secret Service ServiceAccount *ComponentStatus *Namespace *Node *PersistentVolume",
	"admissionregistration.k8s.io": "*MutatingAdmissionPolicy *MutatingAdmissionPolicyBinding *MutatingWebhookConfiguration " +
		"*ValidatingAdmissionPolicy *ValidatingAdmissionPolicyBinding *ValidatingWebhookConfiguration",
	"apiextensions.k8s.io":         "*CustomResourceDefinition",
	"apiregistration.k8s.io":       "*APIService",
	"apps":                         "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
	"autoscaling":                  "HorizontalPodAutoscaler",
	"batch":                        "CronJob Job",
	"certificates.k8s.io":          "PodCertificateRequest *CertificateSigningRequest *ClusterTrustBundle",
	"coordination.k8s.io":          "Lease LeaseCandidate",
	"discovery.k8s.io":             "EndpointSlice",
	"events.k8s.io":                "Event",
	"extensions":                   "DaemonSet Deployment Ingress NetworkPolicy ReplicaSet *PodSecurityPolicy",
	"flowcontrol.apiserver.k8s.io": "*FlowSchema *PriorityLevelConfiguration",
	"internal.apiserver.k8s.io":    "*StorageVersion",
	"networking.k8s.io":            "Ingress NetworkPolicy *IngressClass *IPAddress *ServiceCIDR",
	"node.k8s.io":                  "*RuntimeClass",
	"policy":                       "PodDisruptionBudget *PodSecurityPolicy",
	"rbac.authorization.k8s.io":    "Role RoleBinding *ClusterRole *ClusterRoleBinding",
	"resource.k8s.io":              "ResourceClaim ResourceClaimTemplate *DeviceClass *DeviceTaintRule *ResourceSlice",
	"scheduling.k8s.io":            "PodGroup Workload *PriorityClass",
	"storage.k8s.io":               "CSIStorageCapacity *CSIDriver *CSINode *StorageClass *VolumeAttachment *VolumeAttributesClass",
	"storagemigration.k8s.io":      "*StorageVersionMigration",
}

// builtinTemplates says where Kubernetes' own workloads describe their pods.
var builtinTemplates = map[string][]string{
	"Pod":                   {},
	"Deployment":            {"spec", "template"},
	"StatefulSet":           {"spec", "template"},
	"DaemonSet":             {"spec", "template"},
	"ReplicaSet":            {"spec", "template"},
	"ReplicationController": {"spec", "template"},
	"Job":                   {"spec", "template"},
	"CronJob":               {"spec", "jobTemplate", "spec", "template"},
}

var builtins = func() map[schema.GroupKind]*Info {
	infos := map[schema.GroupKind]*Info{}
	for group, names := range builtinKinds {
		for name := range strings.FieldsSeq(names) {
			kind, clusterScoped := strings.CutPrefix(name, "*")
			info := &Info{Builtin: true, Listed: true, Template: builtinTemplates[kind]}
			info.Group, info.Kind, info.Scope, info.Complete = group, kind, scopeOf(!clusterScoped), info.Template != nil
			if kind == "Ingress" {
				info.Route, info.Hosts, info.TLSHosts = true, []string{"spec.rules[].host"}, []string{"spec.tls[].hosts[]"}
			}
			infos[schema.GroupKind{Group: group, Kind: kind}] = info
		}
	}
	return infos
}()

func scopeOf(namespaced bool) string {
	if namespaced {
		return v1alpha1.ScopeNamespaced
	}
	return v1alpha1.ScopeCluster
}

// IsBuiltin reports whether Kubernetes itself defines the kind.
func IsBuiltin(group, kind string) bool {
	return builtins[schema.GroupKind{Group: group, Kind: kind}] != nil
}

// Builtins returns the kinds that Kubernetes itself defines, in no order.
func Builtins() iter.Seq[schema.GroupKind] { return maps.Keys(builtins) }
