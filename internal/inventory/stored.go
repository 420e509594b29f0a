package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// Stored returns the inventory as an Inventory object, with only the nodes that the selector matches.
func (inv *Inventory) Stored(selector labels.Selector) (*v1alpha1.Inventory, error) {
	spec := v1alpha1.InventorySpec{
		Selector: inv.Selector, Exported: inv.exported, Namespaces: inv.Namespaces, PriorityClasses: inv.PriorityClasses,
		RuntimeClasses: inv.RuntimeClasses, ServiceAccounts: inv.ServiceAccounts, LimitRanges: inv.LimitRanges,
		Quotas: inv.Quotas, DisruptionBudgets: inv.DisruptionBudgets, DeletingNamespaces: inv.DeletingNamespaces, Whole: true,
		ServerVersion: inv.versions.server.stored(), KubeletVersion: inv.versions.kubelet.stored(),
		Failed: inv.Failed, FinishedPods: inv.finished, Running: inv.Workloads, Kinds: inv.Kinds,
		Autoscalers: inv.Autoscalers, Services: inv.Services, Admitters: inv.Admitters, Pools: inv.Pools, NamespaceMarks: inv.marks,
		VerticalAutoscalers: inv.VerticalAutoscalers,
	}
	if storage := v1alpha1.InventoryStorage(inv.Storage); !equality.Semantic.DeepEqual(storage, v1alpha1.InventoryStorage{}) {
		spec.Storage = &storage
	}
	if !selector.Empty() && selector.String() != inv.Selector {
		spec.Selector = strings.TrimPrefix(inv.Selector+","+selector.String(), ",")
	}
	kept := make([]bool, len(inv.Nodes))
	for i, node := range inv.Nodes {
		if kept[i] = selector.Matches(labels.Set(node.Labels)); kept[i] {
			spec.Nodes = append(spec.Nodes, node.stored)
		}
	}
	var err error
	spec.Pods, err = inv.storedPods(kept)
	return &v1alpha1.Inventory{
		TypeMeta: v1alpha1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.KindInventory},
		Metadata: v1alpha1.ObjectMeta{Name: "inventory", Annotations: map[string]string{manifest.LocalConfig: "true"}},
		Spec:     spec,
	}, err
}

func (inv *Inventory) storedPods(kept []bool) ([]v1alpha1.InventoryPods, error) {
	var groups []v1alpha1.InventoryPods
	omitted := named[v1alpha1.InventoryPods]{}
	for _, pod := range inv.Pods {
		nodes, dropped := inv.nodeList(pod.Nodes, kept)
		if nodes != "" || pod.Elsewhere > 0 {
			groups = append(groups, v1alpha1.InventoryPods{InventoryPod: pod.InventoryPod, Nodes: nodes, Elsewhere: pod.Elsewhere})
		}
		if dropped || pod.Omitted {
			trace := traceOf(pod)
			s, err := newShape(trace)
			if err != nil {
				return nil, err
			}
			omitted[trace.Namespace+" "+trace.Labels+" "+s.key] = v1alpha1.InventoryPods{InventoryPod: trace, Omitted: true}
		}
	}
	return append(groups, omitted.sorted()...), nil
}

// nodeList writes the kept nodes of a group, and reports whether there are others.
func (inv *Inventory) nodeList(nodes []int32, kept []bool) (list string, dropped bool) {
	var entries []string
	for i := 0; i < len(nodes); {
		node, first := nodes[i], i
		for i < len(nodes) && nodes[i] == node {
			i++
		}
		switch name := inv.Nodes[node].Name; {
		case !kept[node]:
			dropped = true
		case i-first == 1:
			entries = append(entries, name)
		default:
			entries = append(entries, name+"*"+strconv.Itoa(i-first))
		}
	}
	return strings.Join(entries, " "), dropped
}

// traceOf keeps of a pod on a node that is left out what can matter on the other
// nodes: that its namespace is in use, by which run, and whom it repels from afar.
func traceOf(pod *Pod) v1alpha1.InventoryPod {
	trace := v1alpha1.InventoryPod{Namespace: pod.Namespace}
	var runLabels []string
	for key, value := range Labels(pod.Labels).all {
		if strings.HasSuffix(key, v1alpha1.RunLabelSuffix) {
			runLabels = append(runLabels, key+"="+value)
		}
	}
	trace.Labels = strings.Join(runLabels, ",")
	for _, term := range pod.AntiAffinity {
		if term.TopologyKey != corev1.LabelHostname {
			trace.AntiAffinity = append(trace.AntiAffinity, term)
		}
	}
	return trace
}

// readStored decodes strictly: a field from a later release may be an obstacle that this one would miss.
func (b *Builder) readStored(in input) error {
	at := in.origin
	if in.APIVersion != v1alpha1.APIVersion {
		return at.wrap(fmt.Errorf("this release reads %s, not %s: write the Inventory again with `krm-harness inventory`",
			v1alpha1.APIVersion, in.APIVersion))
	}
	o, err := in.object()
	if err != nil {
		return err
	}
	spec := &v1alpha1.InventorySpec{}
	if err := at.problem(o.Get("spec").DecodeStrict(spec)); err != nil {
		return err
	}
	if !spec.Whole {
		return at.wrap(errors.New("spec.whole: its last line, whole: true, is missing, so it may be truncated: " +
			"write the Inventory again with `krm-harness inventory`"))
	}
	return at.wrap(b.addStored(spec))
}

func (b *Builder) addStored(spec *v1alpha1.InventorySpec) error {
	if slices.ContainsFunc(b.stored, func(s *v1alpha1.InventorySpec) bool { return equality.Semantic.DeepEqual(s, spec) }) {
		return nil
	}
	b.stored = append(b.stored, spec)
	if _, err := labels.Parse(spec.Selector); err != nil {
		return fmt.Errorf("spec.selector: %w", err)
	}
	for _, kind := range spec.Exported {
		b.exported[kind] = true
	}
	for _, namespace := range spec.DeletingNamespaces {
		b.deleting[namespace] = true
	}
	for _, account := range spec.ServiceAccounts {
		b.accounts[account] = true
	}
	for namespace, count := range spec.FinishedPods {
		b.finished[namespace] = max(b.finished[namespace], count)
	}
	b.failed = append(b.failed, spec.Failed...)
	return errors.Join(
		b.versions.server.raise(spec.ServerVersion),
		b.versions.kubelet.raise(spec.KubeletVersion),
		b.addStorage(valueOf(spec.Storage)),
		addEach("kinds", spec.Kinds, b.addKind),
		addEach("running", spec.Running, b.addWorkload),
		addEach("autoscalers", spec.Autoscalers, b.addAutoscaler),
		addEach("verticalAutoscalers", spec.VerticalAutoscalers, b.addVertical),
		addEach("services", spec.Services, b.addService),
		addEach("admitters", spec.Admitters, b.addAdmitter),
		addEach("pools", spec.Pools, b.addPool),
		addEach("nodes", spec.Nodes, b.addNode),
		addEach("pods", spec.Pods, b.addStoredPods),
		addEach("namespaces", spec.Namespaces, b.addNamespace),
		addEach("namespaceMarks", spec.NamespaceMarks, b.addMarks),
		addEach("priorityClasses", spec.PriorityClasses, b.addPriorityClass),
		addEach("runtimeClasses", spec.RuntimeClasses, b.addRuntimeClass),
		addEach("limitRanges", spec.LimitRanges, b.addLimitRange),
		addEach("quotas", spec.Quotas, b.addQuota),
		addEach("disruptionBudgets", spec.DisruptionBudgets, b.addBudget),
	)
}

func addEach[T any](field string, entries []T, add func(T) error) error {
	for i, entry := range entries {
		if err := add(entry); err != nil {
			return fmt.Errorf("spec.%s[%d]: %w", field, i, err)
		}
	}
	return nil
}

func (b *Builder) addStoredPods(stored v1alpha1.InventoryPods) error {
	s, err := newShape(stored.InventoryPod)
	if err = errors.Join(err, Labels(stored.Labels).check()); err != nil {
		return err
	}
	key := podKey{
		stored.Namespace, stored.Owner, stored.Labels, stored.Claims, stored.Name, stored.Ephemeral, stored.ServiceAccount,
		stored.EmptyDir, stored.Disk, s.key,
	}
	if stored.Omitted {
		_, err := b.group(b.omitted, key, s)
		return err
	}
	group, err := b.group(b.groups, key, s)
	if err != nil {
		return err
	}
	for entry := range strings.FieldsSeq(stored.Nodes) {
		name, written, several := strings.Cut(entry, "*")
		count := 1
		if several {
			if count, err = strconv.Atoi(written); err != nil || count < 1 {
				return fmt.Errorf("nodes: %q is not NAME or NAME*COUNT", entry)
			}
		}
		if err := b.place(group, name, count); err != nil {
			return err
		}
	}
	if stored.Elsewhere < 0 {
		return fmt.Errorf("elsewhere: %d is negative", stored.Elsewhere)
	}
	return b.place(group, "", stored.Elsewhere)
}

// storedSelector returns the selector of the Inventory objects, unless they cannot be combined.
func (b *Builder) storedSelector() (string, error) {
	selector, withPods := "", min(b.livePods, 1)
	for _, spec := range b.stored {
		if spec.Selector != "" {
			selector = spec.Selector
		}
		withPods += min(len(spec.Pods), 1)
	}
	if withPods > 1 {
		return "", errors.New("an Inventory object has no pod names, so its pods cannot be told from those of another input: " +
			"give the one Inventory, or the exports that it was made from")
	}
	return selector, nil
}
