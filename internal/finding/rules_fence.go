package finding

const giveAPIAddresses = "set spec.network.apiServerAddresses to the IP:PORT of each endpoint that " +
	"`kubectl get endpointslice kubernetes -n default` shows, or spec.network.apiServer to false"

// Rules about a run's network, and what it takes from production.
var (
	NetworkOpen = renderWarning("network-open",
		"The run has no network fence, so its pods can reach whatever production's can.",
		"remove spec.network.open, and allow what the run needs with spec.borrow or spec.network.allowTo")
	PodUnfenced = renderError("pod-unfenced",
		"A workload's pods cannot be kept from calling production, or not from their very start.",
		"add it to spec.omit to leave it out, or to spec.keep to let it reach production")
	PolicyConfined = renderNote("policy-confined",
		"A NetworkPolicy of the base was changed, so that it allows no traffic into or out of the run.",
		"nothing, or add it to spec.keep to leave it as it is")
	PolicyBlocksDNS = renderWarning("policy-blocks-dns",
		"The base's NetworkPolicies let a workload make calls, but not to DNS. The fence allows DNS, so the run cannot show that fault.",
		"add an egress rule for port 53, over UDP and TCP, unless a policy outside the base has one")
	APIServerBlocked = renderWarning("api-server-blocked",
		"The base's pods seem to call the API server, which the network fence blocks because its addresses are not known.",
		giveAPIAddresses)
	APIServerUnknown = renderError("api-server-unknown",
		"spec.network.apiServer is true, and the API server's addresses are not known.",
		giveAPIAddresses)
	PeerUnknown = renderWarning("peer-unknown",
		"A rule of spec.network names a namespace that does not exist, and so allows nothing.",
		"correct the name")
	BorrowPartial = renderWarning("borrow-partial",
		"A workload behind a borrowed Service stays in the run, because another Service selects it too.",
		"add that Service to spec.borrow too, or to spec.omit")
	BorrowUnresolved = defineFixed(AreaRender, "borrow-unresolved",
		"The pods and ports of a borrowed Service are not known.",
		"correct the entry, or add a copy of the Service to the base")
	ObjectReplaced = renderNote("object-replaced",
		"An object is left out, because the run borrows a Service, copies a Secret or has a quota of its own in its place.",
		"nothing, if that is intended")
)
