package v1alpha1

// RenderReport is the result.json of a render: its Report, and what a person or
// a pipeline needs to take the run from there.
type RenderReport struct {
	Report `json:",inline"`
	// SourceSha is the commit under trial.
	SourceSha string `json:"sourceSha"`
	// Network says what the run may reach. It is nil when nothing was rendered.
	Network *NetworkReport `json:"network,omitempty"`
	// NodeNames are the nodes that the run is pinned to, if any.
	NodeNames []string `json:"nodeNames"`
	// Resources are the rendered objects, in order.
	Resources []ResourceRef `json:"resources"`
	// AcceptanceResources are the objects of acceptance.yaml, in order.
	AcceptanceResources []ResourceRef `json:"acceptanceResources,omitempty"`
	// Images are the images of the run's pods, each once.
	Images []PinnedImage `json:"images"`
	// Omitted are the objects of the base that spec.omit names, and the hooks that were left out.
	Omitted []ResourceRef `json:"omitted"`
	// Kept are the objects of the base that spec.keep names.
	Kept []ResourceRef `json:"kept"`
	// Rendered is true when there are manifests to apply.
	Rendered bool `json:"rendered"`
	// Applied is always false: rendering never touches a cluster.
	Applied bool `json:"applied"`
	// ExecutionAcceptance is always NOT_RUN: rendering does not try the build.
	ExecutionAcceptance string `json:"executionAcceptance"`
	// OperatorInputs must be put into the run's namespace by other means.
	OperatorInputs []OperatorInput `json:"operatorInputs"`
	// Limitations say what the render has not shown.
	Limitations []string `json:"limitations"`
}

// PinnedImage is an image of the run.
type PinnedImage struct {
	// Name is the repository.
	Name string `json:"name"`
	// Image is the whole reference.
	Image string `json:"image"`
	// Digest is the reference's digest, if it has one.
	Digest string `json:"digest,omitempty"`
}

// OperatorInput is a Secret or a ConfigMap that the run refers to and does not hold.
type OperatorInput struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Keys are those that a reference names.
	Keys []string `json:"keys,omitempty"`
	// Optional is true when every pod starts without it.
	Optional bool `json:"optional,omitempty"`
}

// Need is a Secret or a ConfigMap, or keys of one, without which a pod of the run cannot start, and that the base does not supply.
type Need struct {
	Kind, Name string
	// Keys are those that it must have.
	Keys []string
	// Held is set if the base has the object, and only the Keys are missing.
	Held bool
	// Pull is set if it is only an image pull Secret, without which a pod may still start.
	Pull bool
	// UsedBy is the first object that needs it.
	UsedBy ResourceRef
	// MadeBy is an object of the run whose controller or pods may supply it, or nil.
	MadeBy *ResourceRef
}
