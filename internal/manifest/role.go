package manifest

import (
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// The marks of generated objects. Rendered packages are stored with them.
const (
	// MemoryAnnotation holds what a render remembers, on the run's Namespace.
	MemoryAnnotation = v1alpha1.Group + "/render"
	// QuotaName names the run's ResourceQuota.
	QuotaName = "qualification-ceiling"
	// QuotaSumAnnotation holds a fingerprint of the computed limits. It tells the run's quota from one of the base, and shows a later change.
	QuotaSumAnnotation = v1alpha1.Group + "/quota-sum"
)

// Run returns the id of the run that labelled the object, under any prefix.
func (o *Object) Run() string {
	labels := o.Get("metadata", "labels")
	for i := range labels.size() {
		if label := labels.at(i); strings.HasSuffix(label.key, v1alpha1.RunLabelSuffix) {
			return label.String()
		}
	}
	return ""
}

// Role returns what a render generated the object for, also after an overlay has added to its name, and "" for an object of the base.
func (o *Object) Role() v1alpha1.Role {
	role := v1alpha1.Role(o.Annotation(v1alpha1.RoleAnnotation))
	switch {
	case role != "":
	case o.Is("Namespace") && o.Annotation(MemoryAnnotation) != "":
		role = v1alpha1.RoleNamespace
	case o.Is("PriorityClass") && strings.Contains(o.Name(), o.Run()):
		role = v1alpha1.RolePriority
	case o.Is("ResourceQuota") && strings.Contains(o.Name(), QuotaName) && o.Annotation(QuotaSumAnnotation) != "":
		role = v1alpha1.RoleQuota
	}
	if role == "" || o.Run() == "" || o.IsLocalConfig() {
		return ""
	}
	return role
}
