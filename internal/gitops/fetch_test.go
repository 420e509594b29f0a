package gitops_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/krm-harness/krm-harness/internal/gitops"
)

func TestARemoteChartIsFetchedOnlyWhenAsked(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "HOME", "DOCKER_CONFIG"} {
		t.Setenv(name, t.TempDir())
	}
	served, mux := repository(t, chartIn("web")), http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/", http.FileServer(http.Dir(served)))
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		mux.ServeHTTP(w, r)
	}))
	defer server.Close()
	host := strings.TrimPrefix(server.URL, "http://")
	for _, line := range []string{"package web", "repo index .", "push web-1.0.0.tgz oci://" + host + "/charts --plain-http"} {
		cmd := exec.Command("helm", strings.Fields(line)...)
		cmd.Dir = served
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("helm %s: %v: %s", line, err, out)
		}
	}
	dir := repository(t, files{
		"cluster/all.yaml": source("OCIRepository", "o", "url: 'oci://"+host+"/charts/web', insecure: true, ref: {semver: 1.x}") +
			helmRelease("a", "chartRef: {kind: OCIRepository, name: o}") + source("HelmRepository", "r", "url: '"+server.URL+"'") +
			helmRelease("b", "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: r}}}") +
			strings.Replace(argo("c", "chart: web, targetRevision: 1.0.0"), ownURL, host+"/charts", 1) +
			argo("d", "path: umbrella") + argo("e", "path: inflated"),
		"umbrella/Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: u, version: 1.0.0, "+
			"dependencies: [{name: web, version: 1.0.0, repository: %q}]}",
			server.URL),
		"inflated/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: web, version: 1.0.0, releaseName: e, repo: %q}]", server.URL),
	})
	const built = "c: shop/c 1 app:1\nd: shop/d 1 app:1\ne: shop/e 1 app:1\na: flux-system/a 1 app:1\nb: flux-system/b 1 app:1"
	for i, step := range []struct{ fetch, builds bool }{{false, false}, {true, true}, {false, true}} {
		requests.Store(0)
		got := summary(applications(t, gitops.Options{Fetch: step.fetch}, dir+"/cluster"))
		if step.builds && got != built || !step.builds && strings.Count(got, "is remote, and not in the cache") != 5 {
			t.Errorf("step %d: got:\n%s", i, got)
		}
		if (requests.Load() > 0) != step.fetch {
			t.Errorf("step %d, with fetch %t, made %d requests", i, step.fetch, requests.Load())
		}
	}
}
