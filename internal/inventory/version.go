package inventory

import (
	"cmp"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"
)

// Version is a minor release of Kubernetes: 34 stands for 1.34.
type Version int

// DefaultVersion is taken when nothing tells the cluster's.
const DefaultVersion Version = 34

// summedResizes is the first release that compares the sums of a resizing pod's containers, and not each container.
const summedResizes Version = 37

func (v Version) String() string { return "1." + strconv.Itoa(int(v)) }

// parseVersion reads 1.34 or v1.34.3-eks-4f2a. It gives 0 for "".
func parseVersion(written string) (Version, error) {
	if written == "" {
		return 0, nil
	}
	parsed, err := version.ParseGeneric(written)
	if err != nil || parsed.Major() != 1 || parsed.Minor() == 0 || parsed.Minor() > 999 {
		return 0, fmt.Errorf("%.40q is not a version of Kubernetes: write one such as %s", written, DefaultVersion)
	}
	return Version(parsed.Minor()), nil
}

// versions are the witnesses of the cluster's version. One that is silent is 0.
type versions struct {
	given, server Version
	// kubelet is the newest, since no kubelet may be newer than its server.
	kubelet Version
}

// Version returns the version that was set, else the server's, else the newest kubelet's, else the default. The inventory may be nil.
func (inv *Inventory) Version() Version {
	if inv == nil {
		return DefaultVersion
	}
	return cmp.Or(inv.versions.given, inv.versions.server, inv.versions.kubelet, DefaultVersion)
}

// WithVersion returns the inventory with another version than the exports show, unless it is given "".
func (inv *Inventory) WithVersion(written string) (*Inventory, error) {
	if written == "" {
		return inv, nil
	}
	given, err := parseVersion(written)
	other := inv.clone()
	other.versions.given = given
	other.countResizes()
	return other, err
}

// countResizes gives each pod that is being resized the requests that this version's scheduler sees.
func (inv *Inventory) countResizes() {
	for _, pod := range inv.Pods {
		if pod.Requested = pod.eachLarger; pod.SummedRequests != "" && inv.Version() >= summedResizes {
			pod.Requested = pod.summed
		}
	}
}

func (v Version) stored() string {
	if v == 0 {
		return ""
	}
	return v.String()
}

// raise reads a witness. Of several, as while a control plane is upgraded, the newest counts.
func (v *Version) raise(written string) error {
	parsed, err := parseVersion(written)
	*v = max(*v, parsed)
	return err
}
