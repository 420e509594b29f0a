package inventory

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func scopeRequirements(spec corev1.ResourceQuotaSpec) []corev1.ScopedResourceSelectorRequirement {
	var requirements []corev1.ScopedResourceSelectorRequirement
	for _, scope := range spec.Scopes {
		requirements = append(requirements, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if spec.ScopeSelector != nil {
		requirements = append(requirements, spec.ScopeSelector.MatchExpressions...)
	}
	return requirements
}

// CheckQuota returns an error for a quantity, scope or operator that the API server would refuse.
func CheckQuota(spec corev1.ResourceQuotaSpec) error {
	if err := checkResources(spec.Hard); err != nil {
		return fmt.Errorf("spec.hard: %w", err)
	}
	for _, r := range scopeRequirements(spec) {
		if _, err := meetsScope(r, nil, ""); err != nil {
			return err
		}
	}
	return nil
}

// InScope reports whether a quota counts a pod that has these Scopes and this priority class.
func InScope(spec corev1.ResourceQuotaSpec, scopes []corev1.ResourceQuotaScope, priorityClass string) bool {
	for _, r := range scopeRequirements(spec) {
		if meets, _ := meetsScope(r, scopes, priorityClass); !meets {
			return false
		}
	}
	return true
}

func meetsScope(r corev1.ScopedResourceSelectorRequirement, scopes []corev1.ResourceQuotaScope, priorityClass string) (bool, error) {
	switch r.ScopeName {
	case corev1.ResourceQuotaScopePriorityClass:
		return meetsPriorityScope(r, priorityClass)
	case corev1.ResourceQuotaScopeVolumeAttributesClass:
		return false, nil
	}
	if r.Operator != corev1.ScopeSelectorOpExists {
		return false, fmt.Errorf("the scope %s needs the operator Exists, not %q", r.ScopeName, r.Operator)
	}
	switch r.ScopeName {
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.Contains(scopes, r.ScopeName), nil
	case corev1.ResourceQuotaScopeNotBestEffort:
		return !slices.Contains(scopes, corev1.ResourceQuotaScopeBestEffort), nil
	case corev1.ResourceQuotaScopeNotTerminating:
		return !slices.Contains(scopes, corev1.ResourceQuotaScopeTerminating), nil
	}
	return false, fmt.Errorf("%q is not a quota scope: use one such as BestEffort, NotTerminating or PriorityClass", r.ScopeName)
}

func meetsPriorityScope(r corev1.ScopedResourceSelectorRequirement, class string) (bool, error) {
	switch r.Operator {
	case corev1.ScopeSelectorOpExists:
		return class != "", nil
	case corev1.ScopeSelectorOpDoesNotExist:
		return class == "", nil
	case corev1.ScopeSelectorOpIn:
		return slices.Contains(r.Values, class), nil
	case corev1.ScopeSelectorOpNotIn:
		return !slices.Contains(r.Values, class), nil
	}
	return false, fmt.Errorf("%q is not an operator: use In, NotIn, Exists or DoesNotExist", r.Operator)
}
