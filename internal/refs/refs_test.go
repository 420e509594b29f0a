package refs

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

var database = &manifest.Object{Node: yaml.MustParse(`
apiVersion: apps/v1
kind: StatefulSet
spec:
  volumeClaimTemplates: [{metadata: {name: data}}]
  template:
    spec:
      serviceAccount: old-field
      imagePullSecrets: [{name: pull}]
      initContainers:
      - {name: once, ports: [{name: once, containerPort: 1}], envFrom: [{configMapRef: {name: all, optional: true}}]}
      - {name: proxy, restartPolicy: Always, ports: [{name: proxy, containerPort: 2}]}
      containers:
      - {name: db, ports: [{name: dns, containerPort: 53, protocol: UDP}], env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: a}}}]}
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: replaced}}
      - {name: shared, persistentVolumeClaim: {claimName: shared}}
      - {name: files, projected: {sources: [{configMap: {name: kube-root-ca.crt}}, {secret: {name: t, items: [{key: b}, {key: c}]}}]}}`)}

func TestWhatATemplateRefersTo(t *testing.T) {
	describe := func(all []Ref) (lines []string) {
		for _, r := range all {
			lines = append(lines, fmt.Sprintf("%s/%s/%s in %s %t %t", r.Kind, r.Name, r.Key, r.Container, r.Optional, r.Pull))
		}
		return lines
	}
	want := []string{
		"ConfigMap/all/ in once true false", "Secret/pull/ in  false true", "Secret/s/a in db false false", "Secret/t/b in  false false",
		"Secret/t/c in  false false", "ServiceAccount/old-field/ in  false false", "PersistentVolumeClaim/shared/ in  false false",
	}
	var spec corev1.PodSpec
	database.Template().Get("spec").Decode(&spec)
	if diff := cmp.Diff(want, describe(In(database))) + cmp.Diff(append(want[:1:1], want[2:5]...), describe(Of(&spec))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for written, want := range map[string]bool{
		"{port: 2}": true, "{port: 9, targetPort: proxy}": true, "{port: 2, targetPort: 9}": false, "{port: 1, targetPort: once}": false,
		"{port: 53}": false, "{port: 9, targetPort: dns, protocol: UDP}": true,
	} {
		var port corev1.ServicePort
		if (&manifest.Object{Node: yaml.MustParse(written)}).Get().Decode(&port); HasTarget(port, &spec) != want {
			t.Errorf("%s: want %t", written, want)
		}
	}
}

func TestTheIndexOfLabelsFindsWhatAScanDoes(t *testing.T) {
	terms := rapid.SampledFrom([]string{"a=x", "a==y", "b=x", "a in (x,y)", "b in (y,z)", "a!=x", "b notin (x)", "c", "!a"})
	sets := rapid.MapOf(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"x", "y"}))
	testutil.Property(t, func(t *rapid.T) {
		things := rapid.SliceOfN(sets, 0, 8).Draw(t, "labels")
		selector, err := labels.Parse(terms.Draw(t, "first") + "," + terms.Draw(t, "second"))
		if err != nil {
			t.Fatal(err)
		}
		got := NewIndex(things, func(m map[string]string) labels.Set { return m }).Matching(selector)
		want := slices.DeleteFunc(slices.Clone(things), func(m map[string]string) bool { return !selector.Matches(labels.Set(m)) })
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%s: got %v, want %v", selector, got, want)
		}
	})
}
