package casegen

import (
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// budgets guards some workloads, and now and then a tier, which may overlap them.
func (g *generator) budgets() []any {
	var objects []any
	add := func(name string, selector *metav1.LabelSelector) {
		spec := pick(g,
			policyv1.PodDisruptionBudgetSpec{MaxUnavailable: allowance(pick(g, "1", "1", "1", "2", "30%", "0"))},
			policyv1.PodDisruptionBudgetSpec{MinAvailable: allowance(pick(g, "1", "1", "2", "50%", "70%"))})
		spec.Selector = selector
		objects = append(objects, budget(g.meta(name), spec))
	}
	for _, app := range g.apps {
		if g.chance(45) {
			add(app, selectorOf("app", app))
		}
	}
	if g.chance(12) {
		add("tier", selectorOf("tier", g.tier()))
	}
	return objects
}

func budget(meta metav1.ObjectMeta, spec policyv1.PodDisruptionBudgetSpec) policyv1.PodDisruptionBudget {
	return policyv1.PodDisruptionBudget{TypeMeta: typeOf("policy/v1", "PodDisruptionBudget"), ObjectMeta: meta, Spec: spec}
}
