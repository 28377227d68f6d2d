package jobs

import (
	"bytes"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/record"
)

func TestPagesJoinIntoPlainTextWhereverTheyAreCut(t *testing.T) {
	pieces := [][2]string{
		{"a", "a"}, {"\n", "\n"}, {"\r\n", "\n"}, {"\rb", "\nb"}, {"😀", "😀"}, {"é", "é"}, {"\xffc", "\uFFFDc"}, {"\x00", "␀"}, {"\u009b", "\uFFFD"},
		{"\x1b[1;31m", ""}, {"\x1b]0;title\a", ""}, {"\x1b]8;;x\x1b\\", ""}, {"\x1b(B", ""},
	}
	dir := logDir(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		var raw, want, got string
		for _, p := range rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces") {
			raw, want = raw+p[0], want+p[1]
		}
		var w logWriter
		w.moveTo(dir)
		defer w.close()
		out := record.JobOutput{Job: record.Job{Status: record.JobRunning}}
		for raw != "" || out.More {
			n := min(len(raw), rapid.IntRange(1, 40).Draw(t, "written"))
			_, _ = w.Write([]byte(raw[:n]))
			var err error
			if out, err = dir.read(out.Job, out.Cursor, rapid.IntRange(16, 40).Draw(t, "read")); err != nil {
				t.Fatal(err)
			}
			raw, got = raw[n:], got+out.Text
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestS4ACursorOutlastsDroppedOutput(t *testing.T) {
	var w logWriter
	dir, line := logDir(t.TempDir()), []byte("123456789\n")
	for _, lines := range []int{1, 100_000, 3, 20_000, 20_000, 20_000} {
		if _, _ = w.Write(bytes.Repeat(line, lines)); len(w.held) > 2*heldBytes {
			t.Fatalf("%d bytes are held", len(w.held))
		}
	}
	w.moveTo(dir)
	_, _ = w.Write(bytes.Repeat(line, 700_000))
	w.close()

	var kept int
	out := record.JobOutput{More: true}
	for out.More {
		var err error
		if out, err = dir.read(record.Job{}, out.Cursor, pageBytes); err != nil {
			t.Fatal(err)
		}
		kept += len(out.Text)
		if at := (int(out.Cursor) - len(out.Text)) % len(line); !strings.HasPrefix(out.Text, string(line[at:])) {
			t.Fatalf("the page that ends at %d starts %.10q", out.Cursor, out.Text)
		}
	}
	if out.Cursor != 8_600_040 || kept < segmentBytes || kept > 2*segmentBytes {
		t.Errorf("%d bytes are kept, up to %d", kept, out.Cursor)
	}
}
