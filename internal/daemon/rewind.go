package daemon

import (
	"context"

	"github.com/heddle-agent/heddle/internal/feature/rewind"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

func (r *request) diff(protocol.Ref) (record.FileChanges, error) {
	l, err := r.session.get()
	if err != nil {
		return record.FileChanges{}, err
	}
	files, err := l.Files()
	if err != nil {
		return record.FileChanges{}, err
	}
	return files.Diff(r.ctx)
}

func (r *request) previewRewind(req protocol.RewindRequest) (protocol.Rewound, error) {
	req.Key = ""
	return r.goBack(req, (*rewind.Rewinder).Preview)
}

func (r *request) rewind(req protocol.RewindRequest) (protocol.Rewound, error) {
	return r.goBack(req, (*rewind.Rewinder).Apply)
}

func (r *request) goBack(req protocol.RewindRequest, do func(*rewind.Rewinder, context.Context, rewind.Request) (rewind.Result, error)) (protocol.Rewound, error) {
	var result rewind.Result
	_, err := r.change(toChange, req.Mutation, func(c *change) (err error) {
		if req.Force {
			if err := r.needs(protocol.Delegate, "overwrite other people's changes"); err != nil {
				return err
			}
		}
		result, err = do(c.Rewinder, r.ctx, rewind.Request{
			Key: c.key, Strand: strandOf(req.StrandRef), To: req.To, Undo: req.Undo,
			Conversation: req.Conversation, Files: req.Files, Force: req.Force, Digest: req.Digest,
		})
		return err
	})
	return protocol.Rewound(result), err
}
