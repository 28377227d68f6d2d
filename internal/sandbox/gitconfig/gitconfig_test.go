package gitconfig

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// byGit returns what git itself makes of a file.
func byGit(text string) (string, error) {
	cmd := exec.Command("git", "config", "--file", "-", "--list", "--null")
	cmd.Dir, cmd.Env, cmd.Stdin = "/", []string{}, strings.NewReader(text)
	out, err := cmd.Output()
	return string(out), err
}

func listed(entries []Entry) string {
	var b strings.Builder
	for _, e := range entries {
		b.WriteString(strings.Join(slices.DeleteFunc([]string{e.Section, e.Subsection, e.Key}, func(s string) bool { return s == "" }), "."))
		if !e.Bare {
			b.WriteString("\n" + e.Value)
		}
		b.WriteByte(0)
	}
	return b.String()
}

func TestParseAndFormatAgreeWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	value := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", " ", `"b #;c "`, `""`, `\"`, `\\`, `\n`, "\\\n", "\\\r\n", "# x\\", ";", "[x]", "="}), 0, 5)
	line := rapid.Custom(func(t *rapid.T) string {
		start := rapid.SampledFrom([]string{"", "", " \t", "[Core]", `[remote "A\"b.c"] `, "[old.Style]", "# ", ";"}).Draw(t, "start")
		setting := rapid.SampledFrom([]string{"", "bare", "hooksPath=", "a-1 = ", "B\t=\t"}).Draw(t, "setting")
		if strings.Contains(setting, "=") {
			setting += strings.Join(value.Draw(t, "value"), "")
		}
		return start + setting + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		text := "[first]\n" + strings.Join(rapid.SliceOfN(line, 0, 6).Draw(t, "lines"), "")
		want, gitErr := byGit(text)
		if gitErr != nil {
			t.Skip("git refuses it")
		}
		entries, err := Parse("\ufeff" + text)
		if err != nil || listed(entries) != want {
			t.Fatalf("Parse: %q, %v; git: %q", listed(entries), err, want)
		}
		if again, err := byGit(Format(entries)); again != want {
			t.Fatalf("Format: %q, %v; want %q", again, err, want)
		}
	})
}

func TestParseRefusesBrokenText(t *testing.T) {
	for _, text := range []string{"[a", `[a "b]`, "[]", "[a]\nb = \"c", "[a]\nb = \\q", "[a]\nb c", "[a]\n= c", "\x00"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) succeeded", text)
		}
	}
}

func TestInert(t *testing.T) {
	for text, want := range map[string]bool{
		"[core] bare = false": true, `[remote "o"] url = git@example.invalid:x`: true,
		"[core] fsMonitor = x": false, "[include] path = x": false, `[remote "o"] url = ext::sh`: false,
		`[remote "o"] uploadpack = x`: false, `[submodule "s"] update = !x`: false, "[unknown] key = x": false,
	} {
		if entries, err := Parse(text); err != nil || entries[0].Inert() != want {
			t.Errorf("%s: %v, %v; want inert = %v", text, entries, err, want)
		}
	}
}
