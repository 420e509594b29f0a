package inventory

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// admission is what says whom a webhook configuration, an admission policy or its binding is asked about.
type admission struct {
	metav1.ObjectMeta `json:"metadata"`
	Webhooks          []match `json:"webhooks,omitempty"`
	Spec              struct {
		MatchConstraints  match    `json:"matchConstraints,omitzero"`
		PolicyName        string   `json:"policyName,omitempty"`
		ValidationActions []string `json:"validationActions,omitempty"`
		MatchResources    match    `json:"matchResources,omitzero"`
	} `json:"spec,omitzero"`
}

type match struct {
	Name              string                `json:"name,omitempty"`
	Rules             []rule                `json:"rules,omitempty"`
	ResourceRules     []rule                `json:"resourceRules,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	ObjectSelector    *metav1.LabelSelector `json:"objectSelector,omitempty"`
	FailurePolicy     string                `json:"failurePolicy,omitempty"`
	// Conditions may exempt a pod. Only their names are read.
	Conditions []struct {
		Name string `json:"name"`
	} `json:"matchConditions,omitempty"`
	ClientConfig struct {
		Service struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"service,omitzero"`
	} `json:"clientConfig,omitzero"`
}

type rule struct {
	Operations []string `json:"operations"`
	APIGroups  []string `json:"apiGroups"`
	Resources  []string `json:"resources"`
	Scope      string   `json:"scope,omitempty"`
}

func (m match) coversNewPods() bool {
	has := func(list []string, wanted ...string) bool {
		return slices.ContainsFunc(list, func(value string) bool { return value == "*" || slices.Contains(wanted, value) })
	}
	return slices.ContainsFunc(slices.Concat(m.Rules, m.ResourceRules), func(r rule) bool {
		return has(r.Operations, "CREATE") && has(r.APIGroups, "") && has(r.Resources, "pods", "pods/*", "*/*") && r.Scope != "Cluster"
	})
}

func admissionKind(kind string) Kind {
	return kindOf("admissionregistration.k8s.io", kind, Extra, whole[admission], func(b *Builder, a *admission) error {
		b.admissions.set(kind+"/"+a.Name, a)
		return nil
	})
}

// joinAdmissions adds an admitter for each webhook, and for each binding that lets its policy refuse or change a pod.
func (b *Builder) joinAdmissions() (err error) {
	add := func(kind, name string, matches ...match) {
		admitter := v1alpha1.InventoryAdmitter{Kind: kind, Name: name, Mutates: strings.HasPrefix(kind, "Mutating")}
		for _, m := range matches {
			admitter.NamespaceSelector = both(admitter.NamespaceSelector, m.NamespaceSelector)
			admitter.ObjectSelector = both(admitter.ObjectSelector, m.ObjectSelector)
		}
		to, needed := matches[0].ClientConfig.Service, matches[0].FailurePolicy != "Ignore" && len(matches[0].Conditions) == 0
		if selector := b.selectors[to.Namespace+"/"+to.Name]; len(selector) > 0 && needed {
			admitter.ServedBy = &v1alpha1.InventoryBackend{Namespace: to.Namespace, Selector: selector}
		}
		err = cmp.Or(err, b.addAdmitter(admitter))
	}
	for key, a := range b.admissions {
		kind, _, _ := strings.Cut(key, "/")
		for _, webhook := range a.Webhooks {
			if webhook.coversNewPods() {
				add(kind, webhook.Name, webhook)
			}
		}
		kind, bound := strings.TrimSuffix(kind, "Binding"), a.Spec.MatchResources
		if policy := b.admissions[kind+"/"+a.Spec.PolicyName]; policy != nil && policy.Spec.MatchConstraints.coversNewPods() &&
			(len(bound.ResourceRules) == 0 || bound.coversNewPods()) &&
			(len(a.Spec.ValidationActions) == 0 || slices.Contains(a.Spec.ValidationActions, "Deny")) {
			add(kind, policy.Name, policy.Spec.MatchConstraints, bound)
		}
	}
	return err
}

// both returns the selector of what two select. Nil selects everything.
func both(a, b *metav1.LabelSelector) *metav1.LabelSelector {
	if b.Size() == 0 || a == nil {
		return cmp.Or(a, unlessEmpty(b))
	}
	joined := a.DeepCopy()
	joined.MatchExpressions = append(joined.MatchExpressions, b.MatchExpressions...)
	for _, key := range slices.Sorted(maps.Keys(b.MatchLabels)) {
		joined.MatchExpressions = append(joined.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{b.MatchLabels[key]}})
	}
	return joined
}

func unlessEmpty(selector *metav1.LabelSelector) *metav1.LabelSelector {
	if selector.Size() == 0 {
		return nil
	}
	return selector
}

func (b *Builder) addAdmitter(a v1alpha1.InventoryAdmitter) error {
	key, err := json.Marshal(a)
	b.admitters.set(string(key), a)
	return err
}
