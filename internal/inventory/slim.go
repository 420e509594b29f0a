package inventory

import "github.com/krm-harness/krm-harness/internal/load"

// slimOf has the loader decode the kinds that make up most of an export as it reads them.
func slimOf(kind string) load.Slim {
	switch kind {
	case "Pod":
		return new(exportedPod)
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
