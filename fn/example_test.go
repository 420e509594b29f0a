package fn_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/fn"
)

func ExampleRender() {
	result, err := fn.Render(context.Background(), fn.RenderOptions{
		Config: fn.Source{Path: "../examples/overlays/minimal/qualification.yaml"},
		Base:   fn.Paths("../examples/overlays/minimal/base"),
		Set:    []string{"metadata.name=run-2", "spec.namespace=qual-2"},
	})
	if err != nil {
		log.Fatal(err)
	}
	if !result.Report.OK {
		log.Fatal(result.Report.Findings)
	}
	// result.Manifests holds these as YAML.
	for _, resource := range result.Report.Resources {
		fmt.Println(resource)
	}
	// Output:
	// Namespace/qual-2
	// ResourceQuota/qual-2/qualification-ceiling
	// PriorityClass/run-2
	// NetworkPolicy/qual-2/qualification-fence-egress
	// NetworkPolicy/qual-2/qualification-fence-ingress
	// Service/qual-2/qualification-witness
	// Deployment/qual-2/qualification-witness
	// Deployment/qual-2/web
	// Service/qual-2/web
}

// What is wrong with input that could be read is a finding, and no error.
func ExampleRender_findings() {
	result, err := fn.Render(context.Background(), fn.RenderOptions{
		Config: fn.Source{Path: "../examples/overlays/minimal/qualification.yaml"},
		Base:   fn.Paths("../examples/overlays/minimal/base"),
		Set:    []string{"spec.nodes.names=worker-1,worker-9"},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ok:", result.Report.OK)
	for _, finding := range result.Report.Findings {
		fmt.Println(finding.Severity, finding.Rule, finding.Field)
	}
	// Output:
	// ok: false
	// error node-unknown spec.nodes.names[1]
}

// Each of the two nodes has room for one replica, and neither for a third pod.
func ExampleProve() {
	const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: encoder}
spec:
  replicas: 2
  selector: {matchLabels: {app: encoder}}
  template:
    metadata: {labels: {app: encoder}}
    spec:
      containers:
      - {name: app, image: registry.example/encoder, resources: {requests: {cpu: "3"}}}
`
	report, err := fn.Prove(context.Background(), fn.ProveOptions{
		Manifests: []fn.Source{{Path: "encoder.yaml", Reader: strings.NewReader(deployment)}},
		Inventory: fn.Paths("../examples/overlays/minimal/cluster.yaml"),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("install:", report.Scenarios.Install.Verdict)
	fmt.Println("rollout:", report.Scenarios.Rollout.Verdict)
	// Output:
	// install: fits
	// rollout: does-not-fit
}

func ExampleCheck() {
	const (
		state    = `{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, namespace: shop}, data: {checkout: old}}`
		expected = `{apiVersion: v1, kind: ConfigMap, metadata: {name: flags, namespace: shop}, data: {checkout: new}}`
	)
	report, err := fn.Check(context.Background(), fn.CheckOptions{
		State:  []fn.Source{{Path: "state.yaml", Reader: strings.NewReader(state)}},
		Expect: []fn.Source{{Path: "expected.yaml", Reader: strings.NewReader(expected)}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Verdict, report.Findings[0].Resource, report.Findings[0].Field)
	// Output:
	// fail ConfigMap/shop/flags data.checkout
}

func ExampleProcessor() {
	items, err := kio.LocalPackageReader{PackagePath: "../examples/overlays/kpt"}.Read()
	if err != nil {
		log.Fatal(err)
	}
	config, err := yaml.ReadFile("../examples/overlays/kpt/qualification.yaml")
	if err != nil {
		log.Fatal(err)
	}
	list := &framework.ResourceList{Items: items, FunctionConfig: config}
	if err := (fn.Processor{}).Process(list); err != nil {
		log.Fatal(err)
	}
	for _, item := range list.Items {
		if item.GetNamespace() == "qual-7" {
			fmt.Println(item.GetKind(), item.GetName())
		}
	}
	// Output:
	// ResourceQuota qualification-ceiling
	// NetworkPolicy qualification-fence-egress
	// NetworkPolicy qualification-fence-ingress
	// Service qualification-witness
	// Deployment qualification-witness
	// Deployment checkout
	// Service checkout
	// ConfigMap checkout
}
