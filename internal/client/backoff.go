package client

import (
	"context"
	"math/rand/v2"
	"time"
)

// backoff spaces out attempts. Its zero value is ready, and starts counting at the first wait.
type backoff struct {
	since time.Time
	next  time.Duration
}

func (b *backoff) spent(patience time.Duration) bool {
	return !b.since.IsZero() && time.Since(b.since) >= patience
}

// sleep waits, or until ctx ends. The jitter keeps a restarted daemon's clients from arriving together.
func (b *backoff) sleep(ctx context.Context) {
	if b.since.IsZero() {
		b.since, b.next = time.Now(), 5*time.Millisecond
	}
	select {
	case <-time.After(b.next/2 + rand.N(b.next/2)):
	case <-ctx.Done():
	}
	b.next = min(2*b.next, time.Second)
}
