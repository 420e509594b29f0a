package v1alpha1

// KindDiscovery is the kind of a Discovery.
const KindDiscovery = "Discovery"

// Discovery is what a server says of itself. export writes it as discovery.json.
type Discovery struct {
	TypeMeta `json:",inline"`
	// Metadata names the object.
	Metadata ObjectMeta `json:"metadata"`
	// ServerVersion is the server's gitVersion, such as v1.34.3-eks-4f2a. It is empty if the server did not say.
	ServerVersion string `json:"serverVersion,omitempty"`
	// Kinds are the served kinds that Kubernetes itself does not define.
	Kinds []ServedKind `json:"kinds,omitempty"`
}

// ServedKind is one kind of a Discovery.
type ServedKind struct {
	// Group is the API group.
	Group string `json:"group"`
	// Kind is the kind's name.
	Kind string `json:"kind"`
	// Namespaced is set if its objects have a namespace.
	Namespaced bool `json:"namespaced"`
	// Versions are the versions in which it is served, with spaces between.
	Versions string `json:"versions,omitempty"`
	// Status is set if the kind has a status subresource.
	Status bool `json:"status,omitempty"`
}
