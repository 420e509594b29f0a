package manifest

import (
	"reflect"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
)

// Learn gives the object a table of kinds.
func (o *Object) Learn(table *kinds.Table) {
	o.Kinds, o.infoFrom, o.info = table, table, table.Lookup(o.Group(), o.Kind())
}

// Info returns what is known of the object's kind.
func (o *Object) Info() *kinds.Info {
	if o.info != nil && o.infoFrom == o.Kinds {
		return o.info
	}
	return o.Kinds.Lookup(o.Group(), o.Kind())
}

// IsHostFile reports whether the object is kpt's or kustomize's own, and no part of what is applied.
func (o *Object) IsHostFile() bool { return kinds.IsHostFile(o.Group(), o.Kind(), o.File) }

// IsRoute reports whether the object leads outside traffic into its namespace.
func (o *Object) IsRoute() bool {
	info := o.Info()
	return info.Route || info.RouteIf != nil && len(o.Get().Matching(*info.RouteIf)) > 0
}

// SignOfPods returns a field which shows that a custom resource makes pods, or may, beyond any that its Template
// describes. It returns nil if there is none.
func (o *Object) SignOfPods() (sign *Field) {
	switch info := o.Info(); {
	case info.Builtin || o.Template() != nil || o.IsHostFile() || o.Group() == v1alpha1.Group:
		return nil
	case info.Installs || info.MakesPods != nil && *info.MakesPods || len(info.PodGroups()) > 0:
		return o.Get("kind")
	case info.MakesPods != nil || info.Scales != nil:
		return nil
	}
	for _, section := range o.Get().Entries() {
		if section.Key() == "metadata" || section.Key() == "status" {
			continue
		}
		section.Walk(func(f *Field) {
			if sign == nil && kinds.AsksForPods(f.parent.key, f.key) {
				sign = f
			}
		})
	}
	return sign
}

var goTypes = func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, zero := range []any{
		(*corev1.ConfigMap)(nil), (*corev1.LimitRange)(nil), (*corev1.Namespace)(nil), (*corev1.Node)(nil),
		(*corev1.PersistentVolume)(nil), (*corev1.PersistentVolumeClaim)(nil), (*corev1.Pod)(nil), (*corev1.PodTemplate)(nil),
		(*corev1.ReplicationController)(nil), (*corev1.ResourceQuota)(nil), (*corev1.Secret)(nil), (*corev1.Service)(nil),
		(*corev1.ServiceAccount)(nil), (*appsv1.DaemonSet)(nil), (*appsv1.Deployment)(nil), (*appsv1.ReplicaSet)(nil),
		(*appsv1.StatefulSet)(nil), (*batchv1.CronJob)(nil), (*batchv1.Job)(nil), (*autoscalingv2.HorizontalPodAutoscaler)(nil),
		(*networkingv1.Ingress)(nil), (*networkingv1.NetworkPolicy)(nil), (*nodev1.RuntimeClass)(nil),
		(*policyv1.PodDisruptionBudget)(nil), (*rbacv1.ClusterRole)(nil), (*rbacv1.ClusterRoleBinding)(nil),
		(*rbacv1.Role)(nil), (*rbacv1.RoleBinding)(nil), (*schedulingv1.PriorityClass)(nil),
	} {
		t := reflect.TypeOf(zero).Elem()
		types[t.Name()] = t
	}
	return types
}()

// GoType returns the k8s.io/api struct for the object's kind. For a kind that
// has none here, it returns the struct that holds only metadata.
func (o *Object) GoType() reflect.Type {
	if t := goTypes[o.Kind()]; t != nil && o.Is(t.Name()) {
		return t
	}
	return reflect.TypeFor[metav1.PartialObjectMetadata]()
}

// Normalize holds the object to its GoType. It returns a finding for each value
// of the wrong type, and quotes the plain strings, such as on and 012, that
// kubectl would read as something else. Each number or boolean among those is a finding of unquoted, unless that is nil.
func (o *Object) Normalize(unquoted *finding.Rule) []finding.Finding {
	return decoder{invalid: finding.ObjectInvalid, quote: true, unquoted: unquoted}.run(o.Get(), reflect.New(o.GoType()).Interface())
}

// BuiltinSpelling returns the kind of Kubernetes' own that equals kind in all but case, or "".
func BuiltinSpelling(group, kind string) string {
	if kinds.IsBuiltin(group, kind) {
		return kind
	}
	for builtin := range kinds.Builtins() {
		if builtin.Group == group && strings.EqualFold(builtin.Kind, kind) {
			return builtin.Kind
		}
	}
	return ""
}
