package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/load"
)

// The most that an inventory may hold.
const (
	MaxNodes = 20_000
	MaxPods  = 1_000_000
)

var errConflict = errors.New("it appears twice with different content: give one export of the cluster")

// Builder gathers an inventory's parts, in any order.
type Builder struct {
	// Blank names the files that Read found no object or list in.
	Blank []string

	mu      sync.Mutex
	carried []load.Source
	notes   []finding.Finding
	storageBuilder

	nodes           named[*Node]
	namespaces      named[v1alpha1.InventoryLabels]
	marks           named[v1alpha1.InventoryLabels]
	priorityClasses named[v1alpha1.InventoryPriorityClass]
	runtimeClasses  named[v1alpha1.InventoryRuntimeClass]
	limitRanges     named[v1alpha1.InventoryLimitRange]
	quotas          named[v1alpha1.InventoryQuota]
	budgets         named[v1alpha1.InventoryBudget]
	workloads       named[v1alpha1.InventoryWorkload]
	kinds           named[v1alpha1.ServedKind]
	autoscalers     named[v1alpha1.InventoryAutoscaler]
	verticals       named[v1alpha1.InventoryVerticalAutoscaler]
	services        named[v1alpha1.InventoryService]
	selectors       named[map[string]string]
	admissions      named[*admission]
	admitters       named[v1alpha1.InventoryAdmitter]
	pools           named[v1alpha1.InventoryPool]
	versions        versions
	failed          []string
	finished        map[string]int
	deleting        map[string]bool
	accounts        map[string]bool
	exported        map[string]bool

	groups   map[podKey]*Pod
	omitted  map[podKey]*Pod
	podCount int
	// livePods counts the unfinished pods that came from exports.
	livePods int
	// newer is set while an object is added that replaces an earlier capture of itself.
	newer bool
	// partial has the pods that no API server would have returned.
	partial []origin
	// shapes are by a hash of the signatures that they were made from. signature, slim and scratch are those of the pod being added.
	shapes    map[uint64]*shape
	signature []byte
	slim      slimPod
	scratch   corev1.Pod
	// nodeIDs numbers the node names that pods mention. Until build, Pod.Nodes holds these numbers.
	nodeIDs map[string]int32
	// seen maps a hash of each pod's name to where it was put. The names would take several times the memory.
	seen    map[uint64]placed
	seed    maphash.Seed
	amounts map[string]Amounts
	stored  []*v1alpha1.InventorySpec
}

// NewBuilder starts with nothing.
func NewBuilder() *Builder {
	return &Builder{
		deleting: map[string]bool{}, accounts: map[string]bool{}, exported: map[string]bool{}, finished: map[string]int{},
		groups: map[podKey]*Pod{}, omitted: map[podKey]*Pod{}, shapes: map[uint64]*shape{},
		nodeIDs: map[string]int32{}, seen: map[uint64]placed{}, seed: maphash.MakeSeed(), amounts: map[string]Amounts{},
	}
}

// placed is a pod's group and the number of its node's name. A finished pod has neither.
type placed struct {
	group *Pod
	node  int32
}

// named holds objects of one kind by their identity.
type named[T any] map[string]T

func (n *named[T]) add(key string, value T) error {
	earlier, ok := (*n)[key]
	if n.set(key, value); ok && !equality.Semantic.DeepEqual(earlier, value) {
		return errConflict
	}
	return nil
}

func (n *named[T]) set(key string, value T) {
	if *n == nil {
		*n = named[T]{}
	}
	(*n)[key] = value
}

func (n named[T]) sorted() []T {
	var values []T
	for _, key := range slices.Sorted(maps.Keys(n)) {
		values = append(values, n[key])
	}
	return values
}

func keyOf(name v1alpha1.InventoryName) string { return name.Namespace + "/" + name.Name }

func (b *Builder) addNamespace(n v1alpha1.InventoryLabels) error {
	return errors.Join(Labels(n.Labels).check(), b.namespaces.add(n.Name, n))
}

func (b *Builder) addKind(k v1alpha1.ServedKind) error {
	b.kinds.set(k.Group+"/"+k.Kind, k)
	return nil
}

func (b *Builder) addPriorityClass(c v1alpha1.InventoryPriorityClass) error {
	return errors.Join(Labels(c.Labels).check(), b.priorityClasses.add(c.Name, c))
}

func (b *Builder) addRuntimeClass(c v1alpha1.InventoryRuntimeClass) error {
	return b.runtimeClasses.add(c.Name, c)
}

func (b *Builder) addLimitRange(r v1alpha1.InventoryLimitRange) error {
	return b.limitRanges.add(keyOf(r.InventoryName), r)
}

func (b *Builder) addQuota(q v1alpha1.InventoryQuota) error {
	return errors.Join(CheckQuota(q.Spec), b.quotas.add(keyOf(q.InventoryName), q))
}

func (b *Builder) addBudget(p v1alpha1.InventoryBudget) error {
	return errors.Join(CheckBudget(p.Spec), b.budgets.add(keyOf(p.InventoryName), p))
}

func (b *Builder) addNode(stored v1alpha1.InventoryNode) error {
	if earlier := b.nodes[stored.Name]; earlier != nil && !b.newer && !equality.Semantic.DeepEqual(earlier.stored, stored) {
		return errConflict
	}
	allocatable, err := b.parseAmounts(stored.Allocatable)
	if err = errors.Join(err, checkNode(stored)); err != nil {
		return err
	}
	if b.nodes.set(stored.Name, newNode(stored, allocatable)); len(b.nodes) > MaxNodes {
		return fmt.Errorf("the inventory passes the limit of %d nodes: export only the nodes that the run may use", MaxNodes)
	}
	return nil
}

func (b *Builder) parseAmounts(written string) (Amounts, error) {
	if amounts, ok := b.amounts[written]; ok {
		return amounts, nil
	}
	list, err := ParseResources(written)
	if err != nil {
		return nil, err
	}
	b.amounts[written] = AmountsOf(list)
	return b.amounts[written], nil
}

func (b *Builder) group(groups map[podKey]*Pod, key podKey, s *shape) (*Pod, error) {
	if group := groups[key]; group != nil {
		return group, nil
	}
	requested, requestsErr := b.parseAmounts(s.pod.Requests)
	limited, limitsErr := b.parseAmounts(s.pod.Limits)
	summed, summedErr := b.parseAmounts(s.pod.SummedRequests)
	group := &Pod{InventoryPod: s.pod, Limited: limited, eachLarger: requested, summed: summed}
	group.Namespace, group.Owner, group.Labels, group.Claims = key.namespace, key.owner, key.labels, key.claims
	group.Name, group.Ephemeral, group.EmptyDir, group.Disk = key.name, key.ephemeral, key.emptyDir, key.disk
	group.ServiceAccount, groups[key] = key.account, group
	return group, errors.Join(requestsErr, limitsErr, summedErr)
}

// place adds pods of a group to a node, or to none.
func (b *Builder) place(group *Pod, node string, count int) error {
	if count > MaxPods-b.podCount {
		return fmt.Errorf("the inventory passes the limit of %d pods: export only those on the nodes that the run may use", MaxPods)
	}
	b.podCount += count
	id, ok := b.nodeIDs[node]
	if !ok {
		id = int32(len(b.nodeIDs))
		b.nodeIDs[strings.Clone(node)] = id
	}
	for range count {
		group.Nodes = append(group.Nodes, id)
	}
	return nil
}

// Build returns the whole. The builder is of no use afterwards.
func (b *Builder) Build() (*Inventory, error) {
	selector, err := b.storedSelector()
	if err = cmp.Or(err, b.joinAdmissions()); err != nil {
		return nil, err
	}
	if b.exported["Pod"] && !slices.ContainsFunc(b.stored, func(s *v1alpha1.InventorySpec) bool { return len(s.Pods) > 0 }) {
		b.exported[PodConstraints] = true
	}
	inv := &Inventory{
		Nodes: b.nodes.sorted(), Selector: selector, Namespaces: b.namespaces.sorted(), DeletingNamespaces: slices.Sorted(maps.Keys(b.deleting)),
		PriorityClasses: b.priorityClasses.sorted(), RuntimeClasses: b.runtimeClasses.sorted(),
		ServiceAccounts: slices.Sorted(maps.Keys(b.accounts)), LimitRanges: b.limitRanges.sorted(),
		Quotas: b.quotas.sorted(), DisruptionBudgets: b.budgets.sorted(), exported: slices.Sorted(maps.Keys(b.exported)),
		Storage: b.build(), Workloads: b.workloads.sorted(), Kinds: b.kinds.sorted(), finished: b.finished, versions: b.versions,
		Autoscalers: b.autoscalers.sorted(), Services: b.services.sorted(), Admitters: b.admitters.sorted(), Pools: b.pools.sorted(),
		VerticalAutoscalers: b.verticals.sorted(), marks: b.marks.sorted(),
	}
	inv.Failed, inv.notes = slices.Compact(slices.Sorted(slices.Values(b.failed))), b.notes
	indexes := slices.Repeat([]int32{-1}, len(b.nodeIDs))
	for i, node := range inv.Nodes {
		if id, ok := b.nodeIDs[node.Name]; ok {
			indexes[id] = int32(i)
		}
	}
	// A node may have been left out, but no node has a name that is not valid.
	for _, name := range slices.Sorted(maps.Keys(b.nodeIDs)) {
		if name != "" && b.nodes[name] == nil && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("a pod of the inventory is on %q, which is not the name of a node: correct its spec.nodeName", name)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(b.groups), podKey.compare) {
		if group := b.groups[key]; len(group.Nodes) > 0 {
			inv.settle(group, indexes)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(b.omitted), podKey.compare) {
		b.omitted[key].Omitted = true
		inv.Pods = append(inv.Pods, b.omitted[key])
	}
	if len(b.omitted) > 0 {
		slices.SortStableFunc(inv.Pods, func(a, b *Pod) int { return strings.Compare(a.Namespace, b.Namespace) })
	}
	inv.countResizes()
	return inv, nil
}

// settle enters a group, and turns the numbers of its nodes' names into their indexes.
func (inv *Inventory) settle(group *Pod, indexes []int32) {
	placed := group.Nodes[:0]
	for _, id := range group.Nodes {
		if index := indexes[id]; index >= 0 {
			placed = append(placed, index)
			inv.Nodes[index].Pods = append(inv.Nodes[index].Pods, group)
		} else {
			group.Elsewhere++
		}
	}
	slices.Sort(placed)
	group.Nodes = placed
	inv.Pods = append(inv.Pods, group)
}
