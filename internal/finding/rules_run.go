package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules of a run and its clean-up. None can be overridden: they say what happened.
var (
	TargetTaken = defineRun(v1alpha1.SeverityError, "target-taken",
		"An object that the run would write exists, and is not the run's.",
		"choose another run id, or add the object to spec.omit so that the run uses the one that is there")
	KindNotServed = defineRun(v1alpha1.SeverityError, "kind-not-served",
		"The cluster does not serve a kind of the run in its apiVersion.",
		"install its CRD, correct the apiVersion, or add the kind to spec.omit")
	ScopeDiffers = defineRun(v1alpha1.SeverityError, "scope-differs",
		"The cluster gives a kind another scope than the render took it to have.",
		"give its scope in a KindCatalog, and then add the object to spec.omit or spec.keep")
	RunLocked = defineRun(v1alpha1.SeverityError, "run-locked",
		"Another run of this id holds its namespace, or took it over.",
		"let the other run end, or choose another run id")
	InputUnsupplied = defineRun(v1alpha1.SeverityError, "input-unsupplied",
		"A pod needs a Secret, a ConfigMap or a key that neither the base, spec.secrets nor the run's namespace has.",
		"name the Secret in spec.secrets, or add it to the base")
	PullSecretUnsupplied = defineRun(v1alpha1.SeverityWarning, "pull-secret-unsupplied",
		"A pod names an image pull Secret that the run does not have, so only the node's own credentials are used.",
		"name the Secret in spec.secrets")
	FenceIgnored = defineRun(v1alpha1.SeverityError, "fence-ignored",
		"The cluster does not enforce NetworkPolicy, so the gates let no container of the base start.",
		"turn NetworkPolicy on in the network plugin, or pass --set spec.network.open=true, which lets the run reach production")
	FenceMayRefuse = defineRun(v1alpha1.SeverityWarning, "fence-may-refuse",
		"A container of a fenced run failed, and a call that the fence blocks looks like any other that is refused.",
		"if the call is meant, name its Service in spec.borrow, allow it in spec.network, or point it elsewhere with spec.env")
	ApplyRefused = defineRun(v1alpha1.SeverityError, "apply-refused",
		"The API server refused an object.",
		"mend what the server names")
	HookFailed = defineRun(v1alpha1.SeverityError, "hook-failed",
		"A hook or a wave failed, so what follows it was not applied.",
		"mend what its log shows, or raise --wait")
	AcceptanceFailed = defineRun(v1alpha1.SeverityError, "acceptance-failed",
		"An acceptance Job or Pod failed, or did not finish in time.",
		"mend what its log shows, or raise --wait")
	AcceptanceNotRun = defineRun(v1alpha1.SeverityWarning, "acceptance-not-run",
		"A test is no Job or Pod, so the run has no outcome of it.",
		"write the test as a Job")
	WorkloadIdle = defineRun(v1alpha1.SeverityUnknown, "workload-idle",
		"A workload is paused or suspended, or none has run at all, so the run did not try the build.",
		"resume it in the base, give it a count in spec.replicas, or add it to spec.omit")
	NeverRan = defineRun(v1alpha1.SeverityWarning, "never-ran",
		"A workload had no pod during the run: it has no replica or no node, or its schedule did not come.",
		"give it a count in spec.replicas or a test Job that runs its command, or add it to spec.omit")
	PassedOnRetry = defineRun(v1alpha1.SeverityWarning, "passed-on-retry",
		"A test failed, and then passed on a retry.",
		"mend what its log shows")
	RestartedEarly = defineRun(v1alpha1.SeverityWarning, "restarted-early",
		"A container restarted before the run settled, or a Job's sidecar did.",
		"mend what its log shows")
	ContainerRestarted = defineRun(v1alpha1.SeverityError, "container-restarted",
		"A container restarted, or a pod failed, after the run had settled.",
		"mend what its log shows")
	SoakRestart = defineRun(v1alpha1.SeverityError, "soak-restart",
		"A container restarted, or a pod failed, during the soak.",
		"mend what its log shows")
	SoakUnsteady = defineRun(v1alpha1.SeverityWarning, "soak-unsteady",
		"The run stopped being healthy for a while, or lost a pod, during the soak.",
		"read the events in the report")
	RunAborted = defineRun(v1alpha1.SeverityUnknown, "run-aborted",
		"The run was interrupted, or lost the cluster, before it had a verdict.",
		"run it again")
	KeptStays = defineRun(v1alpha1.SeverityWarning, "kept-stays",
		"The run made a kept object outside itself, which no clean-up deletes.",
		"delete it yourself once nothing uses it")
	CleanupFailed = defineRun(v1alpha1.SeverityError, "cleanup-failed",
		"Something of the run could not be deleted.",
		"mend the cause, and run `krm-harness cleanup ID`")
	CleanupPending = defineRun(v1alpha1.SeverityWarning, "cleanup-pending",
		"Something of the run was deleted, and has not gone yet.",
		"if it stays, look for the finalizer that holds it")
)

func defineRun(severity v1alpha1.Severity, id, summary, fix string) *Rule {
	rule := define(AreaRun, severity, id, summary, fix)
	rule.Fixed = true
	return rule
}
