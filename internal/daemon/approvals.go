package daemon

import (
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
)

func (r *request) answer(req protocol.AnswerRequest) (protocol.None, error) {
	return r.change(toWork, req.Mutation, func(c *change) error {
		answer := req.Answer
		entry, err := c.Entry(answer.Question)
		if err != nil || entry.Question == nil {
			return protocol.CodeNotFound.Errorf("there is no question %d; `heddle sessions questions %s` lists them", answer.Question, r.session.place.ID)
		}
		text, err := c.Clean([]model.Part{model.Text(answer.Text)})
		if err != nil {
			return err
		}
		answer.Author, answer.Void, answer.Text = r.name(), false, text[0].Text
		if answer.Allow && len(entry.Question.Rights) > 0 {
			if err := r.needs(protocol.Delegate, "allow anything beyond the jail"); err != nil {
				return err
			}
		}
		ops := []heddle.Op{heddle.Answer(answer)}
		if answer.Remember {
			grant, err := c.Permissions.Remember(*entry.Question, answer, time.Now().UTC())
			if err != nil {
				return err
			}
			ops = append(ops, grant)
		}
		if err := c.apply(ops...); err != nil {
			return err
		}
		return r.session.proceed(c.loaded)
	})
}

func (r *request) forget(req protocol.ForgetRequest) (protocol.None, error) {
	return r.change(toChange, req.Mutation, func(c *change) error {
		op, err := c.Permissions.Forget(req.Grant)
		if err != nil {
			_, err = c.refuse(err)
			return err
		}
		return c.apply(op)
	})
}

func (r *request) setMode(req protocol.ModeRequest) (protocol.None, error) {
	return r.change(toChange, req.Mutation, func(c *change) error {
		err := checkMode(req.Mode)
		if err == nil && strictness(req.Mode) < strictness(c.settings.Mode) {
			err = r.needs(protocol.Delegate, "loosen the mode")
		}
		if err != nil {
			_, err = c.refuse(err)
			return err
		}
		c.settings.Mode = req.Mode
		return c.apply()
	})
}
