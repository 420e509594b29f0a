package prove

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// warnings returns what should be changed although every verdict stands.
func (p *prover) warnings(answers []*answer) []finding.Finding {
	findings := p.cluster.Warnings()
	if len(answers) == 0 {
		return findings
	}
	first := answers[0]
	for _, w := range first.Workloads {
		warn := func(rule *finding.Rule, message, fix string) {
			f := rule.At(w.Object.Get().Place(), message, fix)
			f.Workload = w.Object.String()
			findings = append(findings, f)
		}
		if w.Size == 0 || w.LowerBound {
			continue
		}
		if w.Unseen != "" && !slices.ContainsFunc(answers, func(a *answer) bool { return a.of(w.Object).verdict != v1alpha1.Fits }) {
			warn(finding.InjectionUnseen, w.Unseen+"; it fits with that", "")
		}
		unresolved := func(c *corev1.Container) bool { return len(p.options.Platforms(c.Image)) == 0 }
		if found := first.architecturesOf(first.platformsOf(first.Rules.Of(w.Current).Nodes)); len(found) > 1 && !namesArchitectures(w.Pod) &&
			slices.ContainsFunc(inventory.Containers(&w.Template.Spec), unresolved) {
			warn(finding.MixedArchitectures, "its pods may go to "+strings.Join(found, " and ")+" nodes, and an image that is built for only "+
				"one of them does not start on the other", "add the nodeSelector "+corev1.LabelArchStable+": "+found[0]+
				", or a node affinity that lists the architectures of its images")
		}
	}
	return findings
}

// OmittedNamespace returns the one namespace that some of the objects name, if others that need one name none.
func OmittedNamespace(objects []*manifest.Object, options Options) (namespace string, first *manifest.Object) {
	named := map[string]bool{}
	for _, o := range objects {
		switch {
		case o.IsLocalConfig() || o.IsHostFile() || o.Info().ClusterScoped():
		case o.Namespace() == "":
			first = cmp.Or(first, o)
		case o.Namespace() != metav1.NamespaceSystem:
			namespace, named[o.Namespace()] = o.Namespace(), true
		}
	}
	if options.Namespace != "" || first == nil || len(named) != 1 || namespace == metav1.NamespaceDefault {
		return "", nil
	}
	return namespace, first
}
