package run

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/live"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/registry"
	"github.com/krm-harness/krm-harness/internal/run/apply"
	"github.com/krm-harness/krm-harness/internal/text"
)

// ConfigFile is the name under which a run with no config saves the one that it used.
const ConfigFile = "qualification.yaml"

// renderAndPlan ends with a plan that may be applied, or with the reasons why not. The runner may be nil.
func (t *trial) renderAndPlan(ctx context.Context, seen sighting, runner v1alpha1.DryRunner) (string, error) {
	clear(t.files)
	t.warnings = nil
	options := fn.RenderOptions{
		Base: t.base.sources(), Kinds: t.kinds.sources(), Set: t.overrides(), Images: t.Images, Rules: t.Rules, Live: true, Init: t.Config == nil,
		Resolve: t.resolve, Service: t.readService, APIServer: t.readAPIServer, SecretKeys: t.readSecretKeys, DryRun: runner,
	}
	for _, source := range t.cluster.Sources() {
		options.Inventory = append(options.Inventory, fn.Source(source))
	}
	if t.Config != nil {
		options.Config = t.config[0]()
	}
	rendered, err := fn.Render(ctx, options)
	if err != nil {
		return "", err
	}
	if t.report.RenderReport = *rendered.Report; rendered.Config != nil {
		t.files[ConfigFile] = rendered.Config
	}
	if !rendered.Report.OK {
		return headline(t.report.Findings), errFailed
	}
	var verdicts []string
	for name, scenario := range rendered.Report.Scenarios.All() {
		// spec.rules can make that finding a warning for a render, but what cannot finish is not worth a cluster's room.
		if scenario.Verdict == v1alpha1.DoesNotFit {
			return "", t.fail(about(finding.DoesNotFit, nil, "the "+name+" does not fit, so nothing is applied"))
		}
		verdicts = append(verdicts, name+" "+string(scenario.Verdict))
	}
	if err := t.newPlan(ctx, rendered, seen); err != nil {
		return "", err
	}
	maps.Copy(t.files, rendered.Files())
	detail := text.Count(len(rendered.Report.Resources), "object")
	if len(rendered.Report.NodeNames) > 0 {
		detail += " on " + text.List(rendered.Report.NodeNames)
	}
	return detail + ": " + strings.Join(verdicts, ", "), nil
}

// admit renders again, now that there is a namespace in which the server can try each object and one pod of each workload.
func (t *trial) admit(ctx context.Context) (string, error) {
	// The server refuses a pod until the namespace has its default account. Without it, the proof goes on from the inventory.
	_, _ = live.Poll(ctx, 10*time.Second, func() (bool, error) {
		account, err := t.objects.Get(ctx, live.Core("serviceaccounts", t.namespace), "default")
		return account != nil, err
	})
	detail, err := t.renderAndPlan(ctx, sighting{namespace: t.applier.Existing(t.plan.namespace.Target)}, t.dryRun)
	if err != nil {
		return detail, err
	}
	t.warn()
	return detail, t.recordAgain(ctx)
}

// dryRun takes back the refusal to change an immutable ConfigMap or Secret, which the run deletes and makes again.
func (t *trial) dryRun(ctx context.Context, writes []v1alpha1.DryRun) error {
	err := t.conn.DryRun(ctx, writes)
	for i, write := range writes {
		g := t.plan.byKey[write.Resource.Kind+"/"+write.Resource.Name]
		if g != nil && !g.Kept && write.Refusal != "" && apply.IsImmutable(t.applier.Existing(g.Target)) {
			writes[i].Refusal, writes[i].Skipped = "", "an immutable "+g.Kind()+" is replaced"
		}
	}
	return err
}

// resolve looks each image up once, so that a tag that moves cannot change the build between two renders.
func (t *trial) resolve(ctx context.Context, refs []string) (map[string]string, error) {
	found, err := registry.Resolve(ctx, slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return t.digests[ref] != "" }))
	maps.Copy(t.digests, found)
	return t.digests, err
}

func objectsOf(nodes []*yaml.RNode) (objects []*manifest.Object) {
	for _, node := range nodes {
		objects = append(objects, &manifest.Object{Node: node})
	}
	return objects
}
