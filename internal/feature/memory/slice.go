package memory

import (
	_ "embed" // the distiller's instructions
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/internal/frame"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

//go:embed distill.md
var instructions string

const (
	// A request has at most maxSlice bytes of the session, and maxSaid of one entry.
	maxSlice = 24 << 10
	maxSaid  = 3 << 10
	// Its answer has at most maxAnswer tokens, any reasoning included, and gives at most maxFindings items.
	maxAnswer   = 2000
	maxFindings = 5
)

// said is what a person or the model said in one entry. Notes, calls, results, reasoning
// and checkpoints are never distilled: they hold the digest, searches, and strangers' text.
type said struct {
	entry  record.EntryID
	run    record.RunID
	time   time.Time
	person bool
	text   string
	// known is the items that this must not be taken to tell anew.
	known []gist
}

func saidIn(e record.Entry) (said, bool) {
	if e.Kind != record.KindInput && e.Kind != record.KindReply {
		return said{}, false
	}
	text := clip.Ends(e.Shown().Text(), maxSaid/2, maxSaid/2)
	return said{entry: e.ID, run: e.Run, time: e.Time, person: e.Kind == record.KindInput, text: text}, text != ""
}

// slice is part of a session, oldest first.
type slice []said

// cut parts the first room bytes from the rest. It takes at least one entry, if there is one.
func (s slice) cut(room int) (first, rest slice) {
	for i := range s {
		if room -= len(s[i : i+1].String()); room < 0 && i > 0 {
			return s[:i], s[i:]
		}
	}
	return s, nil
}

func (s slice) String() string {
	var text strings.Builder
	for _, said := range s {
		who := "assistant"
		if said.person {
			who = "user"
		}
		text.WriteString(frame.Data(fmt.Sprintf("entry %d, %s", said.entry, who), said.text) + "\n")
	}
	return text.String()
}

func request(session string) model.Request {
	return model.Request{
		System: strings.TrimSpace(instructions), MaxOutput: maxAnswer,
		Messages: []model.Message{{Role: model.User, Parts: []model.Part{model.Text(session)}}},
	}
}

// findings reads an answer. A line counts only if it cites an entry of the slice.
func (s slice) findings(answer string, stop model.Stop, session string) (items []item, _ error) {
	if stop == model.StopLength {
		answer = answer[:strings.LastIndexByte(answer, '\n')+1]
	}
	if strings.TrimSpace(answer) == "" && stop == model.StopLength {
		return nil, errors.New("the summarize role reached its output limit with no answer; set thinking = \"off\" in its model's table")
	}
	for l := range strings.Lines(answer) {
		entry, text := cited(l)
		i := slices.IndexFunc(s, func(said said) bool { return said.entry == entry })
		if i < 0 || text == "" || len(text) > maxText || gistOf(text).echoesAny(s[i].known) {
			continue
		}
		from := record.Memory{ID: identify(text), Text: text, Distilled: true, Session: session, Entry: entry, Time: s[i].time}
		if items = append(items, item{Memory: from, Run: s[i].run}); len(items) == maxFindings {
			break
		}
	}
	return items, nil
}

// cited reads "12: text", through the bullets, brackets and emphasis that models add.
func cited(line string) (record.EntryID, string) {
	head, text, _ := strings.Cut(line, ":")
	entry, err := strconv.Atoi(strings.Trim(strings.Replace(strings.ToLower(head), "entry", "", 1), " \t-*•#[]()`"))
	if err != nil {
		return 0, ""
	}
	return record.EntryID(entry), clip.Line(strings.TrimPrefix(text, "**"))
}
