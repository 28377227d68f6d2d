package coding_test

import (
	"context"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/coding"
	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// recorder runs nothing, and keeps the last command.
type recorder struct {
	workspace.Workspace
	command *workspace.Command
}

func (r recorder) Run(_ context.Context, command workspace.Command, _ workspace.Streams) (workspace.Output, error) {
	command.Key = ""
	*r.command = command
	return workspace.Output{}, nil
}

func TestBashOffersOnlyWhatItCanDo(t *testing.T) {
	for n, config := range []coding.Config{{}, {Jobs: true, Permissions: true}} {
		a := newAgent(t, config)
		a.run()
		for _, spec := range a.last.Tools {
			if definition, _ := json.Marshal(spec); spec.Name == "bash" {
				a.count(string(definition), map[string]int{`"mode"`: n, "heartbeat_ms": n, "unjailed": n, "`permissions`": n, "redirect its output": 1 - n, "!--": 0})
			}
		}
		a.count(a.last.System, map[string]int{"proxy": n, "nothing can be downloaded": 1 - n})
	}
	a := newAgent(t, coding.Config{})
	a.fails("bash", args{"command": "true", "permissions": args{"unjailed": true}}, "permissions")
	a.fails("bash", args{"command": "true", "mode": "background"}, "mode")
}

func TestBashArgumentsBecomeACommand(t *testing.T) {
	a := newAgent(t, coding.Config{Jobs: true, Permissions: true})
	var got workspace.Command
	a.config.Workspace = recorder{a.Workspace, &got}
	a.restart()
	auto := &workspace.JobOptions{Strand: "main", Wait: 2 * time.Minute}
	for _, c := range []struct {
		in   args
		want workspace.Command
	}{
		{args{}, workspace.Command{Timeout: 2 * time.Hour, Job: auto}},
		{args{"timeout_ms": 120_000}, workspace.Command{Timeout: 2 * time.Minute}},
		{args{"timeout_ms": 1 << 62, "heartbeat_ms": -1}, workspace.Command{Timeout: 24 * time.Hour, Job: auto}},
		{args{"timeout_ms": 5, "mode": "background", "heartbeat_ms": 60_000}, workspace.Command{
			Timeout: 5 * time.Millisecond, Job: &workspace.JobOptions{Strand: "main", Wait: auto.Wait, Background: true, Heartbeat: time.Minute},
		}},
		{args{"permissions": args{"read": []string{"../r"}, "write": []string{"/w"}, "hosts": []string{"h.test"}, "network": true, "no_time_limit": true, "unjailed": true}},
			workspace.Command{Job: auto, Rights: []record.Right{
				{Kind: record.RightRead, Target: a.Path("../r")}, {Kind: record.RightWrite, Target: "/w"}, {Kind: record.RightHost, Target: "h.test"},
				{Kind: record.RightNetwork}, {Kind: record.RightTime}, {Kind: record.RightUnjailed},
			}}},
	} {
		c.in["command"], c.want.Script = "true", "true"
		if a.ok("bash", c.in); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%v gave %+v, %+v", c.in, got, got.Job)
		}
	}
}

func TestEveryToolStartsFromTheStrandsDirectory(t *testing.T) {
	a := newAgent(t, coding.Config{})
	a.NeedJail()
	a.Put("f.txt", "top\n", "sub/f.txt", "below\n", "sub/deep/g.txt", "below\n")
	_, err := a.session.Facts().Commit(heddle.NewStrand("side", record.StrandConfig{Dir: a.Path("sub")}, 0))
	a.Must(err)
	a.session.Strand = a.session.On("side")

	a.equal(a.ok("bash", args{"command": "pwd"}), a.Path("sub"))
	a.count(a.last.System, map[string]int{"Your working directory is " + a.Path("sub") + ":": 1})
	a.equal(a.ok("bash", args{"command": "pwd", "cwd": "deep"}), a.Path("sub/deep"))
	a.equal(a.ok("fs_read", args{"path": "f.txt"}), "1\tbelow")
	a.equal(a.ok("glob", args{"pattern": "*.txt"}), "deep/g.txt\nf.txt")
	a.equal(a.ok("grep", args{"pattern": "top|below"}), "deep/g.txt\n1:below\n\nf.txt\n1:below")
	a.equal(a.ok("grep", args{"pattern": "top", "path": ".."}), a.Path("f.txt")+"\n1:top")
	a.equal(a.ok("fs_edit", edit("f.txt", "low", "side")), "Edited f.txt.")
	a.equal(a.ok("fs_write", args{"path": "f.txt", "content": "new\n"}), "Replaced f.txt.")
	a.fails("fs_read", args{"path": "none"}, "fs_read: none: ")
	a.fails("fs_write", args{"path": "../f.txt", "content": ""}, "fs_write: "+a.Path("f.txt")+" exists")

	results, _ := a.run(scripted.Call("fs_write", args{"path": "h", "content": "first"}).And("fs_read", args{"path": a.Path("sub/h")}))
	a.equal(results[1].Text(), "1\tfirst")
}

func TestRefusalsNameOnlyToolsThatExist(t *testing.T) {
	a := newAgent(t, coding.Config{Disable: []string{"fs_read", "bash"}})
	a.Put("f", "one two\n")
	a.fails("fs_write", args{"path": "f", "content": ""}, "you have not read it; use fs_edit. Nothing")
	a.fails("fs_edit", edit("f", "one", "1"), "you have not read it; quote whole lines")
}
