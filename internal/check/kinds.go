package check

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/snapshot"
)

// checkKinds doubts a word in the model that may name no kind. Nothing of such
// a kind exists, so a claim about it would hold without testing anything.
func (c *checker) checkKinds() {
	for _, t := range c.targets() {
		if t.kind.Recognized() || len(c.state.Of(t.kind, "")) > 0 || c.listed(t.kind, true) {
			continue
		}
		if meant := t.kind.Misspelling(); meant != "" {
			c.report(finding.KindMisspelt, t.field, "the export knows no kind %s (did you mean %q?)", t.kind.Name, meant)
		} else if c.complete && t.kind.Name == strings.ToLower(t.kind.Name) && !c.listed(t.kind, false) {
			c.report(finding.KindMisspelt, t.field, "the export knows no kind %s, and only a server can resolve a custom kind's short name",
				t.kind.Name)
		}
	}
}

// listed reports whether the export has a list of a kind. A typed one shows that the kind exists.
func (c *checker) listed(kind snapshot.Kind, typed bool) bool {
	return slices.ContainsFunc(c.state.Listings,
		func(l snapshot.Listing) bool { return l.Kind.Matches(kind) && (!typed || l.Kind.Recognized()) })
}

// lowerCaseGroups are the API groups whose objects' names have no capitals.
var lowerCaseGroups = []string{"", "apps", "autoscaling", "batch", "networking.k8s.io", snapshot.HTTPRoute.Group}

// validate refuses a target that no object can match.
func (t target) validate() []finding.Finding {
	switch {
	case t.kind.Name == "all":
		return []finding.Finding{finding.ConfigInvalid.At(t.field.Place(), "all is a category of kubectl's, and not a kind", "list each kind")}
	case t.name != "" && len(validation.IsDNS1123Subdomain(t.name)) > 0 && slices.Contains(lowerCaseGroups, t.kind.Group) &&
		t.kind.Name != "Event":
		return []finding.Finding{finding.ConfigInvalid.At(t.field.Place(), "no "+t.kind.Name+" can be named "+t.name,
			"write the name in lower case, with only letters, digits, dashes and dots")}
	}
	return nil
}
