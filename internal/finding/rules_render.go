package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

func renderError(id, summary, fix string) *Rule {
	return define(AreaRender, v1alpha1.SeverityError, id, summary, fix)
}

func renderWarning(id, summary, fix string) *Rule {
	return define(AreaRender, v1alpha1.SeverityWarning, id, summary, fix)
}

func renderNote(id, summary, fix string) *Rule {
	return define(AreaRender, v1alpha1.SeverityInfo, id, summary, fix)
}

// Notes on what a render has done.
var (
	ObjectOmitted = renderNote("object-omitted",
		"An object is left out, because spec.omit names it.",
		"nothing, if the trial means something without it")
	ObjectKept = renderNote("object-kept",
		"An object may reach outside the run, because spec.keep names it.",
		"nothing, if that is intended")
	HookLeftOut = renderNote("hook-left-out",
		"A hook for a deletion or a rollback is left out, since kubectl would run it at the install.",
		"nothing, or name it in spec.keep, as Kind/name, to apply it")
	AcceptanceWithheld = renderNote("acceptance-withheld",
		"A test is not part of the install.",
		"apply acceptance.yaml, which --output writes, once the run is healthy")
	ReferenceRewritten = renderNote("reference-rewritten",
		"A host name of a moved Service now leads to the run's.",
		"nothing, if it is a host name")
	OwnershipRemoved = renderNote("ownership-removed",
		"Something by which kpt, Argo CD, Flux or Helm would take the run for production is removed or replaced.",
		"nothing")
	SpreadSkipped = renderNote("spread-skipped",
		"Replicas are not spread over the nodes, because they share a claim that only one node can mount.",
		"use ReadWriteMany, or a StatefulSet with a claim for each replica")
)

// Rules about the config's entries.
var (
	EntryUnmatched = renderError("entry-unmatched",
		"A config entry matches nothing in the base.",
		"correct the name, or remove the entry")
	EntryAmbiguous = renderError("entry-ambiguous",
		"A config entry matches things that cannot all be meant, such as containers of two repositories.",
		"narrow the entry")
	SettingFormat = defineFixed(AreaRender, "setting-format",
		"A setting's value fails its format or maxLength.",
		"correct the value")
	SettingPath = renderError("setting-path",
		"A setting's path does not lead to a value in the embedded JSON or YAML.",
		"correct the path, or add the value to the base")
	// No render gives this any more, and stored configs may name it.
	_ = renderWarning("replicas-autoscaled",
		"No longer reported: a replicas entry bounds the workload's autoscaler too.",
		"remove it from spec.rules")
)

// Rules about nodes and what is already in the cluster.
var (
	NodesMissing = defineFixed(AreaRender, "nodes-missing",
		"No node was given to render against.",
		"export the nodes with `kubectl get nodes -o json`, and pass the file with --inventory or spec.inventoryFiles")
	InventoryUnreadable = defineFixed(AreaRender, "inventory-unreadable",
		"The function could not read its inventory. The command line exits 2 instead.",
		"correct the path, or export the inventory again")
	RenderUnfinished = defineFixed(AreaRender, "render-unfinished",
		"A render could not start, was stopped, or could not write its manifests. Only --report has this finding.",
		"mend what the message names, and render again")
	NodeUnknown = renderError("node-unknown",
		"A chosen node is not in the inventory.",
		"choose an eligible node, or export the inventory again")
	NodeIneligible = renderError("node-ineligible",
		"A chosen node is unhealthy, tainted, reserved, not selected, or has no hostname label of its own.",
		"choose an eligible node")
	NodesTooFew = renderError("nodes-too-few",
		"Fewer nodes are eligible and usable than spec.nodes.count asks for.",
		"lower spec.nodes.count, or widen spec.nodes.selector")
	NamespaceTaken = renderError("namespace-taken",
		"The run's namespace, or a pod in it, exists without this run's label.",
		"choose another spec.namespace: cleaning up the run deletes it")
	NamespaceReplaced = renderNote("namespace-replaced",
		"The generated Namespace replaces the base's own of that name.",
		"nothing; its labels belong in spec.namespaceLabels")
	PriorityClassTaken = renderError("priority-class-taken",
		"A PriorityClass with the run's name exists without this run's label.",
		"choose another run id in metadata.name")
)

// Rules about reaching outside the run.
var (
	ClusterScoped = renderError("cluster-scoped",
		"A cluster-scoped object would change the whole cluster.",
		"name it in spec.omit, or in spec.keep to apply it as it is")
	ForeignNamespace = renderError("foreign-namespace",
		"An object is in a namespace that holds none of the base's workloads.",
		"name it in spec.omit, or in spec.keep to apply it as it is")
	ClusterGrant = renderError("cluster-grant",
		"A ClusterRoleBinding grants writes, Secret reads, or a role whose rules are not in the base.",
		"name it in spec.omit, or in spec.keep to grant it to the run")
	RouteExposed = renderError("route-exposed",
		"An Ingress or a route could take traffic that is meant for others.",
		"name it in spec.omit, or in spec.keep to expose the run")
	UnmanagedPods = renderError("unmanaged-pods",
		"A custom resource seems to make pods, which cannot be pinned or counted.",
		"name it in spec.omit, or in spec.keep to accept an unknown proof")
	ServiceMadeInternal = renderNote("service-made-internal",
		"A Service lost its load balancer, node ports, external IPs, fixed cluster IP or public DNS name.",
		"name it in spec.keep to leave it as it is")
	ScopeAssumed = renderWarning("scope-assumed",
		"A custom kind has no CRD in the input, so its scope is a guess.",
		"add its CRD or a KindCatalog to the base, or list the kind in spec.clusterScoped")
	LeftoverReference = renderWarning("leftover-reference",
		"Something still refers to a namespace or a role that the run has moved away from.",
		"change the reference in the base, unless it is meant to reach outside the run")
	NamespaceUnmoved = defineFixed(AreaRender, "namespace-unmoved",
		"The run's namespace is one that the base was written for, and a clean-up would delete it.",
		"choose another spec.namespace, or name it in spec.keep, as Namespace/NAME")
	SelectorWidened = renderWarning("selector-widened",
		"After the move, a selector also picks pods that came from another namespace.",
		"give the pods labels that tell them apart, or render each namespace as a run of its own")
	OwnerRemoved = renderNote("owner-removed",
		"An object lost its owner references, by which the cluster would have deleted it from the run.",
		"remove metadata.ownerReferences from the base, or name the object in spec.omit if its owner makes it")
	VolumeNamed = renderError("volume-named",
		"A claim names an existing PersistentVolume, which the run could write to and its clean-up could delete.",
		"remove volumeName from the base, or name the object in spec.keep")
	VolumeExisting = renderError("volume-existing",
		"A claim could bind a free PersistentVolume that existed before the run.",
		"set the volume's spec.claimRef, or name the object in spec.keep")
	VolumesUnseen = renderWarning("volumes-unseen",
		"The base has a claim, and the inventory does not show which volumes are free.",
		"add `kubectl get storageclasses,persistentvolumes -o json` to the inventory")
	BudgetBlocksDrain = renderNote("budget-blocks-drain",
		"A PodDisruptionBudget is left out, because it would keep a node from being drained.",
		"nothing, or name it in spec.keep to apply it")
	Collision = defineFixed(AreaRender, "collision",
		"Two objects have one identity after the move.",
		"rename one of them, or name one in spec.omit")
	BaseEmpty = defineFixed(AreaRender, "base-empty",
		"The base has no object to render.",
		"name the manifests as the base; under kustomize, list the function in transformers, not generators")
	RecordInvalid = defineFixed(AreaRender, "record-invalid",
		"An annotation that an earlier render left has been damaged.",
		"restore the annotation from version control, or render the original base")
)

// Rules about pod templates and the quota.
var (
	ImageUnpinned = renderError("image-unpinned",
		"A container or an image volume is not pinned by digest.",
		"add an entry to spec.images")
	ImageUnresolved = defineFixed(AreaRender, "image-unresolved",
		"A registry did not give an image's digest.",
		"correct the tag or the login, or pin the image in spec.images")
	ImageByTag = renderWarning("image-by-tag",
		"A variable, a flag or an operator's field names an image by tag, so pods that are started from it are not pinned.",
		"name the digest there too")
	OperatorUnplaced = renderWarning("operator-unplaced",
		"A kept operator's kind has no field by which its pods can be pinned to the run's nodes or given its priority.",
		"name it in spec.omit, or give the paths of those fields in a KindCatalog")
	NodeNameSet = renderError("node-name-set",
		"A template sets nodeName, which bypasses the scheduler and the pins.",
		"remove nodeName from the base, and name the node in spec.nodes.names")
	TolerationTooBroad = renderError("toleration-too-broad",
		"A template tolerates every taint, or CriticalAddonsOnly.",
		"remove the toleration, or give it the key of one taint")
	SelectorUsesRunLabel = renderError("selector-uses-run-label",
		"A selector requires another value of the run label, and would no longer match its pods.",
		"remove the label from the selector, or choose another spec.keyPrefix")
	PodSecurityRefused = renderError("pod-security",
		"The namespace's Pod Security level would refuse a pod.",
		"change the pod's security context, or lower spec.podSecurity")
	PodInvalid = renderError("pod-invalid",
		"The server would refuse a pod, for example over a request above its limit.",
		"correct the pod's resources in the base or in spec.resources")
	QuotaTooSmall = renderError("quota-too-small",
		"An override in spec.quota leaves no room for the run or its rollout.",
		"raise the override, or remove it to have it computed")
	QuotaUnbounded = renderNote("quota-unbounded",
		"The quota leaves out a dimension, because a container does not set it or an operator decides it.",
		"set it in the base, or add an entry with no container to spec.resources")
)
