package check

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// Options names the inputs of a check, other than the state.
type Options struct {
	Expect []load.Source
	// Model is nil without a StatusModel.
	Model *load.Source
	// Request has the rest. Its objects are read from the above.
	Request
}

// Checker checks states against one set of expectations.
type Checker struct {
	*Plan
	// notes are findings from reading the expectations.
	notes []finding.Finding
}

// New reads the expectations. If they are invalid it returns the report that says so, and no checker.
func New(ctx context.Context, options Options) (*Checker, *v1alpha1.Report, error) {
	request := options.Request
	if err := validate(options); err != nil {
		return nil, nil, err
	}
	var notes []finding.Finding
	var err error
	if len(options.Expect) > 0 {
		if request.Expected, notes, err = load.Manifests(ctx, options.Expect); err != nil {
			return nil, nil, err
		}
		// A render that failed leaves an empty file, against which anything would pass.
		if !slices.ContainsFunc(request.Expected, func(o *manifest.Object) bool { return !IsHostItem(o) }) {
			return nil, nil, fmt.Errorf("%s: holds no object to expect: name the rendered manifests", options.Expect[0].Path)
		}
	}
	if options.Model != nil {
		if request.Model, err = load.Config(ctx, *options.Model); err != nil {
			return nil, nil, err
		}
	}
	plan, invalid := NewPlan(request)
	if plan == nil {
		return nil, NewReport(invalid, nil), nil
	}
	return &Checker{Plan: plan, notes: notes}, nil, nil
}

func validate(options Options) error {
	var errs []error
	if len(options.Modes) > 0 && options.Model == nil {
		errs = append(errs, errors.New("a mode is part of a StatusModel: name the model too"))
	}
	if options.Namespace != "" && len(validation.IsDNS1123Label(options.Namespace)) > 0 {
		errs = append(errs, fmt.Errorf("%q is not a namespace's name: use lower-case letters, digits and hyphens", options.Namespace))
	}
	for _, problem := range options.Rules.Problems("") {
		errs = append(errs, fmt.Errorf("%s: %s", problem.Message, problem.Fix))
	}
	return errors.Join(errs...)
}

// Run reads an export and judges it.
func (c *Checker) Run(ctx context.Context, state []load.Source) (*v1alpha1.Report, error) {
	read, notes, err := snapshot.Read(ctx, state, c.Plan)
	if err != nil {
		return nil, err
	}
	return c.Check(read, slices.Concat(c.notes, notes)), nil
}

// Items judges a function's items. Each is evidence only of itself, unless the model says that they are complete.
func Items(model *manifest.Object, items []*manifest.Object) *v1alpha1.Report {
	plan, invalid := NewPlan(Request{Model: model})
	if plan == nil {
		return NewReport(invalid, nil)
	}
	state := &snapshot.State{}
	var notes []finding.Finding
	for _, item := range items {
		if IsHostItem(item) {
			continue
		}
		if earlier := state.Add(item); earlier != nil && !sameContent(earlier, item) {
			notes = append(notes, finding.StateConflict.At(item.Get().Place(), "two different items have this identity", "keep only one of them"))
		}
	}
	return plan.Check(state, notes)
}

// sameContent leaves out annotations, in which the host records where each item came from.
func sameContent(a, b *manifest.Object) bool {
	a, b = a.Copy(), b.Copy()
	a.Get("metadata", "annotations").Delete()
	b.Get("metadata", "annotations").Delete()
	return reflect.DeepEqual(a.Get().Value(), b.Get().Value())
}
