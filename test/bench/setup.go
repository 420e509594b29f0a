//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// bench makes the inputs, each once.
type bench struct {
	scratch string
	// application is a file of manifests.
	application, applicationName string
}

func newBench(scratch string) (*bench, error) {
	b := &bench{scratch, "examples/overlays/minimal/base/web.yaml", "the minimal example"}
	if corpus := os.Getenv("KRM_HARNESS_CORPUS"); corpus != "" {
		b.application, b.applicationName = filepath.Join(corpus, "app-microservices-demo", "kubernetes-manifests.yaml"), "microservices-demo"
	}
	_, err := os.Stat(b.application)
	return b, err
}

// generate returns the directory that the inputs command writes with these flags.
func (b *bench) generate(flags ...string) (string, error) {
	dir := filepath.Join(b.scratch, "inputs"+strings.Join(flags, ""))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	_, err := run(slices.Concat([]string{"inputs"}, flags, []string{dir})...).once()
	// Writing a gigabyte back to disk would otherwise take a core from whatever is measured next.
	syscall.Sync()
	return dir, err
}

// cluster has 30 pods to a node, as Kubernetes' largest supported cluster does.
func (b *bench) cluster(nodes int, format string) (string, error) {
	return b.generate("-nodes", fmt.Sprint(nodes), "-pods", fmt.Sprint(30*nodes), "-format", format)
}

// reduce writes a cluster's Inventory, and a gzipped copy beside it.
func (b *bench) reduce(nodes int, path string) error {
	dir, err := b.cluster(nodes, "json")
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	cmd := exec.Command("krm-harness", "inventory", dir)
	cmd.Stdout, cmd.Stderr = file, os.Stderr
	if err := errors.Join(cmd.Run(), file.Close()); err != nil {
		return err
	}
	_, err = run("gzip", "--keep", path).once()
	return err
}

const (
	plainKustomization = `resources: [base.yaml]
namespace: bench
labels: [{pairs: {krm-harness.dev/qualification-run: bench}, includeTemplates: true}]
images: [{name: redis, digest: "sha256:DIGEST"}]
patches:
- target: {kind: Deployment}
`
	mergePatch = `  patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: any}, ` +
		`spec: {template: {spec: {priorityClassName: bench}}}}'`
	jsonPatch = `  patch: '[{"op": "add", "path": "/spec/template/spec/priorityClassName", "value": "bench"}]'`

	functionKustomization = "resources: [base.yaml]\ntransformers: [qualification.yaml]\n"

	carrier = `configMapGenerator:
- name: inventory
  files: [%s]
  options: {annotations: {krm-harness.dev/inventory: "true", config.kubernetes.io/local-config: "true"}}
`
	qualification = `apiVersion: krm-harness.dev/v1alpha1
kind: Qualification
metadata:
  name: bench
  annotations: {config.kubernetes.io/function: "exec: {path: krm-harness}"}
spec:
  namespace: bench
  sourceSha: DIGEST
  nodes: {count: 2}
  resources: [{requests: {cpu: 10m, memory: 16Mi}, limits: {cpu: 100m, memory: 64Mi}}]
  %s
  images:
`
)

var repository = regexp.MustCompile(`(?m)^[ -]+image: ([^\s:@]+)`)

// overlay writes a directory with the application, a kustomization, and a Qualification that pins every image.
func (b *bench) overlay(name, kustomization, spec string) (string, error) {
	base, err := os.ReadFile(b.application)
	if err != nil {
		return "", err
	}
	config := fmt.Sprintf(qualification, spec)
	for _, image := range repository.FindAllSubmatch(base, -1) {
		config += fmt.Sprintf("  - {name: %[1]s, image: \"%[1]s@sha256:DIGEST\"}\n", image[1])
	}
	dir := filepath.Join(b.scratch, name)
	err = os.Mkdir(dir, 0o700)
	for file, content := range map[string]string{"base.yaml": string(base), "kustomization.yaml": kustomization,
		"qualification.yaml": config} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, file), []byte(strings.ReplaceAll(content, "DIGEST", strings.Repeat("ab", 32))),
			0o600))
	}
	return dir, err
}
