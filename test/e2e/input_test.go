//go:build e2e

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

var inputKustomization = map[string]string{
	"base/kustomization.yaml": `
namePrefix: a-
resources: [web.yaml]
configMapGenerator:
- {name: settings, literals: [MODE=on, ID=012], envs: [settings.env]}
secretGenerator:
- {name: token, literals: [token=x], options: {disableNameSuffixHash: true}}
generatorOptions: {annotations: {generated: "true"}}
`,
	"base/settings.env": "LEVEL=1e3\n",
	"base/web.yaml": `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: &labels {app: web}}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata:
      labels: {<<: *labels, tier: front}
    spec:
      containers:
      - name: app
        image: web:v1
        args: [on, "012", yes]
        envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: token, secret: {secretName: token, defaultMode: 0440}}]
---
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: local, annotations: {config.kubernetes.io/local-config: "true"}}}
`,
	"prod/kustomization.yaml": `
namespace: prod
nameSuffix: -z
resources: [../base]
labels: [{pairs: {env: prod}, includeSelectors: true}]
images: [{name: web, newTag: "1.10"}]
replicas: [{name: web, count: 3}]
configMapGenerator: [{name: settings, behavior: merge, literals: [MORE=1]}]
patches:
- path: priority.yaml
- target: {kind: Service}
  patch: |-
    - {op: add, path: /metadata/annotations, value: {patched: "yes"}}
replacements:
- source: {kind: Service, fieldPath: metadata.name}
  targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.hostname], options: {create: true}}]
transformers: [../annotate]
`,
	"prod/priority.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {template: {spec: " +
		"{priorityClassName: low}}}\n",
	"annotate/kustomization.yaml": "resources: [team.yaml]\n",
	"annotate/team.yaml": `
apiVersion: builtin
kind: AnnotationsTransformer
metadata: {name: team}
annotations: {team: search}
fieldSpecs: [{kind: Deployment, path: metadata/annotations, create: true}]
`,
}

func TestInputKustomizationBuildsAsKustomizeBuildsIt(t *testing.T) {
	dir := t.TempDir()
	for name, content := range inputKustomization {
		testutil.Write(t, dir, name, content)
	}
	read := func(source load.Source) map[string]any {
		objects, _, err := load.Manifests(t.Context(), []load.Source{source})
		if err != nil || len(objects) != 4 {
			t.Fatalf("read %d objects from %s: %v", len(objects), source.Path, err)
		}
		values := map[string]any{}
		for _, o := range objects {
			values[o.String()] = o.Get().Value()
		}
		return values
	}
	overlay := filepath.Join(dir, "prod")
	built := harness.NewProgram(t, harness.Tool(t, "kustomize")).MustRun("build", overlay)
	want := read(load.Source{Path: "kustomize's output", Reader: strings.NewReader(built)})
	if diff := cmp.Diff(want, read(load.Source{Path: overlay})); diff != "" {
		t.Errorf("(-kustomize +ours):\n%s", diff)
	}
}
