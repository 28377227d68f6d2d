package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// journalCommand is a command that the journal knows to be running.
type journalCommand struct {
	Command
	background <-chan struct{}
	ended      atomic.Bool
	// gap is the key of the record that says it is not covered, once there is one.
	gap string
}

func (c *journalCommand) inBackground() bool {
	select {
	case <-c.background:
		return true
	default:
		return false
	}
}

// reachesOut reports whether it may write outside the workspace, where no look goes.
func (c *journalCommand) reachesOut() bool {
	return slices.ContainsFunc(c.Rights, func(r record.Right) bool { return r.Kind == record.RightWrite || r.Kind == record.RightUnjailed })
}

// Run implements [Workspace]. If the journal cannot be kept the command still
// runs, since it may be what frees the disk, and a notice says so.
func (j *Journal) Run(ctx context.Context, command Command, streams Streams) (Output, error) {
	if command.ReadOnly {
		return j.Local.Run(ctx, command, streams)
	}
	c := &journalCommand{Command: command, background: streams.Background}
	defer c.ended.Store(true)
	before := j.do(ctx, func(ctx context.Context) error {
		j.commands[c] = true
		return j.edge(ctx)
	})
	if streams.Background != nil {
		returned := make(chan struct{})
		defer close(returned)
		go func() {
			select {
			case <-streams.Background:
				_ = j.do(j.life, j.edge) // the next edge tries again
			case <-returned:
			}
		}()
	}
	out, err := j.Local.Run(ctx, command, streams)
	c.ended.Store(true)
	if before != nil && ctx.Err() != nil {
		return out, err
	}
	if failure := errors.Join(before, j.do(j.life, j.edge)); failure != nil && err == nil && j.life.Err() == nil {
		out.Notices = append(out.Notices, "What this command changed may not be undone by a rewind: "+failure.Error())
	}
	return out, err
}

// edge closes the span that is open, if any, and opens another if a command is
// being waited for. So each change has the latest stamp known to precede it,
// however commands overlap.
func (j *Journal) edge(ctx context.Context) error {
	waited := false
	for c := range j.commands {
		ended, background := c.ended.Load(), c.inBackground()
		if err := j.noteGap(c, ended, background); err != nil {
			return err
		}
		if waited = waited || !ended && !background; ended {
			delete(j.commands, c)
		}
	}
	if j.span != nil {
		ctx = j.life // to stop now would lose track of another command
	}
	if err := j.look(ctx, j.span, nil); err != nil {
		return err
	}
	if j.span = nil; !waited {
		return nil
	}
	return j.openSpan()
}

// openSpan does not sync, so that a step which changes nothing costs no sync.
// If power fails, the command's changes are later taken for someone else's.
func (j *Journal) openSpan() error {
	j.span = new(j.now())
	return j.store.Append(snapshot.Record{Event: snapshot.Start, Stamp: *j.span}, false)
}

// noteGap records that a command can change files unseen, and then that it has ended.
func (j *Journal) noteGap(c *journalCommand, ended, background bool) error {
	line, _, _ := strings.Cut(strings.TrimSpace(c.Script), "\n")
	r := snapshot.Record{Event: snapshot.Gap, Stamp: snapshot.Ongoing, Text: "`" + clip.Clean(clip.Prefix([]byte(line), 80)) + "`"}
	switch {
	case background:
		r.Text += ", in the background"
	case c.reachesOut():
		r.Text += ", outside the workspace"
	default:
		return nil
	}
	if c.gap == "" {
		c.gap = rand.Text()
	} else if !ended {
		return nil
	}
	if r.Key = c.gap; ended {
		r.Stamp = j.now()
	}
	return j.store.Append(r, false)
}

// endLostJobs ends the gaps whose commands died with an earlier process.
func (j *Journal) endLostJobs(gaps map[string]snapshot.Record) error {
	for c := range j.commands {
		delete(gaps, c.gap)
	}
	for _, gap := range gaps {
		if gap.Stamp == snapshot.Ongoing {
			gap.Stamp = j.now()
			if err := j.store.Append(gap, false); err != nil {
				return err
			}
		}
	}
	return nil
}
