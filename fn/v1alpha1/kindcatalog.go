package v1alpha1

// KindKindCatalog is the kind of a KindCatalog.
const KindKindCatalog = "KindCatalog"

// The scopes of a kind.
const (
	ScopeCluster    = "cluster"
	ScopeNamespaced = "namespaced"
)

// SettingsPath is the path by which an effect picks every variable, command line, and entry of a ConfigMap or a Secret.
const SettingsPath = "$settings"

// KindCatalog says what custom kinds do, in the format of the built-in table.
//
// Its paths are keys with dots between. After a key, [] is each item of a list,
// [name=db] the items with that value, and [a.b/c] a key that holds dots. In a
// key, * stands for any text, and the key ** for any depth.
type KindCatalog struct {
	TypeMeta `json:",inline"`
	// Metadata holds the catalog's name.
	Metadata ObjectMeta `json:"metadata,omitzero"`
	// Spec holds the entries.
	Spec KindCatalogSpec `json:"spec"`
}

// KindCatalogSpec holds the entries.
type KindCatalogSpec struct {
	// Kinds add to what the built-in table knows. Of two entries that set one field, the later wins.
	Kinds []KindEntry `json:"kinds"`
}

// KindEntry is what is known about a kind. One that sets neither reaches, warns nor effects stays inside its namespace.
type KindEntry struct {
	// Group is the API group, or "" for the core group. A leading * stands for any text.
	Group string `json:"group"`
	// Kind is the kind's name. Without it and kinds, the entry is for every kind of the group.
	Kind string `json:"kind,omitempty"`
	// Kinds names several kinds that behave alike.
	Kinds []string `json:"kinds,omitempty"`
	// Plural is the resource's name, where English would guess wrong.
	Plural string `json:"plural,omitempty"`
	// Scope is cluster or namespaced. A CRD or an export's discovery data overrules it.
	Scope string `json:"scope,omitempty"`

	// Pods says where the kind's pods are described.
	Pods *KindPods `json:"pods,omitempty"`
	// OtherPods are further groups of pods.
	OtherPods []KindPods `json:"otherPods,omitempty" yaml:"otherPods"`
	// Complete says that the controller makes exactly the pods of the template. Otherwise they are a lower bound.
	Complete bool `json:"complete,omitempty"`
	// MakesPods is true for a kind that makes pods which no field describes, and false for one whose fields only look as if it did.
	MakesPods *bool `json:"makesPods,omitempty" yaml:"makesPods"`
	// Installs says that the controller applies manifests of its own, in any namespace.
	Installs bool `json:"installs,omitempty"`
	// Scales says that the kind is an autoscaler.
	Scales *KindScales `json:"scales,omitempty"`

	// Route says that the kind leads outside traffic into its namespace, as an Ingress does.
	Route bool `json:"route,omitempty"`
	// RouteIf makes an object a route only if it has such a field.
	RouteIf *FieldMatch `json:"routeIf,omitempty" yaml:"routeIf"`
	// Hosts are the paths of the public host names that an object claims.
	Hosts []string `json:"hosts,omitempty"`
	// TLSHosts are the paths of host names that only choose a certificate.
	TLSHosts []string `json:"tlsHosts,omitempty" yaml:"tlsHosts"`

	// Reaches says what an object changes outside the run. It is an error until keep or omit names the object.
	Reaches string `json:"reaches,omitempty"`
	// Unless lifts reaches from an object that belongs to another of the run, as a topic to its broker.
	Unless *KindParent `json:"unless,omitempty"`
	// Warns says what an object reads, costs or cannot do in a run.
	Warns string `json:"warns,omitempty"`
	// Follows are the paths of values that name a namespace or a Service's host, and that follow the base into the run.
	Follows []string `json:"follows,omitempty"`
	// Effects are what an object does only with certain fields.
	Effects []KindEffect `json:"effects,omitempty"`
	// HarmlessAnnotations are the keys of annotations that do nothing outside the run. A * stands for any text.
	HarmlessAnnotations []string `json:"harmlessAnnotations,omitempty" yaml:"harmlessAnnotations"`

	// Status says that a controller writes a status to every object, so that one without is still in progress.
	Status bool `json:"status,omitempty"`
	// NoHealth says that an object is only configuration, and has no health to judge.
	NoHealth bool `json:"noHealth,omitempty" yaml:"noHealth"`
	// Health judges an object in place of the general rules.
	Health *KindHealth `json:"health,omitempty"`
}

// KindPods holds the paths that describe one group of alike pods. They start at each, or with a leading dot at the object's top.
type KindPods struct {
	// Name tells the group from the kind's others.
	Name string `json:"name,omitempty"`
	// Each makes one group of every field that exists at this path. Without it there is one, at the object's top.
	Each string `json:"each,omitempty"`
	// If are the fields without which there is no such group.
	If []FieldMatch `json:"if,omitempty"`

	// Replicas is the path of the number of pods.
	Replicas string `json:"replicas,omitempty"`
	// DefaultReplicas is the number when the object gives none. It is 1 unless set.
	DefaultReplicas *int32 `json:"defaultReplicas,omitempty" yaml:"defaultReplicas"`
	// Times is the path of a number that multiplies the replicas, such as shards.
	Times string `json:"times,omitempty"`
	// MaxReplicas is the path of the number to which the controller may scale.
	MaxReplicas string `json:"maxReplicas,omitempty" yaml:"maxReplicas"`
	// PerNode says that there is one pod on each node.
	PerNode bool `json:"perNode,omitempty" yaml:"perNode"`

	// Template is the path of a pod template, with metadata and spec. It may be partial unless the entry is complete.
	Template string `json:"template,omitempty"`
	// PodSpec is the path of a mapping whose containers, initContainers, affinity, nodeSelector, tolerations,
	// topologySpreadConstraints and priorityClassName are those of a pod's spec.
	PodSpec string `json:"podSpec,omitempty" yaml:"podSpec"`
	// Resources are the paths of the requests and limits of containers that the controller adds, one for each container.
	Resources []string `json:"resources,omitempty"`
	// Images are the paths of image references outside the template's containers.
	Images []string `json:"images,omitempty"`
	// Affinity is the path of a pod's whole affinity.
	Affinity string `json:"affinity,omitempty"`
	// NodeAffinity is the path of a node affinity, for a kind that has no whole one.
	NodeAffinity string `json:"nodeAffinity,omitempty" yaml:"nodeAffinity"`
	// NodeSelector is the path of a map of node labels.
	NodeSelector string `json:"nodeSelector,omitempty" yaml:"nodeSelector"`
	// Tolerations is the path of a list of tolerations.
	Tolerations string `json:"tolerations,omitempty"`
	// PriorityClassName is the path of the name of the pods' PriorityClass.
	PriorityClassName string `json:"priorityClassName,omitempty" yaml:"priorityClassName"`
	// Labels is the path of a map of labels that the pods get.
	Labels string `json:"labels,omitempty"`
	// Storage are the claims that each pod gets.
	Storage []KindStorage `json:"storage,omitempty"`
}

// KindStorage holds the paths that describe a claim: claim, or size and class.
type KindStorage struct {
	// Claim is the path of a PersistentVolumeClaim's spec.
	Claim string `json:"claim,omitempty"`
	// Size is the path of a quantity.
	Size string `json:"size,omitempty"`
	// Class is the path of a StorageClass's name.
	Class string `json:"class,omitempty"`
}

// KindScales holds the paths that describe an autoscaler.
type KindScales struct {
	// Target is the path of a mapping with the apiVersion, kind and name of a workload. The kind is Deployment unless set.
	Target string `json:"target"`
	// Min is the path of the least number of replicas.
	Min string `json:"min,omitempty"`
	// Max is the path of the greatest number of replicas.
	Max string `json:"max,omitempty"`
	// DefaultMin is the least number when the object gives none.
	DefaultMin int32 `json:"defaultMin,omitempty" yaml:"defaultMin"`
	// DefaultMax is the greatest number when the object gives none.
	DefaultMax int32 `json:"defaultMax,omitempty" yaml:"defaultMax"`
}

// KindParent says how an object names another.
type KindParent struct {
	// At is the path of the other's name.
	At string `json:"at"`
	// Names is the other's kind.
	Names string `json:"names"`
}

// FieldMatch picks the fields that exist at a path.
type FieldMatch struct {
	// At is the path.
	At string `json:"at"`
	// Matches is a regular expression that some of the value must match. A mapping or a list is matched as compact JSON.
	Matches string `json:"matches,omitempty"`
	// Except is a regular expression that none of the value may match.
	Except string `json:"except,omitempty"`
	// Missing picks the field only if it does not exist.
	Missing bool `json:"missing,omitempty"`
}

// KindEffect is what a field does outside the run. It sets one of reaches, warns, removes and confines, each of which says why.
type KindEffect struct {
	FieldMatch `json:",inline" yaml:",inline"`
	// Outside picks only a value that names something which is not the run's: a namespace, a host, or an object of
	// a kind such as Kafka, or * for any kind. If matches has a group called name, what that captures is the value.
	Outside string `json:"outside,omitempty"`
	// If are further fields that the object must have.
	If []FieldMatch `json:"if,omitempty"`
	// Reaches makes the field an error until keep or omit names the object.
	Reaches string `json:"reaches,omitempty"`
	// Warns makes the field a warning.
	Warns string `json:"warns,omitempty"`
	// Removes takes the field out, unless keep names the object.
	Removes string `json:"removes,omitempty"`
	// Confines makes the edit in set, unless keep names the object.
	Confines string `json:"confines,omitempty"`
	// Set is the edit that confines the object.
	Set *KindEdit `json:"set,omitempty"`
}

// KindEdit gives a field a value.
type KindEdit struct {
	// At is the field's path. It is the effect's own unless set.
	At string `json:"at,omitempty"`
	// To is the value, as YAML, in which $NAMESPACE stands for the run's namespace.
	To string `json:"to"`
}

// KindHealth holds CEL expressions over an object's top-level fields, as in Flux's healthCheckExprs.
type KindHealth struct {
	// Current is true of a healthy object.
	Current string `json:"current"`
	// InProgress is true of an object that is not ready yet. It is tried first.
	InProgress string `json:"inProgress,omitempty" yaml:"inProgress"`
	// Failed is true of an object that has failed. It is tried before current.
	Failed string `json:"failed,omitempty"`
}
