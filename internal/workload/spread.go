package workload

import "slices"

// SpreadFloor returns the count of pods against which a spread's skew is measured:
// that of the emptiest domain, or 0 if the domains are too few.
func SpreadFloor(fewest, domains, minDomains int) int {
	if domains < max(1, minDomains) {
		return 0
	}
	return fewest
}

// Skew returns how far the fullest domain is above the floor, given each domain's count of pods.
func Skew(counts []int, minDomains *int32) int {
	if len(counts) == 0 {
		return 0
	}
	least := 1
	if minDomains != nil {
		least = int(*minDomains)
	}
	return slices.Max(counts) - SpreadFloor(slices.Min(counts), len(counts), least)
}
