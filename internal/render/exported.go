package render

import "github.com/krm-harness/krm-harness/internal/finding"

// serverFields tie an exported object to the one that it was read from.
var serverFields = []string{"uid", "resourceVersion", "managedFields", "ownerReferences"}

// dropServerFields makes new objects of a base that came from kubectl get. The
// server refuses an update with another object's uid or version, and deletes an
// object whose owner is not in its namespace. No config keeps these, so they are
// not recorded.
func dropServerFields(owned []*item, out *findings) {
	for _, it := range owned {
		if owners := it.Get("metadata", "ownerReferences"); len(owners.Items()) > 0 {
			out.add(finding.OwnerRemoved, owners, "its owner references are removed, since they name objects outside the run", "")
		}
		for _, key := range serverFields {
			it.Get("metadata", key).Delete()
		}
	}
}
