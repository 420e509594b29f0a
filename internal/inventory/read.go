package inventory

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Object is one object of a cluster, as the Go type that its Kind reads it into.
type Object = metav1.Object

// Need says how much a proof depends on a kind.
type Need int

// The needs, from the greatest.
const (
	// Essential kinds hold the room and its load, so nothing is proved without them.
	Essential Need = iota
	// Expected kinds are those that an export is incomplete without.
	Expected
	// Optional kinds are for claims or an upgrade. An account need not be allowed to list them.
	Optional
	// Extra kinds only add to what a proof can say, so going without one gives no warning.
	Extra
	// Unasked kinds are read only if an export has them.
	Unasked
)

// Kind is a kind that an inventory is made of.
type Kind struct {
	Group, Name string
	Need        Need
	// Only, if set, is the one object of the kind that is read.
	Only v1alpha1.InventoryName
	// New returns an empty object of the kind.
	New func() Object
	add func(*Builder, Object) error
}

// kindOf has objects decoded into T, reduced to S, and then added.
func kindOf[T any, P interface {
	*T
	Object
}, S any](group, name string, need Need, reduce func(P) (S, error), add func(*Builder, S) error) Kind {
	return Kind{Group: group, Name: name, Need: need, New: func() Object { return P(new(T)) }, add: func(b *Builder, o Object) error {
		reduced, err := reduce(o.(P))
		if err != nil {
			return err
		}
		return add(b, reduced)
	}}
}

func whole[T any](o *T) (*T, error) { return o, nil }

// Kinds are all that an inventory is made of.
var Kinds = []Kind{
	kindOf("", "Node", Essential, whole[corev1.Node], (*Builder).addClusterNode),
	kindOf("", "Pod", Essential, whole[corev1.Pod], (*Builder).addClusterPod),
	kindOf("", "Namespace", Expected, whole[corev1.Namespace], (*Builder).addClusterNamespace),
	kindOf(schedulingv1.GroupName, "PriorityClass", Expected, ReducePriorityClass, (*Builder).addPriorityClass),
	kindOf(nodev1.GroupName, "RuntimeClass", Expected, reduceRuntimeClass, (*Builder).addRuntimeClass),
	kindOf("", "LimitRange", Expected, reduceLimitRange, (*Builder).addLimitRange),
	kindOf("", "ResourceQuota", Expected, reduceQuota, (*Builder).addQuota),
	kindOf(policyv1.GroupName, "PodDisruptionBudget", Expected, reduceBudget, (*Builder).addBudget),
	kindOf("", "ServiceAccount", Expected, whole[metav1.PartialObjectMetadata], (*Builder).addAccount),
	kindOf(storagev1.GroupName, "StorageClass", Optional, ReduceStorageClass, (*Builder).addClass),
	kindOf("", "PersistentVolumeClaim", Optional, ReduceClaim, (*Builder).addClaim),
	kindOf("", "PersistentVolume", Optional, ReduceVolume, (*Builder).addVolume),
	kindOf(storagev1.GroupName, "CSINode", Optional, reduceCSINode, (*Builder).addCSINode),
	kindOf(storagev1.GroupName, "CSIDriver", Optional, ReduceDriver, (*Builder).addDriver),
	kindOf(storagev1.GroupName, "VolumeAttachment", Optional, reduceAttachment, (*Builder).addAttachment),
	kindOf(storagev1.GroupName, "CSIStorageCapacity", Optional, reduceCapacity, (*Builder).addCapacity),
	workloadKind("apps", "Deployment", Optional), workloadKind("apps", "StatefulSet", Optional), workloadKind("apps", "DaemonSet", Optional),
	workloadKind("batch", "Job", Optional), workloadKind("apps", "ReplicaSet", Unasked),
	kindOf("autoscaling", "HorizontalPodAutoscaler", Optional, reduceAutoscaler, (*Builder).addAutoscaler),
	kindOf("", "Service", Optional, whole[service], (*Builder).addClusterService),
	admissionKind("MutatingWebhookConfiguration"), admissionKind("ValidatingWebhookConfiguration"),
	admissionKind("MutatingAdmissionPolicy"), admissionKind("MutatingAdmissionPolicyBinding"),
	admissionKind("ValidatingAdmissionPolicy"), admissionKind("ValidatingAdmissionPolicyBinding"),
	kindOf("autoscaling.k8s.io", "VerticalPodAutoscaler", Extra, whole[verticalAutoscaler], (*Builder).addClusterVertical),
	kindOf("karpenter.sh", "NodePool", Extra, reduceNodePool, (*Builder).addPool),
	kindOf("", "ConfigMap", Extra, whole[corev1.ConfigMap], (*Builder).addGroups).only(autoscalerStatus),
}

func (k Kind) only(name v1alpha1.InventoryName) Kind {
	k.Only = name
	return k
}

// KindNamed returns the kind that an inventory reads under a name, or nil.
func KindNamed(name string) *Kind {
	if i := slices.IndexFunc(Kinds, func(k Kind) bool { return k.Name == name }); i >= 0 {
		return &Kinds[i]
	}
	return nil
}

// Add takes an object of a kind. It is safe for concurrent use, as are Listed and Fail.
func (b *Builder) Add(kind *Kind, o Object) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return origin{ResourceRef: v1alpha1.ResourceRef{Kind: kind.Name, Namespace: o.GetNamespace(), Name: o.GetName()}}.wrap(kind.add(b, o))
}

// Listed records that every object of a kind has been added.
func (b *Builder) Listed(kind *Kind) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if kind.Name != "Node" && kind.Only.Name == "" {
		b.exported[kind.Name] = true
	}
}

// Fail records why a kind could not be listed. The file is the one that says so, if there is one.
func (b *Builder) Fail(kind *Kind, file, reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failed = append(b.failed, kind.Name); kind.Need < Extra {
		b.notes = append(b.notes, finding.InventoryIncomplete.At(finding.Place{File: file},
			"the export of "+kind.Name+" failed ("+reason+"), so the proof does not take that kind into account", ""))
	}
}

// OnlyOf records that the exports are only of some namespaces. The file is the one that says so.
func (b *Builder) OnlyOf(file string, namespaces []string) {
	if b.exported["Pod"] {
		b.notes = append(b.notes, finding.InventoryIncomplete.At(finding.Place{File: file},
			"this export is only of namespace "+text.List(namespaces)+", so the pods of the others look like free room", ""))
	}
}

// AddDiscovery takes what the server says of itself.
func (b *Builder) AddDiscovery(d *v1alpha1.Discovery) error {
	return errors.Join(b.versions.server.raise(d.ServerVersion), addEach("kinds", d.Kinds, b.addKind))
}

func nameOf(o Object) v1alpha1.InventoryName {
	return v1alpha1.InventoryName{Namespace: cmp.Or(o.GetNamespace(), corev1.NamespaceDefault), Name: o.GetName()}
}

func (b *Builder) addAccount(account *metav1.PartialObjectMetadata) error {
	b.accounts[keyOf(nameOf(account))] = true
	return nil
}

func (b *Builder) addClusterNamespace(n *corev1.Namespace) error {
	if n.DeletionTimestamp != nil || n.Status.Phase == corev1.NamespaceTerminating {
		b.deleting[n.Name] = true
	}
	var marks []string
	for _, key := range slices.Sorted(maps.Keys(n.Annotations)) {
		// Some injectors take a list, of which only that there is one matters.
		if value, _, _ := strings.Cut(strings.ReplaceAll(n.Annotations[key], "=", ","), ","); isMark(key) {
			marks = append(marks, key+"="+value)
		}
	}
	labels, err := joinLabels(n.Labels)
	if marks != nil {
		err = errors.Join(err, b.addMarks(v1alpha1.InventoryLabels{Name: n.Name, Labels: strings.Join(marks, ",")}))
	}
	return errors.Join(err, b.addNamespace(v1alpha1.InventoryLabels{Name: n.Name, Labels: labels}))
}

// isMark reports whether a known injector reads an annotation of a namespace.
func isMark(key string) bool {
	return slices.ContainsFunc(kinds.Injectors(), func(injector kinds.Injector) bool {
		return slices.ContainsFunc(slices.Concat(injector.Namespace, injector.Unless), func(mark string) bool {
			return strings.HasPrefix(mark+"=", key+"=")
		})
	})
}

func (b *Builder) addMarks(n v1alpha1.InventoryLabels) error {
	return errors.Join(Labels(n.Labels).check(), b.marks.add(n.Name, n))
}

// ReducePriorityClass returns what admission needs of a PriorityClass.
func ReducePriorityClass(c *schedulingv1.PriorityClass) (v1alpha1.InventoryPriorityClass, error) {
	labels, err := joinLabels(c.Labels)
	return v1alpha1.InventoryPriorityClass{
		InventoryLabels: v1alpha1.InventoryLabels{Name: c.Name, Labels: labels}, Value: c.Value, GlobalDefault: c.GlobalDefault,
		PreemptionPolicy: *cmp.Or(c.PreemptionPolicy, new(corev1.PreemptLowerPriority)),
	}, err
}

func reduceRuntimeClass(c *nodev1.RuntimeClass) (v1alpha1.InventoryRuntimeClass, error) {
	return v1alpha1.InventoryRuntimeClass{Name: c.Name, Overhead: c.Overhead, Scheduling: c.Scheduling}, nil
}

func reduceLimitRange(r *corev1.LimitRange) (v1alpha1.InventoryLimitRange, error) {
	return v1alpha1.InventoryLimitRange{InventoryName: nameOf(r), Limits: r.Spec.Limits}, nil
}

func reduceQuota(q *corev1.ResourceQuota) (v1alpha1.InventoryQuota, error) {
	return v1alpha1.InventoryQuota{InventoryName: nameOf(q), Spec: q.Spec, Used: q.Status.Used}, nil
}

func reduceBudget(p *policyv1.PodDisruptionBudget) (v1alpha1.InventoryBudget, error) {
	failed := slices.ContainsFunc(p.Status.Conditions, func(c metav1.Condition) bool { return c.Reason == policyv1.SyncFailedReason })
	return v1alpha1.InventoryBudget{
		InventoryName: nameOf(p), Spec: p.Spec, Owner: ownerOf(p), Expected: p.Status.ExpectedPods, SyncFailed: failed,
		AllowsNone: p.Status.ObservedGeneration > 0 && p.Status.DisruptionsAllowed == 0,
	}, nil
}
