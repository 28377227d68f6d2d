package acp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

const (
	// page is the most entries that the server gives at once.
	page = 1000
	// pace is the least time between two updates of a call's output, each of which repeats the one before.
	pace = 100 * time.Millisecond
	// comeBack is how long a daemon that was lost has to be started by whoever started it before.
	comeBack = 2 * time.Second
)

// follow passes on all that happens in the session, whoever set it going.
func (s *session) follow() {
	defer close(s.left)
	req, first := protocol.AttachRequest{Ref: s.ref, Tail: page, Previews: true, Answers: true}, true
	for u, err := range client.Follow(s.life, s.conn, req, s.linked) {
		if err == nil && first {
			err, first = s.replay(u), false
		} else if err == nil {
			s.apply(u)
		}
		if err != nil {
			s.leave(s.explain(err))
			return
		}
	}
	s.leave(errors.New("the daemon has closed the session; load it again"))
}

// replay takes the first snapshot, and sends the whole of the current branch.
func (s *session) replay(u protocol.Update) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Apply(u)
	s.seen = u.Snapshot.After
	for oldest, more := s.Oldest(); more; oldest, more = s.Oldest() {
		older, err := protocol.SessionHistory.Call(s.life, s.conn, protocol.HistoryRequest{Ref: s.ref, Before: oldest, Limit: page})
		if err != nil {
			return err
		}
		s.Prepend(older)
	}
	thread := s.Thread(transcript.Main)
	for i := range thread.Len() {
		s.send(s.teller.block(thread.At(i))...)
	}
	s.send(s.teller.plan(thread.Todos())...)
	if s.seen > 0 {
		s.send(retitled(s.State().Session))
		s.measure()
	}
	s.ask()
	close(s.ready)
	return nil
}

func (s *session) apply(u protocol.Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, thread := s.State().Session, s.Thread(transcript.Main)
	var entry record.Entry
	if u.Event != nil && u.Event.Entry != nil {
		entry, s.seen = *u.Event.Entry, u.Event.Entry.ID
	}
	for _, b := range s.Apply(u) {
		if _, here := thread.Index(b.ID); (here || b.Gone) && !s.known(b, entry) {
			s.send(s.teller.block(b)...)
		}
	}
	s.send(s.teller.plan(thread.Todos())...)
	if len(s.teller.printing) > 0 && s.flush == nil {
		s.flush = time.AfterFunc(pace, s.flushOutput)
	}
	if entry.Strand == transcript.Main && (entry.Kind == record.KindReply || entry.Kind == record.KindCheckpoint || entry.Kind == record.KindRewind) {
		s.measure()
	}
	s.compare(was, s.State().Session)
	s.ask()
	if s.turn != nil {
		if entry.Outcome != nil {
			s.turn.ended[entry.Outcome.Run] = *entry.Outcome
		}
		signal(s.turn.news)
	}
}

// known says that the editor shows a block by itself: its own input, or the end that its turn will report.
func (s *session) known(b *transcript.Block, e record.Entry) bool {
	if b.Outcome != nil {
		return s.turn != nil && b.Outcome.Status != record.Limited
	} else if b.Kind != transcript.Input || e.Message == nil {
		return false
	}
	i := slices.IndexFunc(s.sent, func(sent string) bool { return transcript.StoredAs(sent, e.Shown().Text()) })
	if i >= 0 {
		s.sent = slices.Delete(s.sent, i, i+1)
	}
	return i >= 0
}

func (s *session) flushOutput() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush = nil
	s.send(s.teller.output()...)
}

// compare acts on what a state changes that no entry tells.
func (s *session) compare(was, now protocol.Session) {
	if now.Mode != was.Mode {
		s.send(sdk.SessionUpdate{CurrentModeUpdate: &sdk.SessionCurrentModeUpdate{CurrentModeId: sdk.SessionModeId(now.Mode)}})
	}
	if now.Title != was.Title {
		s.send(retitled(now))
	}
	if now.Status == protocol.Waiting && was.Status != protocol.Waiting {
		go func() {
			if err := s.lend(); err != nil {
				s.fail(err)
			}
		}()
	}
}

func retitled(s protocol.Session) sdk.SessionUpdate {
	return sdk.SessionUpdate{SessionInfoUpdate: &sdk.SessionSessionInfoUpdate{Title: sdk.PatchSet(title(s))}}
}

// measure sends how full the context is, and the cost. What is unknown is left out, and never given as zero.
func (s *session) measure() {
	ctx, cancel := context.WithTimeout(s.life, comeBack) // the feed must get to hear of a lost daemon
	defer cancel()
	window, err := protocol.SessionContext.Call(ctx, s.conn, protocol.ContextRequest{Ref: s.ref})
	if err != nil || window.Window == 0 || window.Used == 0 {
		return
	}
	usage := sdk.SessionUsageUpdate{Used: int64(window.Used), Size: int64(window.Window)}
	state, err := protocol.SessionState.Call(ctx, s.conn, s.ref)
	if spent := state.Session.Totals; err == nil && spent.Unpriced+spent.Unmetered == 0 {
		usage.Cost = &sdk.Cost{Amount: spent.CostUSD, Currency: "USD"}
	}
	s.send(sdk.SessionUpdate{UsageUpdate: &usage})
}

// linked takes news of the connection: nil, or why it was lost.
func (s *session) linked(lost error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.revive != nil {
		s.revive.Stop()
	}
	if s.revive = nil; lost != nil {
		s.revive = time.AfterFunc(comeBack, func() { s.rescue(lost) })
	}
}

// rescue starts a daemon in place of one that died under work. One that was stopped stays so, until the user acts.
func (s *session) rescue(lost error) {
	s.mu.Lock()
	working := s.life.Err() == nil && (s.turn != nil || s.strand(transcript.Main).Open != "")
	s.mu.Unlock()
	if !working {
		return
	} else if !s.agent.Killed(lost) {
		s.fail(errors.New("the daemon was stopped; the work so far is kept, and your next message starts it again"))
	} else if _, err := s.agent.reach(); err != nil {
		s.fail(fmt.Errorf("the daemon died, and the work so far is kept, but no other would start: %w", err))
	}
}
