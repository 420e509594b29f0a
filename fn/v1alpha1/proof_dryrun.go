package v1alpha1

import "context"

// DryRun is one write for the API server to try without storing it, and the server's answer.
type DryRun struct {
	// Resource is the manifest that the write stands for.
	Resource ResourceRef
	// Pod is true if Object is one pod of that workload, and not the manifest itself.
	Pod bool
	// Create is true if Object is to be created. Otherwise it is to be applied.
	Create bool
	// Object is what to send, as JSON.
	Object []byte

	// Stored is the object as the server would store it, as JSON. Only that of a pod is needed.
	Stored []byte
	// Refusal is the server's reason, in its own words, if it turns the object down.
	Refusal string
	// Missing is set beside Refusal if the cause is that the object's Namespace does not exist, or that
	// its kind is not served. For the latter it is a CustomResourceDefinition with no name.
	Missing *ResourceRef
	// Existed is true if the object is in the cluster. A create that fails only for that reason is Skipped.
	Existed bool
	// Skipped says why the server gave no judgment, such as the right that is missing.
	Skipped string
}

// DryRunner tries the writes, and fills in one of Stored, Refusal and Skipped for each.
// An error means that the server could not be reached.
type DryRunner func(ctx context.Context, writes []DryRun) error
