package theme

import (
	"testing"

	"github.com/charmbracelet/colorprofile"
)

func TestChangedLinesAreRedAndGreenIn256Colours(t *testing.T) {
	for _, dark := range []bool{true, false} {
		th := New(dark, true).Fit(colorprofile.ANSI256)
		r, g, b, _ := colorprofile.ANSI256.Convert(th.RemovedLine.GetBackground()).RGBA()
		r2, g2, b2, _ := colorprofile.ANSI256.Convert(th.AddedLine.GetBackground()).RGBA()
		if r <= g || r != g2 || g != r2 || b != b2 {
			t.Errorf("dark %v: removed is %x %x %x, and added %x %x %x", dark, r, g, b, r2, g2, b2)
		}
	}
}
