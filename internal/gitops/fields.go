package gitops

import (
	"maps"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

const (
	fluxFields       = "commonMetadata dependsOn healthCheckExprs interval kubeConfig serviceAccountName suspend targetNamespace timeout "
	argoSourceFields = "chart directory helm kustomize name path plugin ref repoURL tagPrefix targetRevision"
)

// knownFields are the keys, by kind and path, that are either followed or change no object.
var knownFields = map[string]map[string]string{
	"Kustomization": {
		"spec": fluxFields + "buildMetadata components decryption deletionPolicy force healthChecks ignore ignoreMissingComponents images " +
			"namePrefix nameSuffix patches path postBuild prune retryInterval sourceRef wait",
		"spec.postBuild": "substitute substituteFrom substituteStrategy",
		"spec.images[]":  "digest name newName newTag",
		"spec.patches[]": "patch target",
	},
	"HelmRelease": {
		"spec": fluxFields + "chart chartRef driftDetection install maxHistory persistentClient postRenderers postRenderStrategy releaseName " +
			"rollback storageNamespace test uninstall upgrade values valuesFrom waitStrategy",
		"spec.chart":                     "metadata spec",
		"spec.chart.spec":                "chart ignoreMissingValuesFiles interval reconcileStrategy sourceRef valuesFiles verify version",
		"spec.valuesFrom[]":              "kind literal name optional targetPath valuesKey",
		"spec.postRenderers[]":           "kustomize",
		"spec.postRenderers[].kustomize": "images patches",
	},
	"Application": {
		"spec":             "destination ignoreDifferences info project revisionHistoryLimit source sourceHydrator sources syncPolicy",
		"spec.destination": "name namespace server",
		"spec.source":      argoSourceFields,
		"spec.sources[]":   argoSourceFields,
	},
}

// argoToolFields are those of a source's options.
var argoToolFields = map[string]string{
	"directory": "exclude include jsonnet recurse",
	"helm": "apiVersions fileParameters ignoreMissingValueFiles kubeVersion namespace parameters passCredentials releaseName skipCrds " +
		"skipSchemaValidation skipTests valueFiles values valuesObject version",
	"kustomize": "apiVersions commonAnnotations commonAnnotationsEnvsubst commonLabels components forceCommonAnnotations " +
		"forceCommonLabels ignoreMissingComponents images kubeVersion labelIncludeTemplates labelWithoutSelector namePrefix nameSuffix " +
		"namespace patches replicas version",
}

// unknownField refuses a declaration with a field that would be passed over, since its objects might then be others than are proved.
func unknownField(o *manifest.Object) error { return onlyFields(o.Get(), knownFields[o.Kind()]) }

func onlyFields(top *manifest.Field, known map[string]string) error {
	for _, path := range slices.Sorted(maps.Keys(known)) {
		keys := strings.Fields(known[path])
		for _, holder := range top.Select(path) {
			for _, f := range holder.Entries() {
				if place := f.Place(); !slices.Contains(keys, f.Key()) {
					return finding.ProblemAt(place.Line, f.Path()+" is not a field that krm-harness knows"+text.Suggest(f.Key(), keys),
						"correct its spelling or its indentation, or remove it").In(place.File)
				}
			}
		}
	}
	return nil
}
