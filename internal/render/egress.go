package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// replaceEgress swaps one TCP port of a policy's egress rules for others.
func replaceEgress(entries []v1alpha1.EgressEntry, at *manifest.Field, policies nameIndex, out *findings) {
	// All entries are matched before any edit, so that one does not replace another's ports.
	var edits []func()
	for i, entry := range entries {
		field := at.Index(i)
		for _, policy := range policies.named("NetworkPolicy", entry.NetworkPolicy, field.Get("networkPolicy"), out) {
			matched := false
			policy.meant = true
			for _, rule := range policy.Get("spec", "egress").Items() {
				ports := rule.Get("ports")
				if old := tcpPort(ports, entry.ReplacePort); old != nil {
					edits, matched = append(edits, func() { replacePort(policy.track(ports), old, entry.Ports) }), true
				}
				matched = matched || !slices.ContainsFunc(entry.Ports, func(port int32) bool { return tcpPort(ports, port) == nil })
			}
			if !matched {
				out.add(finding.EntryUnmatched, field.Get("replacePort"),
					fmt.Sprintf("no egress rule of NetworkPolicy %s lists TCP port %d on its own", policy.Name(), entry.ReplacePort),
					"name a port that the base lists by number, outside a range")
			}
		}
	}
	for _, edit := range edits {
		edit()
	}
}

func tcpPort(ports *manifest.Field, number int32) *manifest.Field {
	for _, port := range ports.Items() {
		n, _ := port.Get("port").Int()
		if protocol := port.Get("protocol").String(); n == int64(number) && (protocol == "" || protocol == "TCP") &&
			!port.Get("endPort").Exists() {
			return port
		}
	}
	return nil
}

func replacePort(ports, old *manifest.Field, numbers []int32) {
	was, _ := old.Get("port").Int()
	reusable := !slices.Contains(numbers, int32(was))
	for _, number := range numbers {
		if tcpPort(ports, number) != nil {
			continue
		}
		port := old
		if !reusable {
			port = ports.Append()
			port.SetNode(manifest.BareCopy(old.Node()))
		}
		port.Get("port").SetInt(int64(number))
		reusable = false
	}
	if reusable && len(numbers) > 0 {
		old.Delete()
	}
}
