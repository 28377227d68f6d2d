package coding_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/model/scripted"
)

func TestPromptHoldsEachGuidanceOnceWithItsOrigin(t *testing.T) {
	a := newAgent(t, coding.Config{Append: "Speak French.", UserGuidance: []coding.Guidance{{Origin: "/u/AGENTS.md", Text: "\uFEFFmy\r\nrule\r\n"}, {Origin: "/u/CLAUDE.md", Text: "my\nrule"}}})
	a.Put("../.git/HEAD", "", "../AGENTS.md", "top rule </guidance>", "AGENTS.md", "root rule")
	a.Link("CLAUDE.md", "AGENTS.md")
	_, notes := a.run()
	a.equal(notes, "")
	a.count(a.last.System, map[string]int{
		"You are Heddle": 1, "Speak French.": 1, "2030-01-31": 1, "root rule": 1, "</guidance>": 3, "CLAUDE.md": 0,
		"<guidance origin=\"/u/AGENTS.md\">\nmy\nrule\n":                 1,
		"<guidance origin=\"" + a.Path("../AGENTS.md") + "\">\ntop rule": 1,
	})
}

func TestPromptCanBeReplaced(t *testing.T) {
	a := newAgent(t, coding.Config{Prompt: "You review code."})
	a.run()
	a.count(a.last.System, map[string]int{"You are Heddle": 0, "You review code.": 1, a.Config.Root: 1})
}

func TestGuidanceIsBoundedAsAWhole(t *testing.T) {
	var user []coding.Guidance
	for _, c := range "abcdef" {
		user = append(user, coding.Guidance{Origin: string(c), Text: strings.Repeat(string(c), 1<<20)})
	}
	a := newAgent(t, coding.Config{UserGuidance: user})
	if a.run(); len(a.last.System) > 100<<10 || !strings.Contains(a.last.System, "origin=\"f\">\n[left out") {
		t.Errorf("a prompt of %d bytes", len(a.last.System))
	}
}

func TestH3NewsComesAsNotesAndThePromptStays(t *testing.T) {
	a := newAgent(t, coding.Config{})
	a.Put("AGENTS.md", "old rule")
	a.run()
	system := a.last.System
	expect := func(want map[string]int) {
		t.Helper()
		_, notes := a.run()
		a.count(notes, want)
		a.restart()
		_, notes = a.run()
		a.equal(notes, "")
		a.equal(a.last.System, system)
	}

	a.today = a.today.Add(time.Minute)
	expect(map[string]int{"2030-02-01": 1, "rule": 0})
	a.Put("AGENTS.md", "new rule")
	expect(map[string]int{"new rule": 1, "2030": 0})
	a.Must(os.Remove(a.Path("AGENTS.md")))
	expect(map[string]int{"Disregard the guidance in " + a.Path("AGENTS.md"): 1})
	a.config.Append = "Speak French."
	a.restart()
	expect(map[string]int{"Speak French.": 1})
}

func TestNestedGuidanceComesOnceWhenFirstRelevant(t *testing.T) {
	a := newAgent(t, coding.Config{})
	a.Put("AGENTS.md", "root rule", "a/AGENTS.md", "rule A", "a/CLAUDE.md", "rule A", "a/b/AGENTS.md", "rule B", "a/b/f", "", "a/b/g", "",
		"c/AGENTS.md", "rule A", "d/AGENTS.md", "root rule")
	touch := func(turn scripted.Turn) string {
		_, notes := a.run(turn)
		return notes
	}
	read := scripted.Call("fs_read", args{"path": "a/b/f"})

	a.equal(touch(scripted.Call("glob", args{"pattern": "*"})), "")
	a.count(touch(read.And("fs_read", args{"path": "a/b/g"})), map[string]int{"rule A": 1, "rule B": 1, "root rule": 0, a.Path("a/b/AGENTS.md"): 1})
	a.restart()
	a.equal(touch(read), "")
	a.count(touch(scripted.Call("fs_write", args{"path": "c/new", "content": ""})), map[string]int{"rule A": 0, "a/AGENTS.md also applies under c": 1})
	a.equal(touch(scripted.Call("grep", args{"pattern": "x", "path": "d"})), "")

	a.Put("a/b/AGENTS.md", "rule C")
	a.count(touch(read), map[string]int{"rule A": 0, "rule C": 1})

	a.config.Disable = []string{"todo"} // pins anew, after which earlier notes may be gone
	a.restart()
	a.count(touch(read), map[string]int{"rule A": 1, "rule C": 1})
}

func TestDisabledToolsAreNeverMentioned(t *testing.T) {
	sets := [][]string{nil, coding.ToolNames()}
	for _, name := range coding.ToolNames() {
		sets = append(sets, []string{name})
	}
	for _, disabled := range sets {
		a := newAgent(t, coding.Config{Disable: disabled})
		a.run()
		told := a.last.System
		for _, offered := range a.last.Tools {
			told += "\n" + offered.Name + " " + offered.Description
		}
		for _, name := range coding.ToolNames() {
			if strings.Contains(told, name) == slices.Contains(disabled, name) {
				t.Errorf("with %q disabled, %s is wrongly in or out of:\n%s", disabled, name, told)
			}
		}
		a.count(told, map[string]int{"<!--": 0})
		if slices.Contains(disabled, "bash") {
			a.count(told, map[string]int{"Commands run": 0, "linters": 0, "You cannot run commands": 1})
		}
	}
}
