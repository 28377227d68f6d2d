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
	s.setTimer(at)
}

// setTimer is arm, for a caller who holds the server's lock.
func (s *session) setTimer(at time.Time) {
	if s.alarm != nil {
		s.alarm.Stop()
	}
	if s.alarm = nil; at.IsZero() || !s.server.config.Standing || s.server.life.Err() != nil {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(min(time.Until(at), longestSleep), func() {
		s.server.mu.Lock()
		defer s.server.mu.Unlock()
		switch {
		case s.alarm != timer || s.server.life.Err() != nil: // it was replaced as it went off
		case time.Now().Round(0).Before(at):
			s.setTimer(at)
		default:
			go s.ring()
		}
	})
	s.alarm = timer
}

func (s *session) ring() {
	switch err := s.inTurn(s.answer); {
	case errors.Is(err, heddle.ErrLocked):
		s.arm(time.Now().Add(min(longestSleep, s.server.config.RetryAfter))) // in case the command that has it is killed
	case err != nil || s.lacks.Load() != nil:
		s.putOff(err)
	}
}

// putOff sets another alarm for a session that could not work at its last. What it lacked may come by itself:
// a secret's command may have failed for want of a network, or its configuration been in the middle of an edit.
func (s *session) putOff(why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usable() != nil {
		return
	}
	if settings, _ := s.settings(); settings.Archived || !new(s.place).Stat() { // the alarm is one that a crash left behind
		s.complain(s.server.config.Home.SetAlarm(s.place, time.Time{}))
		return
	}
	next := time.Now().Add(s.server.config.RetryAfter)
	if l := s.loaded.Load(); l != nil && l.Schedules.Reread() == nil {
		if due, err := l.Due(); err == nil && (due.IsZero() || due.After(time.Now())) {
			next = due
		}
	}
	if lacks := s.lacks.Load(); why == nil && lacks != nil {
		why = errors.New(*lacks)
	}
	s.complain(why)
	s.arm(next)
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
	// One that lacks its keys is not loaded again at once.
	if s.lacks.Load() == nil || due.IsZero() || due.After(time.Now()) {
		s.arm(due)
	} else {
		s.arm(time.Now().Add(s.server.config.RetryAfter))
	}
	return s.server.config.Home.SetAlarm(s.place, due)
}
