package goal

import (
	"fmt"

	"github.com/heddle-agent/heddle/record"
)

const (
	// maxStalls is how many answers in a row may come with no work behind them.
	maxStalls = 3
	// maxUnanswered is how many reviews in a row may give no verdict.
	maxUnanswered = 3
	// maxUnfound is how often in a row the check may lack a command, which the model may yet have to write.
	maxUnfound = 3
)

// state is all that is stored. The zero value is no goal.
//
// It is not written when a run ends, since the process may end with it: [state.seen] reads that from the run's outcome.
type state struct {
	record.Goal
	// Member says that the author is not the owner, and Jailed that commands had a jail when they set it.
	Member bool `json:"member,omitempty"`
	Jailed bool `json:"jailed,omitempty"`
	// Before is the tokens that Run had spent when the goal joined it, less the goal's own until then.
	Before int64 `json:"before,omitempty"`
	// From is main's leaf when the goal was set, and Judged when its work last was judged.
	From   record.EntryID `json:"from,omitempty"`
	Judged record.EntryID `json:"judged,omitempty"`
	// Passed is the step whose answer was found good. The goal is met only if Run ends with that very answer.
	Passed     int `json:"passed,omitempty"`
	Stalls     int `json:"stalls,omitempty"`
	Unanswered int `json:"unanswered,omitempty"`
	Unfound    int `json:"unfound,omitempty"`
	// Resumes keeps apart the reviews of one step.
	Resumes int `json:"resumes,omitempty"`
}

func (s state) active() bool { return s.Status == record.GoalActive }

func tokens(t record.Totals) int64 { return t.Usage.Prompt() + t.Usage.Output + t.Estimated }

// world is what a goal's status depends on besides itself.
type world struct {
	main record.StrandInfo
	// own is the outcome of the goal's run, and last that of main's latest if it is idle.
	own, last *record.Outcome
}

// governs reports whether what main and its descendants do now is still the doing of the goal's run.
func (s state) governs(main record.StrandInfo) bool {
	return s.Run != "" && (s.Run == main.Open || s.Run == main.Errand.Run)
}

// seen brings a goal up to date with its run.
func (s state) seen(w world) state {
	switch {
	case s.Run != "" && w.main.Open == s.Run:
		s.Tokens = tokens(w.main.Spent) - s.Before
		return s
	case s.governs(w.main):
		s.Tokens = tokens(w.main.Errand.Totals) - s.Before
	case w.own != nil:
		s.Tokens = max(s.Tokens, tokens(w.own.Totals)-s.Before)
	}
	if s.Phase = ""; !s.active() {
		return s
	}
	end := w.own
	if end != nil && end.Status == record.Completed {
		if s.Passed > 0 && s.Passed == end.Steps {
			s.Status = record.GoalMet
			return s
		}
		s.Run, s.Before, s.Passed, end = "", 0, 0, nil
	}
	if end == nil {
		end = w.last // a stop that came before the goal had a run holds it too
	}
	switch {
	case end == nil || end.Status == record.Completed:
		return s
	case end.Status == record.Aborted:
		return s.pause(record.CauseAborted, "its run was aborted")
	case end.Status == record.Limited:
		return s.stop(record.CauseRunLimit, "%s", end.Reason)
	}
	return s.stop(record.CauseRunFailed, "its run failed: %s", end.Reason)
}

func (s state) pause(cause record.GoalCause, reason string) state {
	s.Status, s.Cause, s.Reason, s.Phase = record.GoalPaused, cause, reason, ""
	return s
}

func (s state) stop(cause record.GoalCause, format string, args ...any) state {
	s = s.pause(cause, fmt.Sprintf(format, args...))
	s.Status = record.GoalStopped
	return s
}

// arm makes a goal active with every allowance whole. It has no run yet.
func (s state) arm() state {
	return state{
		Goal:   record.Goal{ID: s.ID, Aim: s.Aim, Author: s.Author, Status: record.GoalActive, Finding: s.Finding},
		Member: s.Member, Jailed: s.Jailed, From: s.From, Judged: s.Judged, Resumes: s.Resumes + 1,
	}
}

// join has run pursue the goal. What it has spent so far is not the goal's.
func (s state) join(run record.RunID, main record.StrandInfo) state {
	if s.Run, s.Before = run, -s.Tokens; run == main.Open {
		s.Before += tokens(main.Spent)
	}
	return s
}

// action is what a goal needs from outside any run.
type action int

const (
	rest  action = iota // it is not active
	wait                // main has a run open, whose hooks take it on
	start               // main is idle
)

func (s state) next(main record.StrandInfo) action {
	switch {
	case !s.active():
		return rest
	case main.Open != "":
		return wait
	}
	return start
}

func (s state) spent() bool { return s.Budget > 0 && s.Tokens >= s.Budget }

// afford stops a goal that has spent its budget.
func (s state) afford() state {
	if s.active() && s.spent() {
		return s.stop(record.CauseTokens, "it has spent its budget of %d tokens", s.Budget)
	}
	return s
}

// proceed counts one more continuation, or stops the goal if it may have none.
func (s state) proceed(most int) state {
	switch s = s.afford(); {
	case !s.active():
	case s.Stalls >= maxStalls:
		return s.stop(record.CauseNoProgress, "the model answered %d times in a row and did no work", s.Stalls)
	case s.Continuations >= most:
		return s.stop(record.CauseContinuations, "the model has been sent back to work %d times, which is the limit", s.Continuations)
	default:
		s.Continuations++
	}
	return s
}

// verdict is what became of one judgement.
type verdict int

const (
	unmet verdict = iota
	met
	unanswered // the reviewer gave none
	unchecked  // the check could not be run
)

// finding is a judgement of the answer at one step.
type finding struct {
	verdict verdict
	// summary is a line for people, and detail what else the model should read.
	summary, detail string
	step            int
	// unfound says that the check failed for want of a command.
	unfound bool
	stretch
}

// stretch is what main did since the last judgement.
type stretch struct {
	leaf record.EntryID
	// worked says that a call succeeded, and spoken that a person gave an input.
	worked, spoken bool
}

// judge applies a finding to an active goal. If it is still active, the verdict says what comes next.
func (s state) judge(f finding, most int) state {
	s.Phase, s.Passed, s.Finding = "", 0, f.summary
	switch f.verdict {
	case unchecked:
		return s.stop(record.CauseNoCheck, "%s", f.summary)
	case unanswered:
		if s.Unanswered++; s.Unanswered >= maxUnanswered {
			return s.stop(record.CauseUnanswered, "%d reviews in a row gave no verdict; %s", s.Unanswered, f.summary)
		}
		return s.afford()
	}
	if s.Judged, s.Unanswered = f.leaf, 0; f.spoken {
		s.Continuations, s.Stalls = 0, 0
	}
	if s.Unfound++; !f.unfound {
		s.Unfound = 0
	} else if s.Unfound >= maxUnfound {
		return s.stop(record.CauseNoCheck, "the check could not find a command %d times in a row (exit code 127); correct it, and set the goal again", s.Unfound)
	}
	if f.verdict == met {
		s.Passed = f.step
		return s
	}
	if s.Stalls++; f.worked {
		s.Stalls = 0
	}
	return s.proceed(most)
}
