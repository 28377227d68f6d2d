package hooks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
)

// Blocked is a hook's refusal of a prompt.
type Blocked string

func (b Blocked) Error() string { return string(b) }

// Screens reports whether prompts must go through [Hooks.Submit].
func (h *Hooks) Screens() bool { return h.has(record.UserPromptSubmit) }

// Submit puts a person's prompt to the hooks. It comes before the prompt is stored, so nothing can
// ever send one that was [Blocked]. The op belongs in the commit that delivers it. shown is its entry's
// text as people read it, which differs only for a slash command.
func (h *Hooks) Submit(ctx context.Context, strand record.StrandInfo, prompt, shown string) (heddle.Op, error) {
	if err := h.begin(ctx); err != nil {
		return heddle.Op{}, err
	}
	said, err := h.fire(ctx, occasion{event: record.UserPromptSubmit, strand: strand.Name, dir: strand.Config.Dir, fields: object{"prompt": prompt}})
	if why := said.all(stops, "blocked the prompt"); why != "" {
		return heddle.Op{}, Blocked(h.config.Redact(why))
	} else if said.context() == "" {
		return h.facts.Bind(heddle.Delete(contextKey(strand.Name, shown))), err
	}
	return h.facts.Bind(heddle.Put(contextKey(strand.Name, shown), h.note(said.context()))), err
}

func contextKey(strand, prompt string) string {
	return fmt.Sprintf("context/%s/%.16x", strand, sha256.Sum256([]byte(strings.ToValidUTF8(prompt, "\uFFFD"))))
}

// accompany gives the hooks' context for each prompt that has just left the queue. So
// it is never read before its prompt, or without it after a withdrawal or a rewind.
func (h *Hooks) accompany(turn *heddle.Turn) error {
	if !h.Screens() {
		return nil
	}
	strand, err := h.session.On(turn.Strand).Info()
	var notes []string
	for id := strand.Leaf; id != 0 && err == nil; {
		var e record.Entry
		if e, err = h.session.Entry(id); err != nil || e.Kind == record.KindReply || e.Kind == record.KindResult || e.Run == strand.Last && e.Run != "" {
			break
		}
		if id = e.Parent; e.Kind == record.KindInput {
			notes = append([]string{""}, notes...)
			_, err = h.facts.Get(contextKey(turn.Strand, e.Shown().Text()), &notes[0])
		}
	}
	for _, note := range notes {
		turn.Note(note)
	}
	return err
}
