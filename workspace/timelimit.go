package workspace

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-agent/heddle/record"
)

// timeLimit is a timeout whose clock stands still while a person is being asked.
type timeLimit struct {
	cancel context.CancelFunc
	timer  *time.Timer

	mu      sync.Mutex
	waiting int
	// left is the time that remained at since.
	left  time.Duration
	since time.Time
}

func withTimeLimit(ctx context.Context, limit time.Duration) (context.Context, *timeLimit) {
	ctx, cancel := context.WithCancel(ctx)
	return ctx, &timeLimit{cancel: cancel, timer: time.AfterFunc(limit, cancel), left: limit, since: time.Now()}
}

func (t *timeLimit) end() {
	t.timer.Stop()
	t.cancel()
}

// excusing returns reach, with its time not counted.
func (t *timeLimit) excusing(reach func(context.Context, record.Right) bool) func(context.Context, record.Right) bool {
	if reach == nil {
		return nil
	}
	return func(ctx context.Context, host record.Right) bool {
		t.pause()
		defer t.resume()
		return reach(ctx, host)
	}
}

func (t *timeLimit) pause() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting++; t.waiting == 1 {
		t.timer.Stop()
		t.left -= time.Since(t.since)
	}
}

func (t *timeLimit) resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting--; t.waiting == 0 {
		t.since = time.Now()
		t.timer.Reset(t.left)
	}
}
