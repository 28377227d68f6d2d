package permissions_test

import (
	"context"
	"testing"

	"github.com/heddle-agent/heddle/model/scripted"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
)

func TestASpliceIsAChangeToFiles(t *testing.T) {
	a := newAgent(t, record.ModePlan)
	a.Put("a", "old\n", "b", "old\n")
	a.tools = []tool.Tool{tool.Func("splice", "", func(ctx context.Context, _ struct{}) (record.FileChanges, error) {
		return a.guarded.Splice(ctx, a.Renaming("old", "new", "a", "b"))
	})}
	a.restart()
	splice := scripted.Call("splice", args{})

	a.play(splice).says("plan mode is read-only", "Nothing was changed")
	a.set(record.ModeAsk, record.AskDeny)
	q := a.play(splice, refuse).says("not today").questions[0]
	contains(t, q.Text+q.Action, "Change 2 files?", "-old\n+new\n")
	a.play(splice, after(func() { a.Put("b", "old!\n") }, allow)).says("has changed since")
	a.play(splice, after(func() { a.set(record.ModePlan, record.AskDeny) }, allow)).says("plan mode is read-only")
	a.Holds("a", "old\n")

	a.set(record.ModeAsk, record.AskDeny)
	a.play(splice, allow)
	a.Holds("a", "new\n")
	a.Holds("b", "new!\n")
}
