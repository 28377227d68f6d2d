package permissions

import (
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func TestAHintIsBelievedOnlyOfTheUsersOwnProgram(t *testing.T) {
	// For work, ask and plan, and then the same once the call has been remembered: y goes ahead, ? asks and n is refused.
	for f, want := range map[Foreign]string{
		{Tool: "t"}:                                 "y?nyyn",
		{Tool: "t", Believed: true}:                 "y?nyyn",
		{Tool: "t", ReadOnly: true}:                 "y??yyy",
		{Tool: "t", ReadOnly: true, Believed: true}: "yyyyyy",
	} {
		asked, _ := decideForeign(Foreign{Tool: "t"}, record.ModeAsk, nil)
		got := ""
		for _, held := range []grants{{{Tool: "other"}}, {keptBy(*asked.question)}} {
			for _, mode := range []record.Mode{record.ModeWork, record.ModeAsk, record.ModePlan} {
				if n, err := decideForeign(f, mode, held); err != nil {
					got += "n"
				} else if n != nil {
					got += "?"
				} else {
					got += "y"
				}
			}
		}
		if got != want {
			t.Errorf("%+v: got %s, want %s", f, got, want)
		}
	}
}
