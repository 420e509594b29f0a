package manifest_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
)

func TestPathsOfTheTableSelectFields(t *testing.T) {
	o := &manifest.Object{Node: yaml.MustParse("{kind: K, spec: {a.b/c: 1, pools: [{name: x, size: 2}, {name: z, size: 3}]}}")}
	for path, want := range map[string]string{
		"pools[].size": "spec.pools[0].size spec.pools[1].size", "pools[name=z].size": "spec.pools[1].size", "[a.b/c]": "spec.a.b/c",
		"[a.*/*]": "spec.a.b/c", "[a.*c*c]": "", "not.there": "spec.not.there", "not[].there": "", ".kind": "kind",
		"**.si*": "spec.pools[0].size spec.pools[1].size",
	} {
		var got []string
		for _, f := range o.Get("spec").Select(path) {
			got = append(got, f.Path())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", path, got, want)
		}
	}
}

func TestWhatLooksLikeAskingForPods(t *testing.T) {
	for document, want := range map[string]bool{
		"apiVersion: a.example/v1, kind: K, spec: {tiers: [{db: {resources: {requests: {cpu: 1}}}}]}": true,
		"apiVersion: a.example/v1, kind: K, spec: {serverImage: a}":                                   true,
		"apiVersion: a.example/v1, kind: K, spec: {resources: [pods]}, status: {replicas: 1}":         false,
		"apiVersion: kafka.strimzi.io/v1beta2, kind: KafkaTopic, spec: {replicas: 3}":                 false,
		"apiVersion: postgresql.cnpg.io/v1, kind: Cluster":                                            true,
		"apiVersion: argoproj.io/v1alpha1, kind: Rollout, spec: {template: {spec: {}}}":               false,
		"apiVersion: kpt.dev/v1, kind: Kptfile, pipeline: {mutators: [{image: a}]}":                   false,
	} {
		if o := (&manifest.Object{Node: yaml.MustParse("{" + document + "}")}); (o.SignOfPods() != nil) != want {
			t.Errorf("%s: want %t", document, want)
		}
	}
}
