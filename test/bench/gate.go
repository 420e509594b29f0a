//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	gateDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: REPLICAS
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: app, image: "registry.example/web:1", resources: {requests: {cpu: 50m, memory: 64Mi}}}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 80}]}
`
	gateKustomization = `---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec: {path: apps/NAME, sourceRef: {kind: GitRepository, name: flux-system}}
`
	gateRelease = `---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME, namespace: flux-system}
spec: {targetNamespace: NAME, chart: {spec: {chart: apps/NAME, sourceRef: {kind: GitRepository, name: flux-system}}}}
`
	// gateTools builds each application once, as a script would.
	gateTools = `for dir in "$0"/apps/*; do if [ -f "$dir/Chart.yaml" ]; then helm template "$dir"; else kustomize build "$dir"; fi; done`
)

// fleet writes a Flux repository in which kustomizations and charts take turns. The first application has some replicas, and the
// others two.
func (b *bench) fleet(applications int, replicas string) (dir string, err error) {
	dir = filepath.Join(b.scratch, fmt.Sprint("fleet-", applications, "-", replicas))
	for i := range applications {
		files := map[string]string{
			"clusters/prod/NAME.yaml": gateKustomization, "apps/NAME/web.yaml": gateDeployment,
			"apps/NAME/kustomization.yaml": "{namespace: NAME, resources: [web.yaml]}",
		}
		if i%2 == 1 {
			files = map[string]string{
				"clusters/prod/NAME.yaml": gateRelease, "apps/NAME/Chart.yaml": "{apiVersion: v2, name: NAME, version: 1.0.0}",
				"apps/NAME/values.yaml":        "replicas: REPLICAS",
				"apps/NAME/templates/web.yaml": strings.Replace(gateDeployment, "REPLICAS", "{{ .Values.replicas }}", 1),
			}
		}
		fill := strings.NewReplacer("NAME", fmt.Sprint("app-", i), "REPLICAS", replicas).Replace
		for name, content := range files {
			path := filepath.Join(dir, fill(name))
			err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(fill(content)), 0o600))
		}
		replicas = "2"
	}
	return dir, err
}

// gate proves a pull request that changes one application.
func (b *bench) gate() error {
	cluster, err := b.cluster(500, "json")
	commands := []command{inventory(cluster)}
	for _, applications := range []int{20, 200} {
		before, beforeErr := b.fleet(applications, "2")
		after, afterErr := b.fleet(applications, "3")
		err = errors.Join(err, beforeErr, afterErr)
		commands = append(commands, run("sh", "-ec", gateTools, after),
			run("krm-harness", "prove", "--inventory", cluster, "--baseline", before+"/clusters/prod", after+"/clusters/prod"))
	}
	if err != nil {
		return err
	}
	costs, err := medians(fewRounds, commands...)
	if err != nil {
		return err
	}
	reading, few, tools, many := costs[0], costs[2], costs[3], costs[4]
	peer := cost{reading.time + tools.time, reading.cpu + tools.cpu, max(reading.memory, tools.memory)}
	comparison{"`prove --baseline`, 200 applications on 500 nodes", "`kustomize build` and `helm template` of one side, and `inventory`",
		many, peer}.time()
	comparison{"`prove --baseline`, 200 applications", "20 applications", many, few}.time()
	return nil
}
