package cli

import (
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func TestABareYesOrNoIsNotSentWhileAQuestionWaits(t *testing.T) {
	asked := []record.Pending{{ID: 7}}
	for _, line := range []string{"y", " Yes\r", "n", "NO."} {
		if hint := strayConsent(line, asked); !strings.Contains(hint, "/allow 7 or /deny 7") {
			t.Errorf("%q: %q", line, hint)
		}
	}
	if hint := strayConsent("no, use make", asked) + strayConsent("yes", nil); hint != "" {
		t.Errorf("held back steering: %q", hint)
	}
}
