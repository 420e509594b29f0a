package fn

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/plan"
	"github.com/krm-harness/krm-harness/internal/render"
	"github.com/krm-harness/krm-harness/internal/render/fence"
	"github.com/krm-harness/krm-harness/internal/scaffold"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// RenderOptions are the inputs of Render.
type RenderOptions struct {
	// Config holds one Qualification.
	Config Source
	// Base holds the manifests. A directory with a kustomization is built.
	Base []Source
	// Inventory holds exports or Inventory objects, besides the config's inventoryFiles.
	Inventory []Source
	// Set overrides fields of the config, each as PATH=VALUE.
	Set []string
	// Images pins repositories, each as NAME=REF, and wins over the config's entries.
	Images []string
	// Kinds hold KindCatalogs, besides those among the base.
	Kinds []Source
	// Rules maps rule ids to error, warning or ignore, and wins over the config's rules.
	Rules map[string]v1alpha1.Severity
	// KubeVersion, such as 1.30, takes the place of the version that the inventory shows.
	KubeVersion string
	// Resolve, if set, is asked for the images that are left without a digest, and an image entry may then give a tag.
	// It maps each reference to REPOSITORY@DIGEST, and its error has a line for each one that it could not.
	Resolve func(ctx context.Context, refs []string) (map[string]string, error)
	// Platforms, if set, returns those of an image, such as linux/amd64, or nil. It is asked only where a pod's nodes differ in theirs.
	Platforms func(ctx context.Context, ref string) []string
	// Service, if set, reads a Service of the cluster for spec.borrow. It returns nil if there is none.
	Service func(ctx context.Context, namespace, name string) (*corev1.Service, error)
	// SecretKeys, if set, returns the keys of a Secret that spec.secrets names, so that a mistyped entry of spec.env is found.
	SecretKeys func(ctx context.Context, namespace, name string) ([]string, error)
	// DryRun, if set, tries the run on the server, whose namespace must exist. The quota and the proof then count what webhooks add.
	DryRun v1alpha1.DryRunner
	// APIServer, if set, returns the API server's addresses as IP:PORT. It is called only if the run may reach them.
	APIServer func(ctx context.Context) ([]string, error)
	// Repository, if set, is the directory that the config's inventoryFiles must not leave.
	Repository string
	// Prune says that whoever applies the run first deletes the workloads of an earlier push that the base no longer has.
	Prune bool
	// Live says that the caller has read the inventory just now, and will apply the run and its tests. It implies Prune.
	Live bool
	// Init takes the place of Config with what Init would write, less the images, and with Set in force.
	Init bool
	// ShowProof adds a ConfigMap that names a verdict other than fits, for a host that hides warnings.
	ShowProof bool
	// ArgoCD renders as Argo CD's plugin. The run id ends in a hash of the namespace unless it is the namespace's name,
	// the Manifests have the tests as PostSync hooks, and ConfigMaps show the verdict and the warnings.
	ArgoCD bool
}

// RenderResult is what Render makes.
type RenderResult struct {
	Report *v1alpha1.RenderReport
	// Manifests is the run as YAML, for a host: with Argo CD's hooks, and without tests. It is nil unless the report is OK.
	Manifests []byte
	// Pool is the install, and Acceptance what tests it once it is healthy, in the order to run. Each object has a name.
	// They are nil unless the report is OK, and Acceptance also when there is none.
	Pool, Acceptance []byte
	// Cleanup names what the run owns, for kubectl delete -f. It is nil unless the report is OK.
	Cleanup []byte
	// PoolNodes and AcceptanceNodes are the objects of Pool and Acceptance.
	PoolNodes, AcceptanceNodes []*yaml.RNode
	// Config is what Init has written, if the options ask for that.
	Config []byte
	// Secrets are the config's, each with its namespace. Whoever applies the run copies them first.
	Secrets []v1alpha1.SecretEntry
	// Needs are what the run's pods need and the base does not supply, whether or not Secrets name them.
	Needs []v1alpha1.Need
}

// Files returns the manifests that render --output writes beside its result.json, by file name.
func (r *RenderResult) Files() map[string][]byte {
	files := map[string][]byte{"pool.yaml": r.Pool, "cleanup.yaml": r.Cleanup}
	if len(r.Acceptance) > 0 {
		files["acceptance.yaml"] = r.Acceptance
	}
	return files
}

// Render turns a base into an isolated, pinned run, and proves that it fits.
func Render(ctx context.Context, options RenderOptions) (*RenderResult, error) {
	if options.Init {
		options.Config = blankConfig()
	}
	q, err := readQualification(ctx, options.Config, options.Set, options.Images)
	if err != nil {
		return nil, err
	}
	if options.Init {
		q.onlyOverrides("spec.sourceSha")
	}
	if err := errors.Join(q.overrideRules(options.Rules), q.confineTo(options.Repository)); err != nil {
		return nil, err
	}
	options.tieIDToNamespace(q)
	items, notes, err := loadManifests(ctx, loadSources(options.Base), append(q.inventoryFiles(), loadSources(options.Inventory)...))
	if err != nil {
		return nil, err
	}
	run, conclude, err := renderItems(ctx, q, items, options, notes)
	if err != nil {
		return nil, err
	}
	report := conclude()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	result := &RenderResult{Report: newRenderReport(q, run, report, options), Config: q.written}
	if !report.OK {
		return result, nil
	}
	options.addForHost(q, run, report)
	var errs [4]error
	result.Manifests, errs[0] = manifest.Marshal(run.Objects)
	result.Cleanup, errs[1] = manifest.Marshal(run.Cleanup())
	if result.Pool = result.Manifests; !slices.Equal(run.Pool, run.Objects) {
		result.Pool, errs[2] = manifest.Marshal(run.Pool)
	}
	if len(run.Acceptance) > 0 {
		result.Acceptance, errs[3] = manifest.Marshal(run.Acceptance)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	r := result.Report
	r.Rendered, r.NodeNames, r.Images, r.OperatorInputs = true, append([]string{}, run.Nodes...), run.Images, run.OperatorInputs()
	r.Network, result.Secrets, result.Needs = run.Network, run.Secrets, run.Needs()
	result.PoolNodes, result.AcceptanceNodes = nodesOf(run.Pool), nodesOf(run.Acceptance)
	r.Resources, r.AcceptanceResources = refsOf(run.Pool), refsOf(run.Acceptance)
	return result, nil
}

func nodesOf(objects []*manifest.Object) (nodes []*yaml.RNode) {
	for _, o := range objects {
		nodes = append(nodes, o.Node)
	}
	return nodes
}

func refsOf(objects []*manifest.Object) (refs []v1alpha1.ResourceRef) {
	for _, o := range objects {
		refs = append(refs, o.Ref())
	}
	return refs
}

// newRenderReport returns what a report says whether or not the render succeeded.
func newRenderReport(q *qualification, run *render.Result, report *v1alpha1.Report, options RenderOptions) *v1alpha1.RenderReport {
	return &v1alpha1.RenderReport{
		Report: *report, SourceSha: q.Spec.SourceSha, ExecutionAcceptance: "NOT_RUN", Limitations: limitations(run, options),
		Omitted: append([]v1alpha1.ResourceRef{}, run.Omitted...), Kept: append([]v1alpha1.ResourceRef{}, run.Kept...),
		NodeNames: []string{}, Resources: []v1alpha1.ResourceRef{}, Images: []v1alpha1.PinnedImage{}, OperatorInputs: []v1alpha1.OperatorInput{},
	}
}

func limitations(run *render.Result, options RenderOptions) []string {
	digests := "Image digests were not looked up in a registry."
	if options.Resolve != nil {
		digests = "Digests that the base or the config gave were not looked up in a registry."
	}
	all := []string{
		"Nothing was applied, and the candidate build was not run.",
		"The inventory is a snapshot: nodes and their load may have changed since it was exported.",
		digests,
		"Admission webhooks and policies of the cluster were not consulted.",
	}
	if options.Live {
		all = []string{digests}
	} else if run.Network != nil && run.Network.Fenced {
		all = append(all, "Where the cluster's network plugin does not enforce NetworkPolicy, no pod of the run will start.")
	}
	if len(run.Pool)+len(run.Acceptance) > len(run.Objects) {
		all = append(all, "The tests have room in the quota, and are not part of the proof.")
	}
	for _, kind := range run.Unlisted {
		all = append(all, kind+" is in no table of kinds, so what it does outside the run is not known.")
	}
	return all
}

// input adds the options' ways to a registry and to the cluster.
func (o RenderOptions) input(ctx context.Context, q *qualification, items []*manifest.Object, inv *inventory.Inventory) render.Input {
	in := q.input(items, inv)
	if in.NoConfig = o.Init; o.Resolve != nil {
		in.Resolve = func(refs []string) (map[string]string, error) { return o.Resolve(ctx, refs) }
	}
	if o.APIServer != nil {
		in.Cluster.APIServer = func() ([]string, error) { return o.APIServer(ctx) }
	}
	if o.SecretKeys != nil {
		in.Cluster.SecretKeys = func(namespace, name string) ([]string, error) { return o.SecretKeys(ctx, namespace, name) }
	}
	if o.Service != nil {
		in.Cluster.Service = func(namespace, name string) (*corev1.Service, error) { return o.Service(ctx, namespace, name) }
	}
	return in
}

// platforms asks once for each image. The gate's is never looked up.
func (o RenderOptions) platforms(ctx context.Context, q *qualification) func(string) []string {
	if o.Platforms == nil {
		return nil
	}
	known := map[string][]string{fence.Image(q.Spec.Network): nil}
	return func(ref string) []string {
		if _, asked := known[ref]; !asked {
			known[ref] = o.Platforms(ctx, ref)
		}
		return known[ref]
	}
}

// cluster reads the inventory, and gives the items their table of kinds.
func (o RenderOptions) cluster(ctx context.Context, q *qualification, items []*manifest.Object) (*inventory.Inventory, []finding.Finding,
	error) {
	inv, findings, err := loadInventory(ctx, append(q.inventoryFiles(), loadSources(o.Inventory)...), items)
	if err != nil {
		return nil, nil, err
	}
	kindFindings, err := learnKinds(ctx, o.Kinds, items, inv.Kinds...)
	if o.Prune || o.Live {
		inv = plan.Pruned(inv, items, &q.Qualification)
	}
	inv, versionErr := inv.WithVersion(o.KubeVersion)
	return inv, append(findings, kindFindings...), errors.Join(err, versionErr)
}

// renderItems is the one path of the command line and the function. It edits
// the items in place. The function that it returns proves the run, and gives the report.
func renderItems(ctx context.Context, q *qualification, items []*manifest.Object, options RenderOptions,
	notes []finding.Finding) (*render.Result, func() *v1alpha1.Report, error) {
	if !q.decoded() {
		return &render.Result{}, reporting(q.problems...), nil
	}
	inv, findings, err := options.cluster(ctx, q, items)
	if err != nil {
		return nil, nil, err
	}
	if options.Resolve != nil {
		q.allowTags()
	}
	in := options.input(ctx, q, items, inv)
	var survey *scaffold.Survey
	if options.Init {
		survey = scaffold.NewSurvey(in)
		survey.Images = nil
		if q.written, err = scaffold.Write(survey, nil); err != nil {
			return nil, nil, err
		}
	}
	if options.DryRun != nil {
		in.Admit = func(objects []*manifest.Object) (tried *inventory.Inventory) {
			tried, err = admission.WithDryRuns(ctx, inv, objects, q.Spec.Namespace, options.DryRun)
			return cmp.Or(tried, inv)
		}
	}
	run := plan.Render(in)
	if err != nil {
		return nil, nil, err
	}
	findings = slices.DeleteFunc(slices.Concat(notes, findings, run.Findings),
		func(f finding.Finding) bool { return options.Live && f.Rule == finding.AcceptanceWithheld.ID })
	return run, func() *v1alpha1.Report {
		// A proof of a run with errors would only repeat them, or judge what will not be applied.
		var proof *v1alpha1.Proof
		if !finding.HasError(q.grade(findings)) {
			proof, notes = plan.Prove(&q.Qualification, run, options.platforms(ctx, q))
			findings = append(findings, notes...)
		}
		report := finding.NewReport(q.grade(findings))
		if report.Proof = proof; survey != nil {
			survey.SpeakOfFlags(report.Findings)
		}
		return report
	}, nil
}

// loadInventory reads the exports, and the inventory that is among the items.
func loadInventory(ctx context.Context, exports []load.Source, items []*manifest.Object) (*inventory.Inventory, []finding.Finding, error) {
	return snapshot.Inventory(ctx, exports, slices.DeleteFunc(slices.Clone(items),
		func(o *manifest.Object) bool { return !inventory.IsItem(o) }))
}
