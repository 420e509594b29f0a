package text

import "testing"

func TestEachSlipCountsOnce(t *testing.T) {
	for word, want := range map[string]int{"secret": 0, "secrte": 1, "esrcet": 2, "secet": 1, "secrets": 1, "sacret": 1, "": 6} {
		if got, back := Distance("secret", word), Distance(word, "secret"); got != want || back != want {
			t.Errorf("%q: got %d and %d, want %d", word, got, back, want)
		}
	}
}
