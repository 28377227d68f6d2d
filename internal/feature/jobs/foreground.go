package jobs

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// foreground is a call's wait for its command. Its clock stands still while a
// person is being asked about a host.
type foreground struct {
	// over is closed when the wait is. The caller hears no more progress after that.
	over chan struct{}

	mu     sync.Mutex
	timer  *time.Timer
	left   time.Duration // as of since
	since  time.Time
	asking int
}

func newForeground(wait time.Duration) *foreground {
	f := &foreground{over: make(chan struct{}), left: wait, since: time.Now()}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.timer = time.AfterFunc(wait, f.expire)
	return f
}

func (f *foreground) expire() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asking == 0 && !isClosed(f.over) {
		close(f.over)
	}
}

// ask counts a question that is put (1) or answered (-1).
func (f *foreground) ask(change int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asking == 0 {
		f.timer.Stop()
		f.left -= time.Since(f.since)
	}
	if f.asking += change; f.asking == 0 {
		f.since = time.Now()
		f.timer.Reset(f.left)
	}
}

// join returns the caller's streams as the command should have them.
func (f *foreground) join(caller workspace.Streams) workspace.Streams {
	streams := caller
	streams.Background = f.over
	if caller.Progress != nil {
		streams.Progress = func(text string) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if !isClosed(f.over) {
				caller.Progress(text)
			}
		}
	}
	if caller.Reach != nil {
		streams.Reach = func(ctx context.Context, host record.Right) bool {
			f.ask(1)
			defer f.ask(-1)
			return caller.Reach(ctx, host)
		}
	}
	return streams
}
