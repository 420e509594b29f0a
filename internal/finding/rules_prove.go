package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of the proof. Their severities can be changed, but the verdicts behind them cannot.
var (
	DoesNotFit = define(AreaProve, v1alpha1.SeverityError, "does-not-fit",
		"A scenario cannot finish, in whatever order its pods are scheduled.",
		"make room, request less, or loosen the constraint that the message names")
	AtRisk = define(AreaProve, v1alpha1.SeverityWarning, "at-risk",
		"A scenario can get stuck, depending on where and in what order its pods are scheduled.",
		"make room, or keep the other pods off the nodes that this one needs")
	ProofUnknown = define(AreaProve, v1alpha1.SeverityWarning, "proof-unknown",
		"The proof met something that it does not model, or had too many orders of scheduling to try.",
		"try this part on a cluster")
	WorkloadUnknownField = define(AreaProve, v1alpha1.SeverityWarning, "workload-unknown-field",
		"A workload has a field that Kubernetes does not know, so the proof leaves it out.",
		"correct its name or its indentation")
	InjectionUnseen = define(AreaProve, v1alpha1.SeverityWarning, "injection-unseen",
		"A sidecar of unknown size will be injected. The pod fits with one of 500m CPU and 512Mi, or of the size that it asks for.",
		"prove with --live, which asks the server for the pod")
	ReplicasDropped = define(AreaProve, v1alpha1.SeverityWarning, "replicas-dropped",
		"A manifest no longer sets replicas, and the last apply did, so applying it scales the workload to one.",
		"keep spec.replicas, or first take it out of the last apply with `kubectl apply edit-last-applied`")
	MixedArchitectures = define(AreaProve, v1alpha1.SeverityWarning, "mixed-architectures",
		"A pod may go to nodes of several architectures, and nothing shows that its images are built for all of them.",
		"add a nodeSelector for kubernetes.io/arch, or list the images' architectures in a node affinity")
	ServiceMismatch = define(AreaProve, v1alpha1.SeverityWarning, "service-mismatch",
		"A Service selects no pod, selects a Job's pods, or has a targetPort that no container declares.",
		"correct the Service's selector or its targetPort")
	NamespaceOmitted = define(AreaProve, v1alpha1.SeverityWarning, "namespace-omitted",
		"Some objects name a namespace and others do not, so the others are proved in the namespace default.",
		"pass --namespace with the namespace that they are applied in")
	NamespaceAbsent = define(AreaProve, v1alpha1.SeverityWarning, "namespace-absent",
		"A workload's namespace is in neither the cluster nor the manifests.",
		"correct the name, or create the namespace first")
	CreatedPaused = define(AreaProve, v1alpha1.SeverityWarning, "created-paused",
		"A Deployment that is not in the cluster yet is paused, so it makes no pods until it is resumed.",
		"remove spec.paused")
	PodsUntried = define(AreaProve, v1alpha1.SeverityWarning, "pods-untried",
		"A webhook or an admission policy may refuse or change a workload's pods, and the server could not be asked with a dry run.",
		"prove again once the namespace exists, with the right to create pods in it")
	InventoryNoNodes = defineFixed(AreaProve, "inventory-no-nodes",
		"The inventory holds no Node.",
		"add the output of `kubectl get nodes -o json` to the inventory")
	InventoryNoPods = define(AreaProve, v1alpha1.SeverityWarning, "inventory-no-pods",
		"The inventory holds no Pod, so its nodes are taken as empty.",
		"add the output of `kubectl get pods --all-namespaces -o json` to the inventory")
	InventoryIncomplete = define(AreaProve, v1alpha1.SeverityWarning, "inventory-incomplete",
		"Part of the inventory is missing, so the nodes may have less room, or the namespace more rules, than it shows.",
		"export the cluster again with `krm-harness export --for prove`")
	NothingToProve = define(AreaProve, v1alpha1.SeverityWarning, "nothing-to-prove",
		"The manifests hold no workload.",
		"check that the right files were given")
)
