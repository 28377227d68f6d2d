package workspace_test

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-agent/heddle/workspace"
	"github.com/heddle-agent/heddle/workspace/workspacetest"
)

func ignoreFile() *rapid.Generator[string] {
	segment := rapid.SampledFrom([]string{
		"a", "b", "a", "b", "A", "*", "*", "**", "**", "***", "?", "??", "*.o", "x.o", "x*", "*x**o", "[ab]", "[!a]", "[^b-z]", "[]a]", "[a-]", "[a",
		"[[:upper:]]", "[[:bad:]]", "[[:a]", `[\]-b]`, "{a,b}", `\#c`, "#c", `\!d`, "!d", `e\ `, "e ", `\*`, `a\`, "é", "[/a]", "",
	})
	return rapid.Custom(func(t *rapid.T) string {
		one := func(label string, options ...string) string { return rapid.SampledFrom(options).Draw(t, label) }
		text, ending := one("mark", "", "", "\uFEFF"), one("ending", "\n", "\r\n")
		for range rapid.IntRange(0, 4).Draw(t, "lines") {
			text += one("prefix", "", "", "", "!", "!", "/", "!/") + strings.Join(rapid.SliceOfN(segment, 1, 3).Draw(t, "segments"), "/") +
				one("suffix", "", "", "", "/", "  ", "/ ") + ending
		}
		return text
	})
}

func TestIgnoresWhatGitIgnores(t *testing.T) {
	p := workspacetest.NewProject(t, workspacetest.OpenLocal)
	git := func(input string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env, cmd.Stdin = p.Config.Root, p.Config.Environ, strings.NewReader(input)
		output, err := cmd.Output()
		if cmd.ProcessState == nil {
			t.Skip(err)
		} else if cmd.ProcessState.ExitCode() > 1 {
			t.Fatal(err)
		}
		return string(output)
	}
	git("", "init", "-q")
	dirs := []string{".", "a", "b", "a/a", "a/b", "b/a", "a/b/a"}
	files := []string{"a/a/a", "a/a/b", "b/b", "a/b/b", "a/b/a/a"}
	for _, dir := range dirs {
		for _, name := range []string{"x.o", "X.O", "C", "#c", "!d", "e ", "e", "*", "é", "]", "-", "{a,b}", ".gitignore"} {
			files = append(files, path.Join(dir, name))
		}
	}
	slices.Sort(files)
	for _, file := range files {
		p.Put(file, "")
	}
	if _, err := os.Stat(p.Path("c")); err == nil {
		t.Skip("the file system ignores case")
	}

	rapid.Check(t, func(t *rapid.T) {
		for _, name := range []string{"~/.config/git/ignore", ".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"} {
			p.Put(name, ignoreFile().Draw(t, name))
		}
		p.Put(".git/config", "[core]\nignoreCase = "+strconv.FormatBool(rapid.Bool().Draw(t, "ignoreCase")))
		ignored := strings.Split(git(strings.Join(slices.Concat(files, dirs[1:]), "\x00"), "check-ignore", "-z", "--stdin"), "\x00")

		for _, dir := range dirs {
			if slices.Contains(ignored, dir) {
				continue // asking for it by name shows what it holds
			}
			var want []string
			for _, file := range files {
				if (dir == "." || strings.HasPrefix(file, dir+"/")) && !slices.Contains(ignored, file) {
					want = append(want, p.Path(file))
				}
			}
			got, err := p.Glob(p.Context(), workspace.Glob{Pattern: "*", Path: dir})
			if err != nil || !slices.Equal(got.Paths, want) {
				extra := slices.DeleteFunc(slices.Clone(got.Paths), func(s string) bool { return slices.Contains(want, s) })
				lacking := slices.DeleteFunc(want, func(s string) bool { return slices.Contains(got.Paths, s) })
				t.Fatalf("from %s: git ignores %q and keeps %q; %v", dir, extra, lacking, err)
			}
		}
	})
}
