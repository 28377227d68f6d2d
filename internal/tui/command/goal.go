package command

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
	"github.com/heddle-agent/heddle/record"
)

const goalUsage = "/goal TEXT [--tokens N] [--check COMMAND]"

func goal(ctx context.Context, env Env, args string) (Result, error) {
	if args == "" {
		return showGoal(ctx, env)
	} else if !env.Role.AtLeast(protocol.Operator) {
		return Result{}, env.refusal("Changing the goal", protocol.Operator)
	}
	switch word := strings.ToLower(args); word {
	case "pause", "resume", "clear":
		return changeGoal(ctx, env, word)
	case "stop", "off", "cancel", "status", "show", "help": // as an objective, any would set the model to work
		return Result{}, errors.New("write /goal alone to see it, /goal pause, resume or clear, or " + goalUsage)
	}
	aim, err := parseAim(args)
	if err == nil {
		err = env.lend(ctx)
	}
	if err == nil {
		_, err = protocol.GoalSet.Call(ctx, env.Conn, protocol.GoalRequest{Mutation: env.mutation(), Aim: aim})
	}
	return Result{}, err
}

// parseAim takes all that follows --check as the command.
func parseAim(args string) (aim record.Aim, err error) {
	parts := regexp.MustCompile(`(?:^|\s)--check(?:[\s=]|$)`).Split(args+" ", 2)
	if aim.Objective = parts[0]; len(parts) == 2 {
		if aim.Check = unquote(parts[1]); aim.Check == "" {
			return aim, errors.New("--check needs a command; write it as " + goalUsage)
		}
	}
	if at := regexp.MustCompile(`(?:^|\s)--tokens(?:[\s=]+|$)(\S*)`).FindStringSubmatchIndex(aim.Objective); at != nil {
		if aim.Budget, err = strconv.ParseInt(aim.Objective[at[2]:at[3]], 10, 64); err != nil || aim.Budget <= 0 {
			return aim, errors.New("--tokens needs a positive number, such as 500000")
		}
		aim.Objective = aim.Objective[:at[0]] + aim.Objective[at[1]:]
	}
	aim.Objective = unquote(aim.Objective)
	return aim, nil
}

// unquote drops the quotes that a shell would have needed around the whole of a text.
func unquote(text string) string {
	text = strings.TrimSpace(text)
	for _, quote := range []string{`"`, `'`} {
		if strings.Count(text, quote) == 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return strings.TrimSpace(text[1 : len(text)-1])
		}
	}
	return text
}

const noGoal = "The session has no goal. To set one: " + goalUsage

func changeGoal(ctx context.Context, env Env, verb string) (Result, error) {
	state, err := env.state(ctx)
	var going string
	if transcript.Unfinished(state) {
		going = " The work under way goes on until it answers; Esc stops the run now."
	}
	switch g := state.Goal; {
	case g == nil:
		return Result{Notice: noGoal}.unless(err)
	case verb == "clear":
		_, err = protocol.GoalClear.Call(ctx, env.Conn, env.mutation())
		return Result{Notice: "The goal is cleared." + going}.unless(err)
	case g.Status == record.GoalMet || (g.Status == record.GoalActive) == (verb == "resume"):
		return notice("The goal is %s already.", g.Status), nil
	case verb == "pause":
		_, err = protocol.GoalPause.Call(ctx, env.Conn, env.mutation())
		return Result{Notice: "The goal is paused; /goal resume goes on." + going}.unless(err)
	}
	if err = env.lend(ctx); err == nil {
		_, err = protocol.GoalResume.Call(ctx, env.Conn, env.mutation())
	}
	return Result{}, err
}

func showGoal(ctx context.Context, env Env) (Result, error) {
	state, err := env.state(ctx)
	if state.Goal == nil {
		return Result{Notice: noGoal}.unless(err)
	}
	page := &Page{Title: "Goal", Text: strings.Join(transcript.Goal(*state.Goal), "\n")}
	offer := func(verb string) {
		env.offer(page, protocol.Operator, verb[:1], verb, func(ctx context.Context) (Result, error) { return changeGoal(ctx, env, verb) })
	}
	switch state.Goal.Status {
	case record.GoalActive:
		offer("pause")
	case record.GoalPaused, record.GoalStopped:
		offer("resume")
	}
	offer("clear")
	return Result{Page: page}, nil
}

func advisor(ctx context.Context, env Env, args string) (Result, error) {
	state, err := env.state(ctx)
	switch args = strings.ToLower(args); {
	case args != "" && args != "on" && args != "off":
		return Result{}, fmt.Errorf("write /advisor, /advisor on or /advisor off, not %.40q", args)
	case state.Advisor == nil:
		return Result{Notice: `There is no advisor. To have one, add advisor = ["MODEL"] under [roles] in config.toml.`}.unless(err)
	case args != "":
		_, err := protocol.AdvisorSwitch.Call(ctx, env.Conn, protocol.AdvisorRequest{Mutation: env.mutation(), On: args == "on"})
		return notice("The advisor is %s.", args).unless(err)
	}
	page, other := &Page{Title: "Advisor", Text: strings.Join(transcript.Advisor(*state.Advisor), "\n")}, "off"
	if state.Advisor.Off {
		other = "on"
	}
	env.offer(page, protocol.Operator, "o", "switch "+other, func(ctx context.Context) (Result, error) { return advisor(ctx, env, other) })
	return Result{Page: page}, nil
}
