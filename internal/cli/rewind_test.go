package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// planned answers a preview and a rewind alike.
type planned protocol.Rewound

func (p planned) Do(context.Context, string, any, func(any) error) (any, error) {
	return protocol.Rewound(p), nil
}

func TestRewindSaysWhatToDoNext(t *testing.T) {
	conflict := record.FileChanges{Files: []record.FileChange{{Path: "a", Conflict: "changed"}}}
	for _, c := range []struct {
		plan         planned
		undo, dryRun bool
		has, lacks   string
	}{
		{plan: planned{To: 7, Files: conflict}, has: "heddle sessions rewind s1 --to 7 --force --strand side\n", lacks: "--files"},
		{plan: planned{To: 7}, has: "rewind s1 --undo", lacks: "--force"},
		{plan: planned{Input: "later work"}, undo: true, has: "> later work", lacks: "again"},
		{plan: planned{Redo: true}, undo: true, has: "made again", lacks: "undone"},
		{plan: planned{Refusal: "abort it"}, has: "abort it", lacks: "goes back"},
		{plan: planned{Refusal: "abort it"}, dryRun: true, has: "No file changes.\nheddle: abort it", lacks: "rewound"},
	} {
		var out strings.Builder
		session := target{server: server{Conn: c.plan}, sys: System{Stdout: &out, Stderr: &out}, id: "s1"}
		request := protocol.RewindRequest{StrandRef: session.strand("side"), Files: true, Conversation: true, Undo: c.undo}
		if err := (rewindFlags{RewindRequest: request, yes: true, dryRun: c.dryRun}).rewind(t.Context(), session); err != nil {
			fmt.Fprint(&out, err)
		}
		if said := out.String(); !strings.Contains(said, c.has) || strings.Contains(said, c.lacks) {
			t.Errorf("want %q and no %q in:\n%s", c.has, c.lacks, said)
		}
	}
}
