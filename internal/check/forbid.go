package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
	"github.com/krm-harness/krm-harness/internal/text"
)

// podFeatures finds, for each feature that a model can forbid, its uses in a pod's template.
var podFeatures = map[string]func(template *manifest.Field) []*manifest.Field{
	v1alpha1.ForbidHostNetwork: func(template *manifest.Field) []*manifest.Field {
		return inUse(template.Get("spec", "hostNetwork"))
	},
	v1alpha1.ForbidHostPath: func(template *manifest.Field) []*manifest.Field {
		return inUse(each(template.Get("spec", "volumes").Items(), "hostPath")...)
	},
	v1alpha1.ForbidHostPort: func(template *manifest.Field) []*manifest.Field {
		var ports []*manifest.Field
		for _, list := range each(manifest.Containers(template), "ports") {
			ports = append(ports, list.Items()...)
		}
		return inUse(each(ports, "hostPort")...)
	},
	v1alpha1.ForbidPrivileged: func(template *manifest.Field) []*manifest.Field {
		return inUse(each(manifest.Containers(template), "securityContext", "privileged")...)
	},
	v1alpha1.ForbidResources: func(template *manifest.Field) []*manifest.Field {
		holders := append(manifest.Containers(template), template.Get("spec"))
		return inUse(slices.Concat(each(holders, "resources", "requests"), each(holders, "resources", "limits"))...)
	},
}

func each(fields []*manifest.Field, keys ...string) []*manifest.Field {
	below := make([]*manifest.Field, len(fields))
	for i, field := range fields {
		below[i] = field.Get(keys...)
	}
	return below
}

// inUse keeps the fields that are not missing, empty, zero or false.
func inUse(fields ...*manifest.Field) []*manifest.Field {
	return slices.DeleteFunc(fields, func(f *manifest.Field) bool {
		number, _ := f.Int()
		return !f.Bool() && number == 0 && len(f.Entries())+len(f.Items()) == 0
	})
}

func (c *checker) checkForbidden() {
	var features []string
	for _, feature := range c.forbid {
		if feature == v1alpha1.ForbidExposure {
			c.checkExposure()
		} else {
			features = append(features, feature)
			c.checkFeature(feature)
		}
	}
	if len(features) > 0 {
		c.requireLists(finding.Place{}, "that nothing uses "+strings.Join(features, ", "),
			append(slices.Clone(snapshot.Workloads), snapshot.Pod)...)
	}
}

// checkFeature reports a template once, and a pod only for what its template does not explain.
func (c *checker) checkFeature(feature string) {
	uses := podFeatures[feature]
	for _, o := range c.judged {
		pod, w, template := c.graph.Pod(o), c.graph.Workload(o), anyTemplate(o)
		switch {
		case template == nil, !c.selects(o), w != nil && w.Parent != nil:
		case pod != nil && (pod.Finished() || pod.Owner != nil && len(uses(pod.Owner.Top().Template())) > 0):
		default:
			rule := finding.ForbiddenFeature
			if pod != nil && (pod.Terminating() || pod.Owner != nil && c.health.Of(pod.Owner.Top().Object).Health == v1alpha1.HealthProgressing) {
				rule = finding.Progressing
			}
			for _, use := range uses(template) {
				c.report(rule, use, "the model forbids %s, and %s is %s", feature, fieldName(use), show(use.Value()))
			}
		}
	}
}

// anyTemplate also finds the pod template of a custom workload, such as a Rollout.
func anyTemplate(o *manifest.Object) *manifest.Field {
	if custom := o.Get("spec", "template"); o.Template() == nil && custom.Get("spec", "containers").IsList() {
		return custom
	}
	return o.Template()
}

func (c *checker) checkExposure() {
	for _, o := range c.judged {
		if !c.selects(o) {
			continue
		}
		if o.IsRoute() {
			c.report(finding.ForbiddenFeature, o.Get(), "the model forbids exposure, and this leads traffic into the cluster")
		}
		if !o.Is("Service") {
			continue
		}
		spec := o.Get("spec")
		uses := inUse(append(each(spec.Get("ports").Items(), "nodePort"), spec.Get("externalIPs"))...)
		if kind := spec.Get("type"); cmp.Or(kind.String(), "ClusterIP") != "ClusterIP" {
			uses = []*manifest.Field{kind}
		}
		for _, use := range uses {
			c.report(finding.ForbiddenFeature, use, "the model forbids exposure, and %s is %s", fieldName(use), show(use.Value()))
		}
	}
	c.requireLists(finding.Place{}, "that nothing is exposed", snapshot.Service, snapshot.Ingress)
	for _, route := range snapshot.RoutesOf(c.table) {
		if c.table.Lookup(route.Group, route.Name).Served || c.state.Failure(route, "") != nil {
			c.requireLists(finding.Place{}, "that nothing is exposed", route)
		}
	}
}

func (c *checker) checkRestarts() {
	if c.maxRestarts == nil {
		return
	}
	for _, o := range c.judged {
		pod := c.graph.Pod(o)
		if pod == nil || !pod.Active() {
			continue
		}
		for _, container := range pod.Containers() {
			if container.RestartCount > *c.maxRestarts {
				c.report(finding.TooManyRestarts, o.Get("status"), "container %s: expected at most %s, found %d", container.Name,
					text.Count(int(*c.maxRestarts), "restart"), container.RestartCount)
			}
		}
	}
	c.requireLists(finding.Place{}, "how often containers restarted", snapshot.Pod)
}
