package workload

import (
	"cmp"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// target is a workload as an autoscaler or a Rollout names it. The group is empty for Kubernetes' own kinds.
type target struct{ group, kind, namespace, name string }

func targetOf(ref autoscalingv2.CrossVersionObjectReference, namespace string) target {
	t := target{manifest.GroupOf(ref.APIVersion), ref.Kind, namespace, ref.Name}
	if kinds.IsBuiltin(t.group, t.kind) {
		t.group = ""
	}
	return t
}

// targets has former names too: kustomize renames a workload before a function runs, and the references to it only afterwards.
func targets(o *manifest.Object) []target {
	var all []target
	for _, name := range append([]string{o.Name()}, o.FormerNames...) {
		all = append(all, targetOf(autoscalingv2.CrossVersionObjectReference{APIVersion: o.APIVersion(), Kind: o.Kind(), Name: name},
			o.Namespace()))
	}
	return all
}

// scaling is what the manifests' autoscalers do to each workload.
type scaling struct {
	// replicas has the autoscaler with the highest maximum.
	replicas map[target]Autoscaler
	resized  map[target]bool
}

func (w *Workload) autoscale(scaling scaling) {
	if w.Kind == DaemonSet || w.Kind == Pod || w.Finishes() {
		return
	}
	for _, name := range targets(w.Object) {
		if a, ok := scaling.replicas[name]; ok {
			w.MinReplicas, w.Replicas, w.Autoscaled, w.Autoscaler = a.Min, a.Max, true, &a
			return
		}
	}
}

var horizontalPodAutoscaler = &v1alpha1.KindScales{Target: "spec.scaleTargetRef", Min: "spec.minReplicas", Max: "spec.maxReplicas"}

// Autoscaler is an object that scales a workload in its namespace.
type Autoscaler struct {
	Object   *manifest.Object
	Min, Max int
	// MinField and MaxField are where those are written. They need not exist, and are nil if the kind has none.
	MinField, MaxField *manifest.Field
	target             target
}

// Autoscalers returns the HorizontalPodAutoscalers among the objects, and those of the kinds that the table says scale a workload.
func Autoscalers(objects []*manifest.Object) []Autoscaler { return new(reader).autoscalers(objects) }

// Scales reports whether an object is its target, under its present name or a former one.
func (a Autoscaler) Scales(o *manifest.Object) bool { return slices.Contains(targets(o), a.target) }

// Target returns the kind and the name of what it scales.
func (a Autoscaler) Target() (kind, name string) { return a.target.kind, a.target.name }

// StrayAutoscalers returns the autoscalers whose targets are not among the objects.
func StrayAutoscalers(objects []*manifest.Object) []Autoscaler {
	all := Autoscalers(objects)
	if len(all) == 0 {
		return nil
	}
	present := map[target]bool{}
	for _, o := range objects {
		for _, name := range targets(o) {
			present[name] = true
		}
	}
	return slices.DeleteFunc(all, func(a Autoscaler) bool { return present[a.target] })
}

func (v *reader) scaling(objects []*manifest.Object) scaling {
	s := scaling{map[target]Autoscaler{}, map[target]bool{}}
	for _, a := range v.autoscalers(objects) {
		if a.Max >= s.replicas[a.target].Max {
			s.replicas[a.target] = a
		}
	}
	for _, o := range objects {
		if o.Kind() != "VerticalPodAutoscaler" || o.Group() != "autoscaling.k8s.io" {
			continue
		}
		var ref autoscalingv2.CrossVersionObjectReference
		o.Get("spec", "targetRef").Decode(&ref)
		// Some YAML tools turn an unquoted Off into false.
		if mode := o.Get("spec", "updatePolicy", "updateMode").String(); mode != "Off" && mode != "false" {
			s.resized[targetOf(ref, o.Namespace())] = true
		}
	}
	return s
}

func (v *reader) autoscalers(objects []*manifest.Object) (all []Autoscaler) {
	for _, o := range objects {
		scales := o.Info().Scales
		if o.Is("HorizontalPodAutoscaler") {
			scales = horizontalPodAutoscaler
		}
		if scales == nil {
			continue
		}
		var ref autoscalingv2.CrossVersionObjectReference
		paths, maximum := manifest.PodGroup{At: o.Get()}, scales.DefaultMax
		if f := paths.Field(scales.Target); f == nil || !v.decode(f, &ref) {
			continue
		}
		if f := paths.Field(scales.Max); f != nil && v.decode(f, &maximum) && maximum < 1 {
			v.Add(f, f.Key()+" must be at least 1", "set "+f.Key())
		}
		ref.Kind = cmp.Or(ref.Kind, Deployment)
		// KEDA holds a paused workload at this number, whatever the maximum.
		paused := number(o.Get("metadata", "annotations", "autoscaling.keda.sh/paused-replicas"), 0)
		minimum := cmp.Or(paused, number(paths.Field(scales.Min), int(scales.DefaultMin)))
		all = append(all, Autoscaler{
			o, minimum, max(int(maximum), paused), paths.Field(scales.Min), paths.Field(scales.Max), targetOf(ref, o.Namespace()),
		})
	}
	return all
}
