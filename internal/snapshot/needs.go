package snapshot

// Needs says what to export for a check, beyond the kinds that every check reads.
type Needs struct {
	// Namespaces are those to export in full. Nil means all of them.
	Namespaces []string
	// Kinds are the further kinds to export there.
	Kinds []Kind
	// Elsewhere has the only kinds to export from some other namespaces.
	Elsewhere map[string][]Kind
	// Versions has the apiVersion in which a kind will be compared.
	Versions map[Kind]string
}
