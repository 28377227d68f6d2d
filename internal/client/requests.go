package client

import (
	"context"
	"iter"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// Lend gives a session the keys that it lacks, from its owner's environment.
func Lend(ctx context.Context, c protocol.Conn, session string, env []string) error {
	_, err := protocol.SessionOpen.Call(ctx, c, protocol.OpenRequest{Session: session, Env: env, IfWaiting: true})
	return err
}

// Rewind does what a preview of req showed and nothing else, though an input or an edit has come since.
func Rewind(ctx context.Context, c protocol.Conn, req protocol.RewindRequest, shown protocol.Rewound) (protocol.Rewound, error) {
	if req.Digest = shown.Files.Digest; !req.Undo {
		req.To = &shown.To
	}
	return protocol.RewindApply.Call(ctx, c, req)
}

// JobOutput yields what a job has printed so far, a page at a time.
func JobOutput(ctx context.Context, c protocol.Conn, req protocol.JobReadRequest) iter.Seq2[record.JobOutput, error] {
	// A job may print faster than this reads, so only so many pages are taken.
	const maxPages = 256
	return func(yield func(record.JobOutput, error) bool) {
		req := req
		for range maxPages {
			out, err := protocol.JobRead.Call(ctx, c, req)
			if req.Cursor = out.Cursor; !yield(out, err) || err != nil || !out.More {
				return
			}
		}
	}
}

// KillJob ends a job, and returns how it stood before, if that could be read.
func KillJob(ctx context.Context, c protocol.Conn, job protocol.JobRef) (record.Job, error) {
	before, _ := protocol.JobRead.Call(ctx, c, protocol.JobReadRequest{Ref: job.Ref, Job: job.Job}) // the kill reports what matters
	_, err := protocol.JobKill.Call(ctx, c, job)
	return before.Job, err
}
