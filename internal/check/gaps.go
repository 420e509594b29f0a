package check

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/health"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// reportGaps says what the export lacks, beyond what single claims have said.
func (c *checker) reportGaps() {
	for _, failure := range c.state.Failures {
		if namespace, ok := c.unsettled(failure.Kind, ""); ok && (failure.Kind.ClusterScoped() || failure.Reach.Covers(namespace)) {
			c.reportFailure(failure, namespace)
		}
	}
	c.requireOwners()
	var unseen []string
	for _, kind := range c.refiningKinds() {
		if namespace, ok := c.unsettled(kind, ""); ok && c.state.Failure(kind, namespace) == nil && !slices.Contains(c.lacking, kind) {
			unseen = append(unseen, kind.Resource())
		}
	}
	if len(unseen) > 0 {
		c.reportFix(finding.NotExported, finding.Place{},
			"the export has no list of these, so only the ones that it holds were considered: "+strings.Join(unseen, ", "), "")
	}
}

func (c *checker) reportFailure(failure snapshot.Failure, namespace string) {
	place, kind := finding.Place{File: failure.File}, failure.Kind
	reason := fmt.Sprintf("the export of %s failed (%s)", kind.Resource(), failure.Reason)
	switch {
	case snapshot.IsEvent(kind):
	case c.onlyRefines(kind) && !slices.ContainsFunc(c.lacking, kind.Matches):
		c.reportFix(finding.NotExported, place, reason+", so the check goes on without them", "")
	case health.Matters(kind):
		c.cannotTell(place, "whether all "+kind.Resource()+" are healthy", kind, namespace)
	case slices.ContainsFunc(c.lacking, kind.Matches):
	case c.SeeksStrays() && !kind.ClusterScoped():
		c.reportFix(finding.StraysUnknown, place, "cannot look for objects that the run should not have: "+reason, "")
	default:
		c.reportFix(finding.ExportFailed, place, reason, "")
	}
}

// onlyRefines reports whether a kind is read only to judge others by.
func (c *checker) onlyRefines(kind snapshot.Kind) bool {
	return kind.Supporting() || slices.ContainsFunc(snapshot.Companions(c.table), kind.Matches)
}

// requireOwners notices a file that went missing from a fuller export: its
// objects' children are still there. An export of only pods is meant as that.
func (c *checker) requireOwners() {
	for _, o := range c.judged {
		ref := graph.ControllerRef(o)
		if ref == nil || c.graph.Resolve(ref) != nil {
			continue
		}
		kind, namespace := graph.RefKind(ref), o.Namespace()
		fuller := slices.ContainsFunc(snapshot.Workloads, func(other snapshot.Kind) bool { return c.state.Listed(other, namespace) })
		if fuller && kind.Builtin() && health.Matters(kind) && !slices.Contains(c.lacking, kind) &&
			!c.state.Settled(kind, namespace, ref.Get("name").String()) {
			c.cannotTell(ref.Place(), fmt.Sprintf("whether its owner %s/%s is healthy", kind.Name, ref.Get("name")), kind, namespace)
		}
	}
}

// refiningKinds returns the kinds that this check would have read, had they been exported.
func (c *checker) refiningKinds() []snapshot.Kind {
	kinds := append(slices.Clone(snapshot.Workloads), snapshot.Pod, snapshot.Service, snapshot.Claim)
	for _, pair := range [][2]snapshot.Kind{
		{snapshot.Deployment, snapshot.ReplicaSet}, {snapshot.Deployment, snapshot.Autoscaler},
		{snapshot.Service, snapshot.EndpointSlice}, {snapshot.Claim, snapshot.StorageClass},
		{snapshot.Pod, snapshot.ConfigMap}, {snapshot.Pod, snapshot.Secret},
	} {
		if slices.ContainsFunc(c.judged, func(o *manifest.Object) bool { return o.Is(pair[0].Name) }) {
			kinds = append(kinds, pair[1])
		}
	}
	if slices.Contains(c.forbid, v1alpha1.ForbidExposure) {
		kinds = append(kinds, snapshot.HTTPRoute)
	}
	return kinds
}

// requireSubject keeps a check that looked at nothing from passing.
func (c *checker) requireSubject(result *v1alpha1.CheckResult) {
	where := "the export"
	if c.scope != nil {
		where = "namespace " + strings.Join(c.scope, ", ")
	}
	claimed := len(c.expectations)+len(c.targets())+len(c.secrets)+len(c.env) > 0 || c.clusterUID != ""
	// A custom resource that was not judged is no evidence that anything works.
	judged := func(o v1alpha1.ObjectHealth) bool {
		return o.Health != v1alpha1.HealthUnknown || kinds.IsBuiltin(manifest.GroupOf(o.APIVersion), o.Kind)
	}
	var message string
	switch {
	case c.state.Empty():
		message = "the export holds no object and no list"
	case len(c.selector) > 0 && !slices.ContainsFunc(c.judged, c.selects):
		message = fmt.Sprintf("nothing in %s matches the selector %s", where, labels.Set(c.selector))
	case !claimed && !slices.ContainsFunc(result.Objects, judged):
		message = "nothing in " + where + " has a health to judge"
	default:
		return
	}
	c.reportFix(finding.NothingChecked, finding.Place{}, message, "")
}
