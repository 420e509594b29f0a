package podenv

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func TestResolve(t *testing.T) {
	var pod corev1.Pod
	document := &manifest.Object{Node: yaml.MustParse(`
metadata: {name: p, labels: {tier: front}}
spec:
  containers:
    - envFrom:
        - secretRef: {name: known}
        - configMapRef: {name: settings}
        - {prefix: X_, secretRef: {name: unseen}}
      env:
        - {name: EARLY, value: $(LATE)}
        - {name: LATE, value: one}
        - {name: LATE, value: $(LATE)-two $$(LATE)}
        - {name: URL, value: "db://$(MODE):$(TOKEN)"}
        - {name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}
        - {name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: none, optional: true}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}`)}
	if problems := document.Get().Decode(&pod); len(problems) > 0 {
		t.Fatal(problems)
	}
	lookup := func(_, name string) (map[string]string, bool) {
		entries, known := map[string]map[string]string{"known": {"TOKEN": "t", "MODE": "shadowed"}, "settings": {"MODE": "trial"}}[name]
		return entries, known
	}
	for name, want := range map[string]Value{
		"MODE":  {Text: "trial", Set: true},
		"TOKEN": {Text: "t", Set: true, Secret: true},
		"EARLY": {Text: "$(LATE)", Set: true},
		"LATE":  {Text: "one-two $(LATE)", Set: true},
		"URL":   {Text: "db://trial:t", Set: true, Secret: true},
		"TIER":  {Text: "front", Set: true},
		"CPU":   {Needs: "the node's view of limits.cpu"},
		"X_KEY": {Secret: true, Needs: "Secret unseen"},
		"OTHER": {},
	} {
		if diff := cmp.Diff(want, Resolve(&pod, &pod.Spec.Containers[0], name, lookup)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
