package outage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/admission"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/prove/filter"
	"github.com/krm-harness/krm-harness/internal/prove/model"
)

// world is a cluster before anything happens. An event changes it, and puts it back.
type world struct {
	*model.Whole
	rules *filter.Set
	now   *model.Placement
	view  *filter.View

	services map[*model.Controller]*service
	// groups is by revision. unborn are those with pods that are yet to be placed, and waiting those with pods that are pending.
	groups, unborn, waiting []*group
	budgets                 []*budget
	// lowest is the least priority of any pod on a node.
	lowest int32
	// allowance is how many more steps the plays and searches may take that only sharpen a verdict.
	allowance int
	// explained has the reason that was given for a service's pod, so that it is worked out once.
	explained map[subject]note.Problem
	// anywhere has every node.
	anywhere *filter.NodeSet
	// silent marks the nodes that are not Ready.
	silent []bool
	// out marks the nodes of the event, and moving counts its movers by revision.
	out    []bool
	moving []int
}

// service is the pods of one controller.
type service struct {
	*model.Controller
	// name is what the controller's String returns, which is slow.
	name   string
	groups []*group
	// up counts its pods that are on a node and serve. If none is Ready, any does.
	up       int
	noneWell bool
	// stranded is set if one is on a node that is not Ready, where none serves.
	stranded bool
}

func (s *service) String() string { return s.name }

// group is the pods of one revision.
type group struct {
	*model.Member
	*filter.Rules
	service *service
	budgets []*budget
	// ready is set if its pods are, or will be once they have a node. A replacement is as well as the pod before it.
	ready    bool
	priority int32
	// ordinal is that of a StatefulSet's first pod here, or -1.
	ordinal int
	// doubt is why a pod of it may not run where the rules let it, or nil.
	doubt *note.Note
}

func (g *group) revision() *model.Revision { return g.Member.Revision }

// numbered reports whether its pods differ by ordinal.
func (g *group) numbered() bool {
	return g.Source == nil && (g.revision().Workload.Numbered || g.service.Ordered)
}

// pod returns its i-th pod.
func (g *group) pod(i int, n int32) model.Pod {
	if g.numbered() {
		return model.Pod{Node: n, Ordinal: int32(i)}
	}
	return model.Pod{Node: n}
}

// serves reports whether one of its pods counts as a replica.
func (g *group) serves() bool { return g.ready || g.service.noneWell }

// unguarded reports whether its pods are evicted whatever their budgets say, as those are that have not started.
func (g *group) unguarded() bool { return len(g.budgets) == 0 || g.Source != nil && g.Source.Starting }

// The steps that sharpening may take: some for any cluster, and more for each pod.
const (
	baseSteps   = 60_000_000
	stepsPerPod = 1500
	// quickSteps take their place where the proof is one of many, or is only advice.
	quickSteps = 500_000
)

func newWorld(c *model.Cluster, options model.WholeOptions) *world {
	whole := model.NewWhole(c, options)
	w := &world{
		Whole: whole, rules: filter.NewSet(whole.Model), now: whole.NewPlacement(), services: map[*model.Controller]*service{},
		lowest: math.MaxInt32, allowance: baseSteps, explained: map[subject]note.Problem{},
		out: make([]bool, len(whole.Free)), moving: make([]int, len(whole.Revisions)),
	}
	w.view, w.anywhere = w.rules.NewView(w.now), w.rules.NodeSetOf(make([]filter.Reason, len(w.out)))
	for _, node := range w.Inventory.Nodes {
		w.silent = append(w.silent, slices.ContainsFunc(node.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeUnreachable
		}))
	}
	for _, controller := range whole.Controllers {
		w.services[controller] = &service{Controller: controller, name: controller.String(), noneWell: true}
	}
	for _, member := range whole.Members {
		w.addGroup(member)
	}
	for _, g := range w.groups {
		for _, pod := range g.revision().Running {
			if w.silent[pod.Node] {
				g.service.stranded = true
			} else if g.serves() {
				g.service.up++
			}
		}
	}
	for _, member := range whole.Fixed {
		if len(member.Source.Nodes) > 0 {
			w.lowest = min(w.lowest, w.Server.PriorityOf(member.Source))
		}
	}
	w.addBudgets()
	w.addDoubts()
	return w
}

func (w *world) addGroup(member *model.Member) {
	r, s := member.Revision, w.services[member.Controller]
	g := &group{
		Member: member, Rules: w.rules.Of(r), service: s, ready: member.Source == nil || !member.Source.NotReady, ordinal: -1,
		priority: r.Workload.Priority(),
	}
	w.groups, s.groups = append(w.groups, g), append(s.groups, g)
	w.lowest, w.allowance = min(w.lowest, g.priority), w.allowance+stepsPerPod*r.Workload.Size
	if member.Source == nil {
		g.ordinal = r.Workload.Start
	} else if name := cmp.Or(r.Labels[appsv1.StatefulSetPodNameLabel], r.Labels[appsv1.PodIndexLabel], member.Source.Claims); s.Ordered {
		if ordinal, err := strconv.Atoi(name[strings.LastIndex(name, "-")+1:]); err == nil {
			g.ordinal = ordinal
		}
	}
	switch {
	case s.Stationary():
		for _, n := range r.Workload.Targets {
			w.now.Add(r, model.Bound, model.Pod{Node: n})
		}
		member.Unborn = 0
	case member.Unborn > 0:
		w.unborn = append(w.unborn, g)
	case member.Source != nil && member.Source.Elsewhere > 0:
		w.waiting = append(w.waiting, g)
	}
	s.noneWell = s.noneWell && (!g.ready || member.Unborn+len(r.Running) == 0)
}

// addDoubts hands each note to the groups that it is about.
func (w *world) addDoubts() {
	byObject := map[any]*note.Note{}
	for i, n := range w.Notes {
		// A running pod has its own ordinal's labels.
		skip := n.Effect == note.Assumed || n.Effect == note.MayEase || n.Object == nil || n.Doubt == note.OrdinalLabel
		if !skip && (byObject[n.Object] == nil || n.Effect == note.MayDiffer) {
			byObject[n.Object] = &w.Notes[i]
		}
	}
	quotas := map[string][]int{}
	for i, quota := range w.Inventory.Quotas {
		quotas[quota.Namespace] = append(quotas[quota.Namespace], i)
	}
	bySystem := map[string][]int32{}
	for n, node := range w.Inventory.Nodes {
		if system := node.Labels[corev1.LabelOSStable]; system != "" {
			bySystem[system] = append(bySystem[system], int32(n))
		}
	}
	for _, g := range w.groups {
		g.doubt = cmp.Or(g.doubt, byObject[g.service.Object], w.doubtSystem(g, bySystem), doubtOrder(g),
			w.doubtClaims(g), w.doubtQuotas(g, quotas[g.service.Namespace]))
	}
	for _, g := range w.waiting {
		if view := w.view.Look(g.revision(), 0); slices.ContainsFunc(g.Nodes.List, func(n int32) bool { return view.Refuses(n) == filter.None }) {
			g.doubt = cmp.Or(g.doubt, note.PodPending.About(g.service.Object))
		}
	}
}

// doubtOrder covers an ordered StatefulSet that may wait for one of its pods, if it is not known which of them come after that.
func doubtOrder(g *group) *note.Note {
	unnumbered, waiting := false, false
	for i := 0; i < len(g.service.groups) && g.service.Ordered; i++ {
		other := g.service.groups[i]
		unnumbered = unnumbered || other.ordinal < 0
		waiting = waiting || !other.ready || other.Source != nil && other.Source.Elsewhere > 0
	}
	if unnumbered && waiting && g.service.pods() > 1 {
		return note.OrdinalsUnseen.About(g.service.Object)
	}
	return nil
}

// doubtSystem covers a running pod whose replacement may get a node with another operating system, on which it would not start.
func (w *world) doubtSystem(g *group, bySystem map[string][]int32) *note.Note {
	if len(bySystem) < 2 || len(g.revision().Running) == 0 {
		return nil
	}
	own := w.Inventory.Nodes[g.revision().Running[0].Node].Labels[corev1.LabelOSStable]
	for _, other := range slices.Sorted(maps.Keys(bySystem)) {
		if other == own || own == "" {
			continue
		}
		if i := slices.IndexFunc(bySystem[other], g.Nodes.Has); i >= 0 {
			return note.WrongOS.About(g.service.Object, own, w.NodeName(bySystem[other][i]), other)
		}
	}
	return nil
}

// doubtClaims covers a claim that is not known, and one that several pods can only use together.
func (w *world) doubtClaims(g *group) *note.Note {
	r := g.revision()
	if g.Source != nil && len(r.Claims) < len(r.Workload.Pod.Spec.Volumes) {
		return note.ClaimUnknown.About(g.service.Object, g.Source.Claims)
	}
	for _, claim := range r.Claims {
		users := len(claim.HeldOn)
		for _, user := range claim.Users {
			users += user.Workload.Size
		}
		if users > 1 && slices.ContainsFunc(claim.Choices(), claim.AttachesOnce) {
			return note.ClaimShared.About(g.service.Object, claim.Name)
		}
	}
	return nil
}

// doubtQuotas rests on this: a replacement takes the quota that the evicted pod gave back, unless the quota was lowered or made since.
func (w *world) doubtQuotas(g *group, quotas []int) *note.Note {
	for _, i := range quotas {
		quota := w.Inventory.Quotas[i]
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			counted := admission.Dimension(name)
			kind, resource, _ := strings.Cut(string(counted), ".")
			if g.Source == nil || kind != "requests" && kind != "limits" && counted != corev1.ResourcePods {
				continue
			}
			usage, over := g.Source.Usage(counted), inventory.AmountOf(name, quota.Used[name]) > inventory.AmountOf(name, quota.Spec.Hard[name])
			required := (resource == "cpu" || resource == "memory") && len(quota.Spec.Scopes) == 0 && quota.Spec.ScopeSelector == nil
			if usage > 0 && over || usage == 0 && required {
				return note.QuotaSpent.About(g.service.Object, quota.Name, name)
			}
		}
	}
	return nil
}
