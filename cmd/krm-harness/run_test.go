package main

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/krm-harness/krm-harness/fn/v1alpha1"
)

func TestRunAndCleanupRefuseBadFlagsBeforeTheyConnect(t *testing.T) {
	for want, args := range map[string][]string{
		"--id is empty":   {"run", "--id", "", "base"},
		"--ttl":           {"run", "--ttl", "0", "base"},
		"already exists":  {"run", "--output", t.TempDir(), "base"},
		"name the base":   {"run"},
		"name the runs":   {"cleanup"},
		"or else":         {"cleanup", "--expired", "pr-7"},
		"is not a run id": {"cleanup", ""},
	} {
		got := execute(t, "", append(args, "--kubeconfig", t.TempDir()+"/none")...)
		if got.code != 2 || !strings.Contains(got.stderr, want) {
			t.Errorf("%v: want %q, got %+v", args, want, got)
		}
	}
}

func TestProgressIsLiveOnATerminalAndPlainInALog(t *testing.T) {
	const ended = "wait       ok        9.0s  done\n"
	for width, want := range map[int]string{
		0:  "run\nwait       ...       3.0s  Deployment/web\n" + ended,
		31: eraseLine + "run\n" + eraseLine + "wait       ...       3.0s  Dep" + eraseLine + "wait       ...       6.0s  Dep" + eraseLine + ended,
	} {
		var out strings.Builder
		p := &runProgress{out: &out, width: func() int { return width }}
		p.Note("run")
		p.Status("wait", "Deployment/web")
		p.tick(p.began.Add(3 * time.Second))
		p.tick(p.began.Add(6 * time.Second))
		p.Ended(v1alpha1.RunPhase{Name: "wait", OK: true, Seconds: 9, Detail: "done"})
		if diff := cmp.Diff(want, out.String()); diff != "" {
			t.Errorf("width %d (-want +got):\n%s", width, diff)
		}
	}
}
