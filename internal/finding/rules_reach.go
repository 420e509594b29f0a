package finding

// Rules about what the table of kinds says an object does outside the run.
var (
	ReachesOutside = renderError("reaches-outside",
		"An object would make its controller change or delete something outside the run.",
		"add it to spec.omit to leave it out, or to spec.keep to allow it")
	ReachContained = renderWarning("reach-contained",
		"A field that would act outside the run was removed, or limited to the run's namespace.",
		"if the run needs the field as it was, add the object to spec.keep")
	TouchesOutside = renderWarning("touches-outside",
		"An object reads something of production's, costs money, cannot work in the run's namespace, or is kept and acts outside it.",
		"unless that is intended, add it to spec.omit or change it in the base")
	AnnotationUnknown = renderWarning("annotation-unknown",
		"An annotation was removed, because it is not known what an add-on would do with it outside the run.",
		"if the run needs it, list it under harmlessAnnotations in a KindCatalog, or add the object to spec.keep")
	KindUnknown = renderError("kind-unknown",
		"It is not known what a kind's controller does, so it may act outside the run.",
		"add it to spec.omit to leave it out or to spec.keep to allow it, or declare the kind in a KindCatalog")
	AddressOutside = renderNote("address-outside",
		"Variables, commands or ConfigMaps name addresses outside the run, which the network fence blocks.",
		"point the run at test copies with spec.env, or allow what it needs with spec.borrow or spec.network")
)
