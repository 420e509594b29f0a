package drift

import (
	"reflect"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/krm-harness/krm-harness/internal/admission/valid"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// shape is what the API's Go types say about a field.
type shape struct {
	// goType is nil where there is no Go type, and parent is that of the enclosing struct.
	goType, parent reflect.Type
	// key is the field's name, or its list's. holder is the name of the map that an entry is in.
	key, holder string
	// entry marks a value of a map, whose zero the server keeps.
	entry bool
	// pointer marks a field whose zero value differs from its absence.
	pointer bool
	// nested marks what lies inside a list.
	nested bool
	// mergeKey identifies the elements of a list that others may add to.
	mergeKey string
	// exact forbids fields that were not asked for, other than defaults.
	exact bool
	// unordered marks lists whose order means nothing.
	unordered bool
}

var (
	claimType       = reflect.TypeFor[corev1.PersistentVolumeClaim]()
	httpGetType     = reflect.TypeFor[corev1.HTTPGetAction]()
	intOrStringType = reflect.TypeFor[intstr.IntOrString]()
	metadataType    = reflect.TypeFor[metav1.ObjectMeta]()
	podSpecType     = reflect.TypeFor[corev1.PodSpec]()
	probeType       = reflect.TypeFor[corev1.Probe]()
	quantityType    = reflect.TypeFor[resource.Quantity]()
	untypedObject   = reflect.TypeFor[metav1.PartialObjectMetadata]()
	variableType    = reflect.TypeFor[corev1.EnvVar]()
	volumeType      = reflect.TypeFor[corev1.Volume]()
)

var portTypes = []reflect.Type{reflect.TypeFor[corev1.ContainerPort](), reflect.TypeFor[corev1.ServicePort]()}

// setTypes are compared whole, and the order of the lists in them means nothing.
var setTypes = []reflect.Type{
	reflect.TypeFor[metav1.LabelSelector](), reflect.TypeFor[corev1.NodeSelector](),
	reflect.TypeFor[[]networkingv1.NetworkPolicyIngressRule](), reflect.TypeFor[[]networkingv1.NetworkPolicyEgressRule](),
	reflect.TypeFor[[]networkingv1.PolicyType](), reflect.TypeFor[[]rbacv1.PolicyRule](), reflect.TypeFor[[]rbacv1.Subject](),
}

// defaultedTypes are elements of lists that the server fills in too freely to list how.
var defaultedTypes = []reflect.Type{
	claimType, reflect.TypeFor[corev1.LimitRangeItem](), reflect.TypeFor[autoscalingv2.MetricSpec](), reflect.TypeFor[metav1.Condition](),
}

// defaults are the values that the server gives fields inside lists that must be equal.
var defaults = map[string][]string{
	"apiGroup":          {rbacv1.GroupName},
	"apiVersion":        {"v1"},
	"divisor":           {"0", "1"},
	"expirationSeconds": {"3600"},
	"operator":          {"Equal"},
	"pathType":          {"ImplementationSpecific"},
	"protocol":          {"TCP"},
	"status":            {"True"},
}

// zeroMeansDefault lists the fields whose zero value asks the server to choose.
var zeroMeansDefault = []string{
	"apiGroup", "apiVersion", "caBundle", "clusterIP", "concurrencyPolicy", "dnsPolicy", "externalTrafficPolicy", "failureThreshold",
	"healthCheckNodePort", "imagePullPolicy", "nodeName", "nodePort", "periodSeconds", "podManagementPolicy", "protocol",
	"restartPolicy", "schedulerName", "scheme", "serviceAccount", "serviceAccountName", "sessionAffinity", "successThreshold",
	"targetPort", "terminationMessagePath", "terminationMessagePolicy", "timeoutSeconds", "type", "volumeName",
}

// emptyMeansDefault lists the lists that the server fills in when they are empty.
var emptyMeansDefault = []string{"clusterIPs", "ipFamilies", "metrics"}

func (s shape) isDefault(got *manifest.Field) bool {
	return !s.entry && slices.Contains(defaults[s.key], got.String())
}

func (s shape) unsetMeansDefault(want *manifest.Field) bool {
	return !s.entry && isZero(want, s) && (slices.Contains(zeroMeansDefault, s.key) || s.parent == httpGetType && s.key == "path")
}

func shapeOf(o *manifest.Object) shape { return shape{goType: o.GoType()} }

// member returns the shape of a field of a struct, or of a value of a map.
func (s shape) member(key string) shape {
	m := shape{key: key, parent: s.goType, nested: s.nested, exact: s.exact, unordered: s.unordered}
	switch {
	case s.goType == nil:
		m.entry = s.key == "matchLabels" || s.key == "labels"
		m.exact = s.exact || strings.HasSuffix(strings.ToLower(key), "selector")
	case s.goType.Kind() == reflect.Map:
		m.goType, m.entry, m.holder = s.goType.Elem(), true, s.key
	case s.goType.Kind() == reflect.Struct:
		if field, ok := manifest.StructField(s.goType, key); ok {
			m.goType, m.mergeKey = field.Type, field.Tag.Get("patchMergeKey")
		}
	}
	if m.goType != nil && m.goType.Kind() == reflect.Pointer {
		m.goType, m.pointer = m.goType.Elem(), true
	}
	if slices.Contains(setTypes, m.goType) || m.goType != nil && !m.entry && (key == "selector" || key == "nodeSelector") {
		m.exact, m.unordered = true, true
	}
	return m
}

// element returns the shape of a list's elements. Without a Go type their
// defaults are not known, so they cannot be held to be equal.
func (s shape) element() shape {
	e := shape{key: s.key, nested: true, exact: s.exact, unordered: s.unordered}
	if s.goType != nil && s.goType.Kind() == reflect.Slice {
		e.goType = s.goType.Elem()
		e.exact = s.mergeKey == "" && !slices.Contains(defaultedTypes, e.goType)
	}
	return e
}

// mayDrop reports whether a server of a minor version drops the field. Version 0 is any.
func (s shape) mayDrop(minor int) bool {
	return s.parent != nil && valid.Drops(inventory.Version(minor), s.parent.Name(), s.key)
}
