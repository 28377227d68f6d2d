package config

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func parseTables(text, project string) (Config, error) {
	return Parse(File{"c.toml", text}, Known{Home: "/home/u", Project: project, Timing: func(t record.Timing) (string, error) {
		if t.Cron == "bad" {
			return "cron", errors.New("bad cron")
		}
		return "", nil
	}})
}

func TestAFaultInAnArrayOfTablesHasTheLineOfItsOwn(t *testing.T) {
	const rule, schedule = "[[rule]]\nname = 'a'\ntriggers = ['x']\ntext = 't'\n", "[[schedule]]\nname = 'a'\ntext = 't'\ncron = 'good'\n"
	for text, want := range map[string]string{
		rule + strings.ReplaceAll(rule, "'a'", "' A '"):                   `c.toml:6: another [[rule]] is named "a"`,
		rule + "[[rule]]\nname = 'b'\ntext = 't'\n" + schedule:            "c.toml:5: a [[rule]] needs 1 to 32 triggers",
		rule + "[[rule]]\nname = 'b'\ntext = 't'\ntriggers = [' ']\n":     "c.toml:8: a trigger is",
		rule + "[[rule]]\nname = '2'\ntext = 't'\ntriggers = ['x']\n":     "c.toml:6: a [[rule]] needs a name",
		"\nrule = [{name = 'a', triggers = ['x']}, {name = 'b'}]":         "c.toml:2: a [[rule]] needs a text",
		schedule + "[[schedule]]\nname = 'b'\ntext = 't'\ncron = 'bad'\n": "c.toml:8: bad cron",
		schedule + "dir = '/elsewhere'\n":                                 "c.toml:5: a project's schedule runs in the project",
		strings.Repeat(rule, maxRules+1):                                  "c.toml:1: a file has at most 100",
		"[schedules]\nmodel = 'yes'\n":                                    "c.toml:2: schedules.model cannot be",
	} {
		if _, err := parseTables(text, "/p"); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%.200s: got %v, want %s", text, err, want)
		}
	}
	if _, err := parseTables(schedule, ""); !strings.Contains(fmt.Sprint(err), "must say where it runs") {
		t.Errorf("with no dir: %v", err)
	}
}

func TestAProjectAddsToItsUsersRulesAndSchedules(t *testing.T) {
	const both = "[[rule]]\nname = 'a'\ntriggers = ['x']\ntext = 't'\n[[schedule]]\nname = 'a'\ntext = 't'\nat = 2030-05-17 09:00:00\nuntil = 2030-05-18\n"
	user, err := parseTables(both+"dir = '~/app'\n[schedules]\nmodel = 'Remind'\n", "")
	project, err2 := parseTables(both+"[schedules]\nmodel = 'wake'\n", "/p")
	if err = errors.Join(err, err2); err != nil {
		t.Fatal(err)
	}
	c := user.Over(project)
	got := fmt.Sprint(c.Rules, c.Schedules[0].Dir, " ", c.Schedules[1].Dir, c.Schedules[1].Timing(), c.Scheduling, Config{}.Over(project).Scheduling)
	if want := "[{a [x] t} {a (project) [x] t}]/home/u/app /p{  2030-05-17T09:00:00   2030-05-18} {remind} {wake}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
