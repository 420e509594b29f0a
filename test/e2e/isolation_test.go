//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// production is what a cluster ran before any run. It has no nodes, so it comes to rest at once.
type production struct {
	*harness.Cluster
	objects []*harness.Object
	made    map[string]bool
}

// install applies manifests as they are written, with a CRD that takes any content for each custom kind.
func (p *production) install(objects []*harness.Object, namespace string) {
	for _, o := range objects {
		gvk := o.GroupVersionKind()
		info := kinds.Lookup(gvk.Group, gvk.Kind)
		if crd := info.Resource() + "." + gvk.Group; !info.Builtin && !p.made[crd] {
			p.made[crd] = true
			p.Create(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
				spec: {group: %s, scope: %s, names: {kind: %s, plural: %s}, versions: [{name: %s, served: true, storage: true,
				schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
				crd, gvk.Group, map[bool]string{true: "Cluster", false: "Namespaced"}[gvk.Kind == "Bundle"], gvk.Kind, info.Resource(), gvk.Version))
			p.Kubectl("wait", "--for=condition=Established", "crd/"+crd)
		}
		if info.ClusterScoped() {
			o.SetNamespace("")
		} else if o.SetNamespace(cmp.Or(o.GetNamespace(), namespace)); !p.made[o.GetNamespace()] {
			p.made[o.GetNamespace()] = true
			p.Apply("{apiVersion: v1, kind: Namespace, metadata: {name: " + o.GetNamespace() + "}}")
		}
		p.objects = append(p.objects, p.ApplyObjects(o)...)
	}
}

func (p *production) versions() map[string]string {
	versions := map[string]string{}
	for _, o := range p.objects {
		now := p.Get(o.GetAPIVersion(), o.GetKind(), o.GetNamespace(), o.GetName())
		versions[o.GetKind()+"/"+o.GetNamespace()+"/"+o.GetName()] = now.GetResourceVersion()
	}
	return versions
}

func manifestsIn(t *testing.T, dir string) (objects []*harness.Object) {
	if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(path) == ".yaml" && !strings.HasPrefix(filepath.Base(path), "kustomization") {
			objects = append(objects, harness.Parse(t, testutil.Read(t, path))...)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return objects
}

func TestARunAndItsCleanUpLeaveProductionUntouched(t *testing.T) {
	t.Parallel()
	p := &production{Cluster: harness.Start(t, harness.Controllers("namespace")), made: map[string]bool{}}
	file := func(name string) string { return testutil.Root("testdata", "isolation", name) }
	bundle, runs := file("cluster-scoped-with-a-namespace.yaml"), []string{filepath.Join(t.TempDir(), "run")}
	p.install(harness.Parse(t, strings.Replace(testutil.Read(t, bundle), "candidate", "live", 1)), "")
	render := []string{"render", "--config", file("qualification.yaml"), "--inventory", file("cluster.yaml"), "--output", runs[0], bundle}
	if result := harness.Binary(t).Run(render...); result.Code != 1 {
		t.Fatalf("the Bundle was not refused: %+v", result)
	}
	harness.Binary(t).MustRun(append(render, "--set", "spec.omit=[Bundle]")...)
	for _, app := range testutil.Applications {
		runs = append(runs, renderCorpus(t, app.Name, app.Path, app.Spec))
		objects := manifestsIn(t, testutil.Corpus(t, app.Path))
		// A schedule or a deadline would write to its object at any moment.
		for _, o := range objects {
			switch spec, _ := o.Object["spec"].(map[string]any); o.GetKind() {
			case "CronJob":
				spec["suspend"] = true
			case "Deployment":
				spec["progressDeadlineSeconds"] = int64(3600)
			}
		}
		p.install(objects, "live-"+app.Name)
	}
	var before map[string]string
	harness.Eventually(t, "production to come to rest", func() error {
		earlier := p.versions()
		p.Round()
		if before = p.versions(); !maps.Equal(earlier, before) {
			return fmt.Errorf("it still changes:\n%s", gocmp.Diff(earlier, before))
		}
		return nil
	})

	apply, cleanUp := []string{"apply", "--server-side", "--force-conflicts"}, []string{"delete"}
	for _, run := range runs {
		apply, cleanUp = append(apply, "-f", filepath.Join(run, "pool.yaml")), append(cleanUp, "-f", filepath.Join(run, "cleanup.yaml"))
	}
	p.Kubectl(apply...)
	p.Kubectl(append(cleanUp, "--ignore-not-found")...)
	if diff := gocmp.Diff(before, p.versions()); diff != "" {
		t.Errorf("production changed (-before +after):\n%s", diff)
	}
	t.Logf("%d runs left %d objects untouched", len(runs), len(before))
}
