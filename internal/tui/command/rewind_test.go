package command

import (
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/protocol"
)

func TestRewindDiffAndUndo(t *testing.T) {
	w := newWorld(t)
	prompt := bash("echo new > README.md")
	w.ask("hello", prompt)
	w.has(w.run("/diff").Page.Text, "modify README.md", "-# A project", "+new")

	page := w.run("/rewind")
	w.has(page.Page.Text, "> "+prompt, "modify README.md", "+# A project")
	w.is(keys(page)+w.read("README.md"), "rcfbnew\n")
	w.is(w.press(page, "r").Draft, prompt)
	w.is(w.read("README.md")+w.run("/copy").Copy, "# A project\nre hello")

	w.has(w.press(w.run("/undo"), "r").Notice, "the rewind is undone")
	w.is(w.read("README.md")+w.run("/copy").Copy, "new\nDone.")

	w.is(w.press(w.run("/rewind"), "f").Draft, "")
	w.is(w.read("README.md")+w.run("/copy").Copy, "# A project\nDone.")
	w.press(w.run("/undo"), "r")
	w.is(w.press(w.run("/rewind"), "c").Draft, prompt)
	w.is(w.read("README.md")+w.run("/copy").Copy, "new\nre hello")

	w.has(w.run("/rewind 0").Page.Text, "the start")
	w.refuses("/rewind -1", "not the number")
	w.refuses("/rewind 999", "999")
}

func TestARewindDoesOnlyWhatWasShown(t *testing.T) {
	w := newWorld(t)
	w.ask(bash("echo new > README.md; echo x > made"))
	page := w.run("/rewind")
	w.write("README.md", "mine \x1b[2J\n")
	_, err := w.try(page, "r")
	w.has(err, "changed since the preview")
	w.is(w.read("made"), "x\n")

	page = w.run("/rewind")
	w.has(page.Page.Text, "keep   README.md (conflict")
	forced := w.press(page, "o")
	w.has(forced.Page.Text, "conflict, forced", "-mine")
	w.has(w.press(page, "r").Notice, "left alone")
	w.is(w.read("README.md")+w.read("made"), "mine \x1b[2J\n")
	w.press(w.run("/undo"), "r")
	w.press(w.press(w.run("/rewind"), "o"), "r")
	w.is(w.read("README.md")+w.read("made"), "# A project\n")
}

func TestARunStandsInTheWayOfARewindButNotOfAFork(t *testing.T) {
	w := newWorld(t)
	w.ask("hello")
	w.asking("true")
	page := w.run("/rewind")
	w.has(page.Page.Text, "cannot rewind")
	w.is(keys(page), "b")
	w.is(w.press(page, "b").Draft, bash("true"))
}

func TestTheTreeHasEveryBranch(t *testing.T) {
	w := newWorld(t)
	back := func(label string) { w.press(w.choose(w.run("/tree"), label), "r") }
	w.ask("one\x1b", "two", bash("echo 3 > three"))
	back("bash")
	w.ask("four")
	back("two")
	w.is(labels(w.run("/tree")), strings.Join([]string{
		"one␛",
		"├ two",
		"│ ├ " + bash("echo 3 > three"),
		"│ │ ↳ Done.",
		"│ four",
		"│ ↳ re four",
		"you are here",
	}, "\n"))

	w.ask("five")
	back("↳ Done.")
	w.is(w.read("three"), "3\n")
	w.is(labels(w.run("/tree")), strings.Join([]string{
		"one␛",
		"├ five",
		"│ ↳ re five",
		"two",
		"├ four",
		"│ ↳ re four",
		bash("echo 3 > three"),
		"you are here",
	}, "\n"))
	back("one")
	w.has(labels(w.run("/tree")), "├ one␛\n", "\nyou are here")
}

func TestForks(t *testing.T) {
	w := newWorld(t)
	w.ask("one", "two")
	tree, whole := w.run("/tree"), w.run("/fork")
	start, middle, end := w.press(w.choose(tree, "one"), "b"), w.press(w.choose(tree, "two"), "b"), w.press(w.choose(tree, "here"), "b")
	w.is(start.New && start.Draft == "one" && middle.Draft == "two", true)
	w.is(len(do(w, protocol.SessionList, protocol.ListRequest{})), 4)
	for id, want := range map[string]string{whole.Session: "one\ntwo\n", middle.Session: "one\n", end.Session: "one\ntwo\n", w.env.Session: "one\ntwo\n"} {
		w.env.Session = id
		w.is(labels(w.run("/tree")), want+"you are here")
	}
}
