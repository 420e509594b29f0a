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
		"nothing, unless the trial needs it")
	ObjectKept = renderNote("object-kept",
		"An object may reach outside the run, because spec.keep names it.",
		"nothing, if that is intended")
	HookLeftOut = renderNote("hook-left-out",
		"A delete or rollback hook is left out, since kubectl would run it during the install.",
		"nothing, or add it to spec.keep, as Kind/name, to apply it")
	AcceptanceWithheld = renderNote("acceptance-withheld",
		"A test is left out of the install, since it must run only once the run is healthy.",
		"apply acceptance.yaml, which --output writes, once the run is healthy")
	ReferenceRewritten = renderNote("reference-rewritten",
		"A Service's DNS name was changed to lead to the run's copy of that Service.",
		"nothing, unless that text was not meant as a DNS name")
	OwnershipRemoved = renderNote("ownership-removed",
		"A mark by which kpt, Argo CD, Flux or Helm would mistake the run for production was removed or replaced.",
		"nothing")
	SpreadSkipped = renderNote("spread-skipped",
		"Replicas are not spread over the nodes, because they share a PersistentVolumeClaim that only one node can mount.",
		"to spread them, use ReadWriteMany, or a StatefulSet with a claim for each replica")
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
		"The inventory has no nodes, so the run cannot be placed.",
		"export the nodes with `kubectl get nodes -o json`, and pass the file with --inventory or spec.inventoryFiles")
	InventoryUnreadable = defineFixed(AreaRender, "inventory-unreadable",
		"The function could not read its inventory. The command line exits 2 instead.",
		"correct the path, or export the inventory again")
	RenderUnfinished = defineFixed(AreaRender, "render-unfinished",
		"A render could not start, was stopped, or could not write its manifests. Only --report has this finding.",
		"correct what the message names, and render again")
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
		"The run's namespace, or a pod in it, exists already and does not belong to this run.",
		"choose another spec.namespace, since cleaning up the run deletes its namespace")
	NamespaceReplaced = renderNote("namespace-replaced",
		"The generated Namespace replaces the base's own of that name.",
		"nothing, or put the labels that it needs in spec.namespaceLabels")
	PriorityClassTaken = renderError("priority-class-taken",
		"A PriorityClass named after the run id exists already, and does not belong to this run.",
		"choose another run id in metadata.name")
)

// Rules about reaching outside the run.
var (
	ClusterScoped = renderError("cluster-scoped",
		"A cluster-scoped object would change the whole cluster.",
		"add it to spec.omit to leave it out, or to spec.keep to apply it as it is")
	ForeignNamespace = renderError("foreign-namespace",
		"An object is in a namespace that has none of the base's workloads, so it would not move into the run.",
		"add it to spec.omit to leave it out, or to spec.keep to apply it as it is")
	ClusterGrant = renderError("cluster-grant",
		"A ClusterRoleBinding grants writes, Secret reads, or a role whose rules are not in the base.",
		"add it to spec.omit to leave it out, or to spec.keep to grant it to the run")
	RouteExposed = renderError("route-exposed",
		"An Ingress or a route could take traffic that is meant for production.",
		"add it to spec.omit to leave it out, or to spec.keep to expose the run")
	UnmanagedPods = renderError("unmanaged-pods",
		"A custom resource seems to make pods, which the render cannot pin to nodes or count.",
		"add it to spec.omit to leave it out, or to spec.keep to run it unproved")
	ServiceMadeInternal = renderNote("service-made-internal",
		"A Service lost its load balancer, node ports, external IPs, fixed cluster IP or public DNS name.",
		"nothing, or add it to spec.keep to leave it as it is")
	ScopeAssumed = renderWarning("scope-assumed",
		"A custom kind has no CRD in the input, so it is a guess whether it is namespaced or cluster-scoped.",
		"add its CRD or a KindCatalog to the base, or list the kind in spec.clusterScoped")
	LeftoverReference = renderWarning("leftover-reference",
		"Something in the run still refers to production's namespace, or to production's name of a role.",
		"change the reference in the base, unless it is meant to reach outside the run")
	NamespaceUnmoved = defineFixed(AreaRender, "namespace-unmoved",
		"The run's namespace is one that the base was written for, and a clean-up would delete it.",
		"choose another spec.namespace, or if the base is only for this run, add Namespace/NAME to spec.keep")
	SelectorWidened = renderWarning("selector-widened",
		"Several namespaces were merged into the run's, so a selector now also matches pods from another.",
		"give the pods labels that tell them apart, or render each namespace as a run of its own")
	ReferenceWidened = renderWarning("reference-widened",
		"Several namespaces were merged into the run's, so a pod finds an object that the base has only in another.",
		"add the object to the pod's own namespace, or render each namespace as a run of its own")
	ValueUnquoted = renderWarning("value-unquoted",
		"A number or a boolean stands where Kubernetes wants a string. The run has it quoted, but the server would refuse the base itself.",
		"put the value in quotes")
	OwnerRemoved = renderNote("owner-removed",
		"An object's owner references were removed, since the cluster would delete it when it found no such owner in the run.",
		"remove metadata.ownerReferences from the base, or add the object to spec.omit if its owner makes it")
	VolumeNamed = renderError("volume-named",
		"A PersistentVolumeClaim names an existing volume, which the run could write to and its clean-up could delete.",
		"remove volumeName from the base, or add the object to spec.keep to allow it")
	VolumeExisting = renderError("volume-existing",
		"A PersistentVolumeClaim could bind a free volume that existed before the run.",
		"reserve the volume with its spec.claimRef, or add the object to spec.keep to allow it")
	VolumesUnseen = renderWarning("volumes-unseen",
		"The base has a PersistentVolumeClaim, and the inventory does not show whether it could bind an existing volume.",
		"add the output of `kubectl get storageclasses,persistentvolumes -o json` to the inventory")
	BudgetBlocksDrain = renderNote("budget-blocks-drain",
		"A PodDisruptionBudget is left out, because it would keep a node from being drained.",
		"nothing, or add it to spec.keep to apply it")
	Collision = defineFixed(AreaRender, "collision",
		"Two objects would have the same kind and name in the run's namespace.",
		"rename one of them, or add one to spec.omit")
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
		"An operator's kind has no known field by which its pods can be pinned to the run's nodes or given its priority.",
		"add it to spec.omit, or give the paths of those fields in a KindCatalog")
	NodeNameSet = renderError("node-name-set",
		"A template sets nodeName, which bypasses the scheduler and the run's choice of nodes.",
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
		"The run's quota does not limit a resource, because a container sets no amount of it or an operator decides the amount.",
		"set them in the base, or add a default for them to spec.resources, such as {limits: {memory: 256Mi}}")
)
