package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

func verifyError(id, summary, fix string) *Rule {
	return define(AreaVerify, v1alpha1.SeverityError, id, summary, fix)
}

const renderLast = "make the function the last step, and change the base or the Qualification in place of its output"

// Rules about a pipeline's final manifests. Verify reports the errors of render too.
var (
	NotRendered = defineFixed(AreaVerify, "not-rendered",
		"The manifests are not the output of a render for this run.",
		"kustomize skips an exec function in silence: build with --enable-alpha-plugins --enable-exec")
	RunAltered = verifyError("run-altered",
		"A namespace, label, image, priority, pin, quota or setting is not what the Qualification gives.",
		renderLast)
	ForeignOwner = verifyError("foreign-owner",
		"The manifests hold another package's kpt inventory or Argo CD tracking id, so that one would prune the other's objects.",
		"render the package with the function, or remove what the finding names")
	InventoryLeaked = verifyError("inventory-leaked",
		"A Node or other inventory is among the manifests.",
		"give the inventory to the function only, which keeps it out of the output")
	WithheldPresent = verifyError("withheld-present",
		"An omitted object, a base's Namespace or a config is among the manifests.",
		renderLast)
	LocalConfigPresent = verifyError("local-config-present",
		"A local-config object is among the manifests, and kubectl would apply it.",
		"build the package first; if kpt applies it, set this rule to ignore")
)
