package workspacetest

import (
	"fmt"
	"os/exec"
	"strings"

	"github.com/heddle-agent/heddle/workspace"
)

func searchTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"GrepFiltersAndGivesContext":     grepFiltersAndGivesContext,
		"GrepCountsLinesInALargeFile":    grepCountsLinesInALargeFile,
		"S4GrepShowsPartOfAHugeLine":     grepShowsPartOfAHugeLine,
		"SearchesKeepTheFirstResults":    searchesKeepTheFirstResults,
		"GlobPatterns":                   globPatterns,
		"GlobsFindNamesWithBrackets":     globsFindNamesWithBrackets,
		"IgnoreRulesComeFromEverySource": ignoreRulesComeFromEverySource,
	}
}

// git runs git in the project, as a person would.
func (p *Project) git(args ...string) {
	p.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = p.Config.Root, p.Config.Environ
	if cmd.Err != nil {
		p.Skip(cmd.Err)
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("git %v: %v: %s", args, err, output)
	}
}

func (p *Project) grep(request workspace.Grep) (lines []string) {
	p.Helper()
	matches, err := p.Grep(p.Context(), request)
	p.Must(err)
	for _, file := range matches.Files {
		for _, line := range file.Lines {
			mark := map[bool]string{true: ":", false: "-"}[line.Match]
			lines = append(lines, fmt.Sprint(p.Info().Rel(file.Path), ":", line.Number, mark, line.Text))
		}
	}
	return more(lines, matches.More)
}

func (p *Project) glob(pattern, path string) (paths []string) {
	p.Helper()
	files, err := p.Glob(p.Context(), workspace.Glob{Pattern: pattern, Path: path})
	p.Must(err)
	for _, path := range files.Paths {
		paths = append(paths, p.Info().Rel(path))
	}
	return more(paths, files.More)
}

func more(results []string, more bool) []string {
	if more {
		return append(results, "more")
	}
	return results
}

func grepFiltersAndGivesContext(p *Project) {
	p.Put("a.go", "1\n2\nhit\n4\nhit\n6\n7\n8\nhit", "src/b.go", "HIT\n", "src/b_test.go", "hit\n", "src/c.txt", "hit\n")
	p.equal(p.grep(workspace.Grep{Pattern: "hit", Path: "a.go", Context: 1}),
		"a.go:2-2", "a.go:3:hit", "a.go:4-4", "a.go:5:hit", "a.go:6-6", "a.go:8-8", "a.go:9:hit")
	p.equal(p.grep(workspace.Grep{Pattern: "(?i)hit", Path: "src", Globs: []string{"*.go", "!*_test.go"}}), "src/b.go:1:HIT")
	p.equal(p.grep(workspace.Grep{Pattern: "hit", Path: "src", Globs: []string{"src/**/*.{txt,md}"}}), "src/c.txt:1:hit")
	p.equal(p.grep(workspace.Grep{Pattern: "^[H7]", Globs: []string{"!src"}}), "a.go:7:7")
	_, err := p.Grep(p.Context(), workspace.Grep{Pattern: "f("})
	p.fails(err, "backslash")
}

func grepCountsLinesInALargeFile(p *Project) {
	var file strings.Builder
	var want []string
	for n := 1; n <= 100_000; n++ {
		if fmt.Fprintf(&file, "line %d\r\n", n); n%1000 == 777 {
			want = append(want, fmt.Sprintf("file:%d:line %d", n, n))
		}
	}
	p.Put("file", file.String())
	p.equal(p.grep(workspace.Grep{Pattern: "777$"}), want...)
}

func grepShowsPartOfAHugeLine(p *Project) {
	pad := strings.Repeat("🧵", 200_000)
	p.Put("min.js", pad+"\n"+pad+"needle"+pad+"\nneedle\n")
	got := p.grep(workspace.Grep{Pattern: "needle", Context: 1})
	all := strings.Join(got, "\n")
	if len(got) != 3 || len(all) > 1200 || !strings.Contains(got[1], "🧵needle🧵") || got[2] != "min.js:3:needle" ||
		strings.Count(all, "left out") != 3 || strings.Contains(all, "\uFFFD") {
		p.Errorf("got %.2000q", got)
	}
}

func searchesKeepTheFirstResults(p *Project) {
	var paths, lines []string
	for i := range 600 {
		path := fmt.Sprintf("d%02d/f%d", i/10, i%10)
		p.Put(path, "hit\n")
		paths, lines = append(paths, path), append(lines, path+":1:hit")
	}
	for range 5 {
		p.equal(p.glob("*", ""), append(paths[:500:500], "more")...)
		p.equal(p.grep(workspace.Grep{Pattern: "hit"}), append(lines[:200:200], "more")...)
	}
	p.equal(p.grep(workspace.Grep{Pattern: "hit", Globs: []string{"d[01]?/*"}}), lines[:200]...)
}

func globPatterns(p *Project) {
	p.Put("a.go", "", ".github/ci.yml", "", "src/b.go", "", "src/x/c.go", "", "src/x/d.md", "", "app/[id]/page.ts", "")
	for pattern, want := range map[string]string{
		"*.go":                 "a.go src/b.go src/x/c.go",
		"./*.go":               "a.go",
		"src/*.go":             "src/b.go",
		"*/*.go":               "src/b.go",
		"**/*.{md,yml}":        ".github/ci.yml src/x/d.md",
		"{src/x,.}/*.md":       "src/x/d.md",
		"src/x/":               "src/x/c.go src/x/d.md",
		`app/\[id\]/*`:         "app/[id]/page.ts",
		"missing/*":            "",
		p.Path("src/**/?.go"):  "src/b.go src/x/c.go",
		"~/src/project/src/b*": "src/b.go",
	} {
		if got := strings.Join(p.glob(pattern, ""), " "); got != want {
			p.Errorf("%s: got %s; want %s", pattern, got, want)
		}
	}
	p.equal(p.glob("x/*.go", "src"), "src/x/c.go")
	_, err := p.Glob(p.Context(), workspace.Glob{Pattern: "[a"})
	p.fails(err, "malformed")
}

func globsFindNamesWithBrackets(p *Project) {
	const page, rest, file, template = "app/[id]/page.ts", "app/(shop)/[[...my-slug]]/page.js", "pages/[id].tsx", "{{name}}/setup.py"
	p.Put(page, "hit", rest, "hit", file, "hit", template, "hit")
	for pattern, want := range map[string]string{
		"app/[id]/*": page, "app/[id]/": page, page: page, "**/[id]/*.[jt]s": page, "{app,src}/[id]/*.{ts,js}": page,
		"app/(shop)/[[...my-slug]]/*": rest, "[id].tsx": file, "pages/[id].*": file, "{{name}}/*.{py,md}": template,
	} {
		p.equal(p.glob(pattern, ""), want)
		p.equal(p.grep(workspace.Grep{Pattern: "hit", Globs: []string{pattern}}), want+":1:hit")
	}
	p.equal(p.grep(workspace.Grep{Pattern: "hit", Path: "app", Globs: []string{"![id]"}}), rest+":1:hit")
}

func ignoreRulesComeFromEverySource(p *Project) {
	p.git("init", "-q", "..")
	p.Put("~/.config/git/ignore", "*.user\n", "../.git/info/exclude", "*.local\n", "../.gitignore", "\uFEFF*.log\r\ndeps/\r\n",
		"a/.gitignore", "!keep.log\n.gitignore\n", "a/keep.log", "", "a/x.log", "", "a/x.user", "", "a/x.local", "", "a/x.mine", "", "deps/x/dep.log", "")
	p.equal(p.glob("*", ""), "a/keep.log", "a/x.mine")
	p.equal(p.glob("*", "a"), "a/keep.log", "a/x.mine")
	p.equal(p.glob("*", "deps/x"), "deps/x/dep.log")

	p.Put("~/.gitconfig", "[include]\npath = .gitconfig.d\n", "~/wrong", "[core]\nexcludesFile =",
		"~/.gitconfig.d", "[includeIf \"gitdir:~/src/\"]\npath = right\n[includeIf \"gitdir:work/\"]\npath = wrong\n",
		"~/right", "[Core] ; mine\r\n\tExcludesFile = \"~/my ignores\" # why\r\n", "~/my ignores", "*.mine\n")
	p.equal(p.glob("*", ""), "a/keep.log", "a/x.user")

	p.git("init", "-q", "nested")
	p.Put("nested/x.log", "", "nested/x.mine", "")
	p.equal(p.glob("x.*", ""), "a/x.user", "nested/x.log")

	p.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "first")
	p.git("worktree", "add", "-q", "linked")
	p.Put("linked/x.local", "", "linked/x.log", "")
	p.equal(p.glob("*", "linked"), "linked/x.log")
}
