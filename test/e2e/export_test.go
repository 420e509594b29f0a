//go:build e2e

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/report"
	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

var exportUpdate = flag.Bool("update-exports", false, "rewrite the exports of examples/overlays/gateway-status")

// exportMark is in every value that must not be written down.
const exportMark = "marked-never-to-be-seen"

var exportVariables = []string{"--env", "ALLOWLIST_ENABLED", "--env", "ALLOWLIST_HOSTS", "--env", "HTTP_PROXY", "--env", "HTTPS_PROXY",
	"--env", "NO_PROXY"}

// exportSite is a cluster that runs the gateway example, with a kubelet that answers printenv.
type exportSite struct {
	*harness.Cluster
	mu  sync.Mutex
	env map[string]string
	// asked has every command that reached the kubelet.
	asked []string
}

func (s *exportSite) answer(exec harness.Exec) (string, int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked = append(s.asked, strings.Join(exec.Command, " "))
	if s.env == nil {
		return "", 127
	}
	if value, set := s.env[exec.Command[1]]; set && exec.Container == "gateway" {
		return value + "\n", 0
	}
	return "", 1
}

// setEnv replaces the gateway's environment, and forgets what was asked. Nil takes printenv away.
func (s *exportSite) setEnv(changes map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.env, s.asked = nil, nil
	if changes != nil {
		s.env = map[string]string{
			"ALLOWLIST_ENABLED": "true", "ALLOWLIST_HOSTS": "api.partner.example,files.partner.example",
			"HTTPS_PROXY": "http://egress.proxy.example:3128", "NO_PROXY": ".svc,.cluster.local", "JWT_SECRET": exportMark + "-jwt",
		}
		maps.Copy(s.env, changes)
	}
}

func exportExample(elements ...string) string {
	return testutil.Root(append([]string{"examples", "overlays", "gateway-status"}, elements...)...)
}

func TestExport(t *testing.T) {
	t.Parallel()
	site := &exportSite{Cluster: harness.Start(t, harness.ExecOverLoopback())}
	site.setEnv(map[string]string{})
	site.ServeExec(site.AddNode("worker-1"), site.answer)
	site.CreateNamespace("platform")
	// kubectl apply copies the values into the last-applied annotation.
	site.KubectlProgram().WithStdin(strings.ReplaceAll(`---
{apiVersion: v1, kind: Secret, metadata: {name: gateway-secrets, namespace: platform},
 stringData: {JWT_SECRET: MARK-jwt, CACHE_PASSWORD: MARK-cache, DATABASE_PASSWORD: MARK-database}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db-tunnel, namespace: platform}, stringData: {SSH_KEY: MARK-ssh}}`, "MARK",
		exportMark)).MustRun("apply", "-f", "-")

	for _, test := range []struct {
		name string
		run  func(*testing.T, *exportSite, harness.Program)
	}{
		{"each mode of the example passes", exportModes},
		{"a probe reads the running container", exportProbes},
		{"no marked value is written or printed", exportSecrecy},
		{"the documented role suffices, and a refused kind is unknown", exportLeastPrivilege},
		{"a long list is paged, and the directory is private and new", exportPaging},
		{"custom kinds are found", exportCustomKinds},
		{"prove reads what is exported for it", exportForProof},
	} {
		t.Run(test.name, func(t *testing.T) {
			parent := site.Cluster
			defer func() { site.Cluster = parent }()
			site.Cluster = parent.For(t)
			site.setEnv(map[string]string{})
			test.run(t, site, harness.Binary(t).WithKubeconfig(site.Kubeconfig))
		})
	}
}

func exportModes(t *testing.T, site *exportSite, program harness.Program) {
	model := exportExample("model.yaml")
	for _, mode := range []string{"standby", "external", "local"} {
		manifests := exportExample("modes", mode)
		site.Kubectl("-n", "platform", "delete", "configmap,service,deployment", "-l", "app.kubernetes.io/part-of=platform", "--wait=false")
		site.Kubectl("apply", "-k", manifests)
		if mode == "local" {
			exportBindClaim(t, site)
		}
		args := []string{"--model", model, "--mode", mode, "--expect", manifests}
		checkWant(t, checkRun(t, program, slices.Concat([]string{"--live", "--wait", "2m"}, args, exportVariables)...), v1alpha1.CheckPass)
		dir := checkExport(t, program, slices.Concat(args, exportVariables)...)
		checkWant(t, checkRun(t, program, append(args, "--state", dir)...), v1alpha1.CheckPass)
		if *exportUpdate {
			exportSave(t, dir, exportExample("exports", mode))
		}
	}
}

// exportBindClaim does the work of the volume controller, which does not run here.
func exportBindClaim(t *testing.T, site *exportSite) {
	site.Create(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec: {capacity: {storage: 10Gi}, accessModes: [ReadWriteOnce], csi: {driver: storage.example, volumeHandle: data}}`)
	harness.Eventually(t, "the claim", func() error {
		for _, claim := range site.List("v1", "PersistentVolumeClaim", "platform") {
			site.Patch(claim, `{metadata: {annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: data}}`)
			site.Patch(claim, `{status: {phase: Bound, capacity: {storage: 10Gi}}}`, "status")
			return nil
		}
		return errors.New("there is none")
	})
}

// exportSave joins the lists that an example needs into one file.
func exportSave(t *testing.T, from, to string) {
	var joined strings.Builder
	lists, _ := filepath.Glob(filepath.Join(from, "*.json"))
	for _, list := range lists {
		if !slices.Contains([]string{"nodes.json", "priorityclasses.json", "httproutes.json"}, filepath.Base(list)) {
			joined.WriteString(testutil.Read(t, list))
		}
	}
	certificate := regexp.MustCompile(`(?m)^.*"name":"kube-root-ca.crt","namespace".*\n`)
	testutil.Write(t, to, "state.json", strings.ReplaceAll(certificate.ReplaceAllString(joined.String(), ""), ",\n]", "\n]"))
	if probes, err := os.ReadFile(filepath.Join(from, "pod-env.probes")); err == nil {
		testutil.Write(t, to, "pod-env.probes", string(probes))
	}
}

func exportProbes(t *testing.T, site *exportSite, program harness.Program) {
	model := []string{"--model", exportExample("model.yaml")}
	site.setEnv(map[string]string{"ALLOWLIST_ENABLED": "false"})
	dir := checkExport(t, program, slices.Concat(model, exportVariables)...)
	checkWant(t, checkRun(t, program, append(model, "--state", dir)...), v1alpha1.CheckFail, "env-mismatch")
	want := []string{"printenv ALLOWLIST_ENABLED", "printenv ALLOWLIST_HOSTS", "printenv HTTPS_PROXY", "printenv HTTP_PROXY",
		"printenv NO_PROXY"}
	if diff := cmp.Diff(want, slices.Compact(slices.Sorted(slices.Values(site.asked)))); diff != "" {
		t.Errorf("commands (-want +got):\n%s", diff)
	}

	site.setEnv(map[string]string{})
	checkWant(t, checkRun(t, program, append(model, "--live")...), v1alpha1.CheckPass, "env-unprobed")
	if len(site.asked) > 0 {
		t.Errorf("without --env, the kubelet was asked %v", site.asked)
	}

	site.setEnv(nil)
	dir = filepath.Join(t.TempDir(), "state")
	if result := program.Run(slices.Concat([]string{"export", "-o", dir}, model, exportVariables)...); result.Code != 3 ||
		!strings.Contains(result.Stderr, "exit code 127") {
		t.Errorf("export from a container without printenv: %+v", result)
	}
	checkWant(t, checkRun(t, program, append(model, "--state", dir)...), v1alpha1.CheckPass, "env-unprobed")
}

func exportSecrecy(t *testing.T, site *exportSite, program harness.Program) {
	site.setEnv(map[string]string{"HTTPS_PROXY": "http://user:" + exportMark + "@proxy.example", "COPY": "key=" + exportMark + "-cache"})
	manifest := `{apiVersion: v1, kind: ConfigMap, metadata: {name: urls, namespace: platform}, data: {db: "postgres://app:` + exportMark +
		`@db/%s"}}`
	site.KubectlProgram().WithStdin("---\n"+fmt.Sprintf(manifest, "one")).MustRun("apply", "-f", "-")
	expect := testutil.Write(t, t.TempDir(), "expect.yaml", "---\n"+fmt.Sprintf(manifest, "two")+`
---
{apiVersion: v1, kind: Secret, metadata: {name: db-tunnel, namespace: platform}, stringData: {SSH_KEY: `+exportMark+`-other}}`)
	args := []string{"--model", exportExample("model.yaml"), "--expect", expect}
	variables := append([]string{"--env", "JWT_SECRET", "--env", "COPY"}, exportVariables...)
	dir := checkExport(t, program, slices.Concat(args, variables)...)
	written := map[string]string{}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range files {
		written[file] = testutil.Read(t, file)
	}
	for _, format := range report.Formats() {
		for _, source := range [][]string{{"--state", dir}, append([]string{"--live"}, variables...)} {
			result := program.Run(slices.Concat([]string{"check", "--format", format}, args, source)...)
			if result.Code != 1 || !strings.Contains(result.Stdout, "db/two") || !strings.Contains(result.Stdout, "proxy.example") {
				t.Errorf("%s %s does not report the differences: %+v", format, source[0], result)
			}
			written[format+" "+source[0]] = result.Stdout + result.Stderr
		}
	}
	if !strings.Contains(written["text --live"], "SSH_KEY has another value") ||
		!strings.Contains(written[filepath.Join(dir, "pod-env.probes")], `"JWT_SECRET": "<redacted>"`) {
		t.Errorf("the Secret's value was not compared, or its variable was not probed:\n%s", written["text --live"])
	}
	for name, content := range written {
		if testutil.Leaks(content, exportMark) {
			t.Errorf("%s holds the marked value", name)
		}
	}
}

func exportLeastPrivilege(t *testing.T, site *exportSite, program harness.Program) {
	documented := testutil.Read(t, testutil.Root("examples", "check", "roles.yaml"))
	site.Apply(documented)
	limited := program.WithKubeconfig(site.ServiceAccountKubeconfig("platform", "krm-harness-check"))
	args := []string{"--model", exportExample("model.yaml"), "--expect", exportExample("modes", "local")}
	// The authorizer learns of a role a moment after it is written.
	exportExiting := func(code int) (dir string) {
		harness.Eventually(t, fmt.Sprint("an export that exits ", code), func() error {
			dir = filepath.Join(t.TempDir(), "state")
			if result := limited.Run(slices.Concat([]string{"export", "-o", dir}, args, exportVariables)...); result.Code != code {
				return fmt.Errorf("%+v", result)
			}
			return nil
		})
		return dir
	}
	checkWant(t, checkRun(t, program, append(args, "--state", exportExiting(0))...), v1alpha1.CheckPass)

	for _, refused := range []string{"secrets", "ingresses", "limitranges", "statefulsets"} {
		site.Apply(strings.Replace(documented, refused, "nothing", 1))
		var dir string
		harness.Eventually(t, "only "+refused+" to be refused", func() error {
			dir = exportExiting(3)
			if errs, _ := filepath.Glob(filepath.Join(dir, "*.err")); len(errs) != 1 || filepath.Base(errs[0]) != refused+".err" {
				return fmt.Errorf("refused: %v", errs)
			}
			return nil
		})
		for _, source := range [][]string{{"--state", dir}, {"--state", dir, "--complete"}, append([]string{"--live"}, exportVariables...)} {
			r := checkRun(t, limited, append(args, source...)...)
			checkWant(t, r, v1alpha1.CheckUnknown, "evidence-missing")
			for _, f := range r.Findings {
				if f.Severity == v1alpha1.SeverityUnknown && !strings.Contains(f.Message, refused+" failed (Error from server (Forbidden)") {
					t.Errorf("with %s refused, this is unknown too: %s", refused, f.Message)
				}
			}
		}
	}
}

func exportPaging(t *testing.T, site *exportSite, program harness.Program) {
	const count = 520
	site.CreateNamespace("many")
	var documents []string
	for i := range count {
		documents = append(documents, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: s%d, namespace: many}}", i))
	}
	site.Create("---\n" + strings.Join(documents, "\n---\n"))
	dir := checkExport(t, program, "--namespace", "many")
	if got := len(harness.Parse(t, testutil.Read(t, filepath.Join(dir, "secrets.json")))); got != count {
		t.Errorf("exported %d Secrets of %d", got, count)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, file := range append(files, dir) {
		if info, err := os.Stat(file); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", file, info.Mode(), err)
		}
	}
	if result := program.Run("export", "-o", dir); result.Code != 2 || !strings.Contains(result.Stderr, "already exists") {
		t.Errorf("exporting over a directory: %+v", result)
	}
	// Its empty lists say nothing of another namespace.
	checkWant(t, checkRun(t, program, "--state", dir, "--model", exportExample("model.yaml"), "--mode", "standby"), v1alpha1.CheckUnknown,
		"evidence-missing", "nothing-checked")
}

func exportCustomKinds(t *testing.T, site *exportSite, program harness.Program) {
	const widget = "---\n{apiVersion: example.test/v1, kind: Widget, metadata: {name: w, namespace: platform}, spec: {size: 2}}"
	model := testutil.Write(t, t.TempDir(), "model.yaml",
		"{apiVersion: krm-harness.dev/v1alpha1, kind: StatusModel, metadata: {name: m}, spec: {namespace: platform, absent: [Widget]}}\n")
	checkWant(t, checkRun(t, program, "--live", "--model", model), v1alpha1.CheckPass)
	site.Create(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	site.Create(widget)
	checkWant(t, checkRun(t, program, "--live", "--model", model), v1alpha1.CheckFail, "not-judged", "object-present")
	// An expected object in a namespace where nothing is expected to run is exported alone.
	expect := []string{"--expect", exportExample("modes", "local"), "--expect", testutil.Write(t, t.TempDir(), "more.yaml", widget+`
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: kube-public}}`)}
	checkWant(t, checkRun(t, program, append(expect, "--state", checkExport(t, program, expect...))...), v1alpha1.CheckPass, "not-judged")
}

func exportForProof(t *testing.T, _ *exportSite, program harness.Program) {
	result := program.Run("prove", "--inventory", checkExport(t, program, "--for", "prove"), exportExample("modes", "external"))
	if result.Code != 0 || !strings.Contains(result.Stdout, "fits") {
		t.Errorf("prove: %+v", result)
	}
}
