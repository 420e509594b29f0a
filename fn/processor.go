package fn

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Processor is Run for programs that are built on kyaml's function framework.
type Processor struct{}

var _ framework.ResourceListProcessor = Processor{}

// Process renders or checks the list's items, and adds to its results. It
// returns an error, and leaves the items as they were, unless the report is OK.
func (Processor) Process(list *framework.ResourceList) error {
	nodes := make([]*yaml.Node, len(list.Items))
	for i, item := range list.Items {
		nodes[i] = item.YNode()
	}
	// Passing through the loader gives the items its checks and its limits.
	var encoded bytes.Buffer
	if err := manifest.WriteResourceList(&encoded, "", nodes, list.FunctionConfig.YNode(), nil); err != nil {
		return err
	}
	loaded, err := load.ReadResourceList(context.Background(), &encoded)
	if err != nil {
		return err
	}
	items, conclude := process(context.Background(), loaded)
	report := conclude()
	results, err := resultNodes(report.Findings)
	if err != nil {
		return err
	}
	var added framework.Results
	if err := (&yaml.Node{Kind: yaml.SequenceNode, Content: results}).Decode(&added); err != nil {
		return fmt.Errorf("converting the findings: %w", err)
	}
	if list.Results = append(list.Results, added...); !report.OK {
		return errors.New(added.Error())
	}
	list.Items = make([]*yaml.RNode, len(items))
	for i, item := range items {
		manifest.KeepWritable(item)
		list.Items[i] = yaml.NewRNode(item)
	}
	return nil
}
