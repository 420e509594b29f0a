//go:build e2e

package e2e

import (
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/kyaml/fn/runtime/runtimeutil"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/krm-harness/krm-harness/internal/testutil"
	"github.com/krm-harness/krm-harness/test/e2e/harness"
)

// kptRender renders the package in a directory in place.
type kptRender func(dir string) harness.Result

// kptPath skips even in CI, which has no kpt to install: there the contract test stands in.
func kptPath(t *testing.T) string {
	path, err := exec.LookPath("kpt")
	if err != nil {
		t.Skip("kpt is not on PATH")
	}
	return path
}

func kptWithExec(t *testing.T) kptRender {
	kpt := withBinary(t, kptPath(t))
	t.Log("kpt", kpt.MustRun("version"))
	return func(dir string) harness.Result { return kpt.Run("fn", "render", "--allow-exec", dir) }
}

// kptByContract does what kpt does with the Kptfile's one mutator, with the same library.
func kptByContract(t *testing.T, dir string) harness.Result {
	t.Helper()
	mutator := decodeYAML[struct {
		Pipeline struct {
			Mutators []struct{ Exec, ConfigPath string }
		}
	}](t, testutil.Read(t, filepath.Join(dir, "Kptfile"))).Pipeline.Mutators[0]
	var result harness.Result
	function := &runtimeutil.FunctionFilter{
		FunctionConfig: kyaml.MustParse(testutil.Read(t, filepath.Join(dir, mutator.ConfigPath))),
		GlobalScope:    true,
		Run: func(in io.Reader, out io.Writer) error {
			list, err := io.ReadAll(in)
			if err != nil {
				return err
			}
			result = withBinary(t, harness.Tool(t, "env")).WithStdin(string(list)).Run(mutator.Exec)
			_, err = io.WriteString(out, result.Stdout)
			return err
		},
	}
	// Unlike kpt, this writes after a failure too, so the function itself must have changed nothing.
	files := &kio.LocalPackageReadWriter{
		PackagePath: dir, PackageFileName: "Kptfile", MatchFilesGlob: append([]string{"Kptfile"}, kio.MatchAll...), PreserveSeqIndent: true,
	}
	if err := (kio.Pipeline{Inputs: []kio.Reader{files}, Filters: []kio.Filter{function},
		Outputs: []kio.Writer{files}}).Execute(); err != nil {
		t.Fatalf("%v\n%s", err, result.Stderr)
	}
	return result
}

// kptFiles returns a package's files, less the status that some releases of kpt record in a Kptfile.
func kptFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := readTree(t, dir)
	for name, content := range files {
		if before, _, found := strings.Cut(content, "\nstatus:\n"); found && filepath.Base(name) == "Kptfile" {
			files[name] = before + "\n"
		}
	}
	return files
}

func (render kptRender) must(t *testing.T, dir string) map[string]string {
	t.Helper()
	if got := render(dir); got.Code != 0 {
		t.Fatalf("got %+v", got)
	}
	return kptFiles(t, dir)
}

// kptApplied returns the objects of a package that kpt would apply.
func kptApplied(files map[string]string) string {
	var documents []string
	for _, content := range files {
		if !strings.Contains(content, "config.kubernetes.io/local-config") {
			documents = append(documents, content)
		}
	}
	return strings.Join(documents, "---\n")
}

var kptComment = regexp.MustCompile(`(?m)(^| )# .*`)

func kptKeepsWhatWasWritten(t *testing.T, written, rendered map[string]string) {
	t.Helper()
	for name, content := range written {
		if diff := cmp.Diff(kptComment.FindAllString(content, -1), kptComment.FindAllString(rendered[name], -1)); diff != "" ||
			rendered[name] == "" {
			t.Errorf("%s or its comments were lost (-want +got):\n%s", name, diff)
		}
	}
	for _, name := range []string{"Kptfile", "inventory.yaml", "qualification.yaml"} {
		if diff := cmp.Diff(written[name], rendered[name]); diff != "" {
			t.Errorf("%s changed:\n%s", name, diff)
		}
	}
}

// kptRendersInPlace holds one way to render a copy of the example to all that docs/kpt.md promises.
func kptRendersInPlace(t *testing.T, dir string, render kptRender) {
	pristine := copyExample(t, "kpt")
	rendersAsTheCommandWould := func() map[string]string {
		t.Helper()
		before := kptFiles(t, dir)
		after := render.must(t, dir)
		kptKeepsWhatWasWritten(t, before, after)
		want := harness.Binary(t).WithDir(pristine).MustRun("render", "--config", filepath.Join(dir, "qualification.yaml"),
			"--inventory", "inventory.yaml", "deployment.yaml", "service.yaml")
		sameObjects(t, want, kptApplied(after))
		return after
	}
	changesNothing := func(code int) harness.Result {
		t.Helper()
		before, got := kptFiles(t, dir), render(dir)
		if diff := cmp.Diff(before, kptFiles(t, dir)); diff != "" || got.Code != code {
			t.Errorf("want exit %d and no change, got exit %d: %s\n%s", code, got.Code, got.Stderr, diff)
		}
		return got
	}

	first := rendersAsTheCommandWould()
	changesNothing(0)
	for _, edit := range [][2]string{{"worker-1, worker-2", "worker-2"}, {"run-7", "run-8"}, {"qual-7", "qual-8"}} {
		replaceIn(t, dir, "qualification.yaml", edit[0], edit[1])
		if diff := cmp.Diff(slices.Sorted(maps.Keys(first)), slices.Sorted(maps.Keys(rendersAsTheCommandWould()))); diff != "" {
			t.Errorf("the files after a change to %s:\n%s", edit[1], diff)
		}
	}
	// The new run id is what a half-done render would leave behind.
	replaceIn(t, dir, "qualification.yaml", "run-8", "run-9")
	replaceIn(t, dir, "qualification.yaml", "worker-2", "system-1")
	if got := changesNothing(1); !strings.Contains(got.Stderr, "node system-1 is not eligible") {
		t.Errorf("the reason is missing from %s", got.Stderr)
	}
}

func TestKptContractHoldsWithKyaml(t *testing.T) {
	kptRendersInPlace(t, copyExample(t, "kpt"), func(dir string) harness.Result { return kptByContract(t, dir) })
}

func TestKptRunsTheExecFunction(t *testing.T) {
	kptRendersInPlace(t, copyExample(t, "kpt"), kptWithExec(t))
}

func TestKptRunsTheContainer(t *testing.T) {
	kpt, calls := containerHost(t, kptPath(t))
	dir := copyExample(t, "kpt")
	replaceIn(t, dir, "Kptfile", "exec: krm-harness", "image: "+containerImage)
	// kpt renamed this variable.
	kpt = kpt.WithEnv("KPT_FN_RUNTIME=podman", "KRM_FN_RUNTIME=podman")
	kptRendersInPlace(t, dir, func(dir string) harness.Result { return kpt.Run("fn", "render", "--image-pull-policy", "never", dir) })
	if call := testutil.Read(t, calls); !strings.Contains(call, "--network none") || !strings.Contains(call, containerImage) {
		t.Errorf("the container did not run with no network: %s", call)
	}
}

func TestKptSeesOnlyTheKptfileInTheRootPackage(t *testing.T) {
	items, err := kio.LocalPackageReader{
		PackagePath: copyRepository(t), PackageFileName: "Kptfile", MatchFilesGlob: append([]string{"Kptfile"}, kio.MatchAll...),
	}.Read()
	if err != nil || len(items) != 1 || items[0].GetKind() != "Kptfile" {
		t.Errorf(".krmignore must hide every other file: got %d items, %v", len(items), err)
	}
}

func TestKptRendersTheRepositoryAsAPackage(t *testing.T) {
	render, dir := kptWithExec(t), copyRepository(t)
	want := kptFiles(t, dir)
	for name, content := range render.must(t, copyExample(t, "kpt")) {
		want["examples/overlays/kpt/"+name] = content
	}
	if diff := cmp.Diff(want, render.must(t, dir)); diff != "" {
		t.Errorf("want the example rendered and all else untouched (-want +got):\n%s", diff)
	}
}

func TestKptPrunesNothingOfThePackageThatWasCopied(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, harness.Still())
	kpt := withBinary(t, kptPath(t)).WithKubeconfig(cluster.Kubeconfig)
	for _, c := range []struct{ name, file, inventory string }{
		{"group", "resourcegroup.yaml", `apiVersion: kpt.dev/v1alpha1
kind: ResourceGroup
metadata: {name: live, namespace: group, labels: {cli-utils.sigs.k8s.io/inventory-id: group-1}}
`},
		{"kptfile", "Kptfile", "inventory: {name: live, namespace: kptfile, inventoryID: kptfile-1}\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster, dir := cluster.For(t), copyExample(t, "kpt")
			cluster.CreateNamespace(c.name)
			replaceIn(t, dir, "qualification.yaml", "qual-7", "qual-"+c.name)
			replaceIn(t, dir, "qualification.yaml", "run-7", "run-"+c.name)
			original := &production{Cluster: cluster}
			for _, file := range []string{"deployment.yaml", "service.yaml"} {
				content := regexp.MustCompile(`(?m)^  namespace: \S+`).ReplaceAllString(testutil.Read(t, filepath.Join(dir, file)),
					"  namespace: "+c.name)
				original.objects = append(original.objects, harness.Parse(t, testutil.Read(t, testutil.Write(t, dir, file, content)))...)
			}
			testutil.Write(t, dir, c.file, readTree(t, dir)[c.file]+c.inventory)
			// No controller runs, so kpt's wait for health times out, with exit 3.
			apply := func() {
				got := kpt.Run("live", "apply", "--install-resource-group", "--reconcile-timeout=1ms", "--prune-timeout=1ms", dir)
				if got.Code != 0 && got.Code != 3 {
					t.Fatalf("got %+v", got)
				}
			}
			verify := func() harness.Result {
				return harness.Binary(t).Run("verify", "--config", filepath.Join(dir, "qualification.yaml"), "--rule", "local-config-present=ignore",
					dir)
			}
			apply()
			before, written := original.versions(), testutil.Read(t, filepath.Join(dir, c.file))

			kpt.MustRun("fn", "render", "--allow-exec", dir)
			if got := verify(); got.Code != 0 {
				t.Errorf("verify: got %+v", got)
			}
			apply()
			cluster.Get("apps/v1", "Deployment", "qual-"+c.name, original.objects[0].GetName())
			if diff := cmp.Diff(before, original.versions()); diff != "" {
				t.Errorf("production changed (-before +after):\n%s", diff)
			}
			testutil.Write(t, dir, c.file, written)
			if got := verify(); got.Code != 1 || !strings.Contains(got.Stdout, "foreign-owner") {
				t.Errorf("verify with production's inventory put back: got %+v", got)
			}
			if apply(); len(cluster.List("apps/v1", "Deployment", c.name)) > 0 {
				t.Error("kpt pruned nothing even with production's inventory, so this test shows nothing")
			}
		})
	}
}
