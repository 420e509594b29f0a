package v1alpha1

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/image"
	"github.com/krm-harness/krm-harness/internal/quantity"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Validate returns everything that is wrong with the config on its own. What
// depends on a base or an inventory is found when rendering.
func (q *Qualification) Validate() []Problem {
	var v problems
	v.identity(q)
	v.nodes(q.Spec.Nodes)
	v.images(q.Spec.Images)
	v.resources(q.Spec.Resources)
	v.replicas(q.Spec.Replicas)
	v.network(q.Spec.Network)
	v.supplies(q.Spec)
	v.clients(q.Spec.Clients)
	v.egress(q.Spec.Egress)
	v.settings(q.Spec.Settings)
	v.hosts(q.Spec.Hosts)
	distinct(&v, "spec.acceptance", q.Spec.Acceptance, func(at, name string) string {
		v.required(at, name, "a Job's name")
		return name
	})
	v.quota(q.Spec.Quota)
	v.objectLists(q.Spec)
	return v
}

// required reports whether the value is there.
func (v *problems) required(field, value, what string) bool {
	if value == "" {
		v.add(field, "a value is required", "set it to "+what)
	}
	return value != ""
}

func (v *problems) dnsLabel(field, value, what string) {
	if v.required(field, value, what) && validation.IsDNS1123Label(value) != nil {
		v.add(field, fmt.Sprintf("%q is not a DNS label", value), "use at most 63 lower-case letters, digits and inner hyphens")
	}
}

func (v *problems) oneOf(field, value string, allowed ...string) {
	if value != "" && !slices.Contains(allowed, value) {
		v.add(field, fmt.Sprintf("%q is not allowed here", value), "use one of "+strings.Join(allowed, ", "))
	}
}

func (v *problems) labels(field string, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if reasons := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); reasons != nil {
			v.add(field+"."+key, "not a valid label: "+reasons[0], "correct the key or the value")
		}
	}
}

// distinct calls check with each entry's field, and refuses two entries with one target.
func distinct[T any](v *problems, field string, entries []T, check func(at string, entry T) (target string)) {
	first := map[string]string{}
	for i, entry := range entries {
		at := fmt.Sprintf("%s[%d]", field, i)
		target := check(at, entry)
		if earlier, seen := first[target]; seen {
			v.add(at, "repeats "+earlier, "remove one of them")
		} else {
			first[target] = at
		}
	}
}

var hexDigits = text.Pattern(`^[0-9a-fA-F]+$`)

func isCommitHash(s string) bool { return (len(s) == 40 || len(s) == 64) && hexDigits().MatchString(s) }

func (v *problems) identity(q *Qualification) {
	v.dnsLabel("metadata.name", q.Metadata.Name, "the run id, such as run-42")
	if strings.HasPrefix(q.Metadata.Name, "system-") {
		v.add("metadata.name", "the run id names a PriorityClass, and Kubernetes reserves system-*", "choose another run id")
	}
	spec := q.Spec
	v.dnsLabel("spec.namespace", spec.Namespace, "a new namespace for the run")
	if spec.Namespace == "default" || strings.HasPrefix(spec.Namespace, "kube-") {
		v.add("spec.namespace", fmt.Sprintf("a run cannot own the namespace %q", spec.Namespace),
			"choose a new namespace that is not default or kube-*")
	}
	const commit = "the full commit hash, as `git rev-parse HEAD` prints it"
	if v.required("spec.sourceSha", spec.SourceSha, commit) && !isCommitHash(spec.SourceSha) {
		v.add("spec.sourceSha", fmt.Sprintf("%.70q is not 40 or 64 hex digits", spec.SourceSha), "set it to "+commit)
	}
	if spec.Priority != nil && *spec.Priority > 0 {
		v.add("spec.priority", "a priority above 0 would put the run ahead of other pods", "use 0 or less")
	}
	if _, err := ParseRisk(spec.MaxRisk); spec.MaxRisk != "" && err != nil {
		v.add("spec.maxRisk", fmt.Sprintf("%q is not a percentage from 0%% to 100%%", spec.MaxRisk), "write it with its sign, such as 1%")
	}
	v.oneOf("spec.podSecurity", spec.PodSecurity, "baseline", "restricted", "privileged")
	if spec.KeyPrefix != "" && validation.IsDNS1123Subdomain(spec.KeyPrefix) != nil {
		v.add("spec.keyPrefix", fmt.Sprintf("%q is not a DNS name", spec.KeyPrefix), "use a name such as example.dev, with no slash")
	}
	v.labels("spec.namespaceLabels", spec.NamespaceLabels)
	for _, key := range slices.Sorted(maps.Keys(spec.NamespaceLabels)) {
		if key == "pod-security.kubernetes.io/enforce" || key == "kubernetes.io/metadata.name" || strings.HasSuffix(key, RunLabelSuffix) {
			v.add("spec.namespaceLabels."+key, "this label follows from spec.podSecurity, spec.namespace or the run id", "remove it")
		}
	}
}

func (v *problems) nodes(nodes NodeChoice) {
	switch {
	case len(nodes.Names) > 0 && nodes.Count != nil:
		v.add("spec.nodes", "names and count exclude each other", "remove one of them")
	case nodes.Count != nil && *nodes.Count < 1:
		v.add("spec.nodes.count", "a run needs a node", "use 1 or more")
	}
	distinct(v, "spec.nodes.names", nodes.Names, func(at, name string) string {
		v.required(at, name, "a node's name")
		return name
	})
	distinct(v, "spec.nodes.tolerate", nodes.Tolerate, func(at, key string) string {
		prefix, _, _ := strings.Cut(key, "/")
		if validation.IsQualifiedName(key) != nil {
			v.add(at, fmt.Sprintf("%q is not a taint's key", key), "give the key alone, such as nvidia.com/gpu, with no value or effect")
		} else if key == "CriticalAddonsOnly" || prefix == "node.kubernetes.io" ||
			key == "node-role.kubernetes.io/control-plane" || key == "node-role.kubernetes.io/master" {
			v.add(at, key+" marks a system node or an unhealthy one", "remove it, and choose other nodes")
		}
		return key
	})
	v.labels("spec.nodes.selector", nodes.Selector)
	v.labels("spec.nodes.reservedLabels", nodes.ReservedLabels)
	v.oneOf("spec.nodes.spread", nodes.Spread, SpreadRequired, SpreadNone)
}

func (v *problems) images(entries []ImageEntry) {
	distinct(v, "spec.images", entries, func(at string, e ImageEntry) string {
		if (e.Container == "") == (e.Name == "") {
			v.add(at, "an entry has either container or name", "set exactly one of them")
		} else if repository, _, _ := image.Split(e.Name); repository != e.Name {
			v.add(at+".name", "name is a repository, with no tag or digest", "set it to "+repository)
		}
		const pinned = "REPOSITORY@sha256:DIGEST, with all 64 hex digits"
		if v.required(at+".image", e.Image, pinned) {
			if err := image.CheckPinned(e.Image); err != nil {
				v.add(at+".image", err.Error(), "set it to "+pinned)
			}
		}
		return fmt.Sprintf("%q %q %q", e.Container, image.Repository(e.Name), e.Workload)
	})
}

func (v *problems) quantity(field string, written Quantity, whole bool) {
	parsed, err := quantity.Parse(string(written))
	switch {
	case err != nil:
		v.add(field, err.Error(), "write a quantity such as 250m, 2 or 512Mi")
	case parsed.Sign() < 0:
		v.add(field, "a quantity cannot be negative", "use 0 or more")
	case whole && parsed.MilliValue()%1000 != 0:
		v.add(field, "this resource comes only in whole units", "use a whole number")
	}
}

var standardResource = text.Pattern(`^(cpu|memory|ephemeral-storage|hugepages-[0-9]+[KMG]i)$`)

func isQualifiedResource(name string) bool {
	return strings.Contains(name, "/") && validation.IsQualifiedName(name) == nil
}

func (v *problems) resourceList(field string, list map[string]Quantity) {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if !standardResource().MatchString(name) && !isQualifiedResource(name) {
			v.add(field+"."+name, fmt.Sprintf("%q is not a resource of a container", name),
				"use cpu, memory, ephemeral-storage, hugepages-SIZE or a name such as nvidia.com/gpu")
		}
		v.quantity(field+"."+name, list[name], isQualifiedResource(name))
	}
}

func (v *problems) resources(entries []ResourceEntry) {
	for i, e := range entries {
		at := fmt.Sprintf("spec.resources[%d]", i)
		if e.CPU+e.Memory+e.GPU == "" && len(e.Requests)+len(e.Limits) == 0 {
			v.add(at, "the entry sets nothing", "give it cpu, memory, gpu, requests or limits")
		}
		for _, short := range []struct {
			key   string
			value Quantity
		}{{"cpu", e.CPU}, {"memory", e.Memory}, {"gpu", e.GPU}} {
			if short.value != "" {
				v.quantity(at+"."+short.key, short.value, short.key == "gpu")
			}
		}
		v.resourceList(at+".requests", e.Requests)
		v.resourceList(at+".limits", e.Limits)
	}
}

func (v *problems) replicas(entries []ReplicaEntry) {
	distinct(v, "spec.replicas", entries, func(at string, e ReplicaEntry) string {
		v.required(at+".workload", e.Workload, "a workload's name")
		if e.Count == nil || *e.Count < 0 {
			v.add(at+".count", "a count of 0 or more is required", "set it to the number of replicas")
		}
		return e.Workload
	})
}

func (v *problems) clients(entries []ClientEntry) {
	distinct(v, "spec.clients", entries, func(at string, e ClientEntry) string {
		v.dnsLabel(at+".namespace", e.Namespace, "the client's namespace")
		if e.RoleBinding == "" && e.NetworkPolicy == "" {
			v.add(at, "the entry grants nothing", "give it a roleBinding, a networkPolicy or both")
		}
		if e.RoleBinding != "" && v.required(at+".serviceAccount", e.ServiceAccount, "the account to bind") &&
			validation.IsDNS1123Subdomain(e.ServiceAccount) != nil {
			v.add(at+".serviceAccount", fmt.Sprintf("%q is not a ServiceAccount's name", e.ServiceAccount),
				"use lower-case letters, digits, dots and hyphens")
		}
		return fmt.Sprintf("%q", e)
	})
}

func (v *problems) egress(entries []EgressEntry) {
	port := func(field string, n int32) {
		if validation.IsValidPortNum(int(n)) != nil {
			v.add(field, "a port from 1 to 65535 is required", "set it to a TCP port")
		}
	}
	distinct(v, "spec.egress", entries, func(at string, e EgressEntry) string {
		v.required(at+".networkPolicy", e.NetworkPolicy, "a NetworkPolicy's name")
		port(at+".replacePort", e.ReplacePort)
		if len(e.Ports) == 0 {
			v.add(at+".ports", "at least one port is required, since a rule with none allows all", "list the TCP ports to allow")
		}
		for i, n := range e.Ports {
			port(fmt.Sprintf("%s.ports[%d]", at, i), n)
		}
		return fmt.Sprint(e.NetworkPolicy, " ", e.ReplacePort)
	})
}

func (v *problems) hosts(entries []HostEntry) {
	host := func(field, name, what string) {
		if v.required(field, name, what) && validation.IsDNS1123Subdomain(strings.TrimPrefix(name, "*.")) != nil {
			v.add(field, "not a host name", "write it in lower case, with no scheme, port or path, such as shop.example.com")
		}
	}
	production := map[string]bool{}
	for _, e := range entries {
		production[e.From] = true
	}
	distinct(v, "spec.hosts", entries, func(at string, e HostEntry) string {
		host(at+".from", e.From, "a host name of the base")
		host(at+".to", e.To, "a host name that only this run uses")
		if e.To != "" && production[e.To] {
			v.add(at+".to", e.To+" is a name that the run is to leave alone", "choose a name that only this run uses")
		} else if strings.HasPrefix(e.To, "*") && !strings.HasPrefix(e.From, "*") {
			v.add(at+".to", "a wildcard would take more names than the one that it replaces", "give one name")
		}
		return e.From
	})
}

func (v *problems) settings(entries []SettingEntry) {
	distinct(v, "spec.settings", entries, func(at string, e SettingEntry) string {
		v.required(at+".configMap", e.ConfigMap, "a ConfigMap's name")
		v.required(at+".key", e.Key, "a key of the ConfigMap's data")
		if e.Value == nil {
			v.add(at+".value", "a value is required", `set it, to "" if it should be empty`)
		}
		if !jsontext.Pointer(e.Path).IsValid() {
			v.add(at+".path", fmt.Sprintf("%q is not a JSON pointer", e.Path),
				"write it as /model/name, with ~1 for a slash in a key and ~0 for a tilde")
		}
		v.oneOf(at+".format", e.Format, "https-url", "sha256-digest", "dns-label")
		if e.MaxLength != nil && *e.MaxLength < 1 {
			v.add(at+".maxLength", "a length must be positive", "use 1 or more")
		}
		return fmt.Sprintf("%q %q %q", e.ConfigMap, e.Key, e.Path)
	})
}

var (
	countedQuota = text.Pattern(`^(pods|services(\.loadbalancers|\.nodeports)?|secrets|configmaps|` +
		`persistentvolumeclaims|replicationcontrollers|resourcequotas)$`)
	measuredQuota = text.Pattern(
		`^(((requests|limits)\.)?(cpu|memory|ephemeral-storage)|requests\.storage|(requests\.)?hugepages-[0-9]+[KMG]i)$`)
)

func (v *problems) quota(quota map[string]Quantity) {
	for _, name := range slices.Sorted(maps.Keys(quota)) {
		if !countedQuota().MatchString(name) && !measuredQuota().MatchString(name) && !isQualifiedResource(name) {
			v.add("spec.quota."+name, fmt.Sprintf("%q is not a dimension of a ResourceQuota", name),
				"use a name such as pods, requests.cpu, limits.memory or count/jobs.batch")
		}
		v.quantity("spec.quota."+name, quota[name], !measuredQuota().MatchString(name))
	}
}

var (
	objectPattern = text.Pattern(`^[A-Za-z][A-Za-z0-9]*(/[^/]+){0,2}$`)
	kindPattern   = text.Pattern(`^[A-Za-z][A-Za-z0-9]*$`)
)

func (v *problems) objectLists(spec QualificationSpec) {
	match := func(field string, entries []string, pattern func() *regexp.Regexp, form string) {
		for i, entry := range entries {
			if !pattern().MatchString(entry) {
				v.add(fmt.Sprintf("%s[%d]", field, i), fmt.Sprintf("%q is not %s", entry, form), "write it as "+form)
			}
		}
	}
	const object = "Kind, Kind/name or Kind/namespace/name"
	match("spec.keep", spec.Keep, objectPattern, object)
	match("spec.omit", spec.Omit, objectPattern, object)
	match("spec.clusterScoped", spec.ClusterScoped, kindPattern, "a kind, such as Tenant")
	for i, entry := range spec.Omit {
		if slices.Contains(spec.Keep, entry) {
			v.add(fmt.Sprintf("spec.omit[%d]", i), entry+" is both kept and omitted", "remove it from one of the lists")
		}
	}
	for i, path := range spec.InventoryFiles {
		v.required(fmt.Sprintf("spec.inventoryFiles[%d]", i), path, "a path")
	}
}
