package workspacetest

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/heddle-agent/heddle/workspace"
)

func changeTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"F1F2EditKeepsOtherBytes":      editKeepsOtherBytes,
		"F3StalenessIsJudgedByContent": stalenessIsJudgedByContent,
		"EditsApplyAllOrNone":          editsApplyAllOrNone,
		"ModeOwnerAndLinksSurvive":     modeOwnerAndLinksSurvive,
		"OnlyFilesAreWritten":          onlyFilesAreWritten,
		"ConcurrentChangesLoseNothing": concurrentChangesLoseNothing,
		"ALargeChangeHasABoundedDiff":  largeChangeHasABoundedDiff,
	}
}

func (p *Project) write(path, content string, seen workspace.Digest) (workspace.Change, error) {
	return p.Write(p.Context(), workspace.Write{Key: p.key(), Path: path, Content: content, Seen: seen})
}

// edit makes replacements, given as pairs of old and new.
func (p *Project) edit(path string, seen workspace.Digest, pairs ...string) (workspace.Change, error) {
	request := workspace.Edit{Key: p.key(), Path: path, Seen: seen}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		request.Replacements = append(request.Replacements, workspace.Replacement{Old: pairs[0], New: pairs[1]})
	}
	return p.Edit(p.Context(), request)
}

func (p *Project) digest(path string) workspace.Digest {
	return p.read(workspace.Read{Path: path, Limit: 1}).Digest
}

func (p *Project) stale(err error, changed bool) {
	p.Helper()
	if stale, ok := errors.AsType[*workspace.StaleError](err); !ok || stale.Changed != changed {
		p.Errorf("got %v; want a StaleError with Changed %v", err, changed)
	}
}

func editKeepsOtherBytes(p *Project) {
	for file, want := range map[string]string{
		"caf\xe9\na=1\n":                "caf\xe9\na=2\nb\n",
		"\uFEFFa=1\r\n":                 "\uFEFFa=2\r\nb\r\n",
		"\xff\xfea\x00=\x001\x00\n\x00": "\xff\xfea\x00=\x002\x00\n\x00b\x00\n\x00",
	} {
		p.Put("file", file)
		change, err := p.edit("file", p.digest("file"), "=1\n", "=2\nb\n")
		p.Must(err)
		p.Holds("file", want)
		if change.After != p.digest("file") || !strings.Contains(change.Diff, "-a=1\n+a=2\n+b\n") {
			p.Errorf("%+v", change)
		}
	}
}

func stalenessIsJudgedByContent(p *Project) {
	p.Put("file", "x = 1\ny\n")
	_, err := p.write("file", "blind", "")
	p.stale(err, false)

	seen := p.digest("file")
	p.Must(os.Remove(p.Path("file")))
	p.Put("file", "x = 1\ny\n")
	change, err := p.write("file", "x = 1\nz\n", seen)
	p.Must(err)

	// The same size and time, with other bytes.
	info, err := os.Stat(p.Path("file"))
	p.Must(err)
	p.Put("file", "x = 10\nz")
	p.Must(os.Chtimes(p.Path("file"), info.ModTime(), info.ModTime()))
	_, err = p.write("file", "mine", change.After)
	p.stale(err, true)
	_, err = p.edit("file", change.After, "x = 1", "x = 2")
	p.stale(err, true)
	_, err = p.edit("file", change.After, "z", "w")
	p.Must(err)
	p.Holds("file", "x = 10\nw")
}

func editsApplyAllOrNone(p *Project) {
	p.Put("file", "a\nb\nb\n\tc\n")
	_, err := p.edit("file", p.digest("file"), "a", "x", "b", "y", "c", "z")
	p.fails(err, `edit 2 of 3 matches 2 places in file (lines 2, 3); add context, or set "all". Nothing was changed.`)
	_, err = p.edit("file", p.digest("file"), "a", "x", "    c", "z")
	p.fails(err, "copy it exactly:\n4\t\tc")
	p.Holds("file", "a\nb\nb\n\tc\n")
	_, err = p.edit("file", p.digest("file"), "a", "x", "x\nb", "y")
	p.Must(err)
	p.Holds("file", "y\nb\n\tc\n")
}

func modeOwnerAndLinksSurvive(p *Project) {
	p.Put("dir/script", "old")
	p.Link("link", "dir/script")
	p.Link("dangling", "dir/new")
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
		p.Must(os.Chown(p.Path("link"), owner, owner))
	}
	p.Must(os.Chmod(p.Path("link"), 0o745))

	change, err := p.write("link", "new", p.digest("link"))
	p.Must(err)
	p.Holds("dir/script", "new")
	info, err := os.Lstat(p.Path("dir/script"))
	if p.Must(err); info.Mode() != 0o745 || int(info.Sys().(*syscall.Stat_t).Uid) != owner || change.Path != p.Path("dir/script") {
		p.Errorf("%s has mode %v and %+v", change.Path, info.Mode(), info.Sys())
	}
	_, err = p.write("dangling", "made", "")
	p.Must(err)
	p.Holds("dir/new", "made")
	p.equal(p.read(workspace.Read{Path: "dir"}).Lines, "new", "script")
}

func onlyFilesAreWritten(p *Project) {
	p.Put("dir/locked", "old")
	p.Must(os.Chmod(p.Path("dir/locked"), 0o444))
	p.Must(syscall.Mkfifo(p.Path("pipe"), 0o644))
	for path, want := range map[string]string{"dir": "directory", "new/": "directory", "pipe": "pipe", "dir/locked": "read-only", "dir/locked/x": "not a directory"} {
		_, err := p.write(path, "new", p.digest("dir/locked"))
		p.fails(err, want)
	}
	_, err := p.edit("new/file", "", "a", "b")
	p.fails(err, "does not exist")
	p.Lacks("new")
	p.Holds("dir/locked", "old")
}

func concurrentChangesLoseNothing(p *Project) {
	const writers = 16
	p.Put("file", "end\n")
	p.Link("link", "file")
	var group sync.WaitGroup
	created := make(chan string, writers)
	for i := range writers {
		group.Go(func() {
			if _, err := p.edit([]string{"file", "link"}[i%2], "", "end", fmt.Sprintf("%d\nend", i)); err != nil {
				p.Error(err)
			}
			if _, err := p.write("new", fmt.Sprint(i), ""); err == nil {
				created <- fmt.Sprint(i)
			}
		})
	}
	group.Wait()
	if total := p.read(workspace.Read{Path: "file"}).Total; total != writers+1 || len(created) != 1 {
		p.Fatalf("%d lines, and %d created the file", total, len(created))
	}
	p.Holds("new", <-created)
}

func largeChangeHasABoundedDiff(p *Project) {
	change, err := p.write("file", strings.Repeat("\x1b[2J🧵\n", 50_000), "")
	if p.Must(err); len(change.Diff) > 17_000 || strings.Contains(change.Diff, "\x1b") || !strings.Contains(change.Diff, "left out") {
		p.Errorf("a diff of %d bytes", len(change.Diff))
	}
}
