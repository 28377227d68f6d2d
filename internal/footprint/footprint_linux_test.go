package footprint_test

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/footprint"
	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

func entry(span, access, inode string, anonymous, swap int) string {
	return fmt.Sprintf("%s %s 00000000 fe:00 %s     /a b-c\nRss:   64 kB\nAnonymous:   %d kB\nSwap:   %d kB\nVmFlags: rd mr mw me\n", span, access, inode, anonymous, swap)
}

func TestOnlyTheProgramsUnchangedPagesAreChosen(t *testing.T) {
	code := entry("1000-2000", "r-xp", "7", 0, 0)
	for name, c := range map[string]struct {
		smaps string
		want  int
	}{
		"code and constants": {code + entry("2000-3000", "r--p", "7", 0, 0), 2},
		"writable":           {code + entry("2000-3000", "rw-p", "7", 0, 0), 1},
		"relocated":          {code + entry("2000-3000", "r--p", "7", 4, 0), 1},
		"relocated, in swap": {code + entry("2000-3000", "r--p", "7", 0, 4), 1},
		"another file":       {code + entry("2000-3000", "r--p", "8", 0, 0), 1},
		"cut short":          {code + entry("2000-3000", "r--p", "7", 0, 0)[:70], 1},
		"a breakpoint":       {entry("1000-2000", "r-xp", "7", 4, 0), 0},
		"unpacked":           {entry("1000-2000", "r-xp", "0", 0, 0), 0},
		"no /proc":           {"", 0},
	} {
		if got := footprint.Choose(c.smaps, 0x1800); len(got) != c.want || c.want > 0 && got[0] != [2]uintptr{0x1000, 0x2000} {
			t.Errorf("%s: chose %+v", name, got)
		}
	}
}

func TestReleasedPagesLeaveAndComeBack(t *testing.T) {
	code, _, _, _ := runtime.Caller(0)
	chosen := footprint.Choose(footprint.ReadMaps(), code)
	if len(chosen) == 0 {
		t.Fatal("nothing was chosen from", footprint.ReadMaps())
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Close()
	touch := func() (sum uint32) {
		for _, m := range chosen {
			content := make([]byte, m[1]-m[0])
			if _, err := memory.ReadAt(content, int64(m[0])); err != nil {
				t.Fatal(err)
			}
			sum = crc32.Update(sum, crc32.IEEETable, content)
		}
		return sum
	}
	sizes := regexp.MustCompile(`(?m)^Rss: +(\d+)`)
	resident := func() (total int) {
		for _, m := range sizes.FindAllStringSubmatch(footprint.ReadMaps(), 2) { // code and constants
			n, _ := strconv.Atoi(m[1])
			total += n
		}
		return total
	}
	sum, before := touch(), resident()
	footprint.Release()
	if after := resident(); after >= before || touch() != sum {
		t.Errorf("%d KiB became %d, or the pages changed", before, after)
	}
}

func TestTheJailsProcessesAreServedFirst(t *testing.T) {
	if footprint.JailMarker != jail.Marker || footprint.JoinMarker != jail.JoinMarker {
		t.Error("the markers are not the jail's")
	}
	probe := exec.CommandContext(t.Context(), "/proc/self/exe")
	probe.Env = []string{"GODEBUG=inittrace=1", jail.DialMarker + "=" + filepath.Join(t.TempDir(), "absent")}
	trace, _ := probe.CombinedOutput() // it fails, as nothing listens
	if !strings.Contains(string(trace), "/internal/footprint @") || strings.Contains(string(trace), "init testing @") {
		t.Errorf("the jail's init should follow this package's, and come before the rest:\n%s", trace)
	}
}
