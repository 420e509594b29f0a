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
	side := sideFiles{}
	sources, err := side.collect(sources)
	if err != nil {
		return nil, nil, err
	}
	b := inventory.NewBuilder()
	if err := side.noteFailures(b); err != nil {
		return nil, nil, err
	}
	failed, sources := side.withoutFailed(sources)
	inv, notes, err := b.Load(ctx, sources, items, failed)
	if err == nil && inv.Exported("Pod") {
		notes = append(notes, side.narrowScopes()...)
	}
	return inv, notes, err
}

func (s sideFiles) noteFailures(b *inventory.Builder) error {
	var errs []error
	for _, exportStem := range s.exports() {
		failure, kind := s.outcomeOf(exportStem).failure, s.failedKind(exportStem)
		i := slices.IndexFunc(inventory.Kinds, func(k inventory.Kind) bool { return kind.Matches(Kind{k.Group, k.Name}) })
		switch {
		case failure == "":
		case kind == Node, kind == Pod, !kind.Recognized():
			errs = append(errs, errors.New(text.Printable(fmt.Sprintf(
				"%s: this export failed (%s), so nodes or pods may be missing: export it again, or remove its files", exportStem, failure))))
		case i >= 0 && inventory.Kinds[i].Need != inventory.Unasked:
			b.Fail(&inventory.Kinds[i], exportStem+CodeSuffix, failure)
		}
	}
	return errors.Join(errs...)
}

// narrowScopes finds an export that was made for a check of some namespaces.
func (s sideFiles) narrowScopes() []finding.Finding {
	for _, file := range slices.Sorted(maps.Keys(s)) {
		if scope := strings.Fields(s[file]); filepath.Base(file) == ScopeFile && len(scope) > 0 && !slices.Contains(scope, AllNamespaces) {
			return []finding.Finding{finding.InventoryIncomplete.At(finding.Place{File: file},
				"this export is only of namespace "+text.List(scope)+", so the pods of the others look like free room", "")}
		}
	}
	return nil
}
