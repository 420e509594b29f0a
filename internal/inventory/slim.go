package inventory

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/load"
)

// sparePods spares the collector much of the garbage that each pod would leave.
var sparePods = sync.Pool{New: func() any { return new(exportedPod) }}

// recycle takes back what slimOf gave, once the object is converted.
func recycle(slim load.Slim) {
	if pod, ok := slim.(*exportedPod); ok {
		pod.empty()
		sparePods.Put(pod)
	}
}

// empty keeps only the room of the map and slices that every pod has, which the decoder fills in place.
func (e *exportedPod) empty() {
	old := *e
	*e = exportedPod{}
	clear(old.Metadata.Labels)
	e.Metadata.Labels, e.Metadata.OwnerReferences = old.Metadata.Labels, old.Metadata.OwnerReferences[:0]
	e.Spec.Containers, e.Status.Containers = old.Spec.Containers[:0], old.Status.Containers[:0]
}

// slimOf has the loader decode the kinds that make up most of an export as it reads them.
func slimOf(kind string) load.Slim {
	switch kind {
	case "Pod":
		return sparePods.Get().(*exportedPod)
	case "Node":
		return new(exportedNode)
	case "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job":
		return new(exportedWorkload)
	}
	return nil
}

func (e *exportedPod) Parts() load.Parts {
	return load.Parts{Identity: &e.Metadata.Identity, Metadata: &e.Metadata, Spec: &e.Spec, Status: &e.Status}
}

func (e *exportedNode) Parts() load.Parts {
	return load.Parts{Identity: &e.Metadata.Identity, Metadata: &e.Metadata, Spec: &e.Spec, Status: &e.Status}
}

func (e *exportedWorkload) Parts() load.Parts {
	return load.Parts{Identity: &e.Metadata.Identity, Metadata: &e.Metadata, Spec: &e.Spec, Status: &e.Status}
}

// podConditions is left empty for a pod whose conditions are all true and say nothing of a resize.
// That is most pods, and decoding five conditions for each is a sixth of the reading of an export.
type podConditions []exportedCondition

func (c *podConditions) UnmarshalJSON(text []byte) error {
	if !mentions(text, "False", "false", "Unknown", "Resize") {
		return nil
	}
	var written []struct {
		exportedCondition
		// Status is a boolean in YAML that leaves out the quotes.
		Status any `json:"status"`
	}
	err := json.Unmarshal(text, &written)
	for _, w := range written {
		if w.exportedCondition.Status = fmt.Sprint(w.Status); w.Status == true {
			w.exportedCondition.Status = string(corev1.ConditionTrue)
		}
		*c = append(*c, w.exportedCondition)
	}
	return err
}

// podVolumes is left empty for a pod that mounts no claim, for the same reason.
type podVolumes []exportedVolume

func (v *podVolumes) UnmarshalJSON(text []byte) error {
	if !mentions(text, "VolumeClaim", "ephemeral") {
		return nil
	}
	return json.Unmarshal(text, (*[]exportedVolume)(v))
}

func mentions(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}
