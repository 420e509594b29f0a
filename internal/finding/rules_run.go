package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of a run and its clean-up. None can be overridden: they say what happened.
var (
	TargetTaken = defineRun(v1alpha1.SeverityError, "target-taken",
		"An object that the run would write exists already, and does not belong to this run.",
		"choose another run id, or add the object to spec.omit so that the run uses the one that is there")
	KindNotServed = defineRun(v1alpha1.SeverityError, "kind-not-served",
		"The cluster does not have the kind of an object, or not in that apiVersion.",
		"install its CRD, correct the apiVersion, or add the kind to spec.omit")
	ScopeDiffers = defineRun(v1alpha1.SeverityError, "scope-differs",
		"The render assumed that a kind is namespaced and the cluster says that it is cluster-scoped, or the reverse.",
		"give its scope in a KindCatalog, and then add the object to spec.omit or spec.keep")
	RunLocked = defineRun(v1alpha1.SeverityError, "run-locked",
		"Another run of this id holds its namespace, or took it over.",
		"let the other run end, or choose another run id")
	InputUnsupplied = defineRun(v1alpha1.SeverityError, "input-unsupplied",
		"A pod needs a Secret, a ConfigMap or a key that neither the base, spec.secrets nor the run's namespace has.",
		"add the Secret to spec.secrets to copy it from production, or add what is missing to the base")
	PullSecretUnsupplied = defineRun(v1alpha1.SeverityWarning, "pull-secret-unsupplied",
		"A pod names an image pull Secret that the run does not have, so only the node's own credentials are used.",
		"add the Secret to spec.secrets to copy it from production")
	FenceIgnored = defineRun(v1alpha1.SeverityError, "fence-ignored",
		"The cluster does not enforce NetworkPolicy, so the run could reach production, and none of its containers is started.",
		"turn NetworkPolicy on in the network plugin, or pass --set spec.network.open=true, which lets the run reach production")
	FenceMayRefuse = defineRun(v1alpha1.SeverityWarning, "fence-may-refuse",
		"A container failed, perhaps because the run's network fence blocked one of its calls.",
		"point the call elsewhere with spec.env; or let it reach the real thing, by its Service in spec.borrow or its address in spec.network")
	ApplyRefused = defineRun(v1alpha1.SeverityError, "apply-refused",
		"The API server refused an object.",
		"correct what the server's message names")
	HookFailed = defineRun(v1alpha1.SeverityError, "hook-failed",
		"A hook or a wave failed, so what follows it was not applied.",
		"correct what its log shows, or raise --wait if it ran out of time")
	AcceptanceFailed = defineRun(v1alpha1.SeverityError, "acceptance-failed",
		"An acceptance Job or Pod failed, or did not finish in time.",
		"correct what its log shows, or raise --wait if it ran out of time")
	AcceptanceNotRun = defineRun(v1alpha1.SeverityWarning, "acceptance-not-run",
		"A test is neither a Job nor a Pod, so the run cannot tell whether it passed.",
		"write the test as a Job")
	WorkloadIdle = defineRun(v1alpha1.SeverityUnknown, "workload-idle",
		"A workload is paused or suspended, or none has run at all, so the run did not try the build.",
		"resume it in the base, give it a count in spec.replicas, or add it to spec.omit")
	NeverRan = defineRun(v1alpha1.SeverityWarning, "never-ran",
		"A workload had no pod during the run: it has no replica or no node, or its schedule did not come due.",
		"give it a count in spec.replicas or a test Job that runs its command, or add it to spec.omit")
	PassedOnRetry = defineRun(v1alpha1.SeverityWarning, "passed-on-retry",
		"A test failed, and then passed on a retry.",
		"correct what its log shows")
	RestartedEarly = defineRun(v1alpha1.SeverityWarning, "restarted-early",
		"A container restarted while the run was still starting, or a Job's sidecar did.",
		"correct what its log shows")
	ContainerRestarted = defineRun(v1alpha1.SeverityError, "container-restarted",
		"A container restarted, or a pod failed, after the run had become healthy.",
		"correct what its log shows")
	SoakRestart = defineRun(v1alpha1.SeverityError, "soak-restart",
		"A container restarted, or a pod failed, during the soak.",
		"correct what its log shows")
	SoakUnsteady = defineRun(v1alpha1.SeverityWarning, "soak-unsteady",
		"The run stopped being healthy for a while, or lost a pod, during the soak.",
		"read the events in the report")
	RunAborted = defineRun(v1alpha1.SeverityUnknown, "run-aborted",
		"The run was interrupted, or lost the cluster, before it had a verdict.",
		"run it again")
	KeptStays = defineRun(v1alpha1.SeverityWarning, "kept-stays",
		"Because spec.keep allows it, the run made an object outside its namespace, which no clean-up deletes.",
		"delete it yourself once nothing uses it")
	CleanupFailed = defineRun(v1alpha1.SeverityError, "cleanup-failed",
		"An object of the run could not be deleted.",
		"remove the cause, and run `krm-harness cleanup ID`")
	CleanupPending = defineRun(v1alpha1.SeverityWarning, "cleanup-pending",
		"An object of the run is being deleted, and has not gone yet.",
		"if it stays, look for the finalizer that holds it")
)

func defineRun(severity v1alpha1.Severity, id, summary, fix string) *Rule {
	rule := define(AreaRun, severity, id, summary, fix)
	rule.Fixed = true
	return rule
}
