package transcript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

func TestQueuedNewsIsShownWithoutItsFrame(t *testing.T) {
	in := record.Input{Note: true, Author: "advisor", Parts: []model.Part{model.Text("It objects:\n" + frame.Data("the advisor", "no tests"))}}
	if got := Line(Queued(record.Queued{Input: in}), width); got != "It objects: no tests" {
		t.Errorf("got %q", got)
	}
}

func TestAReviewThatStartsAfreshIsNoRewind(t *testing.T) {
	if lines := new(Progress).Lines(record.Entry{Strand: record.ReviewerStrand, Kind: record.KindRewind}); lines != nil {
		t.Errorf("got %q", lines)
	}
}

func TestAnAbortIsOutlastedOnlyByWhatIsNotAttached(t *testing.T) {
	var strands []protocol.Strand
	for name := range strings.FieldsSeq("main< child<main grandchild<child free<main its<free other<") {
		var s protocol.Strand
		s.Name, s.Config.Parent, _ = strings.Cut(name, "<")
		s.Open, s.Config.Detached = record.NewRunID(s.Name, 1), s.Name == "free"
		strands = append(strands, s)
	}
	if got := fmt.Sprint(Outlasting(strands, Main)); got != "[free its other]" {
		t.Errorf("got %s", got)
	}
}

func TestABriefIsShownWithoutItsFrame(t *testing.T) {
	brief := &model.Message{Parts: []model.Part{model.Text(frame.Data("agent main", "Fix it."))}}
	if got := markdown(record.Entry{Kind: record.KindInput, Author: "agent main", Message: brief}); got != "Fix it." {
		t.Errorf("got %q", got)
	}
}
