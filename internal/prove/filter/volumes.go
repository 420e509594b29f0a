package filter

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/internal/prove/model"
)

func (s *Set) prepareVolumes(rules *Rules, bar bar) {
	r := rules.Revision
	for _, claim := range r.Claims {
		if !claim.OnePod {
			continue
		}
		bar(ClaimInUse, func(int32) bool { return len(claim.HeldOn) > 0 })
		for _, user := range claim.Users {
			rules.avoid(s.model.Topology(model.AllNodes), user, ClaimInUse)
		}
	}
	own := r.Workload.PodClaims
	if len(r.Claims)+len(own) == 0 {
		return
	}
	// A Job's pod binds and attaches its claims before it finishes.
	r.Lingers = r.Lingers || r.Workload.Finishes()
	bar(NoVolume, func(n int32) bool {
		reach := func(claims []*model.Claim) bool {
			return !slices.ContainsFunc(claims, func(c *model.Claim) bool { return !c.Reaches(n) })
		}
		return !reach(r.Claims) || len(own) > 0 && !slices.ContainsFunc(own, reach)
	})
}

// Volumes returns the volume that each of the pod's claims has or would get on a node, or nil if one has none.
// The list is valid until the next call.
func (v *View) Volumes(n int32) []*model.Volume {
	v.chosen = v.chosen[:0]
	for _, claim := range v.claims {
		volume := v.volumeOf(claim, n)
		if volume == nil {
			return nil
		}
		v.chosen = append(v.chosen, volume)
	}
	return v.chosen
}

// volumeOf prefers the smallest volume that exists to a new one, as the scheduler does.
func (v *View) volumeOf(claim *model.Claim, n int32) *model.Volume {
	if bound := v.now.Volumes[claim.ID]; bound != nil && bound.Reaches(n) {
		return bound
	} else if bound != nil || claim.Supply.Immediate {
		return nil
	}
	for _, volume := range claim.Supply.StaticOn[n] {
		if !v.now.Taken[volume] && !slices.Contains(v.chosen, volume) {
			return volume
		}
	}
	return claim.Supply.MadeFor[n]
}

func (v *View) explainVolumes(n int32, reason Reason) explanation {
	if reason == ClaimInUse {
		claim := v.claims[slices.IndexFunc(v.claims, func(c *model.Claim) bool { return c.OnePod })]
		return because(fmt.Sprintf("found the ReadWriteOncePod claim %s in use by another pod", claim.Name),
			"run one replica with the strategy Recreate, or give each pod a claim of its own")
	}
	v.Volumes(n)
	claim := v.claims[min(len(v.chosen), len(v.claims)-1)]
	if v.now.Volumes[claim.ID] != nil {
		var fix string
		if claim.Volume == nil && claim.Supply.Immediate {
			fix = "use a StorageClass with volumeBindingMode: WaitForFirstConsumer, so that the volume is made where the pod can run"
		}
		return because("had a volume node affinity conflict for claim "+claim.Name, fix)
	}
	return because("didn't find an available persistent volume for claim "+claim.Name,
		"add a PersistentVolume that the claim matches, or use a StorageClass that can make one for these nodes")
}
