package fn_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func runFunction(t *testing.T, input string) (output string, ok bool) {
	t.Helper()
	var out bytes.Buffer
	report, err := fn.Run(t.Context(), strings.NewReader(input), &out)
	if err != nil {
		t.Fatal(err)
	}
	return out.String(), report.OK
}

// readList reads a ResourceList as hosts do.
func readList(t *testing.T, list string) (items []string, reader *kio.ByteReader) {
	t.Helper()
	reader = &kio.ByteReader{Reader: strings.NewReader(list), OmitReaderAnnotations: true}
	nodes, err := reader.Read()
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range nodes {
		items = append(items, node.MustString())
	}
	return items, reader
}

func packageList(t *testing.T) string {
	return testutil.Read(t, testutil.Root("testdata", "golden", "function-renders", "stdin"))
}

func TestTheFunctionDropsNoItemAndASecondRunChangesNone(t *testing.T) {
	before, _ := readList(t, packageList(t))
	output, ok := runFunction(t, packageList(t))
	first, _ := readList(t, output)
	if !ok || len(first) != len(before)+7 {
		t.Fatalf("%d items became %d:\n%s", len(before), len(first), output)
	}
	for _, generated := range first[:7] {
		if strings.Contains(generated, "config.kubernetes.io") {
			t.Errorf("a generated object has an annotation of the config:\n%s", generated)
		}
	}
	output, _ = runFunction(t, output)
	second, _ := readList(t, output)
	if diff := cmp.Diff(first, second); diff != "" {
		t.Errorf("the second run changed:\n%s", diff)
	}
}

func TestAnObjectComesBackWhenItIsNoLongerOmitted(t *testing.T) {
	output, _ := runFunction(t, packageList(t))
	again, ok := runFunction(t, strings.Replace(output, "omit: [Ingress]", "keep: [Ingress]", 1))
	items, _ := readList(t, again)
	for _, item := range items {
		if strings.Contains(item, "kind: Ingress") &&
			(!ok || strings.Contains(item, "local-config") || !strings.Contains(item, "namespace: qual")) {
			t.Errorf("ok is %v, and the Ingress is:\n%s", ok, item)
		}
	}
}

func TestAfterAnErrorTheItemsAreUnchangedAndTheResultsSayWhy(t *testing.T) {
	input := strings.Replace(packageList(t), "names: [n1]", "names: [n2]", 1) +
		"results:\n- {message: from an earlier function, severity: info}\n"
	output, ok := runFunction(t, input)
	want, _ := readList(t, input)
	got, reader := readList(t, output)
	if diff := cmp.Diff(want, got); diff != "" || ok {
		t.Errorf("ok is %v, and the items changed:\n%s", ok, diff)
	}
	if results := reader.Results.MustString(); !strings.Contains(results, "earlier function") ||
		!strings.Contains(results, "rule: node-unknown") {
		t.Errorf("results:\n%s", results)
	}
}

func TestProcessorAgreesWithRun(t *testing.T) {
	for _, input := range []string{packageList(t), strings.Replace(packageList(t), "names: [n1]", "names: [n2]", 1)} {
		output, ok := runFunction(t, input)
		var out bytes.Buffer
		err := framework.Execute(fn.Processor{}, &kio.ByteReadWriter{Reader: strings.NewReader(input), Writer: &out, OmitReaderAnnotations: true,
			KeepReaderAnnotations: true})
		want, wantList := readList(t, output)
		got, gotList := readList(t, out.String())
		if diff := cmp.Diff(want, got); diff != "" || ok != (err == nil) || len(wantList.Results.Content()) != len(gotList.Results.Content()) {
			t.Errorf("Run's ok is %v and Process returned %v:\n%s", ok, err, diff)
		}
	}
}
