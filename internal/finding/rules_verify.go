package finding

import "github.com/krm-harness/krm-harness/fn/v1alpha1"

func verifyError(id, summary, fix string) *Rule {
	return define(AreaVerify, v1alpha1.SeverityError, id, summary, fix)
}

const renderLast = "make the render the last step, and put your change in the base or the Qualification instead"

// Rules about a pipeline's final manifests. Verify reports the errors of render too.
var (
	NotRendered = defineFixed(AreaVerify, "not-rendered",
		"The manifests are not the output of a render for this run.",
		"kustomize skips an exec function in silence: build with --enable-alpha-plugins --enable-exec")
	RunAltered = verifyError("run-altered",
		"A step after the render changed the run's namespace, labels, images, priority, nodes, fence, quota or settings.",
		renderLast)
	ForeignOwner = verifyError("foreign-owner",
		"The manifests have another package's kpt inventory or Argo CD tracking id, so either could prune the other's objects.",
		"render the package with the function, or remove what the finding names")
	InventoryLeaked = verifyError("inventory-leaked",
		"A Node or other inventory is among the manifests.",
		"give the inventory to the function only, which keeps it out of the output")
	WithheldPresent = verifyError("withheld-present",
		"The manifests have an object that the render leaves out: an omitted one, a delete hook, a base's Namespace or a config.",
		renderLast)
	LocalConfigPresent = verifyError("local-config-present",
		"A local-config object is among the manifests, and kubectl would apply it.",
		"build the package first; if kpt applies it, set this rule to ignore")
)
