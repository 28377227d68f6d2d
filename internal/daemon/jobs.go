package daemon

import (
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

func (r *request) readJob(req protocol.JobReadRequest) (record.JobOutput, error) {
	l, err := r.session.get()
	if err != nil {
		return record.JobOutput{}, err
	}
	return l.Jobs.Read(req.Job, req.Cursor)
}

func (r *request) writeJob(req protocol.JobWriteRequest) (protocol.None, error) {
	return r.change(toChange, req.Mutation, func(c *change) error {
		return c.once(func() error { return c.Jobs.Write(r.ctx, req.Job, req.Text, req.Close) })
	})
}

func (r *request) killJob(req protocol.JobRef) (protocol.None, error) {
	return r.change(toChange, req.Mutation, func(c *change) error { return c.Jobs.Kill(r.ctx, req.Job) })
}
