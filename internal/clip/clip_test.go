package clip

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestClean(t *testing.T) {
	for raw, want := range map[string]string{
		"plain\ttext\n":                        "plain\ttext\n",
		"\x1b[1;31mred\x1b[0m\x1b(B":           "red",
		"\x1b]0;title\x07a\x1b]8;;url\x1b\\b":  "ab",
		"a\x00b\xff\xfec":                      "a␀b\uFFFDc",
		"one\r\n10%\r20%":                      "one\n10%\n20%",
		"\x1b]never ends\nkept\x07":            "␛]never ends\nkept␇",
		"\u009b31m\x7f":                        "\uFFFD31m\uFFFD",
		"\x1b\x1b[0m[31mnot rebuilt by a drop": "␛[31mnot rebuilt by a drop",
	} {
		if got := Clean([]byte(raw)); got != want {
			t.Errorf("Clean(%q) = %q, want %q", raw, got, want)
		}
	}
}

// stream draws output of up to a few times the limits, and cuts it into writes.
func stream(t *rapid.T, pieces ...string) (whole []byte, writes [][]byte) {
	for range rapid.IntRange(0, 4).Draw(t, "runs") {
		unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6).Draw(t, "unit"), "")
		whole = append(whole, strings.Repeat(unit, rapid.SampledFrom([]int{1, 300, 1001, 5000, 30_000}).Draw(t, "times"))...)
	}
	size := rapid.SampledFrom([]int{7, 4093, 1 << 20}).Draw(t, "write")
	for rest := whole; len(rest) > 0; rest = rest[min(size, len(rest)):] {
		writes = append(writes, rest[:min(size, len(rest))])
	}
	return whole, writes
}

func finish(blobs string, writes ...[]byte) (text, saved string) {
	o := Output{Blobs: Blobs(blobs)}
	for _, p := range writes {
		_, _ = o.Write(p)
	}
	return o.Finish()
}

func TestH6AnyOutputIsBoundedPlainText(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		whole, writes := stream(t, "word ", "\n", "\r", "🧵", "\xff", "\x00", "\x1b[31m", "\x1b", "\xf0\x9f")
		text, saved := finish(dir, writes...)
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
			t.Fatalf("not plain text: %.200q", text)
		}
		if len(text) > MaxBytes+300 || strings.Count(text, "\n") > MaxLines+2 {
			t.Fatalf("%d bytes in %d lines", len(text), strings.Count(text, "\n"))
		}
		if blob, _ := os.ReadFile(saved); saved == "" && text != Clean(whole) || saved != "" && !bytes.Equal(blob, whole) {
			t.Fatalf("output was lost; saved in %q", saved)
		}
	})
}

func TestH6CutsFallBetweenCharactersAndAreCounted(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		whole, writes := stream(t, "a", "é", "你", "🧵", "\n")
		text, saved := finish(dir, writes...)
		if saved == "" {
			return
		}
		head, rest, _ := strings.Cut(text, "\n[… ")
		remark, tail, _ := strings.Cut(rest, " …]\n")
		var left int
		if _, err := fmt.Sscanf(remark, "%d bytes", &left); err != nil {
			t.Fatal(err)
		}
		if !bytes.HasPrefix(whole, []byte(head)) || !bytes.HasSuffix(whole, []byte(tail)) || tail == "" {
			t.Fatalf("head or tail is not the output's")
		}
		// The newline before the remark may or may not be the output's own.
		if extra := len(whole) - len(head) - len(tail) - left; left <= 0 || extra != 0 && extra != 1 {
			t.Fatalf("%d bytes, but %d + %d + %d", len(whole), len(head), left, len(tail))
		}
	})
}

func TestOutputThatCannotBeSavedIsStillShown(t *testing.T) {
	text, saved := finish(filepath.Join(os.DevNull, "blobs"), []byte(strings.Repeat("line\n", 10_000)+"last"))
	if saved != "" || !strings.Contains(text, "could not be saved") || !strings.HasSuffix(text, "last") {
		t.Errorf("saved %q, text ends %q", saved, text[len(text)-20:])
	}
}

func TestS4BlobsAreNamedByContentAndEvictedOldestFirst(t *testing.T) {
	dir := t.TempDir()
	other := filepath.Join(dir, "snapshot")
	if err := os.WriteFile(other, make([]byte, 1<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	var paths []string
	for i, c := range []byte("abcdd") {
		_, saved := finish(dir, bytes.Repeat([]byte{c}, 50_000))
		if err := os.Chtimes(saved, time.Time{}, time.Unix(int64(1000+i), 0)); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, saved)
	}
	if paths[3] != paths[4] {
		t.Errorf("equal output was saved twice: %v", paths)
	}
	expect := func(gone int) {
		t.Helper()
		for i, path := range append(paths[:4:4], other) {
			if _, err := os.Stat(path); (err != nil) != (i < gone) {
				t.Errorf("with %d evicted, file %d: %v", gone, i, err)
			}
		}
	}
	Blobs(dir).evict(150_000, 10)
	expect(1)
	Blobs(dir).evict(150_000, 1)
	expect(3)
}

func TestLiveTextDoesNotDependOnWhereWritesEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SampledFrom([]string{"a", "🧵", "\r\n", "\n", "\x1b[1;31m", "\x1b]0;t\x1b\\", "\x00"})
		whole := []byte(strings.Join(rapid.SliceOfN(pieces, 0, 30).Draw(t, "output"), ""))
		var got strings.Builder
		live := Live{Show: func(text string) { got.WriteString(text) }}
		for rest := whole; len(rest) > 0; {
			n := rapid.IntRange(1, min(5, len(rest))).Draw(t, "write")
			_, _ = live.Write(rest[:n])
			rest = rest[n:]
		}
		if got.String() != Clean(whole) {
			t.Fatalf("got %q, want %q", got.String(), Clean(whole))
		}
	})
}

func TestAround(t *testing.T) {
	line := []byte(strings.Repeat("é", 500) + "needle" + strings.Repeat("🧵", 500))
	got := Around(line, 1000, 101)
	if !strings.Contains(got, "éneedle🧵") || strings.Count(got, "left out") != 2 || strings.ContainsRune(got, utf8.RuneError) || len(got) > 200 {
		t.Errorf("got %q", got)
	}
	if got := Around([]byte("short"), 4, 100); got != "short" {
		t.Errorf("got %q", got)
	}
}
