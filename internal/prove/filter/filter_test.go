package filter

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/internal/prove/model"
	"github.com/krm-harness/krm-harness/internal/prove/provetest"
)

func TestEachFilterGivesItsReason(t *testing.T) {
	const host, port = provetest.Hostname, "initContainers: [{name: s, image: s, restartPolicy: Always, ports: [{containerPort: 1, " +
		"hostPort: 1}]}]"
	spread := func(more string) string { return provetest.Spreads(provetest.Constraint(host, "web", more)) }
	for _, c := range []struct {
		name, cpu, pod string
		// Each of on has a pod already.
		on       []int32
		cordoned int32
		want     []Reason
	}{
		{"room", "3", "", []int32{0}, model.Anywhere, []Reason{NoRoom, None}},
		{"a node selector", "1", "nodeSelector: {zone: z1}", nil, model.Anywhere, []Reason{Unselected, None}},
		{"a host port", "1", port, []int32{0}, model.Anywhere, []Reason{PortTaken, None}},
		{"anti-affinity", "1", provetest.Affinity("podAntiAffinity", host, "web", ""), []int32{1}, model.Anywhere, []Reason{None, AntiAffinity}},
		{"affinity", "1", provetest.Affinity("podAffinity", host, "web", ""), []int32{1}, model.Anywhere, []Reason{NoAffinity, None}},
		{"a cordoned node stays a domain", "1", spread(""), []int32{1}, 0, []Reason{Cordoned, Skewed}},
		{"unless taints are honoured", "1", spread("nodeTaintsPolicy: Honor"), []int32{1}, 0, []Reason{Cordoned, None}},
	} {
		t.Run(c.name, func(t *testing.T) {
			objects := provetest.ReadManifests(t, provetest.Source(provetest.Deployment("web", c.cpu, "replicas: 2", c.pod)))
			cluster, _ := model.NewCluster(provetest.ReadInventory(t, provetest.Source(provetest.Nodes(2, "4"))), objects, "")
			m := model.New(cluster, model.Options{})
			set, now, r := NewSet(m), m.NewPlacement(), m.Workloads[0].Current
			for _, n := range c.on {
				now.Add(r, model.Bound, model.Pod{Node: n})
			}
			now.Cordoned = c.cordoned
			view := set.NewView(now).Look(r, 0)
			if diff := cmp.Diff(c.want, []Reason{view.Refuses(0), view.Refuses(1)}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
