package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

// question is one that is waiting, and the strand that asked it.
type question struct {
	Strand string `json:"strand"`
	record.Pending
}

func (q question) lines() []string {
	return transcript.Labelled(q.Strand, transcript.Question(q.Pending))
}

func questionsOf(state protocol.State) []question {
	all := []question{}
	for _, s := range state.Strands {
		for _, q := range s.Questions {
			all = append(all, question{s.Name, q})
		}
	}
	return all
}

func howToAnswer(session string, q record.Pending) string {
	how := "--allow | --deny [REASON]"
	if q.Words {
		how = "TEXT"
	} else if q.Keeps != "" {
		how = "--allow | --always | --deny [REASON]"
	}
	return fmt.Sprintf("to answer: heddle sessions answer %s %d %s", session, q.ID, how)
}

func (sys System) questionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "questions [ID]", Short: "Show the questions that wait for an answer", Example: "  heddle sessions questions k3x9"}
	asJSON := addJSONFlag(cmd, "one JSON array")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		state, err := t.state(ctx)
		questions := questionsOf(state)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return jsonLines(sys.Stdout).Encode(questions)
		case len(questions) == 0:
			sys.say("no question is waiting")
		}
		for _, q := range questions {
			if err := sys.print(q.lines()...); err != nil {
				return err
			}
			sys.say("%s", howToAnswer(t.id, q.Pending))
		}
		return nil
	})
}

// verdict is a way to answer, named as its flag and its slash command are.
type verdict string

const (
	allow   verdict = "allow"
	always  verdict = "always"
	deny    verdict = "deny"
	inWords verdict = "answer"
)

// on makes the answer to a question, if the verdict fits it. Words are never taken for consent.
func (v verdict) on(q record.Pending, text string) (record.Answer, error) {
	a := record.Answer{Question: q.ID, Digest: q.Digest, Allow: v != deny, Remember: v == always, Text: strings.TrimSpace(text)}
	switch {
	case v == deny:
	case q.Words && (v != inWords || a.Text == ""):
		return a, usagef("question %d wants an answer in words", q.ID)
	case !q.Words && v == inWords:
		return a, usagef("question %d wants consent; allow it or deny it", q.ID)
	case !q.Words && a.Text != "":
		return a, usagef("only a denial takes a reason; to say more, send it after you have answered")
	case v == always && q.Keeps == "":
		return a, usagef("question %d can only be allowed once", q.ID)
	}
	return a, nil
}

func (t target) answer(ctx context.Context, a record.Answer) error {
	return do(ctx, t, protocol.QuestionAnswer, protocol.AnswerRequest{Mutation: t.mutation(), Answer: a})
}

func (sys System) answerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "answer ID QUESTION [TEXT]", Short: "Allow, deny or answer a question", Args: cobra.MinimumNArgs(2),
		Long: `Allow, deny or answer a question, by the number that "heddle sessions questions"
shows. A number names one exact action: a changed action is a new question.`,
		Example: `  heddle sessions answer k3x9 12 --allow
  heddle sessions answer k3x9 12 --deny "use the vendored copy"
  heddle sessions answer k3x9 15 "Postgres, please"`,
	}
	chosen := map[verdict]*bool{
		allow:  cmd.Flags().Bool("allow", false, "allow the action, once"),
		always: cmd.Flags().Bool("always", false, "allow it, and remember that for this session"),
		deny:   cmd.Flags().Bool("deny", false, "refuse; TEXT is the reason, which the model reads"),
	}
	cmd.MarkFlagsMutuallyExclusive("allow", "always", "deny")
	return sys.onSession(cmd, onDemand, func(ctx context.Context, t target, args []string) error {
		v := inWords
		for flag, set := range chosen {
			if *set {
				v = flag
			}
		}
		state, err := t.state(ctx)
		if err != nil {
			return err
		}
		number, _ := strconv.Atoi(args[0]) // no question is number 0
		questions := questionsOf(state)
		i := slices.IndexFunc(questions, func(q question) bool { return q.ID == record.EntryID(number) })
		if i < 0 {
			return protocol.CodeConflict.Errorf("question %s is not waiting for an answer; `heddle sessions questions %s` shows those that are", args[0], t.id)
		}
		q := questions[i].Pending
		a, err := v.on(q, strings.Join(args[1:], " "))
		if err != nil {
			return usagef("%v\n%s", err, howToAnswer(t.id, q))
		}
		if err := sys.print(questions[i].lines()...); err != nil {
			return err
		} else if err := t.revive(ctx, state); err != nil {
			return err
		}
		err = t.answer(ctx, a)
		a.Author = "you"
		return sys.done(err, "%s", transcript.Answer(a))
	})
}

// revive sets going the runs that have stopped for want of the owner's keys.
func (t target) revive(ctx context.Context, state protocol.State) error {
	if t.joined != "" || state.Session.Status != protocol.Waiting {
		return nil
	}
	return t.lend(ctx)
}

func (sys System) permissionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "permissions [ID]", Short: "List or forget the approvals that a session remembers",
		Example: "  heddle sessions permissions k3x9\n  heddle sessions permissions k3x9 --forget GRANT",
	}
	forget := cmd.Flags().String("forget", "", "take back the approval `GRANT`")
	asJSON := addJSONFlag(cmd, "one JSON array")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, _ []string) error {
		if cmd.Flags().Changed("forget") {
			return sys.done(do(ctx, t, protocol.GrantForget, protocol.ForgetRequest{Mutation: t.mutation(), Grant: *forget}), "forgotten")
		}
		state, err := t.state(ctx)
		if err != nil {
			return err
		}
		return table[record.Grant]{"no approval is remembered", "GRANT BY WHEN ALLOWS", func(g record.Grant) []string {
			return []string{g.ID, g.By, humanize.Time(g.At), transcript.Exact(g.Text)}
		}}.print(sys, state.Grants, *asJSON)
	})
}

func (sys System) modeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "mode ID [work|ask|plan]", Short: "Show or change what a session may do without asking", Args: cobra.RangeArgs(1, 2),
		Long: `Show or change what a session may do without asking. In work, that is anything
inside the jail. In ask, each write and command asks. Plan is read-only.`,
		Example: "  heddle sessions mode k3x9 ask",
	}
	asJSON := addJSONFlag(cmd, "one JSON object")
	return sys.onSession(cmd, ifRunning, func(ctx context.Context, t target, args []string) error {
		mode, err := t.mode(ctx, strings.Join(args, ""))
		if err != nil {
			return err
		} else if *asJSON {
			return jsonLines(sys.Stdout).Encode(map[string]record.Mode{"mode": mode})
		}
		return sys.print(string(mode))
	})
}

// mode returns the session's mode, once it has changed that to any that is given.
func (t target) mode(ctx context.Context, given string) (record.Mode, error) {
	if given == "" {
		state, err := t.state(ctx)
		return state.Session.Mode, err
	}
	mode, err := parseMode(given)
	if err != nil {
		return "", err
	}
	return mode, do(ctx, t, protocol.SessionSetMode, protocol.ModeRequest{Mutation: t.mutation(), Mode: mode})
}
