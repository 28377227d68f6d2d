package acp

import (
	"context"
	"errors"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// session is one that the editor has open.
type session struct {
	agent *agent
	conn  protocol.Conn
	id    sdk.SessionId
	ref   protocol.Ref
	life  context.Context
	leave context.CancelCauseFunc
	// ready is closed once the history has been sent, and left once nothing more will be.
	ready, left chan struct{}
	// prompting is held for the length of a turn.
	prompting sync.Mutex

	// mu guards the rest, and keeps updates in order.
	mu sync.Mutex
	transcript.Conversation
	teller teller
	// seen is the last entry that has arrived.
	seen record.EntryID
	// warnings wait for the first prompt, since an editor knows nothing of a session until it is made.
	warnings []string
	// commands are those that the editor has been told of.
	commands []protocol.Command
	// sent has the texts of the editor's own inputs, until their entries come.
	sent   []string
	turn   *turn
	asking *asking
	// flush is set while some output waits to be sent, and revive while the daemon is lost.
	flush, revive *time.Timer
}

func newSession(a *agent, conn protocol.Conn, id sdk.SessionId, opened protocol.Opened, root string) *session {
	s := &session{
		agent: a, conn: conn, id: id, ref: protocol.Ref{Session: opened.ID}, warnings: opened.Warnings,
		teller: newTeller(root), ready: make(chan struct{}), left: make(chan struct{}),
	}
	s.life, s.leave = context.WithCancelCause(a.life)
	return s
}

func (s *session) mutation() protocol.Mutation { return protocol.Mutation{Ref: s.ref} }

// change makes a request that the user has asked for, and so starts the daemon if that has been stopped.
func change[P, R any](ctx context.Context, s *session, method protocol.Method[P, R], params P) (r R, err error) {
	if _, err := s.agent.reach(); err != nil {
		return r, err
	}
	r, err = method.Call(ctx, s.conn, params)
	return r, s.explain(err)
}

// lend gives the session the editor's keys, if it has none, as after a restart.
func (s *session) lend() error {
	_, err := change(s.life, s, protocol.SessionOpen, protocol.OpenRequest{Session: s.ref.Session, Env: s.agent.Env, IfWaiting: true})
	return err
}

// explain accounts for a session that has vanished.
func (s *session) explain(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && s.life.Err() != nil {
		return context.Cause(s.life)
	} else if protocol.CodeOf(err) == protocol.CodeNotFound && s.seen == 0 {
		return protocol.CodeNotFound.Errorf("this session was still empty when the daemon stopped, and so was not kept; start a new one")
	}
	return err
}

// send gives the editor updates. The caller holds mu.
func (s *session) send(updates ...sdk.SessionUpdate) {
	for _, u := range updates {
		// It fails only once the session or the editor has gone.
		_ = s.agent.editor.SessionUpdate(s.life, sdk.SessionNotification{SessionId: s.id, Update: u})
	}
}

// say tells the user something of Heddle's own.
func (s *session) say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send(s.teller.notice(text))
}

// fail ends the turn with an error or, between turns, says it.
func (s *session) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turn == nil {
		s.send(s.teller.notice(err.Error()))
		return
	}
	s.turn.err = err
	signal(s.turn.news)
}

// strand returns the state of one. The caller holds mu.
func (s *session) strand(name string) (found protocol.Strand) {
	for _, strand := range s.State().Strands {
		if strand.Name == name {
			found = strand
		}
	}
	return found
}

func (s *session) close() {
	s.mu.Lock()
	if s.turn != nil {
		s.turn.cancel()
	}
	s.mu.Unlock()
	s.prompting.Lock()
	defer s.prompting.Unlock()
	s.leave(errors.New("the session was closed"))
	<-s.left
}
