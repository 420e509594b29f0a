package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules about what an export shows and does not show.
var (
	EvidenceMissing = define(AreaCheck, v1alpha1.SeverityUnknown, "evidence-missing",
		"The export does not show whether something that is expected is true.",
		"export the kind that the finding names, or pass --complete if the export holds everything that exists")
	ExportFailed = define(AreaCheck, v1alpha1.SeverityWarning, "export-failed",
		"The export of a kind failed, but the verdict does not depend on that kind.",
		"remove the cause, such as a missing list permission, and export again")
	NotExported = define(AreaCheck, v1alpha1.SeverityInfo, "not-exported",
		"A kind that would only add detail to the result was not exported.",
		"use `krm-harness export`, which writes every kind that a check reads")
	NothingChecked = define(AreaCheck, v1alpha1.SeverityUnknown, "nothing-checked",
		"The export has no object to judge in the namespaces that were checked.",
		"compare the namespace and the selector with what was exported").waits(v1alpha1.OutlookArriving)
	StateConflict = define(AreaCheck, v1alpha1.SeverityUnknown, "state-conflict",
		"Parts of the export contradict each other.",
		"export everything again, at one time and without a label selector").waits(v1alpha1.OutlookLagging)
	WaitTimeout = defineFixed(AreaCheck, "wait-timeout",
		"The check had not passed when --wait ran out.",
		"see what the other findings are waiting for, or raise --wait")
)

// Rules about health.
var (
	Progressing = define(AreaCheck, v1alpha1.SeverityProgressing, "progressing",
		"A rollout, a start, a deletion or a Job has not finished.",
		"check again later, or use --live --wait").waits(v1alpha1.OutlookArriving)
	HealthNote = define(AreaCheck, v1alpha1.SeverityInfo, "health-note",
		"An object is suspended, idle, or has finished pods left over.",
		"nothing, if that is intended")
	CrashLoop = define(AreaCheck, v1alpha1.SeverityError, "crash-loop",
		"A container keeps exiting.",
		"read its output with `kubectl logs --previous`").waits(v1alpha1.OutlookCrashing)
	ImagePullFailed = define(AreaCheck, v1alpha1.SeverityError, "image-pull-failed",
		"A container's image cannot be pulled.",
		"correct the image's name, or the pull secret")
	ContainerStartFailed = define(AreaCheck, v1alpha1.SeverityError, "container-start-failed",
		"A container cannot be created or started.",
		"correct the command, reference or security setting that the message names")
	PodUnschedulable = define(AreaCheck, v1alpha1.SeverityError, "pod-unschedulable",
		"No node can take a pod.",
		"free or add capacity, or relax the constraint that the scheduler names").waits(v1alpha1.OutlookArriving)
	PodFailed = define(AreaCheck, v1alpha1.SeverityError, "pod-failed",
		"A pod has failed and nothing has replaced it.",
		"read its output with `kubectl logs`, then delete it")
	ReplicaFailure = define(AreaCheck, v1alpha1.SeverityError, "replica-failure",
		"The API server refuses a controller's pods.",
		"raise the quota, or satisfy the policy, that the message names").waits(v1alpha1.OutlookLagging)
	DeadlineExceeded = define(AreaCheck, v1alpha1.SeverityError, "deadline-exceeded",
		"A rollout made no progress within its deadline.",
		"find why the new pods are not ready with `kubectl describe pod`, or roll back")
	JobFailed = define(AreaCheck, v1alpha1.SeverityError, "job-failed",
		"A Job, or the last finished Job of a CronJob, failed.",
		"read its output with `kubectl logs`, and run it again")
	ServiceNoEndpoints = define(AreaCheck, v1alpha1.SeverityError, "service-no-endpoints",
		"A Service leads to no ready pod.",
		"make its selector and target ports agree with the pods").waits(v1alpha1.OutlookLagging)
	ServicePortUnserved = define(AreaCheck, v1alpha1.SeverityWarning, "service-port-unserved",
		"One port of a working Service has a target port that no ready pod has.",
		"give a container a port of that name, or correct targetPort")
	ClaimUnbound = define(AreaCheck, v1alpha1.SeverityError, "claim-unbound",
		"A PersistentVolumeClaim lost its volume, or names a StorageClass that does not exist.",
		"restore the volume, or create the StorageClass")
	NodeNotReady = define(AreaCheck, v1alpha1.SeverityError, "node-not-ready",
		"A node is not Ready. In a check of some namespaces, it is a warning about a node that runs their pods.",
		"find why with `kubectl describe node`, or delete the Node if its machine is gone").waits(v1alpha1.OutlookLagging)
	NodePressure = define(AreaCheck, v1alpha1.SeverityWarning, "node-pressure",
		"A node is short of memory, disk or process ids, or has no network.",
		"free what the node lacks: until then it takes no new pods, and may evict those that it has")
	ConditionFailed = define(AreaCheck, v1alpha1.SeverityError, "condition-failed",
		"An object's conditions, or its phase, report a failure.",
		"correct what the condition's message names").waits(v1alpha1.OutlookLagging)
	ConditionWarning = define(AreaCheck, v1alpha1.SeverityWarning, "condition-warning",
		"An object is ready or suspended, and a part of its status reports a failure.",
		"correct what the message names").waits(v1alpha1.OutlookLagging)
	NotJudged = define(AreaCheck, v1alpha1.SeverityWarning, "not-judged",
		"A custom resource's status does not show whether it works. If it is expected and has a status, the severity is unknown.",
		"give its kind `health` expressions, `status: true` or `noHealth: true` in a KindCatalog").waits(v1alpha1.OutlookArriving)
	HealthExpressionFailed = define(AreaCheck, v1alpha1.SeverityUnknown, "health-expression-failed",
		"A KindCatalog's health expression cannot be evaluated on an object.",
		"write CEL over the object's top-level fields, such as status, that gives true or false")
	AutoscalerInactive = define(AreaCheck, v1alpha1.SeverityWarning, "autoscaler-inactive",
		"A workload's HorizontalPodAutoscaler cannot get its metrics.",
		"serve the metric (for CPU and memory, with metrics-server), and give each container a request for it").waits(v1alpha1.OutlookArriving)
)

// Rules about the difference between the state and what was expected.
var (
	ObjectMissing = define(AreaCheck, v1alpha1.SeverityError, "object-missing",
		"An expected object does not exist.",
		"apply it, or make sure that this is the right namespace and cluster").waits(v1alpha1.OutlookArriving)
	Drift = define(AreaCheck, v1alpha1.SeverityError, "drift",
		"A field of an object in the cluster differs from the expected manifest.",
		"apply the manifests again, and find what changed the field")
	FieldAdded = define(AreaCheck, v1alpha1.SeverityWarning, "field-added",
		"An object has a field that its manifest leaves out and that changes what it does, such as a command or a variable.",
		"remove the field with `kubectl edit`, since applying again leaves it; or write it into the manifest")
	FieldDropped = define(AreaCheck, v1alpha1.SeverityWarning, "field-dropped",
		"An expected field is missing, and is one that a server of this version drops.",
		"remove the field from the manifest, or upgrade the cluster")
	PodDrift = define(AreaCheck, v1alpha1.SeverityError, "pod-drift",
		"A running pod has another image, label, priority or placement than intended.",
		"delete the pod so that it is made again, and find what changed it")
	PodSpecDrift = define(AreaCheck, v1alpha1.SeverityError, "pod-spec-drift",
		"A running pod differs from the expected template in another field, such as its command or resources.",
		"delete the pod so that it is made again; if a webhook sets this field on purpose, pass --rule pod-spec-drift=warning")
	ImageIDMismatch = define(AreaCheck, v1alpha1.SeverityWarning, "image-id-mismatch",
		"A node reports another digest for a container than the one that was pinned.",
		"confirm that one digest is the multi-platform index of the other, as `crane manifest` shows")
	SpreadViolated = define(AreaCheck, v1alpha1.SeverityError, "spread-violated",
		"Running pods are less evenly spread than their hard constraint allows.",
		"delete a pod from the fullest domain; give a Deployment's constraint matchLabelKeys: [pod-template-hash]")
	StrayObject = define(AreaCheck, v1alpha1.SeverityError, "stray-object",
		"An object has the run label, and is neither expected nor made by an expected object.",
		"delete it, or add it to the manifests")
	StrayGenerated = define(AreaCheck, v1alpha1.SeverityWarning, "stray-generated",
		"An earlier version of a generated ConfigMap or Secret is left over.",
		"delete it once no rollback needs it")
	StraysUnknown = define(AreaCheck, v1alpha1.SeverityUnknown, "strays-unknown",
		"The export of a kind failed, so the check cannot see whether the run has unexpected objects of that kind.",
		"remove the cause and export again, or pass --rule strays-unknown=warning if you may not list the kind")
	SecretMissing = define(AreaCheck, v1alpha1.SeverityError, "secret-missing",
		"A Secret or one of its keys is needed and is missing.",
		"create the Secret with that key").waits(v1alpha1.OutlookArriving)
	PullSecretMissing = define(AreaCheck, v1alpha1.SeverityWarning, "pull-secret-missing",
		"A template names an image pull Secret that does not exist.",
		"create the Secret, or remove the reference").waits(v1alpha1.OutlookArriving)
	ReferenceMissing = define(AreaCheck, v1alpha1.SeverityWarning, "reference-missing",
		"A template names a ServiceAccount or a PersistentVolumeClaim that does not exist, so its next pod cannot start.",
		"create it, or remove the reference").waits(v1alpha1.OutlookArriving)
	ConfigMapMissing = define(AreaCheck, v1alpha1.SeverityError, "configmap-missing",
		"A ConfigMap or one of its keys is needed and is missing.",
		"create the ConfigMap with that key").waits(v1alpha1.OutlookArriving)
	CredentialHalfPublished = define(AreaCheck, v1alpha1.SeverityError, "credential-half-published",
		"A Secret and the pod template that reads it name different credential deliveries.",
		"run `krm-harness credential publish` again with the Secret's delivery")
)

// Rules about the expectations of a StatusModel.
var (
	NamespaceInactive = define(AreaCheck, v1alpha1.SeverityError, "namespace-inactive",
		"The checked namespace does not exist, or is being deleted.",
		"correct the namespace's name, or create it")
	ClusterMismatch = define(AreaCheck, v1alpha1.SeverityError, "cluster-mismatch",
		"The state comes from another cluster than the model's.",
		"export with the right kubeconfig context")
	ObjectPresent = define(AreaCheck, v1alpha1.SeverityError, "object-present",
		"An object exists that the model lists as absent.",
		"delete it, or check with the mode that allows it")
	EnvMismatch = define(AreaCheck, v1alpha1.SeverityError, "env-mismatch",
		"A running container's variable is not what the model says.",
		"correct the variable's source, then restart the workload")
	EnvUnprobed = define(AreaCheck, v1alpha1.SeverityWarning, "env-unprobed",
		"Variables were worked out from the pod's spec, which a container that started earlier may not match.",
		"export with --env NAME, to read them from the running container")
	ForbiddenFeature = define(AreaCheck, v1alpha1.SeverityError, "forbidden-feature",
		"An object uses a feature that the model forbids.",
		"remove the field or the object")
	TooManyRestarts = define(AreaCheck, v1alpha1.SeverityError, "too-many-restarts",
		"A container has restarted more often than the model allows.",
		"read its output with `kubectl logs --previous`; a new pod starts the count again")
	AssertionFailed = define(AreaCheck, v1alpha1.SeverityError, "assertion-failed",
		"An assertion is false for an object, or cannot be evaluated on it.",
		"correct the object or the assertion")
	AssertionUnused = define(AreaCheck, v1alpha1.SeverityWarning, "assertion-unused",
		"No object has an assertion's kind, so it tested nothing.",
		"correct the kind, or move the assertion to the mode that has such objects")
	KindMisspelt = define(AreaCheck, v1alpha1.SeverityUnknown, "kind-misspelt",
		"A model names a kind that the export does not know, and that may be misspelt or a short name.",
		"correct the spelling, or write the custom kind with its group, as Kind.example.com")
	PodFieldMissing = define(AreaCheck, v1alpha1.SeverityError, "pod-field-missing",
		"A pod lacks the label or annotation of a required summary field.",
		"set it on the pod's template")
	PodFieldInvalid = define(AreaCheck, v1alpha1.SeverityError, "pod-field-invalid",
		"A pod's label or annotation is not the JSON that a summary field expects.",
		"write valid JSON there")
)
