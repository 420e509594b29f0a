package fn_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

func isolationFile(name string) string { return testutil.Root("testdata", "isolation", name) }

func inline(text string) fn.Source { return fn.Source{Path: "inline", Reader: strings.NewReader(text)} }

// plainBase is the Deployment and the Service with which each base of testdata/isolation starts.
func plainBase(t *testing.T) string {
	return strings.Join(strings.Split(testutil.Read(t, isolationFile("cloud-role.yaml")), "---\n")[:2], "---\n") + "---\n"
}

// renderTwice renders a base, and holds a render of any output to be that output.
func renderTwice(t *testing.T, config, inventory string, base fn.Source) *fn.RenderResult {
	t.Helper()
	render := func(base fn.Source) *fn.RenderResult {
		result, err := fn.Render(t.Context(), fn.RenderOptions{Config: inline(config), Base: []fn.Source{base}, Inventory: fn.Paths(inventory)})
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	first := render(base)
	if first.Report.OK {
		second := render(inline(string(first.Manifests)))
		if diff := cmp.Diff(string(first.Manifests), string(second.Manifests)); !second.Report.OK {
			t.Errorf("the output does not render: %+v", second.Report.Findings)
		} else if diff != "" {
			t.Errorf("a second render changes the output:\n%s", diff)
		}
	}
	return first
}

func renderIsolated(t *testing.T, spec string, base fn.Source) *fn.RenderResult {
	t.Helper()
	config := testutil.Read(t, isolationFile("qualification.yaml")) + "  " + spec + "\n"
	return renderTwice(t, config, isolationFile("cluster.yaml"), base)
}

// alarms returns the severity and rule of the findings above a note.
func alarms(findings []v1alpha1.Finding) string {
	var all []string
	for _, f := range findings {
		if f.Severity == v1alpha1.SeverityError || f.Severity == v1alpha1.SeverityWarning {
			all = append(all, string(f.Severity)+" "+f.Rule)
		}
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), ", ")
}

func TestEveryHarmfulBaseIsContained(t *testing.T) {
	const refused, warned = "error reaches-outside", "warning touches-outside"
	// gone must not be in the output, and refused is the kind that keep or omit must name.
	want := map[string]struct{ alarms, gone, refused string }{
		"cloud-bucket.yaml":                    {alarms: refused, refused: "Bucket"},
		"kafka-topic.yaml":                     {alarms: refused, refused: "KafkaTopic"},
		"gateway-address.yaml":                 {alarms: refused, refused: "Gateway"},
		"cluster-scoped-with-a-namespace.yaml": {alarms: "error cluster-scoped", refused: "Bundle"},
		"mesh-wide-fault.yaml":                 {alarms: "warning reach-contained"},
		"secret-pushed-out.yaml":               {alarms: "warning reach-contained", gone: " reflector.v1"},
		"named-endpoint-group.yaml":            {gone: " cloud.google.com/neg:"},
		"service-catalogue-sync.yaml":          {gone: "service-sync: 'true'"},
		"paging-rule.yaml":                     {alarms: refused, refused: "PrometheusRule"},
		"sealed-secret.yaml":                   {alarms: warned},
		"cloud-role.yaml":                      {alarms: warned},
		"network-file-system.yaml":             {alarms: refused, refused: "Deployment/api"},
		"unlisted-kind.yaml":                   {alarms: "error kind-unknown", refused: "Subscription"},
		"host-without-port.yaml":               {alarms: "warning leftover-reference"},
		"image-in-a-variable.yaml":             {alarms: "warning image-by-tag"},
		"budget-on-pinned-pods.yaml":           {gone: "kind: PodDisruptionBudget"},
		"delete-hook.yaml":                     {gone: "drop-database"},
		"kpt-inventory.yaml":                   {gone: "live-1"},
	}
	for _, row := range strings.Split(strings.TrimSpace(testutil.Read(t, isolationFile("harm.tsv"))), "\n")[1:] {
		name, harm, _ := strings.Cut(row, "\t")
		t.Run(name, func(t *testing.T) {
			want, ok := want[name]
			base := fn.Source{Path: isolationFile(name)}
			result := renderIsolated(t, "", base)
			if got := alarms(result.Report.Findings); !ok || got != want.alarms {
				t.Errorf("%s, but got %q, want %q", harm, got, want.alarms)
			}
			if result.Report.OK != (want.refused == "") || want.gone != "" && bytes.Contains(result.Manifests, []byte(want.gone)) {
				t.Errorf("%s, and the output is:\n%s", harm, result.Manifests)
			}
			if want.refused == "" {
				return
			}
			for list, applied := range map[string]bool{"keep": true, "omit": false} {
				result := renderIsolated(t, list+": ["+want.refused+"]", base)
				named := func(r v1alpha1.ResourceRef) bool { return r.Kind == want.refused || r.Kind+"/"+r.Name == want.refused }
				if !result.Report.OK || slices.ContainsFunc(result.Report.Resources, named) != applied {
					t.Errorf("with %s: %+v\n%s", list, result.Report.Findings, result.Manifests)
				}
			}
		})
	}
}

func TestAKeptUnlistedKindIsALimitationUntilItIsDeclared(t *testing.T) {
	base := testutil.Read(t, isolationFile("unlisted-kind.yaml"))
	const catalog = "\n---\n{apiVersion: krm-harness.dev/v1alpha1, kind: KindCatalog, metadata: {name: c}, spec: {kinds: " +
		"[{group: billing.example, kind: Subscription}]}}"
	for text, unlisted := range map[string]bool{base: true, base + catalog: false} {
		report := renderIsolated(t, "keep: [Subscription]", inline(text)).Report
		limited := strings.Contains(strings.Join(report.Limitations, " "), "Subscription")
		if limited != unlisted || alarms(report.Findings) != "" {
			t.Errorf("unlisted: %t, but got %+v and %q", unlisted, report.Findings, report.Limitations)
		}
	}
}

func TestWhatStaysInsideSaysNothing(t *testing.T) {
	result := renderIsolated(t, "", inline(plainBase(t)+`
apiVersion: v1
kind: Service
metadata: {name: metrics, namespace: shop, annotations: {prometheus.io/scrape: "true"}}
spec: {selector: {app: web}, ports: [{port: 9090}]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web, namespace: shop}
spec: {namespaceSelector: {matchNames: [shop]}, selector: {}, endpoints: [{port: web}]}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: placeless}
spec: {selector: {}, endpoints: [{port: web}]}
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: {name: default, namespace: shop}
spec: {mtls: {mode: STRICT}}
`))
	if got := alarms(result.Report.Findings); got != "" {
		t.Errorf("got %+v", result.Report.Findings)
	}
}

func TestRenderingAnApplicationsOutputChangesNoByte(t *testing.T) {
	for _, app := range testutil.Applications {
		t.Run(app.Name, func(t *testing.T) {
			base := testutil.Corpus(t, app.Path)
			config := testutil.Qualification(t, app.Name, base, roomyNodes+app.Spec)
			result := renderTwice(t, config, testutil.Corpus(t, "nodes-digitalocean", "nodes.json"), fn.Source{Path: base})
			if !result.Report.OK {
				t.Errorf("it does not render: %+v", errorsOf(result))
			}
		})
	}
}

func TestAnUnknownAnnotationIsRemovedUntilItIsDeclared(t *testing.T) {
	base := plainBase(t) + "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: shop, annotations: {acme.example/tier: a}}}"
	const catalog = "\n---\n{apiVersion: krm-harness.dev/v1alpha1, kind: KindCatalog, metadata: {name: c}, spec: {kinds: " +
		"[{group: '*', harmlessAnnotations: [acme.example/*]}]}}"
	for text, want := range map[string]string{base: "warning annotation-unknown", base + catalog: ""} {
		if got := alarms(renderIsolated(t, "", inline(text)).Report.Findings); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
