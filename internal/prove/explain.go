package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// String says what a limit allows.
func (l limit) String() string {
	allows := fmt.Sprintf("ResourceQuota %s allows %s", l.quota, l.format(l.hard))
	if l.used > 0 {
		return fmt.Sprintf("%s, of which other pods use %s", allows, l.format(l.used))
	}
	return allows
}

func (l limit) raise(need int64) string {
	return fmt.Sprintf("raise %s in ResourceQuota %s to %s", l.name, l.quota, l.format(inventory.Add(l.used, need)))
}

func (l limit) format(amount int64) string {
	return inventory.Format(l.name, (amount+l.scale-1)/l.scale)
}

// phrase returns "500m cpu" or "1 pod".
func (l limit) phrase(amount int64) string {
	if l.name == corev1.ResourcePods && amount == 1 {
		return "1 pod"
	}
	return l.format(amount) + " " + string(l.name)
}

func surgeFix(u *unit) string {
	if u.isDaemon() {
		return "set maxSurge: 0 and maxUnavailable: 1"
	}
	return "set maxUnavailable: 1"
}

// stuck explains, for each unit that has work left, what keeps it from its next step.
func (s *state) stuck(units []*unit) []problem {
	p := install
	if slices.ContainsFunc(units, func(u *unit) bool { return s.rolling[u.id] }) {
		p = rollout
	}
	var problems []problem
	for _, u := range units {
		if s.done(u, p) {
			continue
		}
		message, fix := s.whyStuck(u)
		if u.mustSurge(p) {
			fix = surgeFix(u) + ", or " + fix
		}
		problems = append(problems, problem{u.Object, message, fix})
	}
	return problems
}

func (s *state) whyStuck(u *unit) (message, fix string) {
	c := s.active(u)
	which := fmt.Sprintf("pod %d of %d", s.count(c, bound)+s.count(c, finished)+1, u.total)
	if c == u.next {
		which = fmt.Sprintf("new pod %d of %d", s.count(c, bound)+1, u.updates)
	}
	if l := s.exhausted(u); l >= 0 && u.tracked && s.count(c, waiting) == 0 {
		limit, need := s.limits[l], s.spent[l]+u.usage[l]
		return fmt.Sprintf("%s is refused: it brings the run to %s, and %s", which, limit.phrase(need), limit), limit.raise(need)
	}
	var nodes []int32
	switch {
	case !u.isDaemon():
		for n := range s.free {
			nodes = append(nodes, int32(n))
		}
	case u.tracked:
		nodes = slices.Sorted(slices.Values(s.at(c, waiting)))
	default:
		nodes = slices.Sorted(slices.Values(s.at(c, owed)))
	}
	if !u.isDaemon() {
		summary, fix := s.look(c).summary(nodes)
		return which + " has no node: " + summary, fix
	}
	summary, fix := s.look(c).summary(nodes[:1])
	if others := nodes[1:]; len(others) > 0 {
		summary += "; it also lacks a pod on " + s.nodeList(others)
		fix += ", and likewise for " + text.Count(len(others), "more node")
	}
	which = "its pod for " + s.inv.Nodes[nodes[0]].Name
	return which + " has no node: " + summary, fix
}

// summary counts the nodes by what is wrong with them, as the scheduler does, and finds the smallest fix.
func (v *view) summary(nodes []int32) (summary, fix string) {
	counts := map[string]int{}
	nearest, furthest := int32(anywhere), none
	for _, n := range nodes {
		o := v.obstacle(n)
		for _, words := range v.describe(n, o) {
			counts[words]++
		}
		if o != lost {
			furthest = max(furthest, o)
		}
		if o == noRoom && (!v.class.nodes.has(n) || v.misplaced(n) == none) && (nearest == anywhere || v.deficit(n) < v.deficit(nearest)) {
			nearest = n
		}
	}
	var parts []string
	for _, words := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprintf("%d %s", counts[words], words))
	}
	summary = fmt.Sprintf("0/%d nodes are available: %s", len(nodes), text.List(parts))
	if nearest == anywhere {
		return summary, v.remedy(furthest)
	}
	numbers, more := v.lack(nearest)
	name := v.state.inv.Nodes[nearest].Name
	return fmt.Sprintf("%s; on %s %s", summary, name, numbers), fmt.Sprintf("needs %s on %s", more, name)
}

// lacking returns the resources of which a node has too little left.
func (v *view) lacking(n int32) []int {
	var short []int
	for r, amount := range v.class.unit.request {
		if amount > 0 && amount > v.state.left[n][r] {
			short = append(short, r)
		}
	}
	return short
}

// deficit is the share of the pod's requests that a node lacks, summed over the resources.
func (v *view) deficit(n int32) float64 {
	sum := 0.0
	for _, r := range v.lacking(n) {
		sum += float64(v.class.unit.request[r]-v.state.left[n][r]) / float64(v.class.unit.request[r])
	}
	return sum
}

func (v *view) lack(n int32) (numbers, more string) {
	var facts, needs []string
	for _, r := range v.lacking(n) {
		name, request, left := v.state.resources[r], v.class.unit.request[r], v.state.left[n][r]
		if name == corev1.ResourcePods {
			facts = append(facts, fmt.Sprintf("all %d pod slots are taken", v.state.inv.Nodes[n].Allocatable[name]))
			needs = append(needs, text.Count(int(request-left), "more pod slot"))
			continue
		}
		facts = append(facts, fmt.Sprintf("it requests %[2]s %[1]s and %[3]s %[1]s is free", name, inventory.Format(name, request), inventory.Format(name, max(left, 0))))
		needs = append(needs, fmt.Sprintf("%s more %s", inventory.Format(name, request-left), name))
	}
	return strings.Join(facts, ", "), strings.Join(needs, " and ")
}

var obstacleWords = map[obstacle]struct{ state, remedy string }{
	otherName:       {"didn't match nodeName", "correct nodeName"},
	unselected:      {"didn't match the node selector or affinity", "label a node to match, or correct the node selector or affinity"},
	tainted:         {"", "add a toleration, or a node that is Ready, not cordoned and not tainted"},
	portTaken:       {"didn't have the host port free", "drop the host port"},
	noRoom:          {"", "make room on a node that the other constraints allow"},
	noTopologyLabel: {"lacked a topology spread label", "label the nodes with the topologyKey, or correct it"},
	skewed:          {"didn't match the topology spread", "raise maxSkew, or add a node to the emptiest domain"},
	unattracted:     {"didn't match the pod affinity", "run a matching pod where this one has room, or make the affinity preferred"},
	repelled:        {"didn't match pod anti-affinity", "make the anti-affinity preferred"},
	lost:            {"lost", ""},
}

// furtherNode is the first remedy for the obstacles that one more node removes.
var furtherNode = map[obstacle]string{portTaken: "add a node", repelled: "add a node in another domain"}

func (v *view) describe(n int32, o obstacle) []string {
	switch o {
	case noRoom:
		var words []string
		for _, r := range v.lacking(n) {
			if name := v.state.resources[r]; name == corev1.ResourcePods {
				words = append(words, "too many pods")
			} else {
				words = append(words, "insufficient "+string(name))
			}
		}
		return words
	case tainted:
		switch taint := v.class.unit.selection.filter.Untolerated(v.state.inv.Nodes[n]); taint.Key {
		case corev1.TaintNodeUnschedulable:
			return []string{"cordoned"}
		case corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable:
			return []string{"not ready"}
		default:
			return []string{"had the untolerated taint " + taint.ToString()}
		}
	}
	return []string{obstacleWords[o].state}
}

// remedy is the fix for the last filter that any node reached.
func (v *view) remedy(o obstacle) string {
	fix := obstacleWords[o].remedy
	if by := v.class.repelledBy; o == repelled && by != "" {
		if _, own := workload.AffinityTerms(v.class.unit.pod.Spec.Affinity); len(own) == 0 {
			fix = "change the labels by which the anti-affinity of " + by + " selects this pod"
		}
	}
	for _, sp := range v.class.spreads {
		if o != skewed {
			break
		}
		if len(sp.domains) < sp.minDomains {
			return fmt.Sprintf("lower minDomains to %d, or add nodes with other values of %s", len(sp.domains), sp.topology.key)
		}
		for n, counted := range sp.counted {
			if counted && v.class.nodes.obstacles[n] == tainted && sp.topology.sizes[sp.topology.domain[n]] == 1 {
				return fmt.Sprintf("set nodeTaintsPolicy: Honor, so that %s does not count as an empty domain", v.state.inv.Nodes[n].Name)
			}
		}
	}
	// For a DaemonSet, a further node would only want a further pod.
	if add := furtherNode[o]; add != "" && !v.class.unit.isDaemon() {
		return add + ", or " + fix
	}
	return fix
}
