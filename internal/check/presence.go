package check

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

func (c *checker) checkCluster() {
	if c.clusterUID == "" {
		return
	}
	system := c.state.Find(snapshot.Namespace, "", metav1.NamespaceSystem)
	if system == nil || !system.Get("metadata", "uid").Exists() {
		c.reportFix(finding.EvidenceMissing, finding.Place{},
			"cannot tell which cluster this is: the export does not have the UID of namespace kube-system",
			"add `kubectl get namespaces -o json > namespaces.json` to it")
		c.lacking = append(c.lacking, snapshot.Namespace)
	} else if uid := system.Get("metadata", "uid"); uid.String() != c.clusterUID {
		c.report(finding.ClusterMismatch, uid, "expected the cluster with UID %s, found %s", c.clusterUID, uid)
	}
}

// checkNamespace needs evidence only for a model. --namespace alone is a filter.
func (c *checker) checkNamespace() {
	if c.namespace == "" {
		return
	}
	place := finding.Place{Resource: &v1alpha1.ResourceRef{APIVersion: "v1", Kind: "Namespace", Name: c.namespace}}
	switch o := c.state.Find(snapshot.Namespace, "", c.namespace); {
	case o != nil && (o.Get("metadata", "deletionTimestamp").Exists() ||
		o.Get("status", "phase").String() == string(corev1.NamespaceTerminating)):
		c.report(finding.NamespaceInactive, o.Get("status", "phase"), "expected it to be Active, found it Terminating")
	case o != nil:
	case c.state.Settled(snapshot.Namespace, "", c.namespace) && (c.namespaceClaimed || len(c.judged) == 0):
		c.reportFix(finding.NamespaceInactive, place, "it does not exist", "")
		c.findings[len(c.findings)-1].Outlook = v1alpha1.OutlookArriving
	case c.namespaceClaimed:
		c.cannotTell(place, "whether it is Active", snapshot.Namespace, "")
	}
}

// matching returns the objects in scope that a target covers.
func (c *checker) matching(t target) []*manifest.Object {
	candidates := slices.Clone(c.byName[t.name])
	if t.name == "" {
		candidates = c.state.Of(t.kind, "")
	}
	return slices.DeleteFunc(candidates, func(o *manifest.Object) bool {
		return o.Namespace() != "" && !c.inScope(o.Namespace()) || !t.covers(snapshot.KindOf(o), cmp.Or(t.name, o.Name()))
	})
}

func (c *checker) checkAbsent() {
	for _, t := range c.absent {
		present := c.matching(t)
		for _, o := range present {
			if o.Get("metadata", "deletionTimestamp").Exists() {
				c.report(finding.Progressing, o.Get(), "it must be absent, and is being deleted")
			} else {
				c.report(finding.ObjectPresent, o.Get(), "it exists, and the model lists %s as absent", t)
			}
		}
		if namespace, ok := c.unsettled(t.kind, t.name); ok && len(present) == 0 {
			c.cannotTell(t.field.Place(), fmt.Sprintf("whether %s is absent", t), t.kind, namespace)
		}
	}
}

func (c *checker) checkAnyOf() {
	for _, group := range c.anyOf {
		if slices.ContainsFunc(group, func(t target) bool { return len(c.matching(t)) > 0 }) {
			continue
		}
		at, settled := group[0].field.Up(1), true
		for _, t := range group {
			if namespace, ok := c.unsettled(t.kind, t.name); ok {
				c.cannotTell(t.field.Place(), fmt.Sprintf("whether %s exists", t), t.kind, namespace)
				settled = false
			}
		}
		if settled {
			c.report(finding.ObjectMissing, at, "expected at least one of %s, found none", text.List(at.Strings()))
		}
	}
}
