// Package client is how front ends reach sessions.
package client

import (
	"context"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// Client talks to one server.
type Client struct {
	protocol.Server
}

// InProcess returns a client of a server in this process. Calls reach it
// directly, with nothing encoded on the way.
func InProcess(server protocol.Server) *Client { return &Client{server} }

// Session is a client's handle on an open session. It has one user at a time,
// except that any goroutine may call Abort.
type Session struct {
	protocol.Opened
	server protocol.Server
	// seen is the last entry that Follow has shown.
	seen record.EntryID
}

// Attach opens a session.
func (c *Client) Attach(ctx context.Context, req protocol.OpenRequest) (*Session, error) {
	opened, err := c.Open(ctx, req)
	if err != nil {
		return nil, err
	}
	return &Session{Opened: opened, server: c.Server, seen: opened.LastEntry}, nil
}

// Send gives the session an input, and names the run that it starts or joins.
func (s *Session) Send(ctx context.Context, req protocol.SendRequest) (record.RunID, error) {
	req.Session = s.ID
	return s.server.Send(ctx, req)
}

// Compact asks for the session's history to be compacted, and names the run that will do it.
func (s *Session) Compact(ctx context.Context) (record.RunID, error) {
	return s.server.Compact(ctx, s.ID)
}

// Resume goes on with what the session left unfinished.
func (s *Session) Resume(ctx context.Context) (record.RunID, error) {
	return s.server.Resume(ctx, s.ID)
}

// Abort stops a run. Its end still comes to [Session.Follow].
func (s *Session) Abort(ctx context.Context, run record.RunID) error {
	return s.server.Abort(ctx, protocol.RunRef{Session: s.ID, Run: run})
}

// CheckJail says why the session's jail cannot be built, if it cannot.
func (s *Session) CheckJail(ctx context.Context) error { return s.server.CheckJail(ctx, s.ID) }

// Follow shows the events that this handle has not yet shown, up to the end of run.
func (s *Session) Follow(ctx context.Context, run record.RunID, previews bool, show func(record.Event)) (record.Outcome, error) {
	if s.Last != nil && s.Last.Run == run {
		return *s.Last, nil
	}
	for event, err := range s.server.Events(ctx, protocol.EventsRequest{Session: s.ID, After: s.seen, Previews: previews}) {
		if err != nil {
			return record.Outcome{}, err
		}
		if event.Entry != nil {
			s.seen = event.Entry.ID
		}
		show(event)
		if outcome, ended := event.Outcome(run); ended {
			return outcome, nil
		}
	}
	return record.Outcome{}, ctx.Err()
}

// Close lets go of the session. A run that is open goes on when it is next resumed.
func (s *Session) Close(ctx context.Context) error { return s.server.Close(ctx, s.ID) }
