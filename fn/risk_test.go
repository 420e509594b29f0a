package fn_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/krm-harness/krm-harness/fn"
	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

// crowded fits only if the small pods, where they come first, share a node or one of them waits.
var crowded = deploymentOf("big", 1, "3500m", "", "") + deploymentOf("small", 2, "1", "", "")

func TestAnAllowedRiskDecidesTheExitCodeAndNoVerdict(t *testing.T) {
	for _, c := range []struct {
		maxRisk, want string
	}{
		{"", "3 [at-risk]"},
		{"1%", "3 [risk-too-high at-risk]"},
		{"99.5%", "0 [risk-accepted]"},
	} {
		report := proveText(t, twoNodes("4"), crowded, fn.ProveOptions{Scenarios: []string{"install"}, MaxRisk: c.maxRisk})
		var rules []string
		for _, f := range report.Findings {
			rules = append(rules, f.Rule)
		}
		install := report.Scenarios.Install
		if got := fmt.Sprint(report.ExitCode(), rules); got != c.want || install.Verdict != v1alpha1.AtRisk ||
			install.Forecast.Accepted != report.OK {
			t.Errorf("%q: got %s and %+v, want %s and at-risk", c.maxRisk, got, install, c.want)
		}
	}
}

func TestNoAllowedRiskAcceptsWhatAForecastCannotSee(t *testing.T) {
	for name, manifests := range map[string]string{
		"does-not-fit": deploymentOf("web", 1, "5", "", ""),
		"unknown":      deploymentOf("web", 1, "1m", "", "schedulerName: other"),
		"at-risk":      crowded + deploymentOf("web", 1, "1m", "", "schedulerName: other"),
	} {
		report := proveText(t, twoNodes("4"), manifests, fn.ProveOptions{MaxRisk: "100%"})
		if report.OK || string(report.Scenarios.Install.Verdict) != name {
			t.Errorf("%s: got %+v", name, report.Scenarios)
		}
	}
}

func TestARiskMustBeAPercentage(t *testing.T) {
	for _, risk := range []string{"0.01", "1", "-1%", "101%", "NaN%", "%", "low"} {
		if _, err := fn.Prove(t.Context(), fn.ProveOptions{MaxRisk: risk}); err == nil || !strings.Contains(err.Error(), "such as 1%") {
			t.Errorf("%q: got %v", risk, err)
		}
	}
}
