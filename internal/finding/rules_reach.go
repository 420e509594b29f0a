package finding

// Rules about what the table of kinds says an object does outside the run.
var (
	ReachesOutside = renderError("reaches-outside",
		"An object's controller would change or delete something outside the run.",
		"name it in spec.omit, or in spec.keep to allow it")
	ReachContained = renderWarning("reach-contained",
		"A field that would act outside the run was taken out, or confined to the run's namespace.",
		"name the object in spec.keep to leave it as it is")
	TouchesOutside = renderWarning("touches-outside",
		"An object reads or shares something of production's, costs money, pages someone, or cannot work after the move.",
		"name it in spec.omit, or change it in the base, unless that is meant")
	AnnotationUnknown = renderWarning("annotation-unknown",
		"No table says what an annotation makes its add-on do, so it may act outside the run.",
		"remove it from the base, or list it under harmlessAnnotations in a KindCatalog")
	KindUnknown = renderWarning("kind-unknown",
		"No table says what a kind's controller does, so it may act outside the run.",
		"declare the kind in a KindCatalog, or name it in spec.omit")
)
