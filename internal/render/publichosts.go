package render

import (
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/order"
	"github.com/krm-harness/krm-harness/internal/render/reach"
	"github.com/krm-harness/krm-harness/internal/text"
)

// publicName returns a name as spec.hosts has it, or "" if it has no dot.
func publicName(n reach.Name) string {
	if n.Namespace == "" {
		return ""
	}
	return strings.ToLower(strings.TrimLeft(n.Text, "."))
}

// renameHosts applies spec.hosts, and marks the items that are left with no public name but the run's.
func renameHosts(hosts []v1alpha1.HostEntry, at *manifest.Field, moved []*item, out *findings) {
	if len(hosts) == 0 {
		return
	}
	renames, seen := hostRenames(hosts), sets.New[string]()
	own := sets.New(slices.Collect(maps.Values(renames))...)
	for _, it := range moved {
		claimed, others := hostFields(it)
		for _, f := range slices.Concat(claimed, others) {
			renamed := reach.ReplaceNames(f.String(), func(n reach.Name) string {
				name := publicName(n)
				if seen.Insert(name); renames[name] == "" {
					return n.Text
				}
				return n.Text[:len(n.Text)-len(name)] + renames[name]
			})
			if renamed != f.String() {
				it.track(f).SetString(renamed)
			}
		}
		it.hostsRenamed = len(claimed) > 0 && !takesAnyHost(it) &&
			!slices.ContainsFunc(claimed, func(f *manifest.Field) bool { return !claimsOnly(f.String(), own) }) &&
			!slices.ContainsFunc(others, func(f *manifest.Field) bool {
				return slices.ContainsFunc(slices.Collect(reach.Names(f.String())), func(n reach.Name) bool {
					return publicName(n) != "" && !own.Has(publicName(n))
				})
			})
	}
	for i, entry := range hosts {
		if !seen.Has(entry.From) && !seen.Has(entry.To) {
			out.unmatched(at.Index(i).Get("from"), "host", entry.From, sets.List(seen.Delete("")))
		}
	}
}

// warnOfOldHosts reports the variables, arguments and settings that still lead to a name which spec.hosts has renamed.
func warnOfOldHosts(hosts []v1alpha1.HostEntry, texts []written, out *findings) {
	renames := hostRenames(hosts)
	for _, t := range filter(texts, func(t written) bool { return len(hosts) > 0 && t.isPlain() }) {
		for n := range reach.Names(t.Value) {
			if to := renames[publicName(n)]; to != "" {
				out.add(finding.TouchesOutside, t.Field, "it still names production's host "+publicName(n),
					"write "+to+" there, in the base or with spec.settings, unless it is meant to reach production")
			}
		}
	}
}

func hostRenames(hosts []v1alpha1.HostEntry) map[string]string {
	renames := map[string]string{}
	for _, entry := range hosts {
		renames[entry.From] = entry.To
	}
	return renames
}

// hostFields returns where an item claims hosts, and where it names more: for certificates, DNS records and aliases.
func hostFields(it *item) (claimed, others []*manifest.Field) {
	info := it.Info()
	for _, at := range info.Hosts {
		claimed = append(claimed, it.Get().Select(at)...)
	}
	// Several paths are alternatives. With one, a rule that names no host takes them all.
	if len(info.Hosts) > 1 {
		claimed = filter(claimed, (*manifest.Field).Exists)
	}
	for _, at := range info.TLSHosts {
		others = append(others, it.Get().Select(at)...)
	}
	others = append(others, filter(it.Get("metadata", "annotations").Entries(), func(f *manifest.Field) bool {
		return slices.Contains([]string{"hostname", "internal-hostname", "server-alias", "host-aliases", "common-name"}, path.Base(f.Key()))
	})...)
	return claimed, others
}

// takesAnyHost recognises an Ingress that gets the requests which no other rule takes.
func takesAnyHost(it *item) bool {
	return it.Is("Ingress") && (it.Get("spec", "defaultBackend").Exists() || it.Get("spec", "backend").Exists())
}

var (
	// hostMatcher is the part of a Traefik rule that names hosts, and innerGroup any call or group with none inside.
	hostMatcher = text.Pattern(`^Host(SNI)?\((.*)\)$`)
	innerGroup  = text.Pattern("!?\\w*\\(([^()`\"]|`[^`]*`|\"[^\"]*\")*\\)")
)

// claimsOnly reports whether a host, or a rule of matchers with && and ||, takes only the run's names.
func claimsOnly(value string, own sets.Set[string]) bool {
	if !strings.Contains(value, "(") {
		// Istio writes NAMESPACE/HOST, and Gloo HOST:PORT.
		name, _, _ := strings.Cut(path.Base(value), ":")
		return own.Has(name)
	}
	const confined, open = "T", "F"
	everyAlternative := func(rule string) bool {
		return !slices.ContainsFunc(strings.Split(rule, "||"), func(terms string) bool { return !strings.Contains(terms, confined) })
	}
	for innerGroup().MatchString(value) {
		value = innerGroup().ReplaceAllStringFunc(value, func(group string) string {
			if m := hostMatcher().FindStringSubmatch(group); m != nil &&
				own.HasAll(order.List(strings.NewReplacer("`", "", `"`, "").Replace(m[2]))...) ||
				group[0] == '(' && everyAlternative(group) {
				return confined
			}
			return open
		})
	}
	return strings.Trim(value, confined+open+"&| \n") == "" && everyAlternative(value)
}
