package frontmatter

import (
	"fmt"
	"strings"
	"testing"
)

func TestFieldsAreReadHoweverTheyAreWritten(t *testing.T) {
	for fields, want := range map[string]string{
		"about: Plain\ntools: Read, Grep":                            `"Plain" ["Read" "Grep"]`,
		"About : 'It''s quoted' # why\nTOOLS:\n- Read\n- \"Grep\"":   `"It's quoted" ["Read" "Grep"]`,
		"  about: >\n    two\n    lines\n  tools: [Read, Grep]":      `"two lines" ["Read" "Grep"]`,
		"about: Use when: asked\ntools: Read Grep":                   `"Use when: asked" ["Read" "Grep"]`,
		"about: |\n  a\n  ---\n  b\n# tools: Bash\ntools:\n\t- Read": `"a\n---\nb" ["Read"]`,
		"about: [a] [b]\ntools: Bash(git add, git diff:*), mcp__*":   `"[a] [b]" ["Bash(git add, git diff:*)" "mcp__*"]`,
		"about:no space\ntools: [Read, Grep":                         `"no space" ["Read" "Grep"]`,
		"about: 007\ntools: *":                                       `"007" ["*"]`,
	} {
		d, err := Parse("\n--- \n" + fields + "\n---\n\nBody\n---\nMore\n")
		if got := fmt.Sprintf("%q %q", d.Text("about"), d.Words("tools")); err != nil || got != want || d.Body != "Body\n---\nMore" {
			t.Errorf("%q: got %s and %q, %v; want %s", fields, got, d.Body, err, want)
		}
	}
	d, _ := Parse("---\nnone: []\nblank:\nmax_turns: 3\n---")
	if d.Words("none") == nil || d.Words("blank") != nil || d.Words("absent") != nil || d.Text("maxTurns") != "3" {
		t.Errorf("got %+v", d)
	}
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "does not start",
		"---\na: b":                      "no end",
		"---\nwords\n---":                `"words" is not a field`,
		"---\ntools: a\nTools: b\n---\n": "Tools twice",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
