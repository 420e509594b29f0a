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
	failedKinds, findings, err := side.inventoryFailures()
	if err != nil {
		return nil, nil, err
	}
	failed, sources := side.withoutFailed(sources)
	inv, notes, err := inventory.Load(ctx, sources, items, failed)
	if err != nil {
		return nil, nil, err
	}
	for _, kind := range failedKinds {
		inv.NoteFailed(kind)
	}
	if inv.Exported("Pod") {
		findings = append(findings, side.narrowScopes()...)
	}
	return inv, append(findings, notes...), nil
}

func (s sideFiles) inventoryFailures() (kinds []string, findings []finding.Finding, _ error) {
	var errs []error
	for _, exportStem := range s.exports() {
		switch failure, kind := s.outcomeOf(exportStem).failure, s.failedKind(exportStem); {
		case failure == "":
		case kind == Node, kind == Pod, !kind.Recognized():
			errs = append(errs, errors.New(text.Printable(fmt.Sprintf(
				"%s: this export failed (%s), so nodes or pods may be missing: export it again, or remove its files", exportStem, failure))))
		case slices.Contains(InventoryKinds(), kind):
			kinds = append(kinds, kind.Name)
			findings = append(findings, finding.InventoryIncomplete.At(finding.Place{File: exportStem + CodeSuffix},
				fmt.Sprintf("the export of %s failed (%s), so the proof goes without it", kind.Name, failure), ""))
		}
	}
	return kinds, findings, errors.Join(errs...)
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
