package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

// Rules about following what Flux and Argo CD objects declare.
var (
	ApplicationUnknown = define(AreaProve, v1alpha1.SeverityUnknown, "application-unknown",
		"What a Flux or Argo CD object deploys cannot be built from this repository, so it is not part of the proof.",
		"build the application yourself, and pass its manifests to prove")
	BuiltAsInstall = define(AreaProve, v1alpha1.SeverityInfo, "built-as-install",
		"A HelmRelease's chart cannot be built as an upgrade without the cluster, so it is proved as an install.",
		"nothing")
	ReferenceSkipped = define(AreaProve, v1alpha1.SeverityInfo, "reference-skipped",
		"An optional ConfigMap of values or variables is not in the repository, and is assumed not to exist.",
		"nothing, or pass the ConfigMap among the manifests")
)
