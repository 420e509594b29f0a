package gitops_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/load"
)

// fleet has a kustomization or a chart for each application, in turns. The first has some replicas.
func fleet(b *testing.B, count, replicas int) string {
	contents := files{}
	for i := range count {
		name := fmt.Sprintf("app%d", i)
		if i%2 == 1 {
			maps.Copy(contents, chartIn("apps/"+name))
			contents["cluster/all.yaml"] += helmRelease(name, "chart: {spec: {"+own+"chart: apps/"+name+"}}")
			continue
		}
		contents["apps/"+name+"/kustomization.yaml"] = "{namespace: " + name + ", resources: [web.yaml]}"
		contents["apps/"+name+"/web.yaml"] = deployment(name)
		contents["cluster/all.yaml"] += kustomization(name, own+"path: apps/"+name)
	}
	contents["apps/app0/web.yaml"] = strings.Replace(deployment("app0"), "replicas: 1", fmt.Sprint("replicas: ", replicas), 1)
	return repository(b, contents)
}

// BenchmarkBothSides builds a repository before and after a change, and compares that with the tools on one side alone.
func BenchmarkBothSides(b *testing.B) {
	needTool(b, "kustomize")
	for _, count := range []int{20, 200} {
		before, after := fleet(b, count, 1), fleet(b, count, 2)
		b.Run(fmt.Sprintf("ours/%d", count), func(b *testing.B) {
			for b.Loop() {
				builder := gitops.New(gitops.Options{})
				for _, dir := range []string{before, after} {
					apps, err := builder.Applications(b.Context(), []load.Source{{Path: dir + "/cluster"}})
					if err != nil || strings.Count(summary(apps), "app:1") != count {
						b.Fatal(err, summary(apps))
					}
				}
				builder.Close()
			}
		})
		b.Run(fmt.Sprintf("tools/%d", count), func(b *testing.B) {
			for b.Loop() {
				for i := range count {
					tool := [][]string{{"kustomize", "build"}, {"helm", "template"}}[i%2]
					if err := exec.Command(tool[0], tool[1], filepath.Join(after, "apps", fmt.Sprint("app", i))).Run(); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
