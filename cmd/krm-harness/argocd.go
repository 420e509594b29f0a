package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/internal/text"
)

const (
	// Argo CD also sets a PARAM_ variable for each parameter, but it mangles the
	// keys of a map in their names, and those are our repositories.
	argoParametersVariable = "ARGOCD_APP_PARAMETERS"
	argoRevisionVariable   = "ARGOCD_APP_REVISION"
	argoPathVariable       = "ARGOCD_APP_SOURCE_PATH"
	argoImages             = "images"
)

// argoFields maps each string parameter to the field that it overrides.
var argoFields = map[string]string{"run-id": "metadata.name", "namespace": "spec.namespace", "source-sha": "spec.sourceSha"}

// argoParameter is an entry of an Application's spec.source.plugin.parameters.
type argoParameter struct {
	Name   string            `json:"name"`
	String string            `json:"string"`
	Map    map[string]string `json:"map"`
	Array  []string          `json:"array"`
}

// addArgoParameters puts the Application's overrides before those of the flags,
// so that whoever installed the plugin has the last word.
func addArgoParameters(options *fn.RenderOptions) error {
	var parameters []argoParameter
	if encoded := os.Getenv(argoParametersVariable); encoded != "" {
		if err := json.Unmarshal([]byte(encoded), &parameters); err != nil {
			return fmt.Errorf("--argocd: %s is not a JSON list of plugin parameters: %w", argoParametersVariable, err)
		}
	}
	var overrides fn.RenderOptions
	for _, p := range parameters {
		if err := p.addTo(&overrides); err != nil {
			return fmt.Errorf("--argocd: parameter %q in the Application's spec.source.plugin.parameters: %w", p.Name, err)
		}
	}
	options.Set = append(overrides.Set, options.Set...)
	options.Images = append(overrides.Images, options.Images...)
	options.Repository, options.ArgoCD = argoRepository(), true
	return nil
}

// argoRepository returns the way from the Application's directory, in which a plugin runs, to the top of its repository.
func argoRepository() string {
	up, err := filepath.Rel(filepath.Join("/", os.Getenv(argoPathVariable)), "/")
	if err != nil {
		return "."
	}
	return up
}

func (p argoParameter) addTo(options *fn.RenderOptions) error {
	field, isField := argoFields[p.Name]
	switch {
	case p.Name == argoImages:
		return p.addImages(options)
	case !isField:
		names := append(slices.Sorted(maps.Keys(argoFields)), argoImages)
		return fmt.Errorf("the plugin has no such parameter%s: it takes %s", text.Suggest(p.Name, names), strings.Join(names, ", "))
	case len(p.Map)+len(p.Array) > 0:
		return fmt.Errorf("write it as string, with the value for %s", field)
	}
	value := p.String
	// Argo CD expands variables in a plugin's env, and not in its parameters.
	if value == "$"+argoRevisionVariable || value == "${"+argoRevisionVariable+"}" {
		value = os.Getenv(argoRevisionVariable)
	}
	// An empty value is passed on, to be refused: falling back to the config
	// would render another run than the one that was asked for.
	options.Set = append(options.Set, field+"="+value)
	return nil
}

func (p argoParameter) addImages(options *fn.RenderOptions) error {
	if p.String != "" || len(p.Array) > 0 {
		return errors.New("write it as map, from a repository to a reference such as redis@sha256:DIGEST")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Map)) {
		options.Images = append(options.Images, name+"="+p.Map[name])
	}
	return nil
}
