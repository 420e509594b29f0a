package kustomize

import "testing"

// These are only matched, never handed to kustomize.
func TestGitShorthandsAreRemote(t *testing.T) {
	for reference, want := range map[string]bool{
		"git@host.invalid:org/repo": true, "GitHub.com/org/repo": true, "git::x": true, "ssh://host.invalid/a/b": true, "file:///repo": true,
		"../base": false, "app@v1.yaml": false, "github.community/a.yaml": false, "http/route.yaml": false,
	} {
		if got := remoteReference.MatchString(reference); got != want {
			t.Errorf("%s: remote is %t", reference, got)
		}
	}
}
