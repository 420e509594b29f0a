package v1alpha1

import (
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
)

// Network says what a run's pods may reach, and be reached by, besides each other and the cluster's DNS.
type Network struct {
	// AllowTo are egress rules of a NetworkPolicy, for every pod of the run.
	AllowTo []networkingv1.NetworkPolicyEgressRule `json:"allowTo,omitempty"`
	// AllowFrom are ingress rules of a NetworkPolicy, for every pod of the run.
	AllowFrom []networkingv1.NetworkPolicyIngressRule `json:"allowFrom,omitempty"`
	// Internet allows calls to public IPv4 addresses.
	Internet bool `json:"internet,omitempty"`
	// APIServer allows calls to the API server. It is true by default if the base binds a role to one of its own accounts.
	APIServer *bool `json:"apiServer,omitempty"`
	// APIServerAddresses are the API server's endpoints, each as IP:PORT. The run command reads them from the cluster.
	APIServerAddresses []string `json:"apiServerAddresses,omitempty"`
	// ClusterDomain ends the DNS names of borrowed Services, and is cluster.local by default.
	ClusterDomain string `json:"clusterDomain,omitempty"`
	// GateImage is any busybox image. It holds each pod back until the fence is in force, and is never looked up in a registry.
	GateImage string `json:"gateImage,omitempty"`
	// Open turns the fence off, so that the run can reach production.
	Open bool `json:"open,omitempty"`
}

// SecretEntry names a Secret that the run command copies into the run.
type SecretEntry struct {
	// Name is the Secret's name, there and in the run.
	Name string `json:"name"`
	// Namespace is where to copy it from: by default, the one that the base's workloads are in.
	Namespace string `json:"namespace,omitempty"`
}

// EnvEntry replaces an environment variable in the containers that have it.
type EnvEntry struct {
	// Name is the variable's name.
	Name string `json:"name"`
	// Value is the new value.
	Value *string `json:"value"`
	// Workload narrows the match to one workload, as name or Kind/name.
	Workload string `json:"workload,omitempty"`
	// Container narrows the match to the containers of one name.
	Container string `json:"container,omitempty"`
}

// NetworkReport says what a run may reach, and be reached by, besides itself and the cluster's DNS.
type NetworkReport struct {
	// Fenced is false under spec.network.open.
	Fenced bool `json:"fenced"`
	// To is what the run may call.
	To []Opening `json:"to,omitempty"`
	// From is what may call the run.
	From []Opening `json:"from,omitempty"`
	// Ungated are the kept objects whose pods may start before the fence holds, or that it cannot hold.
	Ungated []ResourceRef `json:"ungated,omitempty"`
}

// Opening is one way through the fence.
type Opening struct {
	// Peer is what lies outside, in words.
	Peer string `json:"peer"`
	// Ports are those that are open, such as 443 or 53/UDP. With none, all are.
	Ports []string `json:"ports,omitempty"`
	// Source is the config's field, or the base's object, that opens it.
	Source string `json:"source"`
}

// String returns the peer and its ports.
func (o Opening) String() string {
	if len(o.Ports) == 0 {
		return o.Peer
	}
	return o.Peer + " on " + strings.Join(o.Ports, ", ")
}

// String says it all in one line, which reads well after "network: ".
func (n *NetworkReport) String() string {
	if !n.Fenced {
		return "open, so the run can reach whatever production can"
	}
	line := "fenced; the run may reach only itself and DNS"
	if len(n.To) > 0 {
		line = "fenced; the run may reach itself; DNS; " + join(n.To)
	}
	if len(n.From) > 0 {
		line += ". It may be called by " + join(n.From)
	}
	if len(n.Ungated) > 0 {
		line += ". The fence may not hold the pods of " + join(n.Ungated)
	}
	return line
}

func join[T interface{ String() string }](all []T) string {
	parts := make([]string, len(all))
	for i, one := range all {
		parts[i] = one.String()
	}
	return strings.Join(parts, "; ")
}

// RoleAnnotation holds the Role of an object that a render has generated, unless its kind alone tells.
const RoleAnnotation = Group + "/role"

// Role says what a generated object is for. All of them are to be applied before any object of the base, hooks included.
type Role string

// The roles. A run has one object of each of the first three.
const (
	RoleNamespace Role = "namespace"
	RoleQuota     Role = "quota"
	RolePriority  Role = "priority"
	// RoleFence is for the NetworkPolicies.
	RoleFence Role = "fence"
	// RoleWitness is for the Deployment and the Service on which each pod's gate tries the fence.
	RoleWitness Role = "witness"
	// RoleBorrowed is for a Service that leads to one of production's, and that the base does not have.
	RoleBorrowed Role = "borrowed"
)

// The gate is the first init container of each pod of a fenced run. It ends with one of these codes if it does not open.
const (
	GateName = "qualification-gate"
	// GateExitIgnored says that a call which the fence denies got through for 30 seconds.
	GateExitIgnored = 78
	// GateExitNoWitness says that the witness did not answer for four minutes.
	GateExitNoWitness = 69
)
