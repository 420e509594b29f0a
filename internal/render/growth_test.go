//go:build unix

package render_test

import (
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/fn"
)

// times repeats a text with its number in place of #.
func times(n int, text string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.ReplaceAll(text, "#", strconv.Itoa(i)))
	}
	return all.String()
}

type sized struct{ spec, base, nodes string }

// idle has no pods, so that the proof's own growth stays out of the measure.
var idle = deployment("w#", "replicas: 0", "volumes: [{name: c, configMap: {name: c#}}]", "image: r.example/w#@A")

var dimensions = map[string]func(n int) sized{
	"workloads": func(n int) sized { return sized{base: times(n, idle)} },
	"namespaces": func(n int) sized {
		return sized{base: times(n, strings.ReplaceAll(idle+object("v1", "Service", "shop/w#", "spec: {selector: {app: w#}}"), "shop", "ns#"))}
	},
	"roles": func(n int) sized {
		return sized{base: web + times(n, object(rbac, "ClusterRole", "r#", "")+object("v1", "ServiceAccount", "shop/a#", "")+
			binding("ClusterRoleBinding", "b#", "r#", "{kind: ServiceAccount, name: a#, namespace: shop}"))}
	},
	"references": func(n int) sized {
		return sized{base: web + times(n, object("v1", "Service", "shop/s#", "")) +
			object("v1", "ConfigMap", "shop/c", `data: {a: "`+times(n, `http://s#.shop:80\n`)+`"}`)}
	},
	"keys": func(n int) sized {
		return sized{base: web + object("v1", "ConfigMap", "shop/c", "data: {"+times(10*n, "k#: a.b, ")+"}")}
	},
	"variables": func(n int) sized {
		return sized{base: webService + deployment("web", "", "", "env: ["+times(10*n, "{name: V#, value: 'web.shop:#'}, ")+"]")}
	},
	"entries": func(n int) sized {
		return sized{
			base: times(n, idle+object("v1", "ConfigMap", "shop/c#", "data: {k: v}")+object("v1", "Secret", "shop/s#", "")),
			spec: "images: [" + times(n, "{name: r.example/w#, image: r.example/w#@B}, ") + "]\nomit: [" + times(n, "Secret/s#, ") +
				"]\nresources: [" + times(n, "{workload: w#, container: app, cpu: 1}, ") + "]\nreplicas: [" + times(n, "{workload: w#, count: 0}, ") +
				"]\nsettings: [" + times(n, "{configMap: c#, key: k, value: x}, ") + "]",
		}
	},
	"budgets": func(n int) sized {
		return sized{base: times(n, idle+object("policy/v1", "PodDisruptionBudget", "shop/b#",
			"spec: {maxUnavailable: 1, selector: {matchLabels: {app: w#}}}"))}
	},
	"clients": func(n int) sized {
		return sized{
			base: web + times(n, binding("RoleBinding", "shop/b#", "view", "{kind: ServiceAccount, name: a, namespace: shop}")),
			spec: "clients: [" + times(n, "{namespace: shop, serviceAccount: a#, roleBinding: b#}, ") + "]",
		}
	},
	"tests": func(n int) sized { return sized{base: web + times(n, jobNamed("t#", "helm.sh/hook: test"))} },
	"hosts": func(n int) sized {
		return sized{
			base: web + times(n, object(networking, "Ingress", "shop/i#", "spec: {rules: [{host: h#.example.com}]}")),
			spec: "hosts: [" + times(n, "{from: h#.example.com, to: h#.trial.example.com}, ") + "]",
		}
	},
	"pinned nodes": func(n int) sized {
		return sized{
			base: deployment("a", "replicas: 2", "", "") + deployment("b", "replicas: 2", "", ""),
			spec: "nodes: {names: [" + times(n, "m#, ") + "]}", nodes: times(n, node("m#", "", "", "cpu: 100")),
		}
	},
}

// cpuOf returns the least CPU time of some runs.
func cpuOf(b *testing.B, work func()) time.Duration {
	now := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var took []time.Duration
	for range 3 {
		runtime.GC()
		start := now()
		work()
		took = append(took, now()-start)
	}
	return slices.Min(took)
}

// BenchmarkGrowth reports how many times the CPU of render and verify grows when one dimension grows tenfold.
func BenchmarkGrowth(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(dimensions)) {
		b.Run(name, func(b *testing.B) {
			var renders, verifies [2]time.Duration
			for i, n := range []int{100, 1000} {
				in := dimensions[name](n)
				settings := config("run", "qual", in.spec)
				var result *fn.RenderResult
				renders[i] = cpuOf(b, func() { result = render(b, settings, in.base, threeNodes+in.nodes) })
				if !result.Report.OK {
					b.Fatalf("got %+v", result.Report.Findings[0])
				}
				verifies[i] = cpuOf(b, func() { mustVerify(b, settings, result.Manifests) })
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(renders[1])/float64(renders[0]), "render-times")
			b.ReportMetric(float64(verifies[1])/float64(verifies[0]), "verify-times")
		})
	}
}

// BenchmarkPlanning reports the CPU of a render that does not fit over that of one that does, on a base with large dashboards,
// and how many times the CPU of init grows with ten times the workloads.
func BenchmarkPlanning(b *testing.B) {
	busy, nodes := deployment("w#", "replicas: 2", "", ""), alike(12, "cpu: 16")
	dashboards := times(30, object("v1", "ConfigMap", "shop/d#", `data: {a: "`+times(2000, `panel # of http://grafana.example/#\n`)+`"}`))
	for name, choice := range map[string]string{"anywhere": anywhere, "count": "nodes: {count: 3}\n"} {
		var took [2]time.Duration
		for i, cpu := range []string{"100m", "12"} {
			settings := config("run", "qual", fenced+choice+"resources: [{container: app, cpu: "+cpu+"}]")
			took[i] = cpuOf(b, func() {
				if report := render(b, settings, times(10, busy)+dashboards, nodes).Report; report.OK != (i == 0) {
					b.Fatalf("with %s CPUs: got %+v", cpu, report.Findings)
				}
			})
		}
		b.ReportMetric(float64(took[1])/float64(took[0]), "misfit-times-"+name)
	}
	var took [2]time.Duration
	for i, n := range []int{30, 300} {
		took[i] = cpuOf(b, func() {
			if _, err := fn.Init(b.Context(), fn.InitOptions{
				Base: []fn.Source{source("base", times(n, busy))}, Inventory: []fn.Source{source("nodes", nodes)},
			}); err != nil {
				b.Fatal(err)
			}
		})
	}
	b.ReportMetric(float64(took[1])/float64(took[0]), "init-times")
	b.ReportMetric(0, "ns/op")
}
