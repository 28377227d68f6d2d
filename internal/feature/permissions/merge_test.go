package permissions_test

import (
	"context"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

func TestMergeIsAChangeToFiles(t *testing.T) {
	a := newAgent(t, record.ModePlan)
	a.Put("a", "1\n", "clash", "1\n")
	tree, err := a.guarded.Branch(t.Context(), workspace.Branch{Key: "child"})
	a.Must(err)
	a.tools = []tool.Tool{tool.Func("merge", "", func(ctx context.Context, _ struct{}) (record.FileChanges, error) {
		return a.guarded.Merge(ctx, workspace.Merge{Key: tool.CallFrom(ctx).Key, Tree: tree.ID})
	})}
	a.restart()
	merge := scripted.Call("merge", args{})
	long := strings.Repeat("line\n", 5000) + "last\n"
	a.Put(tree.Dir+"/a", long, tree.Dir+"/empty", "", tree.Dir+"/clash", "theirs\n", "clash", "ours\n")

	a.play(merge).says("plan mode is read-only", "Nothing was changed")
	a.set(record.ModeAsk, record.AskDeny)
	q := a.play(merge, refuse).says("not today").questions[0]
	contains(t, q.Text+q.Action, "changes to 2 files", "+last\n", `[create "empty"]`)
	if strings.Contains(q.Action, "theirs") || q.Keeps != "" {
		t.Errorf("the question shows a conflict, or offers to remember %q", q.Keeps)
	}
	a.Holds("a", "1\n")

	// What changes under a question is asked about again.
	p := a.play(merge, after(func() { a.Put(tree.Dir+"/a", "2\n") }, allow), allow).says(`"conflict"`)
	contains(t, p.questions[1].Action, "-1\n+2\n")
	a.Holds("a", "2\n")
	a.Holds("clash", "ours\n")
	a.play(merge).says(`"conflict"`)

	a.set(record.ModeWork, record.AskDeny)
	a.Put(tree.Dir+"/a", "3\n")
	a.play(merge)
	a.Holds("a", "3\n")
}
