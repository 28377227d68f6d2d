package cli

import (
	"context"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// handOver tells a daemon, if one is running, of the work that a run leaves for later. The next to start finds it by itself.
func (h headless) handOver(ctx context.Context, left protocol.State) {
	if left.Due.IsZero() {
		return
	}
	s, err := h.sys.local(ctx, ifRunning)
	if err == nil {
		_, err = protocol.DaemonReadAlarms.Call(ctx, s, protocol.None{})
		_ = s.Close()
	}
	if err != nil {
		h.view.warn("the daemon has not heard of the work that is due later, and will when it next starts: " + err.Error())
	}
}

// warnOfLeft names what ends with this process.
func (h headless) warnOfLeft(left protocol.State) {
	for _, job := range left.Jobs {
		if job.Status == record.JobRunning {
			h.view.warn("job " + job.ID + " (" + transcript.Line(job.Command, 60) + ") was stopped, since the run has ended; --detach would keep it going")
		}
	}
}
