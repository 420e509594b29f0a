package render

import (
	"fmt"
	"slices"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"

	corev1 "k8s.io/api/core/v1"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
)

// admitClients lets the configured clients, and only those, use a binding or a policy.
func admitClients(clients []v1alpha1.ClientEntry, at *manifest.Field, bindings, policies nameIndex, out *findings) {
	accounts, namespaces := map[*item][]origin{}, map[*item][]string{}
	entries := map[*item]*manifest.Field{}
	for i, client := range clients {
		entry := at.Index(i)
		if client.RoleBinding != "" {
			for _, it := range bindings.named("RoleBinding", client.RoleBinding, entry.Get("roleBinding"), out) {
				if account := (origin{client.ServiceAccount, client.Namespace}); !slices.Contains(accounts[it], account) {
					accounts[it] = append(accounts[it], account)
				}
			}
		}
		if client.NetworkPolicy != "" {
			for _, it := range policies.named("NetworkPolicy", client.NetworkPolicy, entry.Get("networkPolicy"), out) {
				it.meant = true
				namespaces[it], entries[it] = addSorted(namespaces[it], client.Namespace), entry.Get("networkPolicy")
			}
		}
	}
	for _, it := range slices.Concat(bindings.all, policies.all) {
		if accounts[it] != nil {
			bindAccounts(it, accounts[it])
		}
		if namespaces[it] != nil && !selectPeersIn(it, namespaces[it]) {
			out.add(finding.EntryUnmatched, entries[it], fmt.Sprintf("NetworkPolicy %s has no ingress peer with only a podSelector", it.Name()),
				"add such a peer for the client's pods to the base, or remove networkPolicy from the entry")
		}
	}
}

func bindAccounts(binding *item, accounts []origin) {
	subjects := binding.track(binding.Get("subjects"))
	existing := subjects.Select("[kind=ServiceAccount]")
	for _, account := range accounts {
		subject := subjects.Append()
		if len(existing) > 0 {
			subject, existing = existing[0], existing[1:]
		}
		subject.Get("kind").SetString("ServiceAccount")
		subject.Get("name").SetString(account.name)
		subject.Get("namespace").SetString(account.namespace)
	}
	for _, surplus := range existing {
		surplus.Delete()
	}
}

// selectPeersIn makes a policy's local ingress peers select in the clients'
// namespaces. It reports whether the policy now admits all of them.
func selectPeersIn(policy *item, namespaces []string) bool {
	nameOf := func(peer *manifest.Field) *manifest.Field {
		return peer.Get("namespaceSelector", "matchLabels", corev1.LabelMetadataName)
	}
	for _, rule := range policy.Get("spec", "ingress").Items() {
		peers := rule.Get("from")
		for _, peer := range peers.Items() {
			if !peer.Get("podSelector").Exists() || peer.Get("namespaceSelector").Exists() || peer.Get("ipBlock").Exists() {
				continue
			}
			policy.track(peers)
			nameOf(peer).SetString(namespaces[0])
			for _, namespace := range namespaces[1:] {
				twin := peers.Append()
				twin.SetNode(manifest.BareCopy(peer.Node()))
				nameOf(twin).SetString(namespace)
			}
		}
	}
	missing := slices.Clone(namespaces)
	for _, peer := range policy.Get().Select("spec.ingress[].from[]") {
		missing = slices.DeleteFunc(missing, func(namespace string) bool { return namespace == nameOf(peer).String() })
	}
	return len(missing) == 0
}
