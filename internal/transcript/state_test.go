package transcript

import (
	"testing"

	"github.com/heddle-agent/heddle/record"
)

func TestOnlyARunningJobIsSaidToBeKilled(t *testing.T) {
	for status, want := range map[record.JobStatus]string{
		record.JobRunning: "killed j1", record.JobExited: "j1 had already ended: exited 0", record.JobLost: "j1 had already ended: lost",
	} {
		if got := Killed("j1", record.Job{Status: status}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
