package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of the proof. Their severities can be changed, but the verdicts behind them cannot.
var (
	DoesNotFit = define(AreaProve, v1alpha1.SeverityError, "does-not-fit",
		"No order of steps lets the install or the rollout finish.",
		"make room, ask for less, or loosen the constraint that the finding names")
	AtRisk = define(AreaProve, v1alpha1.SeverityWarning, "at-risk",
		"Some order of steps leaves the install or the rollout stuck.",
		"make room, or keep the other pods off the nodes that this one needs")
	ProofUnknown = define(AreaProve, v1alpha1.SeverityWarning, "proof-unknown",
		"The proof met something that it does not model, or ran out of steps.",
		"confirm this part on a cluster")
	WorkloadUnknownField = define(AreaProve, v1alpha1.SeverityWarning, "workload-unknown-field",
		"A workload has a field that Kubernetes does not know, so the proof leaves it out.",
		"correct its name or its indentation")
	InjectionUnseen = define(AreaProve, v1alpha1.SeverityWarning, "injection-unseen",
		"A pod is marked for a sidecar whose size nothing shows. It fits with one of 500m CPU and 512Mi, or of the size that it asks for.",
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
		"Some objects name a namespace and the others none, so those are proved in default, apart from the rest.",
		"pass --namespace")
	NamespaceAbsent = define(AreaProve, v1alpha1.SeverityWarning, "namespace-absent",
		"A workload's namespace is in neither the cluster nor the manifests.",
		"correct the name, or create the namespace first")
	CreatedPaused = define(AreaProve, v1alpha1.SeverityWarning, "created-paused",
		"A Deployment that is not in the cluster yet is paused, so it makes no pods until it is resumed.",
		"remove spec.paused")
	PodsUntried = define(AreaProve, v1alpha1.SeverityWarning, "pods-untried",
		"The server could not try a workload's pod, and a webhook or a policy that may refuse or change it selects it.",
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
