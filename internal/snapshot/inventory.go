package snapshot

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/inventory"
	"github.com/krm-harness/krm-harness/internal/load"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// Inventory is inventory.Load, heeding the side files. A failed export that may
// be of nodes or pods is an error, since what it lacks would look like free room.
func Inventory(
	ctx context.Context, sources []load.Source, items []*manifest.Object,
) (*inventory.Inventory, []finding.Finding, error) {
	if given, others := inventory.Given(sources); len(given) == 1 && len(others)+len(items) == 0 {
		return given[0], given[0].Notes(), nil
	}
	b, side, listed := inventory.NewBuilder(), sideFiles{}, map[string]bool{}
	err := side.around(sources, func(lists []load.Source, skip load.Skip) error {
		for _, list := range lists {
			listed[stem(list.Path)] = true
		}
		return b.Read(ctx, lists, items, func(file string) bool {
			listed[stem(file)] = listed[stem(file)] || !isSideFile(file)
			return skip(file)
		})
	})
	if err == nil {
		err = side.tell(b, listed)
	}
	if err != nil {
		return nil, nil, err
	}
	inv, err := b.Build()
	if err != nil {
		return nil, nil, err
	}
	return inv, inv.Notes(), nil
}

// tell passes on which exports failed, and whether they were made for a check of some namespaces. Listed has the stems of the lists.
func (s sideFiles) tell(b *inventory.Builder, listed map[string]bool) error {
	var errs []error
	fail := func(file string, kind Kind, failure string) {
		i := slices.IndexFunc(inventory.Kinds, func(k inventory.Kind) bool { return kind.Matches(Kind{k.Group, k.Name}) })
		switch {
		case failure == "":
		case kind == Node, kind == Pod, !kind.Recognized():
			errs = append(errs, errors.New(text.Printable(fmt.Sprintf(
				"%s: this export failed (%s), so nodes or pods may be missing: export it again, or remove its files", stem(file), failure))))
		case i >= 0 && inventory.Kinds[i].Need != inventory.Unasked:
			b.Fail(&inventory.Kinds[i], file, failure)
		}
	}
	for _, exportStem := range s.exports() {
		kind, outcome := s.failedKind(exportStem), s.outcomeOf(exportStem)
		if outcome.failure == "" && len(outcome.notFound) == 0 && !listed[exportStem] && kind.Recognized() {
			outcome.failure = "its list is missing"
		}
		fail(exportStem+CodeSuffix, kind, outcome.failure)
	}
	// kubectl leaves an empty file when it cannot reach the server.
	for _, file := range b.Blank {
		if kind := namedKind(file); kind.Recognized() {
			fail(file, kind, filepath.Base(file)+" holds no list")
		}
	}
	for _, file := range slices.Sorted(maps.Keys(s)) {
		if scope := strings.Fields(s[file]); filepath.Base(file) == ScopeFile && len(scope) > 0 && !slices.Contains(scope, AllNamespaces) {
			b.OnlyOf(file, scope)
			break
		}
	}
	return errors.Join(errs...)
}
