package render

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/render/reach"
)

// describeRun tells the run's names from others, once the base has moved.
func describeRun(cfg config, b *base) *reach.Run {
	moved := make([]*manifest.Object, len(b.moved))
	for i, it := range b.moved {
		moved[i] = it.Object
	}
	return reach.NewRun(cfg.Spec.Namespace, b.sources, slices.Collect(maps.Values(hostRenames(cfg.Spec.Hosts))), moved)
}

// noteAddresses lists the addresses outside the run that its programs are given. It is a help in writing spec.network, and no
// safety: that is the fence's job, since an image can hold any address.
func noteAddresses(cfg config, run *reach.Run, texts []written, out *findings) {
	seen, allow := sets.New[string](), allowances{run: run}
	var first *manifest.Field
	var listed []string
	for _, t := range filter(texts, func(t written) bool { return t.item.role == moved && t.Use != reach.AsField }) {
		for _, a := range reach.Addresses(t.Value) {
			// A word such as app:7 is more often an image than a host.
			isImage := a.Scheme+a.Namespace == "" && !a.IP.IsValid() && len(a.Port) < 4 && a.Port != "80"
			if isImage || !run.Leaves(a) || isBorrowed(cfg.Spec.Borrow, run, a.Name) {
				continue
			}
			where := cmp.Or(t.Name, "a command") + " of " + t.item.key()
			key, entry := a.Text+":"+a.Port, fmt.Sprintf("%s (%s)", a, where)
			if t.item.Is("Secret") {
				key, entry = where, "an address in "+where
			} else {
				allow.add(a)
			}
			if !seen.Has(key) {
				seen.Insert(key)
				first, listed = cmp.Or(first, t.Field), append(listed, entry)
			}
		}
	}
	if first == nil {
		return
	}
	message, fix := "the fence blocks calls to these addresses, unless spec.network allows them: ", allow.fix(cfg)
	if cfg.Spec.Network.Open {
		message, fix = "the network is open, so the run may call these addresses: ", "replace them with spec.env or spec.settings"
	}
	out.add(finding.AddressOutside, first, message+strings.Join(listed, ", "), fix)
}

// isBorrowed reports whether a name leads to a Service that spec.borrow names.
func isBorrowed(borrow []string, run *reach.Run, n reach.Name) bool {
	return slices.ContainsFunc(borrow, func(entry string) bool {
		if _, name, qualified := strings.Cut(entry, "/"); qualified {
			return entry == n.Namespace+"/"+n.Service || name == n.Text
		}
		return entry == n.Text || entry == n.Service && run.IsSource(n.Namespace)
	})
}

// allowances are the config entries that would let some addresses through.
type allowances struct {
	run                     *reach.Run
	borrow, ambiguous, cidr []string
	apiServer, named        bool
}

func (all *allowances) add(a reach.Address) {
	service, short := a.Namespace+"/"+a.Service, a.Text == a.Service+"."+a.Namespace
	switch {
	case a.IP.IsValid():
		rule := fmt.Sprintf("to: [{ipBlock: {cidr: %q}}]", netip.PrefixFrom(a.IP, a.IP.BitLen()))
		if a.Port != "" {
			rule += fmt.Sprintf(", ports: [{port: %s}]", a.Port)
		}
		all.cidr = addSorted(all.cidr, "{"+rule+"}")
	case service == "default/kubernetes":
		all.apiServer = true
	case a.Namespace == "":
		all.borrow = addSorted(all.borrow, a.Text)
	case a.Certain || short && all.run.IsSource(a.Namespace):
		all.borrow = addSorted(all.borrow, service)
	default:
		all.named = true
		if short && a.Scheme != "https" && a.Port != "" {
			all.ambiguous = addSorted(all.ambiguous, service)
		}
	}
}

func (all *allowances) fix(cfg config) string {
	var ways []string
	add := func(wanted bool, way string) {
		if wanted {
			ways = append(ways, way)
		}
	}
	add(all.borrow != nil, cfg.borrowing(all.borrow...))
	add(all.cidr != nil, cfg.setting("network.allowTo", "["+strings.Join(all.cidr, ", ")+"]"))
	add(all.apiServer, cfg.setting("network.apiServer", "true"))
	add(all.named && !cfg.Spec.Network.Internet, cfg.setting("network.internet", "true")+" for public hosts")
	add(all.ambiguous != nil, cfg.borrowing(slices.Concat(all.borrow, all.ambiguous)...)+" if those are NAMESPACE/SERVICE")
	add(all.named || ways == nil, cfg.setting("network.allowTo", "[{to: [{ipBlock: {cidr: ADDRESS/32}}]}]")+" for a private host")
	return "allow what the run may call with " + strings.Join(ways, "; ") + "; or point it at a test copy with " +
		cfg.setting("env", "[{name: NAME, value: VALUE}]")
}
