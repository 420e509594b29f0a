package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/kyaml/fn/framework"
	"sigs.k8s.io/kustomize/kyaml/kio"
	sigsyaml "sigs.k8s.io/yaml"
)

// Each benchmark has a sub-benchmark of a library at the same work, to compare with in one run.

const benchPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"creationTimestamp":"2026-01-05T08:00:00Z",
"labels":{"app.kubernetes.io/name":"web","pod-template-hash":"5d9c7b6f4"},"name":"web-5d9c7b6f4-%[1]d","namespace":"team",
"ownerReferences":[{"apiVersion":"apps/v1","controller":true,"kind":"ReplicaSet","name":"web-5d9c7b6f4","uid":"%036[1]d"}]},
"spec":{"containers":[{"env":[{"name":"MODE","value":"on"}],"image":"registry.example/web:v1","name":"app",
"ports":[{"containerPort":8080,"protocol":"TCP"}],"readinessProbe":{"httpGet":{"path":"/ready","port":8080}},
"resources":{"limits":{"memory":"1Gi"},"requests":{"cpu":"250m","memory":"1Gi"}},
"volumeMounts":[{"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount","name":"token","readOnly":true}]}],
"nodeName":"node-%[1]d","priority":0,"restartPolicy":"Always",
"tolerations":[{"effect":"NoExecute","key":"node.kubernetes.io/not-ready","operator":"Exists","tolerationSeconds":300}],
"volumes":[{"name":"token","projected":{"defaultMode":420,"sources":[{"serviceAccountToken":{"path":"token"}}]}}]},
"status":{"conditions":[{"lastProbeTime":null,"status":"True","type":"Ready"},{"status":"True","type":"PodScheduled"}],
"containerStatuses":[{"containerID":"containerd://%064[1]d","name":"app","ready":true,"restartCount":0}],"phase":"Running"}}`

// exportOf returns a List as kubectl prints it.
func exportOf(t testing.TB, format string, nodes, pods int) string {
	t.Helper()
	images := repeat(`{"names":["registry.example/app@sha256:%064[1]d","registry.example/app:v%[1]d"],"sizeBytes":9%06[1]d}`, ",", 40)
	node := `{"apiVersion":"v1","kind":"Node","metadata":{"labels":{` + repeat(`"example.com/label-%d":"value"`, ",", 20) +
		`},"name":"node-%d"},"status":{"allocatable":{"cpu":"16","memory":"64Gi","pods":"110"},"images":[` + images + `]}}`
	compact := []byte(listJSON(strings.Trim(repeat(node, ",", nodes)+","+repeat(benchPod, ",", pods), ",")))
	if format == "yaml" {
		text, err := sigsyaml.JSONToYAML(compact)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	var text bytes.Buffer
	if err := json.Indent(&text, compact, "", "    "); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// slim is about what placement needs of a pod or a node.
type slim struct {
	Metadata struct {
		Identity
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		NodeName   string `json:"nodeName"`
		Containers []struct {
			Resources corev1.ResourceRequirements `json:"resources"`
		} `json:"containers"`
	} `json:"spec"`
	Status struct {
		Phase       string              `json:"phase"`
		Allocatable corev1.ResourceList `json:"allocatable"`
	} `json:"status"`
}

func (s *slim) Parts() Parts { return Parts{&s.Metadata.Identity, &s.Metadata, &s.Spec, &s.Status} }

var slimOptions = Options{Slim: func(string) Slim { return new(slim) }}

func scanSlim(b *testing.B, text string) error {
	_, err := Scan(b.Context(), streamOf("in", text), slimOptions, func(r *Raw) error { return r.Decode(new(slim)) })
	return err
}

func measure(b *testing.B, name, text string, read func(b *testing.B, text string) error) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		b.ReportAllocs()
		for b.Loop() {
			if err := read(b, text); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkJSONExport(b *testing.B) {
	text := exportOf(b, "json", 500, 15_000)
	measure(b, "Scan", text, scanSlim)
	measure(b, "jsontext only validating", text, func(_ *testing.B, text string) error {
		return jsontext.NewDecoder(strings.NewReader(text)).SkipValue()
	})
}

func BenchmarkYAMLExport(b *testing.B) {
	text := exportOf(b, "yaml", 500, 0)
	measure(b, "Scan", text, scanSlim)
	measure(b, "kyaml", text, func(_ *testing.B, text string) error {
		_, err := (&kio.ByteReader{Reader: strings.NewReader(text)}).Read()
		return err
	})
}

func BenchmarkFunction(b *testing.B) {
	text := fmt.Sprintf("apiVersion: %s\nkind: ResourceList\n%s", resourceListVersion,
		strings.TrimSuffix(strings.TrimPrefix(exportOf(b, "yaml", 0, 10_000), "apiVersion: v1\n"), "kind: List\n"))
	measure(b, "read and write", text, func(b *testing.B, text string) error {
		writeBack(b, mustReadList(b, text))
		return nil
	})
	measure(b, "kyaml", text, func(_ *testing.B, text string) error {
		pass := framework.ResourceListProcessorFunc(func(*framework.ResourceList) error { return nil })
		return framework.Execute(pass, &kio.ByteReadWriter{Reader: strings.NewReader(text), Writer: io.Discard})
	})
}
