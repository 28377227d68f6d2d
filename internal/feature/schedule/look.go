package schedule

import (
	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// look fills in what the main strand is doing. An input only moves from the queue to the
// history, so the queue is read first.
func (s *scene) look(session *heddle.Session) error {
	queue, err := session.Queue(heddle.Main)
	if err != nil {
		return err
	}
	for _, q := range queue {
		if q.Input.Note && q.Input.Author == featureName {
			s.queued = append(s.queued, model.Message{Parts: q.Input.Parts}.Text())
			s.stale = append(s.stale, q.Number)
		}
	}
	info, err := session.Info()
	if err != nil {
		return err
	}
	last, err := session.Outcome(info.Last)
	if err != nil {
		return err
	}
	s.busy, s.stopped = info.Open != "", last != nil && last.Status != record.Completed
	if s.holding = !s.busy && len(queue) > len(s.queued); s.busy || s.holding {
		s.stale = nil
	} else {
		s.queued = nil
	}
	for e, err := range session.Branch(info.Leaf) {
		if err != nil || e.Kind == record.KindReply {
			return err
		} else if e.Kind == record.KindNote && e.Author == featureName {
			s.unread = append(s.unread, e.Message.Text())
		}
	}
	return nil
}

// heed starts the count of wakes again, if a person has given an input since it last looked.
func (l *ledger) heed(session *heddle.Session) error {
	info, err := session.Info()
	if err != nil {
		return err
	}
	for e, err := range session.Branch(info.Leaf) {
		if err != nil {
			return err
		} else if l.Wakes == 0 || e.ID <= l.Seen {
			break
		} else if e.Kind == record.KindInput {
			l.Wakes = 0
		}
	}
	l.Seen = info.Leaf
	return nil
}
