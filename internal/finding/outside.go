package finding

import "slices"

// outward are the rules by which a run, once applied, still reads or changes something that is not its own.
var outward = []*Rule{
	ClusterScoped, ForeignNamespace, ClusterGrant, RouteExposed, LeftoverReference, VolumeNamed, ReachesOutside, TouchesOutside, KindUnknown,
	AddressOutside,
}

// PointsOutside reports whether a finding is about something beyond the run.
func PointsOutside(f Finding) bool { return slices.Contains(outward, catalogue[f.Rule]) }
