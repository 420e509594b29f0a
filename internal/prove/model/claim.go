package model

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Volume is a persistent volume or, unless it is Static, any that a provisioner makes in one domain.
type Volume struct {
	ID int
	// Nodes are those that can use it, in order.
	Nodes []int32
	// A Static volume exists, and serves one claim. OneNode is set if it attaches to one node at a time.
	Static, OneNode bool
	size            int64
	// marks has Nodes by node, if they are many. Volumes with the same affinity share both.
	marks []bool
}

// Reaches reports whether a node can use the volume.
func (v *Volume) Reaches(n int32) bool {
	if v.marks != nil {
		return v.marks[n]
	}
	_, found := slices.BinarySearch(v.Nodes, n)
	return found
}

// Supply is the volumes that a claim can get.
type Supply struct {
	// Static has those that are available, the smallest first, and StaticOn the same by node.
	Static   []*Volume
	StaticOn map[int32][]*Volume
	// Made has those that the provisioner can make, and MadeFor the one that it makes for each node.
	Made    []*Volume
	MadeFor map[int32]*Volume
	// Immediate is set if the claim is bound before any pod is placed.
	Immediate bool
}

// Claim is a persistent volume claim.
type Claim struct {
	ID          int
	Name, Class string
	// Volume is nil unless the claim is bound at the start. Otherwise it has a Supply.
	Volume *Volume
	Supply *Supply
	// OneNode is Volume.OneNode for a volume that is made for it, and OnePod stands for ReadWriteOncePod.
	OneNode, OnePod bool
	// Resource is the attach limit that it counts against, or 0.
	Resource int
	// Users are the revisions that mount it, and HeldOn the nodes of other pods that do.
	Users  []*Revision
	HeldOn []int32

	size      int64
	limit     corev1.ResourceName
	ephemeral bool
}

// AttachesOnce reports whether the claim, bound to this volume, is on one node at a time.
func (c *Claim) AttachesOnce(v *Volume) bool { return v.Static && v.OneNode || !v.Static && c.OneNode }

// Choices returns every volume that the claim may come to have.
func (c *Claim) Choices() []*Volume {
	if c.Volume != nil {
		return []*Volume{c.Volume}
	}
	return slices.Concat(c.Supply.Static, c.Supply.Made)
}

// Reaches reports whether some volume of the claim could serve a node.
func (c *Claim) Reaches(n int32) bool {
	if c.Volume != nil {
		return c.Volume.Reaches(n)
	}
	return len(c.Supply.StaticOn[n]) > 0 || c.Supply.MadeFor[n] != nil
}

// ImmediateChoices returns the volumes of which an Immediate claim gets any one: the smallest that are available, or else new ones.
func (p *Placement) ImmediateChoices(c *Claim) []*Volume {
	var smallest []*Volume
	for _, v := range c.Supply.Static {
		if !p.Taken[v] && (smallest == nil || v.size == smallest[0].size) {
			smallest = append(smallest, v)
		}
	}
	if smallest == nil {
		return c.Supply.Made
	}
	return smallest
}

// Bind gives a claim a volume or, with nil, takes it away.
func (p *Placement) Bind(c *Claim, v *Volume) {
	delete(p.Taken, p.Volumes[c.ID])
	if p.Volumes[c.ID] = v; v != nil && v.Static {
		p.Taken[v] = true
	}
}
