package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-agent/heddle/internal/clip"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace/internal/snapshot"
)

// journalCommand is a command that the journal knows to be running.
type journalCommand struct {
	Command
	background <-chan struct{}
	strands    []string
	ended      atomic.Bool
	// asking counts the hosts that it is waiting to hear about.
	asking atomic.Int32
	// gap is the key of the record that says it is not covered, once there is one.
	gap string
}

// journalSpan is a time in which the same commands are waited for, and so in which changes are theirs.
type journalSpan struct {
	stamp   record.EntryID
	strands []string
	doubt   snapshot.Doubt
}

// strandsOf names the strand that an operation is for, if a tool asked for it.
func strandsOf(ctx context.Context) []string {
	if strand := tool.CallFrom(ctx).Strand; strand != "" {
		return []string{strand}
	}
	return nil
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
	if command.ReadOnly || j.treeAt(command.Dir) != "" || j.treeAt(tool.CallFrom(ctx).Dir) != "" {
		return j.Local.Run(ctx, command, streams)
	}
	c := &journalCommand{Command: command, background: streams.Background, strands: strandsOf(ctx)}
	if c.strands == nil && command.Strand != "" {
		c.strands = []string{command.Strand}
	}
	defer c.ended.Store(true)
	before := j.enroll(ctx, c)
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
	if streams.Reach != nil {
		streams.Reach = j.doubting(c, streams.Reach)
	}
	out, err := j.Local.Run(ctx, command, streams)
	if notices := j.dismiss(ctx, c, before); err == nil {
		out.Notices = append(out.Notices, notices...)
	}
	return out, err
}

func (j *Journal) enroll(ctx context.Context, c *journalCommand) error {
	return j.do(ctx, func(ctx context.Context) error {
		j.commands[c] = true
		return j.edge(ctx)
	})
}

// dismiss follows enroll, whose error is before.
func (j *Journal) dismiss(ctx context.Context, c *journalCommand, before error) (notices []string) {
	if c.ended.Store(true); before != nil && ctx.Err() != nil {
		return nil
	}
	if failure := errors.Join(before, j.do(j.life, j.edge)); failure != nil && j.life.Err() == nil {
		return []string{"What this command changed may not be undone by a rewind: " + failure.Error()}
	}
	return nil
}

// unasked is longer than a rule takes to answer, and shorter than a person does.
const unasked = 50 * time.Millisecond

// doubting returns reach, with each wait for a person in a span of its own: that
// wait has no bound, and is just when they may be at work on the files.
func (j *Journal) doubting(c *journalCommand, reach func(context.Context, record.Right) bool) func(context.Context, record.Right) bool {
	var hosts sync.Map
	return func(ctx context.Context, host record.Right) bool {
		// A command is asked about a host once, and a look for each connection would be dear.
		if _, again := hosts.LoadOrStore(host.Target, true); again || c.inBackground() {
			return reach(ctx, host)
		}
		c.asking.Add(1)
		_ = j.do(j.life, j.edge) // the next edge tries again
		began, entry := time.Now(), j.now()
		allowed := reach(ctx, host)
		asked := time.Since(began) > unasked || j.now() != entry // a question is an entry
		// In the journal's turn, so that another host's quick answer cannot clear this one's doubt.
		answered := sync.OnceFunc(func() { c.asking.Add(-1) })
		defer answered()
		if !c.ended.Load() {
			_ = j.do(j.life, func(ctx context.Context) error {
				if answered(); !asked && j.span != nil {
					j.span.doubt = j.doubt()
				}
				return j.edge(ctx)
			})
		}
		return allowed
	}
}

// doubt is that of the changes being made now.
func (j *Journal) doubt() snapshot.Doubt {
	for c := range j.commands {
		if c.asking.Load() > 0 && !c.inBackground() {
			return snapshot.Asking
		}
	}
	return snapshot.Sure
}

// edge closes the span that is open, if any, and opens another if a command is
// being waited for. So each change has the latest stamp known to precede it,
// however commands overlap.
func (j *Journal) edge(ctx context.Context) error {
	var next *journalSpan
	for c := range j.commands {
		ended, background := c.ended.Load(), c.inBackground()
		if err := j.noteGap(c, ended, background); err != nil {
			return err
		}
		if ended {
			delete(j.commands, c)
		} else if !background {
			next = cmp.Or(next, &journalSpan{doubt: j.doubt()})
			next.strands = append(next.strands, c.strands...)
		}
	}
	if j.span != nil {
		ctx = j.life // to stop now would lose track of another command
	}
	if err := j.look(ctx, j.span, nil); err != nil {
		return err
	}
	if j.span = next; next == nil {
		return nil
	}
	return j.openSpan()
}

// openSpan does not sync, so that a step which changes nothing costs no sync.
// If power fails, the command's changes are later taken for someone else's.
func (j *Journal) openSpan() error {
	j.span.stamp = j.now()
	return j.store.Append(snapshot.Record{Event: snapshot.Start, Stamp: j.span.stamp, Strands: j.span.strands}, false)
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
