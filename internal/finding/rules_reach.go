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
		"An object reads something of production's, costs money, cannot work after the move, or is kept and acts outside the run.",
		"name it in spec.omit, or change it in the base, unless that is meant")
	AnnotationUnknown = renderWarning("annotation-unknown",
		"An annotation was removed, since no table says what it makes its add-on do outside the run.",
		"list it under harmlessAnnotations in a KindCatalog, or name the object in spec.keep")
	KindUnknown = renderError("kind-unknown",
		"No table says what a kind's controller does, so it may act outside the run.",
		"declare the kind in a KindCatalog, or name it in spec.omit or spec.keep")
	AddressOutside = renderNote("address-outside",
		"Variables, commands or settings name addresses outside the run, which the fence blocks.",
		"point the run at test copies with spec.env, or allow what it needs with spec.borrow or spec.network")
)
