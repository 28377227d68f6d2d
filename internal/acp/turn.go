package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// turn is a prompt that has no response yet. Its session's lock guards it.
type turn struct {
	cancel context.CancelFunc
	// news is signalled at each change to the session.
	news chan struct{}
	// ended has each run that ends meanwhile, since that may come before the turn knows its own.
	ended map[record.RunID]record.Outcome
	err   error
}

func (a *agent) Prompt(ctx context.Context, req sdk.PromptRequest) (r sdk.PromptResponse, _ error) {
	s, err := a.session(req.SessionId)
	if err != nil {
		return r, refusal(err)
	}
	in, err := input(req.Prompt)
	if err == nil {
		r.StopReason, err = s.prompt(ctx, in)
		go s.offerCommands()
	}
	return r, refusal(err)
}

// Cancel is for a run that has no turn, as after a load. The SDK cancels a turn by its context.
func (a *agent) Cancel(_ context.Context, req sdk.CancelNotification) error {
	s, err := a.session(req.SessionId)
	if err != nil {
		return refusal(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if run := s.strand(transcript.Main).Open; run != "" && s.turn == nil {
		go s.abort(run) // later requests wait for this handler
	}
	return nil
}

func (s *session) abort(run record.RunID) {
	if _, err := change(s.life, s, protocol.RunAbort, protocol.AbortRequest{Mutation: s.mutation(), Run: run}); err != nil {
		s.fail(err)
	}
}

func (s *session) prompt(ctx context.Context, in record.Input) (sdk.StopReason, error) {
	s.prompting.Lock()
	defer s.prompting.Unlock()
	if ctx.Err() != nil {
		return sdk.StopReasonCancelled, nil
	} else if s.life.Err() != nil {
		return "", context.Cause(s.life)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t := s.begin(cancel)
	defer s.finish()

	var stop sdk.StopReason
	run, err := s.deliver(in)
	if err == nil {
		stop, err = s.await(ctx, t, run, true)
	}
	if ctx.Err() == nil || s.agent.gone() {
		return stop, err
	}
	// The editor is told that the turn is cancelled only once all has stopped, and then whatever else has happened.
	if run != "" {
		s.abort(run)
		_, err = s.await(s.life, t, run, false)
	}
	if err != nil {
		s.say(err.Error())
	}
	return sdk.StopReasonCancelled, nil
}

func (s *session) begin(cancel context.CancelFunc) *turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = &turn{cancel: cancel, news: make(chan struct{}, 1), ended: map[record.RunID]record.Outcome{}}
	s.teller.last = voiceOfUser
	for _, warning := range s.warnings {
		s.send(s.teller.notice("warning: " + warning))
	}
	s.warnings = nil
	return s.turn
}

func (s *session) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = nil
}

// deliver gives the session a prompt, as the answer to a question that waits for one or else as an input, and names its run.
// A cancel does not cut it short, since then nobody would know whether there is a run to stop.
func (s *session) deliver(in record.Input) (record.RunID, error) {
	if err := s.lend(); err != nil {
		return "", err
	}
	s.mu.Lock()
	q := s.asking
	s.mu.Unlock()
	if strings.EqualFold(in.Command, "/"+compact) {
		started, err := change(s.life, s, protocol.RunCompact, protocol.StrandRef{Mutation: s.mutation()})
		return started.Run, err
	} else if !s.typed(q) {
		return s.input(in)
	}
	text := in.Command + model.Message{Parts: in.Parts}.Text()
	images := slices.ContainsFunc(in.Parts, func(p model.Part) bool { return p.Image != nil })
	if images { // an answer is only words
		if _, err := s.input(in); err != nil {
			return "", err
		}
		text = "The answer is in the user's next message."
	}
	err := s.answer(q, record.Answer{Allow: true, Text: text})
	if protocol.CodeOf(err) != protocol.CodeConflict {
		return q.run, err
	} else if images {
		return q.run, nil
	}
	return s.input(in) // someone else has just answered
}

func (s *session) input(in record.Input) (record.RunID, error) {
	text := cmp.Or(in.Command, model.Message{Parts: in.Parts}.Text())
	s.mu.Lock()
	s.sent = append(s.sent, text)
	s.mu.Unlock()
	req := protocol.SendRequest{StrandRef: protocol.StrandRef{Mutation: s.mutation()}, Input: in}
	started, err := protocol.InputSend.Call(s.life, s.conn, req)
	if err = s.explain(err); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.sent = slices.DeleteFunc(s.sent, func(sent string) bool { return sent == text })
	}
	return started.Run, err
}

// await waits for the end of a run or, if it may yield, for a question that the next prompt is to answer.
func (s *session) await(ctx context.Context, t *turn, run record.RunID, yield bool) (sdk.StopReason, error) {
	for {
		s.mu.Lock()
		outcome, ended := t.ended[run]
		err, q := t.err, s.asking
		s.mu.Unlock()
		switch {
		case ended:
			return stopReason(outcome)
		case err != nil:
			return "", err
		case yield && s.typed(q):
			return sdk.StopReasonEndTurn, nil
		}
		select {
		case <-t.news:
		case <-ctx.Done():
			return sdk.StopReasonCancelled, nil
		case <-s.life.Done():
			return "", context.Cause(s.life)
		}
	}
}

// stopReason never gives "refusal", which tells an editor that the prompt has left the history. Here it stays.
func stopReason(o record.Outcome) (sdk.StopReason, error) {
	switch {
	case o.Status == record.Completed:
		return sdk.StopReasonEndTurn, nil
	case o.Status == record.Aborted:
		return sdk.StopReasonCancelled, nil
	case o.Status == record.Limited && strings.HasPrefix(o.Reason, record.OutputLimit):
		return sdk.StopReasonMaxTokens, nil
	case o.Status == record.Limited:
		return sdk.StopReasonMaxTurnRequests, nil
	}
	return "", errors.New(o.Reason)
}
