package snapshot

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// probes returns what the side files tell of containers' environments.
func (s sideFiles) probes() ([]Probe, error) {
	var probes []Probe
	for _, file := range slices.Sorted(maps.Keys(s)) {
		dir := filepath.Dir(file)
		_, hasCode := s[filepath.Join(dir, scriptProbe+CodeSuffix)]
		switch name := filepath.Base(file); {
		case name == ProbesFile:
			var written []Probe
			// The decoder's error could quote a value.
			if json.Unmarshal([]byte(s[file]), &written) != nil {
				return nil, fmt.Errorf("%s: is not the JSON that export writes: export again", file)
			}
			probes = append(probes, written...)
		case name == scriptProbe+CodeSuffix, name == scriptProbeOutput && !hasCode:
			probes = append(probes, s.scriptProbe(dir))
		}
	}
	return probes, nil
}

func (s sideFiles) scriptProbe(dir string) Probe {
	pod := strings.TrimSpace(s[filepath.Join(dir, scriptProbePod)])
	probe := Probe{Pod: strings.TrimPrefix(pod, "pod/"), Whole: true, Values: map[string]*string{}}
	output, hasOutput := s[filepath.Join(dir, scriptProbeOutput)]
	for line := range strings.SplitSeq(output, "\n") {
		// A later line with the same name is the rest of some value of several lines.
		if name, value, ok := strings.Cut(line, "="); ok && probe.Values[name] == nil {
			probe.Values[name] = &value
		}
	}
	switch code := strings.TrimSpace(s[filepath.Join(dir, scriptProbe+CodeSuffix)]); {
	case code != "0":
		probe.Error = scriptProbe + CodeSuffix + " does not hold exit code 0"
	case !hasOutput || len(probe.Values) == 0:
		probe.Error = scriptProbeOutput + " has no NAME=VALUE line"
	}
	return probe
}
