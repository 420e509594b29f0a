package health

import (
	"strings"
	"testing"
)

func TestALogThatIsCutSaysSo(t *testing.T) {
	whole := strings.Repeat("é", 8<<10)
	for log, want := range map[string]string{
		whole + "\n": whole,
		whole + "!":  "(cut to its last 16 KiB) \uFFFD" + whole[2:] + "!",
	} {
		if got := Tail(log); got != want {
			t.Errorf("a log of %d bytes gives %d, from %.40q", len(log), len(got), got)
		}
	}
}
