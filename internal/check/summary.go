package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/check/graph"
	"github.com/krm-harness/krm-harness/internal/check/podenv"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/redact"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// emptySummary has lists that print as [], so that readers need not allow for null.
func emptySummary() v1alpha1.Summary {
	return v1alpha1.Summary{
		Workloads: []v1alpha1.WorkloadSummary{}, Pods: []v1alpha1.PodSummary{}, Services: []v1alpha1.ServiceSummary{},
		Claims: []v1alpha1.ClaimSummary{}, Policies: []v1alpha1.PolicySummary{},
	}
}

func (c *checker) summarize() v1alpha1.Summary {
	s := emptySummary()
	for _, o := range c.judged {
		switch w := c.graph.Workload(o); {
		case w != nil && w.Parent == nil:
			s.Workloads = append(s.Workloads, c.summarizeWorkload(w))
		case o.Is("Pod"):
			s.Pods = append(s.Pods, c.summarizePod(c.graph.Pod(o)))
		case o.Is("Service"):
			s.Services = append(s.Services, summarizeService(o))
		case o.Is("PersistentVolumeClaim"):
			s.Claims = append(s.Claims, v1alpha1.ClaimSummary{
				Namespace: o.Namespace(), Name: o.Name(), Phase: o.Get("status", "phase").String(),
				StorageClass: o.Get("spec", "storageClassName").String(), Capacity: o.Get("status", "capacity", "storage").String(),
			})
		case o.Is("NetworkPolicy"):
			s.Policies = append(s.Policies, summarizePolicy(o))
		}
	}
	if len(c.summary.PodFields) > 0 {
		c.requireLists(finding.Place{}, "which pods there are", snapshot.Pod)
	}
	return s
}

func imagesOf(o *manifest.Object) []string {
	images := []string{}
	for _, found := range manifest.Images(o.Template()) {
		if !slices.Contains(images, found.Field.String()) {
			images = append(images, found.Field.String())
		}
	}
	return images
}

func (c *checker) summarizeWorkload(w *graph.Workload) v1alpha1.WorkloadSummary {
	s := v1alpha1.WorkloadSummary{ObjectHealth: v1alpha1.ObjectHealth{ResourceRef: w.Ref(), Health: c.health.Of(w.Object).Health},
		Images: imagesOf(w.Object)}
	s.Desired, s.Ready = w.Replicas()
	for _, pod := range w.Pods {
		s.Restarts += pod.Restarts()
	}
	return s
}

func (c *checker) summarizePod(pod *graph.Pod) v1alpha1.PodSummary {
	s := v1alpha1.PodSummary{
		Namespace: pod.Namespace, Name: pod.Name, Phase: string(pod.Status.Phase), Ready: pod.Ready(), Node: pod.Spec.NodeName,
		Restarts: pod.Restarts(), Images: imagesOf(pod.Object), CreationTime: pod.Object.Get("metadata", "creationTimestamp").String(),
		Labels: c.prefixed(pod.Labels), Annotations: c.prefixed(pod.Annotations), Fields: c.podFields(pod),
	}
	if top := pod.Owner.Top(); top != nil {
		s.Workload = top.Kind() + "/" + top.Name()
	}
	if main := podenv.Container(&pod.Pod, podenv.DefaultContainer(&pod.Pod)); main != nil {
		for _, word := range slices.Concat(main.Command, main.Args) {
			s.Command = append(s.Command, c.secret.Hide(word))
		}
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, variable := range container.Env {
			s.EnvNames = append(s.EnvNames, variable.Name)
		}
	}
	s.EnvNames = sortedSet(s.EnvNames)
	return s
}

func (c *checker) prefixed(entries map[string]string) map[string]string {
	if c.summary.MetadataPrefix == "" {
		return nil
	}
	shown := map[string]string{}
	for key, value := range entries {
		if strings.HasPrefix(key, c.summary.MetadataPrefix) && !redact.IsCopy(key) {
			shown[key] = c.secret.Hide(value)
		}
	}
	return shown
}

// podFields reads the model's fields. A bad one is a finding on its pod, and costs only that field.
func (c *checker) podFields(pod *graph.Pod) map[string]any {
	fields := map[string]any{}
	for name, spec := range c.summary.PodFields {
		source := pod.Object.Get("metadata", "annotations", spec.Annotation)
		if spec.Label != "" {
			source = pod.Object.Get("metadata", "labels", spec.Label)
		}
		var value any = source.String()
		switch {
		case source.String() == "" && spec.Required:
			c.report(finding.PodFieldMissing, source, "field %s is required, and the pod has no %s", name, source.Key())
		case !source.Exists():
		case spec.Format == "json" && !decodeJSON(source.String(), &value):
			invalid := finding.PodFieldInvalid.At(source.Place(), fmt.Sprintf("field %s: %s is not valid JSON", name, source.Key()), "")
			if !spec.Required {
				invalid.Severity = v1alpha1.SeverityWarning
			}
			c.findings = append(c.findings, invalid)
		default:
			fields[name] = c.secret.HideAll(value)
		}
	}
	return fields
}

// decodeJSON keeps numbers as they are written. It gives no error, since that would quote the text.
func decodeJSON(written string, into *any) bool {
	decoder := json.NewDecoder(strings.NewReader(written))
	decoder.UseNumber()
	return json.Valid([]byte(written)) && decoder.Decode(into) == nil
}

func summarizeService(o *manifest.Object) v1alpha1.ServiceSummary {
	s := v1alpha1.ServiceSummary{
		Namespace: o.Namespace(), Name: o.Name(), Type: cmp.Or(o.Get("spec", "type").String(), "ClusterIP"),
		DNSName: o.Name() + "." + o.Namespace() + ".svc.cluster.local", Ports: []string{},
	}
	for _, port := range o.Get("spec", "ports").Items() {
		s.Ports = append(s.Ports, port.Get("port").String()+"/"+cmp.Or(port.Get("protocol").String(), "TCP"))
	}
	return s
}

func summarizePolicy(o *manifest.Object) v1alpha1.PolicySummary {
	s := v1alpha1.PolicySummary{Namespace: o.Namespace(), Name: o.Name(),
		PolicyTypes: append([]string{}, o.Get("spec", "policyTypes").Strings()...)}
	var selector metav1.LabelSelector
	o.Get("spec", "podSelector").Decode(&selector)
	if selector.Size() > 0 {
		s.PodSelector = metav1.FormatLabelSelector(&selector)
	}
	return s
}
