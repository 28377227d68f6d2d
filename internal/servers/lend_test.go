package servers

import (
	"fmt"
	"testing"

	"github.com/heddle-agent/heddle/internal/config"
)

func TestAServerBorrowsOnlyWhatItNamesForTheSameAddress(t *testing.T) {
	s := config.Server{URL: "${BASE}/mcp", Headers: config.Headers{"Authorization": "Bearer ${TOKEN}"}}
	lenders := []config.Env{{"BASE=b", "TOKEN=for-b"}, {"BASE=a"}, {"BASE=a", "TOKEN=for-a", "OTHER=x"}, {"BASE=a", "TOKEN=later"}}
	if got := fmt.Sprint(Borrow(s, config.Env{"BASE=a"}, lenders), Borrow(s, config.Env{"BASE=a", "TOKEN=own"}, lenders)); got != "[TOKEN=for-a] []" {
		t.Error(got)
	}
}
