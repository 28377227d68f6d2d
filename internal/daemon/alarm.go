package daemon

import (
	"errors"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/protocol"
)

// longestSleep bounds an alarm's timer, since its clock stops while the machine is suspended.
const longestSleep = time.Minute

// readAlarms sets a timer for each session that has work ahead.
func (s *Server) readAlarms() error {
	alarms, err := s.config.Home.Alarms()
	for _, alarm := range alarms {
		if alarm.Session.Stat() {
			s.at(alarm.Session).arm(alarm.At)
		} else {
			err = errors.Join(err, s.config.Home.SetAlarm(alarm.Session, time.Time{}))
		}
	}
	return err
}

func (r *request) readAlarms(protocol.None) (protocol.None, error) {
	return protocol.None{}, r.server.readAlarms()
}

// arm has the session loaded and let go on at that time. From then it keeps time itself. Zero disarms it.
func (s *session) arm(at time.Time) {
	s.server.mu.Lock()
	defer s.server.mu.Unlock()
	if s.alarm != nil {
		s.alarm.Stop()
	}
	if s.alarm = nil; !at.IsZero() && s.server.config.Standing && s.server.life.Err() == nil {
		s.alarm = time.AfterFunc(min(time.Until(at), longestSleep), func() { s.ring(at) })
	}
}

func (s *session) ring(at time.Time) {
	if time.Now().Round(0).Before(at) {
		s.arm(at)
	} else if err := s.inTurn(func() error { return s.with(toWork, s.proceed) }); errors.Is(err, heddle.ErrLocked) {
		s.arm(time.Now().Add(longestSleep)) // in case the command that has it is killed
	} else {
		s.complain(err)
	}
}

// inTurn bounds the loads that nobody asked for. They overlap, since one may wait long for a secret's command.
func (s *session) inTurn(load func() error) error {
	s.server.turns <- struct{}{}
	defer func() { <-s.server.turns }()
	return load()
}

// leaveAlarm records when a session that is closed or held next has work. The caller holds mu.
func (s *session) leaveAlarm(l *loaded) error {
	due, err := l.Due()
	if err != nil {
		return err
	} else if l.Settings().Archived {
		due = time.Time{}
	}
	// One that lacks its keys would only be loaded again and again. The client that brings them arms it.
	if s.lacks.Load() == nil || due.After(time.Now()) {
		s.arm(due)
	}
	return s.server.config.Home.SetAlarm(s.place, due)
}
