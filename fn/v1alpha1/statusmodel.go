package v1alpha1

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/text"
)

// StatusModel says what must be true of a cluster's state.
type StatusModel struct {
	TypeMeta `json:",inline"`
	// Metadata names the model.
	Metadata ObjectMeta `json:"metadata"`
	// Spec holds the expectations. Without any, only health is judged.
	Spec StatusModelSpec `json:"spec,omitempty"`
}

// StatusModelSpec is the expectations that always hold, and the modes that add to them.
type StatusModelSpec struct {
	StatusClaims `json:",inline"`
	// Mode names the active mode. The --mode flag overrides it.
	Mode string `json:"mode,omitempty"`
	// Modes are the states that the system may be in, by name.
	Modes map[string]StatusMode `json:"modes,omitempty"`
	// Summary says what the Report shows of each pod.
	Summary SummarySpec `json:"summary,omitempty"`
}

// StatusMode adds expectations to the model's own. For the same object, its values win.
type StatusMode struct {
	StatusClaims `json:",inline"`
	// Status is the Report's status while this mode is active.
	Status string `json:"status,omitempty"`
}

// StatusClaims are the fields that a model and its modes share.
type StatusClaims struct {
	// Namespace must exist and be Active, and is the scope of every expectation.
	Namespace string `json:"namespace,omitempty"`
	// Selector narrows health, forbid, maxRestarts and the summary to objects with these labels.
	Selector map[string]string `json:"selector,omitempty"`
	// ClusterUID is the UID that the kube-system namespace must have.
	ClusterUID string `json:"clusterUID,omitempty"`
	// Complete vouches that what the export does not hold does not exist.
	Complete bool `json:"complete,omitempty"`
	// Objects are partial manifests. Each must exist and hold every field that it sets.
	Objects []map[string]any `json:"objects,omitempty"`
	// Absent lists what must not exist, as Kind or Kind/name.
	Absent []string `json:"absent,omitempty"`
	// AnyOf lists objects, as Kind or Kind/name, of which at least one must exist.
	AnyOf []string `json:"anyOf,omitempty"`
	// Secrets lists Secrets that must exist, with keys that must not be empty.
	Secrets []SecretClaim `json:"secrets,omitempty"`
	// Env lists the variables that running containers must have.
	Env []EnvClaim `json:"env,omitempty"`
	// Forbid lists features that nothing may use: exposure, hostNetwork,
	// hostPort, hostPath, privileged and resources.
	Forbid []string `json:"forbid,omitempty"`
	// MaxRestarts is the most times that any one container may have restarted.
	MaxRestarts *int32 `json:"maxRestarts,omitempty"`
	// Assertions are CEL expressions that must be true of each object of a kind.
	Assertions []Assertion `json:"assertions,omitempty"`
	// Rules sets the severity of rules, by id, to error, warning or ignore.
	Rules map[string]Severity `json:"rules,omitempty"`
}

// SecretClaim requires a Secret.
type SecretClaim struct {
	// Name is the Secret's name.
	Name string `json:"name"`
	// Keys must be present and not empty.
	Keys []string `json:"keys,omitempty"`
}

// EnvClaim requires variables in the running pods of a workload.
type EnvClaim struct {
	// Workload is a name, or Kind/name.
	Workload string `json:"workload"`
	// Container defaults to the one that kubectl exec would choose.
	Container string `json:"container,omitempty"`
	// Values are the variables, by name. Null means unset or empty.
	Values map[string]*string `json:"values"`
}

// Assertion is a CEL expression over each object of a kind.
type Assertion struct {
	// Name identifies the assertion in findings, and to a mode that replaces it.
	Name string `json:"name"`
	// Kind selects the objects, as Kind or Kind/name.
	Kind string `json:"kind"`
	// Expression must give true. The variable object holds the object.
	Expression string `json:"expression"`
	// Message is reported when the expression gives false.
	Message string `json:"message,omitempty"`
}

// SummarySpec adds pods' labels and annotations to the Report's summary.
type SummarySpec struct {
	// MetadataPrefix selects, by the start of the key, the labels and annotations to show.
	MetadataPrefix string `json:"metadataPrefix,omitempty"`
	// PodFields are named values to read from each pod.
	PodFields map[string]PodField `json:"podFields,omitempty"`
}

// PodField reads one value from a pod's label or annotation.
type PodField struct {
	// Label is the key of a label. Set this or annotation.
	Label string `json:"label,omitempty"`
	// Annotation is the key of an annotation.
	Annotation string `json:"annotation,omitempty"`
	// Format is text, the default, or json.
	Format string `json:"format,omitempty"`
	// Required makes a pod without a valid value an error.
	Required bool `json:"required,omitempty"`
}

// The features that a model can forbid.
const (
	ForbidExposure    = "exposure"
	ForbidHostNetwork = "hostNetwork"
	ForbidHostPort    = "hostPort"
	ForbidHostPath    = "hostPath"
	ForbidPrivileged  = "privileged"
	ForbidResources   = "resources"
)

var forbiddable = []string{ForbidExposure, ForbidHostNetwork, ForbidHostPort, ForbidHostPath, ForbidPrivileged, ForbidResources}

var kindAndName = text.Pattern(`^[A-Za-z][A-Za-z0-9.-]*(/[^/\s*?,$\[{]+)?$`)

// Validate returns everything that is wrong with the model, except for its CEL
// expressions and rule ids, which a check validates.
func (m *StatusModel) Validate() []Problem {
	var v problems
	v.claims("spec", m.Spec.StatusClaims)
	modes := slices.Sorted(maps.Keys(m.Spec.Modes))
	for _, name := range modes {
		v.claims("spec.modes."+name, m.Spec.Modes[name].StatusClaims)
	}
	v.unless(m.Spec.Mode == "" || slices.Contains(modes, m.Spec.Mode), "spec.mode",
		fmt.Sprintf("there is no mode %q", m.Spec.Mode), "name one of the keys of spec.modes")
	for _, name := range slices.Sorted(maps.Keys(m.Spec.Summary.PodFields)) {
		field, at := m.Spec.Summary.PodFields[name], "spec.summary.podFields."+name
		v.unless((field.Label == "") != (field.Annotation == ""), at, "a pod field has exactly one source", "set either label or annotation")
		v.unless(slices.Contains([]string{"", "text", "json"}, field.Format), at+".format",
			fmt.Sprintf("%q is not a format", field.Format), "use text or json")
	}
	return v
}

func (v *problems) claims(at string, c StatusClaims) {
	element := func(list string, i int) string { return fmt.Sprintf("%s.%s[%d]", at, list, i) }
	v.unless(c.Namespace == "" || len(validation.IsDNS1123Label(c.Namespace)) == 0, at+".namespace",
		fmt.Sprintf("%q is not a namespace's name", c.Namespace), "use lower-case letters, digits and hyphens")
	for _, key := range slices.Sorted(maps.Keys(c.Selector)) {
		v.unless(len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(c.Selector[key])) == 0, at+".selector."+key,
			fmt.Sprintf("%s=%s is not a label", key, c.Selector[key]), "write the selector as a mapping of label keys to values")
	}
	for i, object := range c.Objects {
		metadata, _ := object["metadata"].(map[string]any)
		named := func(value any) bool { return value != nil && value != "" }
		v.unless(named(object["apiVersion"]) && named(object["kind"]) && named(metadata["name"]), element("objects", i),
			"the object is not fully named", "set its apiVersion, kind and metadata.name")
	}
	for i, target := range c.Absent {
		v.target(element("absent", i), target)
	}
	for i, target := range c.AnyOf {
		v.target(element("anyOf", i), target)
	}
	v.unless(c.AnyOf == nil || len(c.AnyOf) > 0, at+".anyOf", "an empty anyOf can never hold",
		"list at least one Kind/name, or remove the field")
	for i, secret := range c.Secrets {
		v.unless(secret.Name != "", element("secrets", i)+".name", "the Secret has no name", "set name")
	}
	for i, env := range c.Env {
		v.unless(env.Workload != "", element("env", i)+".workload", "no workload is named", "set workload to a name, or to Kind/name")
		v.unless(len(env.Values) > 0, element("env", i)+".values", "no variable is named",
			"list variables under values, with null for one that must be unset")
	}
	for i, feature := range c.Forbid {
		v.unless(slices.Contains(forbiddable, feature), element("forbid", i),
			fmt.Sprintf("%q cannot be forbidden", feature), "use one of "+strings.Join(forbiddable, ", "))
	}
	v.unless(c.MaxRestarts == nil || *c.MaxRestarts >= 0, at+".maxRestarts", "the limit is negative", "use 0 or more")
	for i, assertion := range c.Assertions {
		first := slices.IndexFunc(c.Assertions, func(other Assertion) bool { return other.Name == assertion.Name })
		v.unless(assertion.Name != "" && first == i, element("assertions", i)+".name", "the assertion has no name of its own",
			"give each assertion a different name")
		v.target(element("assertions", i)+".kind", assertion.Kind)
		v.unless(assertion.Expression != "", element("assertions", i)+".expression", "the assertion has no expression",
			"write a CEL expression over object")
	}
}

func (v *problems) target(field, target string) {
	v.unless(kindAndName().MatchString(target), field, fmt.Sprintf("%q is not Kind or Kind/name", target),
		"write it as Ingress or StatefulSet/postgres, with no wildcard; the namespace is the model's")
}
