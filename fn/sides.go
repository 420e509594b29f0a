package fn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// side is the manifests before a change or after it, with the findings of reading them.
type side struct {
	objects  []*manifest.Object
	findings []finding.Finding
}

// readSides reads the baseline and the manifests at once. A baseline that is broken excuses nothing, and does not stop the
// change that mends it.
func (o ProveOptions) readSides(ctx context.Context) (before, after side, err error) {
	for _, source := range o.Baseline {
		if _, err := os.Stat(source.Path); source.Reader == nil && err != nil {
			return before, after, finding.Unreadable(err).In(source.Path)
		}
	}
	var baselineErr error
	var reading sync.WaitGroup
	if len(o.Baseline) > 0 {
		reading.Go(func() {
			before.objects, before.findings, baselineErr = loadManifests(ctx, loadSources(o.Baseline), loadSources(o.Inventory))
		})
	}
	after.objects, after.findings, err = loadManifests(ctx, loadSources(o.Manifests), loadSources(o.Inventory))
	reading.Wait()
	// A build that failed leaves an empty pipe, which would fit anywhere.
	if err == nil && len(after.objects) == 0 && len(o.Manifests) > 0 && !slices.ContainsFunc(after.findings, isOfApplication) {
		err = fmt.Errorf("%s: holds no object to prove: name the manifests, and see that what made them succeeded", o.Manifests[0].Path)
	}
	if baselineErr != nil {
		if first, ok := errors.AsType[*finding.Problem](baselineErr); ok {
			baselineErr = first
		}
		before, after.findings = side{}, append(after.findings, finding.BaselineUnreadable.At(finding.Place{}, baselineErr.Error(), ""))
	}
	return before, after, err
}

func isOfApplication(f finding.Finding) bool { return f.Application != "" }

// attribute names each finding's application, and leaves unknown in each scenario those applications that could not be built.
func (s side) attribute(proof *v1alpha1.Proof, findings []finding.Finding) []finding.Finding {
	unbuilt, applications := false, map[string]string{}
	for _, o := range s.objects {
		if o.Application != "" {
			applications[o.String()] = o.Application
		}
	}
	for i, f := range findings {
		if f.Resource != nil && f.Application == "" {
			findings[i].Application = applications[f.Resource.String()]
		}
		if f.Rule != finding.ApplicationUnknown.ID {
			continue
		}
		unbuilt = true
		for _, scenario := range proof.Scenarios.All() {
			if scenario.Workloads == nil {
				scenario.Workloads = map[string]v1alpha1.Fit{}
			}
			scenario.Workloads[f.Application], scenario.Verdict = v1alpha1.FitUnknown, scenario.Verdict.Worse(v1alpha1.FitUnknown)
			scenario.Reasons = append(scenario.Reasons, f.Application+": "+f.Message)
			if scenario.Forecast != nil {
				// No simulated run had its pods.
				scenario.Forecast.Accepted = false
			}
		}
	}
	// The pods may all be in the applications that were not built.
	return slices.DeleteFunc(findings, func(f finding.Finding) bool { return unbuilt && f.Rule == finding.NothingToProve.ID })
}
