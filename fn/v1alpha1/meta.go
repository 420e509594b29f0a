// Package v1alpha1 holds the configs that krm-harness reads and the Report that
// it writes. Field names are the YAML and JSON keys, and are stable.
package v1alpha1

// Group is the API group of every kind here, and the prefix of the labels and
// annotations that the tool owns.
const Group = "krm-harness.dev"

// APIVersion is the apiVersion of every kind here.
const APIVersion = Group + "/v1alpha1"

// The kinds of this API version.
const (
	KindQualification      = "Qualification"
	KindStatusModel        = "StatusModel"
	KindCredentialDelivery = "CredentialDelivery"
	KindInventory          = "Inventory"
	KindReport             = "Report"
)

// TypeMeta says what kind of document this is.
type TypeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// ObjectMeta is the metadata of a config. Hosts such as kustomize add a
// namespace, labels and annotations, so those are accepted and ignored.
type ObjectMeta struct {
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Problem is one reason why a config is invalid.
type Problem struct {
	// Field is the path of the offending field, such as spec.images[0].image.
	Field   string
	Message string
	Fix     string
}

// problems collects what is wrong with a config.
type problems []Problem

func (v *problems) add(field, message, fix string) {
	*v = append(*v, Problem{Field: field, Message: message, Fix: fix})
}

func (v *problems) unless(valid bool, field, message, fix string) {
	if !valid {
		v.add(field, message, fix)
	}
}
