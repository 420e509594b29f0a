package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/admission/note"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/kinds"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/refs"
	"github.com/krm-harness/krm-harness/internal/text"
	"github.com/krm-harness/krm-harness/internal/workload"
)

// References returns what keeps a workload's pods from starting in an event: a key that the manifests' own Secret or ConfigMap
// lacks, one that is nowhere, and an object that only a later stage makes.
func (s *Server) References(w *workload.Workload, event order.Event, running bool) (notes note.List) {
	all := refs.In(w.Object)
	if class := w.Template.Spec.PriorityClassName; class != "" {
		all = append(all, refs.Ref{Kind: "PriorityClass", Name: class})
	}
	for _, ref := range all {
		key := reference{ref.Kind, w.Namespace, ref.Name}
		if ref.Kind == "PriorityClass" {
			key.namespace = ""
		}
		makers := s.named[key]
		if !isNeeded(w, ref) {
			continue
		}
		if len(makers) == 0 {
			if !s.noteRemoval(&notes, w.Object, inventory.Key{Kind: ref.Kind, Namespace: key.namespace, Name: ref.Name}) {
				s.noteUndeclared(&notes, w, ref)
			}
			continue
		}
		if ref.Key != "" && !slices.ContainsFunc(makers, func(o *manifest.Object) bool { return mayHaveKey(o, ref) }) {
			keys := slices.Sorted(maps.Keys(refs.Entries(makers[0])))
			message := fmt.Sprintf("%s %s has no key %s%s", ref.Kind, ref.Name, ref.Key, text.Suggest(ref.Key, keys))
			if slices.Contains(keys, ref.Key) {
				message = fmt.Sprintf("%s %s has %s in binaryData, and a variable reads only data", ref.Kind, ref.Name, ref.Key)
			}
			notes.Stall(w.Object, message, fmt.Sprintf("add %s to the data of %s %s, or mark the reference optional: true", ref.Key, ref.Kind,
				ref.Name))
		}
		if s.staged {
			s.noteOrder(&notes, w, makers, event, running)
		}
	}
	return notes
}

func isNeeded(w *workload.Workload, ref refs.Ref) bool {
	return !ref.Optional && !ref.Pull && !isUnmounted(w, ref)
}

// inputOf returns the Secret or ConfigMap that a reference names. No inventory has those, so only the server can say if it exists.
func inputOf(w *workload.Workload, ref refs.Ref) (_ v1alpha1.ResourceRef, ok bool) {
	return v1alpha1.ResourceRef{APIVersion: "v1", Kind: ref.Kind, Namespace: w.Namespace, Name: ref.Name},
		ref.Kind == "Secret" || ref.Kind == "ConfigMap"
}

// noteUndeclared judges a reference to what the manifests do not have. A Job or an operator may make it, and a run copies Secrets.
func (s *Server) noteUndeclared(notes *note.List, w *workload.Workload, ref refs.Ref) {
	input, ok := inputOf(w, ref)
	mayMake := func(o *manifest.Object) bool {
		return o.Namespace() == w.Namespace && (o.Is(workload.Job) && o != w.Object || !o.Info().Builtin || IsSetup(o))
	}
	switch write := s.dryRuns[dryRunKey{input, false}]; {
	case !ok || write != nil && write.Existed:
	case write != nil && write.Stored != nil && !slices.ContainsFunc(s.objects, mayMake):
		notes.Doubt(note.InputAbsent, w.Object, ref.Kind+" "+ref.Name)
	default:
		notes.Assume("%s is there when a pod needs it: the manifests do not have it", input)
	}
}

// isUnmounted reports whether a reference is in a volume that no container mounts, which the kubelet leaves alone.
func isUnmounted(w *workload.Workload, ref refs.Ref) bool {
	for f := ref.Field; f != nil && f.Parent() != nil && ref.Kind != "PersistentVolumeClaim"; f = f.Parent() {
		if f.Parent().Key() == "volumes" {
			mounts := func(m corev1.VolumeMount) bool { return m.Name == f.Get("name").String() }
			return !slices.ContainsFunc(inventory.Containers(&w.Template.Spec),
				func(c *corev1.Container) bool { return slices.ContainsFunc(c.VolumeMounts, mounts) })
		}
	}
	return false
}

// waitsForPod reports whether a claim's wave never ends. Argo CD waits until the claim is bound, and the claim for a pod of a later wave.
func (s *Server) waitsForPod(o *manifest.Object) bool {
	claim := s.storage.Claim(o.Namespace(), o.Name())
	if !o.Is("PersistentVolumeClaim") || order.IsHook(o) || claim == nil || claim.VolumeName != "" || claim.Phase == corev1.ClaimBound {
		return false
	}
	class := s.storage.Class(*cmp.Or(claim.Class, &s.storageClass))
	return class != nil && class.WaitForFirstConsumer && !slices.ContainsFunc(s.objects, func(user *manifest.Object) bool {
		mounts := func(ref refs.Ref) bool { return ref.Kind == o.Kind() && ref.Name == o.Name() }
		return (order.IsHook(user) || order.Wave(user) <= order.Wave(o)) && user.Namespace() == o.Namespace() &&
			slices.ContainsFunc(refs.In(user), mounts)
	})
}

// IsSetup reports whether a render has generated an object, which is then applied before any hook.
func IsSetup(o *manifest.Object) bool { return o.Role() != "" }

// mayHaveKey knows that a controller fills a token's Secret, and those that are marked for a CA bundle, a copy or a credential.
func mayHaveKey(o *manifest.Object, ref refs.Ref) bool {
	fields := []string{"data", "stringData"}
	// A variable cannot be read from binaryData.
	if ref.Container == "" {
		fields = append(fields, "binaryData")
	}
	marks := slices.Concat(o.Get("metadata", "annotations").Keys(), o.Get("metadata", "labels").Keys())
	return slices.ContainsFunc(fields,
		func(field string) bool { return slices.Contains(o.Get(field).Keys(), ref.Key) }) ||
		o.Label(v1alpha1.CredentialTargetLabel) != "" ||
		o.Get("type").String() == string(corev1.SecretTypeServiceAccountToken) || slices.ContainsFunc(marks, kinds.FillsLater)
}

// noteOrder compares the stage of a workload with those of the objects of one name that it needs.
func (s *Server) noteOrder(notes *note.List, w *workload.Workload, makers []*manifest.Object, event order.Event, running bool) {
	needed := makers[0]
	if needed.Application != w.Object.Application {
		return
	}
	// The stages of two objects are in the same order among any others.
	var inTime, lasts bool
	var phase order.Phase
	for _, stage := range order.Stages(append(slices.Clone(makers), w.Object), event, IsSetup) {
		for _, o := range stage.Objects {
			if o != w.Object {
				inTime, lasts, phase = true, lasts || !order.DeletedOnSuccess(o), stage.Phase
			}
		}
		if slices.Contains(stage.Objects, w.Object) {
			break
		}
	}
	name, own := needed.Kind()+" "+needed.Name(), order.First(w.Object, event)
	// What an install made is there for an upgrade.
	exists, known := s.exists(needed, running && event == order.Upgrade)
	switch {
	case inTime && order.Wave(needed) < order.Wave(w.Object) && s.waitsForPod(needed):
		notes.Refuse(w.Object, "Argo CD never applies it: it waits for "+name+" of an earlier wave, which is bound only once a pod uses it",
			"put the claim in the same sync-wave as the workload")
	case inTime && (lasts || phase == own):
	case inTime, !slices.ContainsFunc(makers, func(o *manifest.Object) bool { return !order.DeletedOnSuccess(o) }) && exists:
		notes.Doubt(note.HookGone, w.Object, name)
	case exists && !known:
		notes.Assume("%s is in the cluster from an earlier release: %s needs it before its stage", name, w)
	case exists || w.Kind == workload.CronJob:
	case order.IsHelmHook(needed) && order.First(needed, event) == order.Post && own == order.Main:
		notes.Doubt(note.HookLater, w.Object, name)
	case order.First(needed, event) >= order.Test:
		notes.Refuse(w.Object, "its pods never start: they need "+name+", which is a hook that is not applied at this event",
			"remove the hook annotation from "+name)
	default:
		fix := "give " + name + " an earlier sync-wave, and the same hook if this has one"
		if order.IsHelmHook(w.Object) {
			fix = fmt.Sprintf("give %s the annotations %s: %s and %s: \"%d\"", name, order.HelmHook, w.Object.Annotation(order.HelmHook),
				order.HelmWeight, order.Wave(w.Object)-1)
		}
		notes.Refuse(w.Object, "its pods never start: they need "+name+", which is applied only in a later stage", fix)
	}
}
