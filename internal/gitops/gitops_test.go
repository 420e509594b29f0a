package gitops_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/gitops"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/testutil"
)

type followCase struct {
	name, declared string
	more           files
	want           string
}

func runCases(t *testing.T, cases []followCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv("XDG_CACHE_HOME", t.TempDir())
			t.Chdir(repository(t, chartIn("charts/web"), c.more, files{
				"cluster/all.yaml": c.declared, "plain/web.yaml": deployment("web"),
				"overlay/kustomization.yaml": "resources: [../plain/web.yaml]",
			}))
			if err := errors.Join(os.Symlink("../outside", "link"), os.Mkdir("linked", 0o700),
				os.Symlink("../../outside/web.yaml", "linked/web.yaml")); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, summary(applications(t, gitops.Options{}, "cluster"))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestFluxKustomizationsAreFollowed(t *testing.T) {
	varying := files{"vary/web.yaml": strings.NewReplacer("replicas: 1", `replicas: "${N:=2}"`, "app:1",
		"app:${TAG}").Replace(deployment("web"))}
	from := func(refs string) string {
		return kustomization("a", own+"path: vary, targetNamespace: shop, postBuild: {substitute: {TAG: v3}, substituteFrom: ["+refs+"]}")
	}
	runCases(t, []followCase{
		{
			name: "with all that it lays over the path", want: "a: shop/p-web 4 mirror/app:2",
			declared: kustomization("a", own+`path: ./overlay, targetNamespace: shop, namePrefix: p-, components: [../more],
			  images: [{name: app, newName: mirror/app}], patches: [{target: {kind: Deployment},
				patch: '- {op: add, path: /spec/replicas, value: 4}'}]`),
			more: files{"more/kustomization.yaml": "{kind: Component, images: [{name: app, newTag: '2'}]}"},
		},
		{
			name: "to any depth, and its own directory once", want: "a:\nb: shop/web 1 app:1\nflux-system: flux-system/own 1 app:1",
			declared: deployment("own\n  namespace: flux-system") + kustomization("flux-system", own+"path: ./cluster") +
				kustomization("a", own+"path: next"),
			more: files{"next/b.yaml": kustomization("b", own+"path: plain, targetNamespace: shop")},
		},
		{
			name: "less what the source ignores", declared: kustomization("a", own+"path: plain, targetNamespace: shop"),
			want: "a: shop/web 1 app:1",
			more: files{".sourceignore": "values.yaml", "plain/values.yaml": "a: b", "plain/.sops.yaml": "a: b"},
		},
		{
			name: "from a source that is one of the remotes", want: "a: shop/web 1 app:1\n" +
				"b: unknown: its source git.example/shop/other is not one of this checkout's remotes\n" +
				"c: unknown: it needs the GitRepository flux-system/absent, which is not among the manifests",
			declared: source("GitRepository", "same", "url: 'ssh://git@git.example:22/shop/fleet'") +
				source("GitRepository", "other", "url: 'https://u:secret@git.example/shop/other'") +
				kustomization("a", "path: plain, targetNamespace: shop, sourceRef: {kind: GitRepository, name: same}") +
				kustomization("b", "path: plain, sourceRef: {kind: GitRepository, name: other}") +
				kustomization("c", "path: plain, sourceRef: {kind: GitRepository, name: absent}"),
		},
		{
			name: "from a generated artifact", want: "a: shop/web 1 app:1",
			declared: kustomization("a", "path: ./overlay, targetNamespace: shop, sourceRef: {kind: ExternalArtifact, name: apps}") +
				object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g",
					`spec: {sources: [{alias: r, kind: GitRepository, name: flux-system}],
				  artifacts: [{name: apps, copy: [{from: '@r/plain/**', to: '@artifact/plain/'}, {from: '@r/overlay', to: '@artifact/'}]}]}`),
		},
		{
			name: "with variables that another application brings", want: "a: shop/web 5 app:v3\nz:",
			declared: from("{kind: ConfigMap, name: vars}") + kustomization("z", own+"path: vars"),
			more: files{"vary/web.yaml": varying["vary/web.yaml"],
				"vars/c.yaml": object("v1", "ConfigMap", "vars", "data: {'N': '5', TAG: v1}")},
		},
		{
			name: "with a variable's default", more: varying, declared: from("{kind: ConfigMap, name: vars, optional: true}"),
			want: "a: shop/web 2 app:v3 info: the optional ConfigMap vars is not among the manifests, and is assumed not to exist",
		},
		{
			name: "but not with one that a Secret may set", more: varying, declared: from("{kind: Secret, name: s}"),
			want: "a: unknown: Deployment/shop/web takes ${N} from the Secret s, which is not among the manifests",
		},
		{
			name: "unless its keys show that it does not", more: varying, want: "a: shop/web 2 app:v3",
			declared: from("{kind: Secret, name: s}") + object("v1", "Secret", "s", "stringData: {OTHER: x}"),
		},
		{
			name: "and never out of the checkout",
			declared: kustomization("a", own+"path: ../outside") + kustomization("b", own+"path: link") + kustomization("c", own+"path: linked") +
				kustomization("d", own+"path: out") + kustomization("e", own+"path: absent") + kustomization("f", own+"path: remote"),
			more: files{"out/kustomization.yaml": "resources: [../../outside/web.yaml]",
				"remote/kustomization.yaml": "resources: ['https://git.invalid/a']"},
			want: "a: unknown: ../outside is outside the checkout\nb: unknown: link is outside the checkout\n" +
				"c: unknown: linked: ./web.yaml is outside the checkout\n" +
				"d: unknown: out/kustomization.yaml:1: ../../outside/web.yaml is outside the checkout\n" +
				"e: unknown: absent is not in the repository\n" +
				"f: unknown: remote/kustomization.yaml:1: has a remote reference, which krm-harness never fetches",
		},
	})
}

func TestADeclarationThatNeverEndsIsCutOff(t *testing.T) {
	dir := repository(t, files{"a.yaml": kustomization("'a${NEXT}'", own+"postBuild: {substitute: {NEXT: 'a${NEXT}'}}")})
	t.Chdir(dir)
	first := kustomization("a", own+"postBuild: {substitute: {NEXT: a}}")
	builder := gitops.New(gitops.Options{})
	defer builder.Close()
	apps, err := builder.Applications(t.Context(), []load.Source{{Path: "first", Reader: strings.NewReader(first)}})
	if err != nil || !strings.Contains(summary(apps), "followed only 32 deep") {
		t.Errorf("got %v and:\n%s", err, summary(apps))
	}
}

func TestHelmReleasesAreFollowed(t *testing.T) {
	const local = "chart: {spec: {" + own + "chart: ./charts/web}}, "
	runCases(t, []followCase{
		{
			name: "with their values in Flux's order", want: "a: shop/shop-a 3 app:set",
			declared: helmRelease("a", local+`targetNamespace: shop, values: {replicas: 3, tag: inline},
			  valuesFrom: [{kind: ConfigMap, name: v, valuesKey: tag, targetPath: tag}, {kind: ConfigMap, name: v}]`) +
				object("v1", "ConfigMap", "v", "data: {values.yaml: 'replicas: 2', tag: set}"),
		},
		{
			name: "by chartRef, with files of values and post-renderers", want: "a: flux-system/r 7 mirror:file",
			declared: source("HelmChart", "c", own+"chart: charts/web, valuesFiles: [big.yaml]") +
				helmRelease("a",
					`releaseName: r, chartRef: {kind: HelmChart, name: c}, postRenderers: [{kustomize: {images: [{name: app, newName: mirror}]}}]`),
			more: files{"big.yaml": "{replicas: 7, tag: file}"},
		},
		{
			name: "with a dependency in the repository", want: "a: flux-system/a 2 app:1",
			declared: helmRelease("a", "chart: {spec: {"+own+"chart: charts/all}}, values: {web: {replicas: 2}}"),
			more: files{"charts/all/Chart.yaml": "{apiVersion: v2, name: all, version: 1.0.0, " +
				"dependencies: [{name: web, version: 1.0.0, repository: 'file://../web'}]}"},
		},
		{
			name: "and each that cannot be says why",
			declared: helmRelease("a", local+"valuesFrom: [{kind: Secret, name: s}]") + source("HelmRepository", "r",
				"url: 'https://charts.invalid'") +
				helmRelease("b", "chart: {spec: {chart: web, version: 1.x, sourceRef: {kind: HelmRepository, name: r}}}") +
				helmRelease("c", "chart: {spec: {"+own+"chart: charts/bad}}") + helmRelease("d", "chart: {spec: {"+own+"chart: charts/all}}"),
			more: files{
				"charts/bad/Chart.yaml": "{apiVersion: v2, name: bad, version: 1.0.0}", "charts/bad/templates/a.yaml": `{{ fail "set a host" }}`,
				"charts/all/Chart.yaml": "{apiVersion: v2, name: all, version: 1.0.0, " +
					"dependencies: [{name: o, repository: 'file://../../../outside'}]}",
				"../outside/Chart.yaml": "{apiVersion: v2, name: o, version: 1.0.0}",
			},
			want: "a: unknown: it takes values from the Secret s\nb: unknown: the chart charts.invalid/web 1.x is remote, and not in the cache\n" +
				"c: unknown: charts/bad/templates/a.yaml:1: " +
				"helm could not build the chart: execution error at (bad/templates/a.yaml:1:3): set a host\n" +
				"d: unknown: ../outside/Chart.yaml: is outside the checkout",
		},
		{
			name: "as is a kustomization's chart", want: "a: shop/p-r 6 app:file", declared: kustomization("a", own+"path: inflated"),
			more: files{"inflated/values.yaml": "{replicas: 2, tag: file}", "inflated/kustomization.yaml": `{namespace: shop, namePrefix: p-,
			  helmGlobals: {chartHome: ../charts}, helmCharts: [{name: web, releaseName: r, valuesFile: values.yaml,
				valuesInline: {replicas: 6}}]}`},
		},
	})
}

func TestArgoCDApplicationsAreFollowed(t *testing.T) {
	set := func(spec, name, path string) string {
		return object("argoproj.io/v1alpha1", "ApplicationSet", "set", "spec: {"+spec+", template: {metadata: {name: '"+name+
			"'}, spec: {destination: {namespace: '"+name+"'}, source: {repoURL: '"+ownURL+"', path: '"+path+"'}}}}")
	}
	const git = "generators: [{git: {repoURL: '" + ownURL + "', directories: [{path: 'apps/*'}, {path: apps/no, exclude: true}]}}]"
	apps := files{"apps/one/web.yaml": deployment("web"), "apps/Two_2/web.yaml": deployment("web"), "apps/no/web.yaml": deployment("web")}
	const both = "one: one/web 1 app:1\ntwo-2: two-2/web 1 app:1\nset:"
	runCases(t, []followCase{
		{
			name: "a directory", want: "a: shop/deep 1 app:1\nb: shop/web 1 app:1",
			declared: argo("a", "path: plain, directory: {recurse: true, exclude: '{web.yaml,x}'}") + argo("b", "path: plain"),
			more:     files{"plain/sub/deep.yml": deployment("deep"), "plain/settings.json": "{}"},
		},
		{
			name: "a kustomization", want: "a: own/web-x 3 mirror:5000/app:2",
			declared: argo("a",
				"path: overlay, kustomize: {namespace: own, nameSuffix: -x, images: ['app=mirror:5000/app:2'], replicas: [{name: web, count: 3}]}"),
		},
		{
			name: "a chart", want: "a: shop/a 4 app:a,b", more: files{"charts/web/big.yaml": "{replicas: 9, tag: file}"},
			declared: argo("a", `path: charts/web, helm: {valueFiles: [big.yaml, absent.yaml], ignoreMissingValueFiles: true,
			  valuesObject: {replicas: 4}, parameters: [{name: tag, value: '$ARGOCD_APP_NAME,b'}]}`),
		},
		{
			name: "several sources", want: "a: shop/a 9 app:1", more: files{"big.yaml": "replicas: 9"},
			declared: object("argoproj.io/v1alpha1", "Application", "a", "spec: {destination: {namespace: shop}, sources: [{repoURL: '"+ownURL+
				"', ref: v}, {repoURL: '"+ownURL+"', path: charts/web, helm: {valueFiles: [$v/big.yaml]}}]}"),
		},
		{name: "a set of directories", more: apps, want: both,
			declared: set(git, "{{path.basenameNormalized}}", "{{path[0]}}/{{ path.basename }}")},
		{name: "the same by Go's templates", more: apps, want: both,
			declared: set("goTemplate: true, "+git, "{{ .path.basename | normalize }}", "{{.path.path}}")},
		{
			name: "a list, beside a generator that asks a server", declared: set("generators: [{pullRequest: {}}, {list: {elements: [{env: dev}]}}]",
				"{{env}}", "plain"),
			want: "dev: dev/web 1 app:1\nset: unknown: its pullRequest generator is not supported: only list, matrix and git with directories are",
		},
		{
			name: "and each that cannot be says why", more: files{"net/main.jsonnet": "{}"},
			declared: argo("a", "path: plain, plugin: {name: p}") + argo("b", "path: net") +
				argo("c", "path: charts/web, helm: {valueFiles: [../../../outside/web.yaml]}") + argo("d", "path: linked") +
				argo("e", "path: charts/web, helm: {valueFiles: ['https://a.invalid/v.yaml']}") + argo("f", "path: plain") +
				strings.Replace(argo("g", "path: charts/web"), "in-cluster", "edge", 1),
			want: "a: unknown: it is built by the plugin p, which krm-harness never runs\n" +
				"b: unknown: net/main.jsonnet is Jsonnet, which krm-harness does not evaluate\n" +
				"c: unknown: ../../../outside/web.yaml is outside the checkout\nd: unknown: web.yaml is outside the checkout\n" +
				"e: unknown: it names a file by a URL, which is never fetched\nf: shop/web 1 app:1\n" +
				"g: unknown: it deploys to the cluster edge, and other applications to another",
		},
	})
}

func TestEachSideKnowsItsOwnFilesAndChanges(t *testing.T) {
	contents := files{
		"cluster/all.yaml": kustomization("a", own+"path: a") + kustomization("b", own+"path: b") +
			helmRelease("c", "chart: {spec: {"+own+"chart: chart}}"),
		"a/web.yaml": "\n\n" + deployment("a"), "b/data": "1",
		"b/kustomization.yaml": "configMapGenerator: [{name: c, files: [data]}]",
	}
	builder := gitops.New(gitops.Options{})
	defer builder.Close()
	for _, data := range []string{"1", "2"} {
		contents["b/data"] = data
		dir := repository(t, contents, chartIn("chart"))
		t.Chdir(dir + "/..")
		apps, err := builder.Applications(t.Context(), []load.Source{{Path: "fleet/cluster"}})
		if err != nil {
			t.Fatal(err)
		}
		got := []string{}
		for _, app := range apps[1:] {
			got = append(got, app.Objects[0].Get("spec").Place().Position()+" "+app.Objects[0].Get("data", "data").String())
		}
		if diff := cmp.Diff([]string{"fleet/chart/templates/web.yaml ", "fleet/a/web.yaml:3 ", "fleet/b/kustomization.yaml " + data},
			got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestANamedChartGetsTheClusterAndTheValues(t *testing.T) {
	dir := repository(t, chartIn("chart"), files{"more.yaml": "replicas: 3", "chart/templates/web.yaml": strings.Replace(
		chartIn("chart")["chart/templates/web.yaml"], "{{ .Values.tag }}",
		"{{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has `a.example/v1` }}", 1)})
	options := gitops.Options{Values: []string{dir + "/more.yaml"}, Namespace: "shop", Cluster: func() (gitops.Cluster, error) {
		return gitops.Cluster{KubeVersion: "1.29.0", APIVersions: []string{"a.example/v1"}}, nil
	}}
	if got := summary(applications(t, options, dir+"/chart")); got != " shop/web 3 app:29-true" {
		t.Errorf("got %q", got)
	}
	options.Values = append(options.Values, testutil.Write(t, dir, "tabs.yaml", "a: 1\nb:\n\tc: 2\n"))
	builder := gitops.New(options)
	defer builder.Close()
	if _, err := builder.Applications(t.Context(), []load.Source{{Path: dir + "/chart"}}); err == nil ||
		!strings.Contains(err.Error(), "tabs.yaml:3: invalid YAML") {
		t.Errorf("with values that are no YAML: got %v", err)
	}
	t.Setenv("PATH", "")
	builder = gitops.New(options)
	defer builder.Close()
	if _, err := builder.Applications(t.Context(), []load.Source{{Path: dir + "/chart"}}); err == nil ||
		!strings.Contains(err.Error(), "no helm on PATH") {
		t.Errorf("without helm: got %v", err)
	}
}

func TestACopyWithoutGitIsBuiltFromItsOwnFiles(t *testing.T) {
	contents := files{}
	for dir, name := range map[string]string{"": "after", "main/": "before", "../main/": "before"} {
		contents[dir+"clusters/prod/a.yaml"], contents[dir+"apps/web.yaml"] = argo("a", "path: apps"), deployment(name)
	}
	t.Chdir(repository(t, contents))
	for path, name := range map[string]string{"clusters/prod": "after", "main/clusters/prod": "before", "../main/clusters/prod": "before"} {
		if got := summary(applications(t, gitops.Options{}, path)); got != "a: shop/"+name+" 1 app:1" {
			t.Errorf("%s: got %q", path, got)
		}
	}
}
