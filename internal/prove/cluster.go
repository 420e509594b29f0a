package prove

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// cluster is the inventory with the manifests applied to it, before any pod is placed.
type cluster struct {
	inv       *inventory.Inventory
	workloads []*admitted
	// own marks the inventory's pods that belong to the workloads, and so are replaced.
	own map[*inventory.Pod]bool
	// passing marks those that may or may not be in the run's way.
	passing map[*inventory.Pod]bool

	defaults *workload.Defaults
	// namespaces and accounts are the manifests' own.
	namespaces      map[string]map[string]string
	accounts        map[v1alpha1.InventoryName]bool
	priorityClasses map[string]v1alpha1.InventoryPriorityClass
	quotas          map[v1alpha1.InventoryName]v1alpha1.InventoryQuota
	budgets         map[v1alpha1.InventoryName]policyv1.PodDisruptionBudgetSpec
	// objects counts the manifests that are no workloads, by namespace and the name that a quota has for them.
	objects map[v1alpha1.InventoryName]int64
	// customKinds are those of the custom resources that do not look like workloads.
	customKinds []string

	// refusals and unmodelled are what admission found.
	refusals    []problem
	unmodelled  []doubt
	assumptions []string
}

// newCluster returns findings for the objects that cannot be understood.
func newCluster(inv *inventory.Inventory, objects []*manifest.Object, options Options) (*cluster, []finding.Finding) {
	objects = applied(objects, cmp.Or(options.Namespace, corev1.NamespaceDefault))
	workloads, findings := workload.Collect(objects)
	defaults, invalid := workload.NewDefaults(objects, inv)
	c := &cluster{
		inv: inv, defaults: defaults, own: map[*inventory.Pod]bool{}, passing: map[*inventory.Pod]bool{},
		namespaces: map[string]map[string]string{}, accounts: map[v1alpha1.InventoryName]bool{}, objects: map[v1alpha1.InventoryName]int64{},
	}
	c.readInventory()
	for _, o := range objects {
		invalid = append(invalid, c.read(o)...)
		if o.Template() == nil {
			c.tally(o, cmp.Or(o.Namespace(), options.Namespace, corev1.NamespaceDefault))
		}
	}
	if findings = append(findings, invalid...); finding.HasError(findings) {
		return nil, findings
	}
	for _, w := range workloads {
		findings = append(findings, w.Object.UnknownFields(finding.WorkloadUnknownField)...)
	}
	for _, reason := range options.Unmodelled {
		c.unmodelled = append(c.unmodelled, doubt{problem: problem{message: reason}})
	}
	// The answer must not depend on the order of the files.
	slices.SortStableFunc(workloads, func(a, b *workload.Workload) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	for _, w := range workloads {
		c.workloads = append(c.workloads, c.admit(w))
	}
	c.sortResidents()
	return c, findings
}

// applied returns the objects that reach the cluster, each in its namespace.
func applied(objects []*manifest.Object, namespace string) []*manifest.Object {
	var kept []*manifest.Object
	for _, o := range objects {
		if o.IsLocalConfig() {
			continue
		}
		matters := o.Template() != nil || o.Is("HorizontalPodAutoscaler", "LimitRange", "ResourceQuota", "PodDisruptionBudget", "ServiceAccount")
		if matters && o.Namespace() == "" {
			o = o.Copy()
			o.Get("metadata", "namespace").SetString(namespace)
		}
		kept = append(kept, o)
	}
	return kept
}

func (c *cluster) readInventory() {
	c.priorityClasses = map[string]v1alpha1.InventoryPriorityClass{
		"system-cluster-critical": {Value: 2_000_000_000, PreemptionPolicy: corev1.PreemptLowerPriority},
		"system-node-critical":    {Value: 2_000_001_000, PreemptionPolicy: corev1.PreemptLowerPriority},
	}
	for _, class := range c.inv.PriorityClasses {
		c.priorityClasses[class.Name] = class
	}
	c.quotas = map[v1alpha1.InventoryName]v1alpha1.InventoryQuota{}
	for _, quota := range c.inv.Quotas {
		c.quotas[quota.InventoryName] = quota
	}
	c.budgets = map[v1alpha1.InventoryName]policyv1.PodDisruptionBudgetSpec{}
	for _, budget := range c.inv.DisruptionBudgets {
		c.budgets[budget.InventoryName] = budget.Spec
	}
}

// read enters a manifest that is no workload but bears on one. References may
// still use an object's former name, since kustomize mends them last.
func (c *cluster) read(o *manifest.Object) []finding.Finding {
	name := v1alpha1.InventoryName{Namespace: o.Namespace(), Name: o.Name()}
	aliases := append([]string{o.Name()}, o.FormerNames...)
	switch {
	case o.Is("Namespace"):
		c.namespaces[o.Name()] = o.Get("metadata", "labels").StringMap()
	case o.Is("ServiceAccount"):
		for _, alias := range aliases {
			c.accounts[v1alpha1.InventoryName{Namespace: o.Namespace(), Name: alias}] = true
		}
	case o.Is("PriorityClass"):
		return decodeWith(o.Get(), func(class *schedulingv1.PriorityClass) error {
			reduced, err := inventory.ReducePriorityClass(class)
			for _, alias := range aliases {
				c.priorityClasses[alias] = reduced
			}
			return err
		})
	case o.Is("ResourceQuota"):
		return decodeWith(o.Get("spec"), func(spec *corev1.ResourceQuotaSpec) error {
			c.quotas[name] = v1alpha1.InventoryQuota{InventoryName: name, Spec: *spec, Used: c.quotas[name].Used}
			return inventory.CheckQuota(*spec)
		})
	case o.Is("PodDisruptionBudget"):
		return decodeWith(o.Get("spec"), func(spec *policyv1.PodDisruptionBudgetSpec) error {
			c.budgets[name] = *spec
			return inventory.CheckBudget(*spec)
		})
	case makesPods(o):
		c.unmodelled = append(c.unmodelled, doubt{problem: problem{
			object: o, message: "its operator may make pods, which cannot be counted here", fix: "leave room for them, and confirm on a cluster",
		}})
	case isCustom(o) && !slices.Contains(c.customKinds, o.Kind()):
		c.customKinds = append(c.customKinds, o.Kind())
	}
	return nil
}

func decodeWith[T any](f *manifest.Field, use func(*T) error) []finding.Finding {
	var value T
	if findings := f.Decode(&value); len(findings) > 0 {
		return findings
	}
	if err := use(&value); err != nil {
		return []finding.Finding{finding.ObjectInvalid.At(f.Place(), err.Error(), "")}
	}
	return nil
}

func isCustom(o *manifest.Object) bool {
	return !manifest.IsBuiltin(o.Group(), o.Kind()) && o.Group() != v1alpha1.Group
}

// makesPods reports whether an object is a custom resource that looks like a workload, or scales one.
func makesPods(o *manifest.Object) bool {
	found := false
	if isCustom(o) {
		o.Get("spec").Walk(func(f *manifest.Field) {
			found = found || slices.Contains([]string{"image", "replicas", "containers", "scaleTargetRef"}, f.Key())
		})
	}
	return found
}

// namespaceSet returns a namespace's labels, and whether they are known.
func (c *cluster) namespaceSet(name string) (labels.Set, bool) {
	set, shown := c.inv.NamespaceLabels(name)
	declared, inManifests := c.namespaces[name]
	maps.Copy(set, declared)
	set[corev1.LabelMetadataName] = name
	return set, shown || inManifests
}

// sortResidents finds the inventory's pods that the run replaces, and those that may leave.
func (c *cluster) sortResidents() {
	for _, a := range c.workloads {
		selector := selectorOf(cmp.Or(a.Selector, &metav1.LabelSelector{}))
		for _, pod := range c.inv.PodsIn(a.Namespace) {
			set := inventory.Labels(pod.Labels)
			switch {
			case owns(a.Workload, pod.Owner) && selector.Matches(set):
				c.own[pod], a.installed = true, true
			case a.Kind == workload.Pod && pod.Owner == "" && !pod.Omitted && labels.SelectorFromValidatedSet(a.pod.Labels).Matches(set) && (len(a.pod.Labels) > 0 || set == ""):
				// An inventory keeps no pod's name, so this may be that very Pod.
				c.passing[pod] = true
			}
		}
	}
	for _, pod := range c.inv.Pods {
		if strings.HasPrefix(pod.Owner, workload.Job+"/") && !c.own[pod] {
			c.passing[pod] = true
		}
	}
}

// owns reports whether a pod's controller, as KIND/NAME, is the workload or is named as one that it makes.
func owns(w *workload.Workload, owner string) bool {
	switch w.Kind {
	case workload.Deployment:
		hash, ok := strings.CutPrefix(owner, "ReplicaSet/"+w.Name+"-")
		return ok && !strings.Contains(hash, "-")
	case workload.CronJob:
		minute, ok := strings.CutPrefix(owner, "Job/"+w.Name+"-")
		return ok && strings.Trim(minute, "0123456789") == ""
	}
	return owner == w.Kind+"/"+w.Name
}

// remains reports whether a pod of the inventory is there once the run's own and the terminating ones have gone.
func (c *cluster) remains(pod *inventory.Pod) bool { return !pod.Deleting && !c.own[pod] }

func (c *cluster) assume(format string, args ...any) {
	c.assumptions = append(c.assumptions, fmt.Sprintf(format, args...))
}

func sortedNames[T any](objects map[v1alpha1.InventoryName]T) []v1alpha1.InventoryName {
	return slices.SortedFunc(maps.Keys(objects), func(a, b v1alpha1.InventoryName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
}
