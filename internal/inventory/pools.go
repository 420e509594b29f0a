package inventory

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/text"
)

// nodePool is the part of Karpenter's NodePool that says which nodes it makes, and how many.
type nodePool struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas *int64              `json:"replicas,omitempty"`
		Limits   corev1.ResourceList `json:"limits,omitempty"`
		Template struct {
			Metadata struct {
				Labels map[string]string `json:"labels,omitempty"`
			} `json:"metadata"`
			Spec struct {
				Requirements []corev1.NodeSelectorRequirement `json:"requirements,omitempty"`
				Taints       []corev1.Taint                   `json:"taints,omitempty"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	Status struct {
		Resources  corev1.ResourceList `json:"resources,omitempty"`
		Conditions []typedStatus       `json:"conditions,omitempty"`
	} `json:"status"`
}

type typedStatus struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

func reduceNodePool(p *nodePool) (v1alpha1.InventoryPool, error) {
	var limits []string
	for _, name := range slices.Sorted(maps.Keys(p.Spec.Limits)) {
		limits = append(limits, string(name)+"="+Format(name, AmountOf(name, p.Spec.Limits[name])))
	}
	labels, err := joinLabels(p.Spec.Template.Metadata.Labels)
	return v1alpha1.InventoryPool{
		Name: p.Name, Autoscaler: v1alpha1.Karpenter, Labels: labels, Requirements: p.Spec.Template.Spec.Requirements,
		Taints: p.Spec.Template.Spec.Taints, Limits: strings.Join(limits, ","), Used: AmountsOf(p.Status.Resources).String(),
		// A pool with replicas has that many nodes, whatever pods wait.
		Stalled: p.DeletionTimestamp != nil || p.Spec.Replicas != nil || slices.Contains(p.Status.Conditions, typedStatus{"Ready", "False"}),
	}, err
}

func (b *Builder) addPool(p v1alpha1.InventoryPool) error {
	_, limitsErr := ParseResources(p.Limits)
	_, usedErr := ParseResources(p.Used)
	return errors.Join(limitsErr, usedErr, Labels(p.Labels).check(), b.pools.add(p.Autoscaler+"/"+p.Name, p))
}

// autoscalerStatus is the ConfigMap in which the cluster autoscaler reports on its node groups.
var autoscalerStatus = v1alpha1.InventoryName{Namespace: metav1.NamespaceSystem, Name: "cluster-autoscaler-status"}

type groupsStatus struct {
	NodeGroups []groupStatus `json:"nodeGroups"`
}

type groupStatus struct {
	Name   string `json:"name"`
	Health struct {
		Status string `json:"status"`
		Target int    `json:"cloudProviderTarget"`
		Max    int    `json:"maxSize"`
	} `json:"health"`
	ScaleUp struct {
		Status string `json:"status"`
	} `json:"scaleUp"`
}

var groupInText = text.Pattern(`Name: +(\S+)\s+Health: +(\w+).*cloudProviderTarget=(\d+).*maxSize=(\d+)(?s:.*?)ScaleUp: +(\w+)`)

// parseGroups reads YAML, or the text that the autoscaler wrote before 1.30.
func parseGroups(written string) (status groupsStatus) {
	matches := groupInText().FindAllStringSubmatch(written, -1)
	if matches == nil && yaml.Unmarshal([]byte(written), &status) != nil {
		return groupsStatus{}
	}
	for _, match := range matches {
		g := groupStatus{Name: match[1]}
		g.Health.Status, g.ScaleUp.Status = match[2], match[5]
		g.Health.Target, _ = strconv.Atoi(match[3]) // the pattern matches only digits
		g.Health.Max, _ = strconv.Atoi(match[4])
		status.NodeGroups = append(status.NodeGroups, g)
	}
	return status
}

func (b *Builder) addGroups(status *corev1.ConfigMap) (err error) {
	for _, g := range parseGroups(status.Data["status"]).NodeGroups {
		err = errors.Join(err, b.addPool(v1alpha1.InventoryPool{
			Name: g.Name, Autoscaler: v1alpha1.ClusterAutoscaler, Size: g.Health.Target, Max: g.Health.Max,
			Stalled: g.Health.Status == "Unhealthy" || g.ScaleUp.Status == "Backoff" || g.ScaleUp.Status == "Unhealthy",
		}))
	}
	return err
}

// stripGroups leaves out the cloud's error messages.
func stripGroups(status *corev1.ConfigMap) {
	written, _ := json.Marshal(parseGroups(status.Data["status"])) // our own type always marshals
	status.Data, status.BinaryData = map[string]string{"status": string(written)}, nil
}
