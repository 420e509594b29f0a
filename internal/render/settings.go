package render

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
	"github.com/krm-harness/krm-harness/internal/embedded"
	"github.com/krm-harness/krm-harness/internal/finding"
	"github.com/krm-harness/krm-harness/internal/manifest"
	"github.com/krm-harness/krm-harness/internal/text"
)

// applySettings sets values in ConfigMaps. The old values are not recorded:
// they may be large, or be what the setting is there to keep out of the run.
func applySettings(settings []v1alpha1.SettingEntry, at *manifest.Field, configMaps nameIndex, out *findings) {
	for i, setting := range settings {
		entry := at.Index(i)
		if setting.Value == nil {
			continue
		}
		if problem := settingProblem(setting); problem != "" {
			out.add(finding.SettingFormat, entry.Get("value"), fmt.Sprintf("the value for %s %s", setting.Key+setting.Path, problem), "")
		}
		for _, it := range configMaps.named("ConfigMap", setting.ConfigMap, entry.Get("configMap"), out) {
			applySetting(it, setting, entry, out)
			it.configured = true
		}
	}
}

func applySetting(configMap *item, setting v1alpha1.SettingEntry, entry *manifest.Field, out *findings) {
	target, value := configMap.Get("data", setting.Key), *setting.Value
	if target.Node() == nil {
		out.unmatched(entry.Get("key"), "key in ConfigMap "+configMap.stableName()+" named", setting.Key, configMap.Get("data").Keys())
		return
	}
	if setting.Path != "" {
		var err error
		if value, err = embedded.Set(target.String(), setting.Path, value); err != nil {
			out.add(finding.SettingPath, entry.Get("path"), fmt.Sprintf("in %s of ConfigMap %s, %v", setting.Key, configMap.stableName(), err), "")
			return
		}
	}
	target.SetString(value)
}

var sha256Digest = text.Pattern(`^sha256:[0-9a-f]{64}$`)

// settingProblem never quotes the value, which may hold a credential.
func settingProblem(setting v1alpha1.SettingEntry) string {
	value := *setting.Value
	switch length := utf8.RuneCountInString(value); {
	case setting.MaxLength != nil && length > int(*setting.MaxLength):
		return fmt.Sprintf("has %d characters, and maxLength is %d", length, *setting.MaxLength)
	case setting.Format == "sha256-digest" && !sha256Digest().MatchString(value):
		return "is not sha256: followed by 64 lower-case hex digits"
	case setting.Format == "dns-label" && validation.IsDNS1123Label(value) != nil:
		return "is not a DNS label: at most 63 lower-case letters, digits and inner hyphens"
	case setting.Format == "https-url":
		return httpsProblem(value)
	}
	return ""
}

func httpsProblem(value string) string {
	parsed, err := url.Parse(value)
	switch {
	case err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || strings.ContainsAny(value, " \t"):
		return "is not an https:// URL"
	case parsed.User != nil:
		return "holds credentials, which belong in a Secret"
	case strings.ContainsAny(value, "?#"):
		return "has a query or a fragment"
	}
	return ""
}

const checksumSuffix = "/settings-checksum"

// annotateChecksums makes a changed ConfigMap or Secret change the templates that read it, since only that starts a rollout.
func annotateChecksums(prefix string, workloads []*item, held nameIndex) {
	sums := map[*item][]byte{}
	for _, it := range workloads {
		inputs := heldInputs(held, it)
		if inputs == nil {
			continue
		}
		sum := sha256.New()
		for _, input := range inputs {
			if sums[input] == nil {
				sums[input] = contentSum(input)
			}
			sum.Write(sums[input])
		}
		it.track(it.Template().Get("metadata", "annotations", prefix+checksumSuffix)).SetString(fmt.Sprintf("sha256:%x", sum.Sum(nil)))
	}
}

// contentSum gives only two bytes for a Secret, which are too few for a reader of the pods to confirm a guess of its values.
func contentSum(it *item) []byte {
	sum := sha256.New()
	for _, section := range []string{"data", "binaryData", "stringData"} {
		values := it.Get(section).StringMap()
		for _, key := range slices.Sorted(maps.Keys(values)) {
			fmt.Fprintf(sum, "%q %d %s", key, len(values[key]), values[key])
		}
	}
	if it.Is("Secret") {
		return sum.Sum(nil)[:2]
	}
	return sum.Sum(nil)
}

// heldInputs returns the ConfigMaps and Secrets of the base that a workload reads.
func heldInputs(held nameIndex, it *item) (found []*item) {
	for _, in := range manifest.Inputs(it.Template()) {
		found = append(found, filter(held.referredTo(in.Name), func(input *item) bool { return input.Kind() == in.Kind && !in.Pull })...)
	}
	return slices.Compact(found)
}
