package fn

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Run is the KRM function: it reads a ResourceList and writes one. With a
// Qualification as its config it renders the items, and with a StatusModel it
// checks them. Unless the report is OK, the items come back unchanged.
//
// Run returns an error, and writes nothing, when in holds no ResourceList.
func Run(ctx context.Context, in io.Reader, out io.Writer) (*v1alpha1.Report, error) {
	// A render edits the items in place. Keeping the bytes, to read them again
	// after a failure, costs a tenth of what a copy of the items would.
	var input bytes.Buffer
	list, err := load.ReadResourceList(ctx, io.TeeReader(in, &input))
	if err != nil {
		return nil, err
	}
	// The items are encoded while they are proved.
	items, conclude := process(ctx, list)
	write := encode(list, items)
	report := conclude()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !report.OK {
		if list, err = load.ReadResourceList(ctx, &input); err != nil {
			return nil, err
		}
		write = encode(list, originals(list))
	}
	results, err := resultNodes(report.Findings)
	if err == nil {
		err = write(out, append(list.Results, results...))
	}
	if err != nil {
		return nil, err
	}
	return report, nil
}

func encode(list *load.ResourceList, items []*yaml.Node) func(io.Writer, []*yaml.Node) error {
	var config *yaml.Node
	if list.Config != nil {
		config = list.Config.Node.YNode()
	}
	return manifest.EncodeResourceList(list.APIVersion, items, config)
}

func originals(list *load.ResourceList) []*yaml.Node {
	nodes := make([]*yaml.Node, len(list.Items))
	for i, item := range list.Items {
		nodes[i] = item.Original
	}
	return nodes
}

// process returns the items of the output, and a function that only reads them, and gives the report. They count only if that is OK.
func process(ctx context.Context, list *load.ResourceList) ([]*yaml.Node, func() *v1alpha1.Report) {
	objects := make([]*manifest.Object, len(list.Items))
	for i, item := range list.Items {
		objects[i] = item.Object
	}
	switch {
	case list.Config == nil:
		return nil, reporting(finding.ConfigInvalid.At(finding.Place{Field: "functionConfig"},
			"the function has no config", "give it a Qualification to render, or a StatusModel to check"))
	case list.Config.Kind() == v1alpha1.KindStatusModel:
		report := check.Items(list.Config, objects)
		return originals(list), func() *v1alpha1.Report { return report }
	}
	run, conclude, err := renderItems(ctx, decodeQualification(list.Config), objects, RenderOptions{}, nil)
	if err != nil {
		return nil, reporting(unreadable(list.Config, err))
	}
	var items []*yaml.Node
	for _, added := range run.Added {
		items = append(items, added.Node.YNode())
	}
	for _, item := range list.Items {
		if run.Untouched[item.Object] {
			items = append(items, item.Original)
		} else if !run.Dropped[item.Object] {
			items = append(items, item.Object.Node.YNode())
		}
	}
	return items, conclude
}

func reporting(findings ...finding.Finding) func() *v1alpha1.Report {
	return func() *v1alpha1.Report { return finding.NewReport(findings) }
}

// unreadable is the finding for what stops a command before it starts, since a
// function has only its results to say it in.
func unreadable(config *manifest.Object, err error) finding.Finding {
	fix := ""
	if errors.Is(err, fs.ErrNotExist) {
		fix = "inventoryFiles are relative to the working directory, and a container sees no files: there, put the inventory among the items"
	}
	return finding.InventoryUnreadable.At(config.Get("spec", "inventoryFiles").Place(), err.Error(), fix)
}
