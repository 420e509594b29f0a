package render_test

import (
	"strings"
	"testing"
)

func TestWhatTheMoveChangesIsSaid(t *testing.T) {
	elsewhere := func(document string) string {
		return strings.Replace(document, "namespace: shop", "namespace: other", 1)
	}
	twin := elsewhere(strings.Replace(web, "name: web", "name: twin", 1))
	runCases(t, []renderCase{
		{
			name: "a base that is in the run's namespace", base: strings.Replace(web, "shop", "qual", 1),
			findings: []string{"namespace-unmoved spec.namespace"}, says: []string{"Deployment/qual/web"},
		},
		{
			name: "a claim of a named volume", base: web + object("v1", "PersistentVolumeClaim", "shop/data", "spec: {volumeName: pv-1}") +
				object("v1", "PersistentVolumeClaim", "shop/new", "spec: {}"),
			findings: []string{"volume-named PersistentVolumeClaim/data"},
		},
		{
			name: "an exported object becomes a new one",
			base: web + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, uid: u, resourceVersion: '7', managedFields: [{manager: " +
				"m}], ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: v}]}}",
			findings: []string{"owner-removed ConfigMap/c"},
			want:     map[string]string{"ConfigMap/c metadata": "{name: c, namespace: qual, labels: {krm-harness.dev/qualification-run: run}}"},
		},
		{
			name: "selectors that a namespace kept apart", base: web + twin + webService +
				object(networking, "NetworkPolicy", "other/deny", "spec: {podSelector: {}}"),
			findings: []string{"selector-widened Service/web", "selector-widened NetworkPolicy/deny"}, says: []string{"Deployment/other/twin"},
		},
		{name: "selectors that labels keep apart", base: web + elsewhere(deployment("api", "", "", "")) + webService},
	})
}
