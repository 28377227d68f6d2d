package acp

import (
	"context"
	"fmt"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// asking is the question that the editor is showing. There is one at a time, since
// two about one call would share a card, and the buttons of one could sit under the words of the other.
type asking struct {
	record.Pending
	run record.RunID
	// call is the one that asked, or zero if the question has a card of its own.
	call     transcript.BlockID
	card     sdk.ToolCallId
	withdraw context.CancelFunc
	answered atomic.Bool
}

// ask keeps the editor on the oldest question that waits, of any strand. The caller holds mu.
func (s *session) ask() {
	was, next := s.asking, s.oldestQuestion()
	if was != nil && next != nil && was.ID == next.ID && (was.call == next.call || was.Words) {
		return
	} else if was != nil {
		was.withdraw()
		if was.call == 0 && !was.Words {
			s.send(sdk.UpdateToolCall(was.card, sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted)))
		}
	}
	if s.asking = next; next == nil {
		return
	}
	var ctx context.Context
	ctx, next.withdraw = context.WithCancel(s.life)
	if next.card = s.teller.callID(next.call); next.call == 0 {
		next.card = sdk.ToolCallId(fmt.Sprint(s.teller.prefix, "-q", next.ID))
	}
	if s.typed(next) {
		s.send(s.teller.chunk(voiceOfAgent, s.teller.next(), inWords(next.Question)))
		return
	} else if next.call == 0 && !next.Words {
		s.send(sdk.StartToolCall(next.card, heading(next.Question), sdk.WithStartKind(kind(next.Tool))))
	}
	go s.put(ctx, next)
}

// oldestQuestion passes over one whose entry has yet to arrive, or whose answer has.
func (s *session) oldestQuestion() (oldest *asking) {
	for _, strand := range s.State().Strands {
		for _, q := range strand.Questions {
			if q.ID > s.seen || oldest != nil && oldest.ID < q.ID {
				continue
			}
			if call, settled := asker(s.Thread(strand.Name), s.Asked(q.ID)); !settled {
				if oldest = (&asking{Pending: q, run: strand.Open}); strand.Name == transcript.Main {
					oldest.call = call
				}
			}
		}
	}
	return oldest
}

// asker finds the call that put a question, if that is still waiting.
func asker(thread *transcript.Thread, question *transcript.Block) (call transcript.BlockID, settled bool) {
	if question == nil {
		return 0, false
	} else if at, ok := thread.Index(question.For); ok && thread.At(at).Live {
		call = question.For
	}
	return call, question.Answer != nil
}

// typed says that a question waits for the next prompt, since the editor has no other way to take words.
func (s *session) typed(q *asking) bool {
	return q != nil && q.Words && !q.answered.Load() && !s.agent.forms.Load()
}

// put has the editor show a question, and passes on the answer. Anything but a clear yes is a no.
func (s *session) put(ctx context.Context, q *asking) {
	var answer record.Answer
	var err error
	var cancelled bool
	if ctx.Err() != nil {
		return
	} else if q.Words {
		var r sdk.CreateElicitationResponse
		r, err = s.agent.editor.CreateElicitation(ctx, form(s.id, q.Question))
		answer = filled(r)
	} else {
		var r sdk.RequestPermissionResponse
		r, err = s.agent.editor.RequestPermission(ctx, permission(s.id, q.card, q.Question))
		answer, cancelled = chosen(r, q.Question), r.Outcome.Cancelled != nil
	}
	switch {
	case ctx.Err() != nil, s.agent.gone():
		return
	case cancelled:
		s.abort(q.run)
		return
	case err != nil:
		answer = record.Answer{Text: "The user's editor failed to show the question."}
	}
	if err := s.answer(q, answer); err != nil && protocol.CodeOf(err) != protocol.CodeConflict {
		s.fail(fmt.Errorf("the answer was not taken; give it with `heddle --session %s`: %w", s.ref.Session, err))
	}
}

func (s *session) answer(q *asking, answer record.Answer) error {
	answer.Question, answer.Digest = q.ID, q.Digest
	_, err := change(s.life, s, protocol.QuestionAnswer, protocol.AnswerRequest{Mutation: s.mutation(), Answer: answer})
	q.answered.Store(err == nil || protocol.CodeOf(err) == protocol.CodeConflict)
	return err
}
