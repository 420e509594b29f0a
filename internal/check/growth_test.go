//go:build unix

package check

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/krm-harness/krm-harness/internal/load"
)

// A dimension is one way in which a check grows. In its texts, # is the number of a copy.
type dimension struct {
	// state and expect are repeated, and so is what stands between « and » in once.
	state, expect, once string
	// model holds the claims of a StatusModel, and may have « and » too.
	model string
}

const (
	grownMeta = `"metadata":{"namespace":"n","name":"a#","uid":"u#","labels":{"app":"a#","x/qualification-run":"r"}`
	grownSpec = `"containers":[{"name":"c","image":"i:1","envFrom":[{"configMapRef":{"name":"a#-2222222222"}}]}],"priorityClassName":"p",` +
		`"topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"kubernetes.io/hostname","whenUnsatisfiable":"DoNotSchedule",` +
		`"labelSelector":{"matchLabels":{"app":"a#"}}}]`
	grownDeployment = `{"apiVersion":"apps/v1","kind":"Deployment",` + grownMeta + `},"spec":{"selector":{"matchLabels":{"app":"a#"}},` +
		`"template":{"metadata":{"labels":{"app":"a#"}},"spec":{` + grownSpec + `}}},` +
		`"status":{"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1}}`
	grownPod = `{"apiVersion":"v1","kind":"Pod",` + grownMeta + `},"spec":{"nodeName":"x",` + grownSpec + `},` +
		`"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
	grownService = `{"apiVersion":"v1","kind":"Service",` + grownMeta + `},"spec":{"selector":{"app":"a#"},"type":"ClusterIP"}}`
	grownSlice   = `{"apiVersion":"discovery.k8s.io/v1","kind":"EndpointSlice",` +
		`"metadata":{"namespace":"n","name":"a#","labels":{"kubernetes.io/service-name":"a#"}},"endpoints":[{}]}`
	grownScaler = `{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler",` + grownMeta + `},` +
		`"spec":{"maxReplicas":3,"scaleTargetRef":{"kind":"Deployment","name":"a#"}}}`
	grownSecret = `{"apiVersion":"v1","kind":"Secret",` + grownMeta + `},"stringData":{"k":"made-up-value-#"}}`
	grownConfig = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"n","name":"a#"}}`
	grownClaim  = `{"apiVersion":"v1","kind":"PersistentVolumeClaim",` + grownMeta + `},"spec":{"storageClassName":"s"}}`
	grownClass  = `{"apiVersion":"storage.k8s.io/v1","kind":"StorageClass","metadata":{"name":"s"},"volumeBindingMode":"WaitForFirstConsumer"}`
	grownEvent  = `{"apiVersion":"v1","kind":"Event",` + grownMeta + `},"type":"Warning","involvedObject":{"kind":"Pod","name":"a#"}}`
	stuckPod    = `{"apiVersion":"v1","kind":"Pod","metadata":{"namespace":"n","name":"a#","labels":{"app":"a"}},` +
		`"status":{"conditions":[{"type":"PodScheduled","status":"False","reason":"Unschedulable"}]}}`
)

var dimensions = map[string]dimension{
	"services":                   {state: grownService + grownSlice + grownPod},
	"services with no endpoints": {state: grownService + grownDeployment + grownPod},
	"expected workloads":         {state: grownDeployment + grownPod + grownScaler + grownSecret, expect: grownDeployment},
	"hashed ConfigMaps":          {state: grownDeployment + strings.Replace(grownConfig, "a#", "a#-2222222222", 1), expect: grownConfig},
	"claims":                     {state: grownClaim + grownPod, expect: grownSecret, once: grownClass},
	"stuck pods of one workload": {state: stuckPod + grownEvent, once: strings.ReplaceAll(grownDeployment, "#", "")},
	"namespaces": {
		state:  strings.ReplaceAll(`{"apiVersion":"v1","kind":"PodList","items":[`+grownPod+`]}`+grownDeployment, `"n"`, `"n#"`),
		expect: strings.ReplaceAll(grownDeployment, `"n"`, `"n#"`),
	},
	"keys of a ConfigMap": {once: strings.Replace(grownConfig, `a#"}`, `a"},"data":{«"k#":"v","l#":"v","m#":"v",»"z":""}`, 1)},
	"variables": {once: strings.Replace(strings.ReplaceAll(grownDeployment, "#", ""), `"envFrom"`,
		`"env":[«{"name":"V#","value":"v"},»{"name":"Z"}],"envFrom"`, 1)},
	"claims of a model": {state: grownSecret, model: `namespace: n, absent: [«Secret/b#,»], ` +
		`objects: [«{apiVersion: v1, kind: Secret, metadata: {name: a#}},»], secrets: [«{name: a#, keys: [k]},»]`},
}

func repeated(text string, times int) string {
	var out strings.Builder
	for i := range times {
		out.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(i)))
	}
	return out.String()
}

func expanded(text string, times int) string {
	before, rest, found := strings.Cut(text, "«")
	if !found {
		return text
	}
	inside, after, _ := strings.Cut(rest, "»")
	return before + repeated(inside, times) + expanded(after, times)
}

// cpu returns the processor time of one check of so many copies.
func (d dimension) cpu(b *testing.B, times int) time.Duration {
	once := expanded(d.once, times)
	var options inputs
	if expect := repeated(d.expect, times) + once; expect != "" {
		options.Manifests = []load.Source{stream("expect.json", expect)}
	}
	if d.model != "" {
		const head = "---\n{apiVersion: krm-harness.dev/v1alpha1, kind: StatusModel, metadata: {name: m}, spec: {"
		options.Model = new(stream("model.yaml", head+expanded(d.model, times)+"}}"))
	}
	state := stream("state.json", repeated(d.state, times)+once)
	used := func() time.Duration {
		runtime.GC()
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := used()
	if r, err := checkSources(b, options, state); err != nil || len(r.Objects) == 0 {
		b.Fatal(r, err)
	}
	return used() - start
}

// BenchmarkGrowth reports how many times the CPU a check takes when one dimension is ten times as large.
func BenchmarkGrowth(b *testing.B) {
	const copies = 500
	for _, name := range slices.Sorted(maps.Keys(dimensions)) {
		b.Run(name, func(b *testing.B) {
			var small, large time.Duration
			for b.Loop() {
				small, large = small+dimensions[name].cpu(b, copies), large+dimensions[name].cpu(b, 10*copies)
			}
			b.ReportMetric(float64(large)/float64(small), "times")
		})
	}
}
