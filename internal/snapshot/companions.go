package snapshot

import "github.com/krm-harness/krm-harness/internal/kinds"

// scaledObject is the one custom autoscaler that is common enough to look for unasked.
var scaledObject = Kind{"keda.sh", "ScaledObject"}

// Companions returns the custom kinds that an export reads wherever they are served, to judge other objects by.
func Companions(table *kinds.Table) []Kind { return append(RoutesOf(table), scaledObject) }
