package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

const slashHelp = `A line of text steers the run, or starts one. Start it with // to send a /.
  /queue TEXT          send it once the current run has ended
  /allow [N]           allow question N, once
  /always [N]          allow it, and remember that for this session
  /deny [N] [REASON]   refuse it
  /answer [N] TEXT     answer it in words
  /abort, /resume      stop the run and hold the queue; go on
  /mode [MODE]         show the mode, or set it to work, ask or plan
  /NAME [ARGUMENTS]    use a skill or a Markdown command
  /help, /quit`

var errQuit = errors.New("quit")

func slashHint(q record.Pending) string {
	if q.Words {
		return fmt.Sprintf("? type /answer %d TEXT", q.ID)
	} else if q.Keeps != "" {
		return fmt.Sprintf("? type /allow %[1]d, /always %[1]d or /deny %[1]d [REASON]", q.ID)
	}
	return fmt.Sprintf("? type /allow %[1]d or /deny %[1]d [REASON]", q.ID)
}

// obey acts on a line. One that fails is reported, and the person stays attached.
func (a *attachment) obey(ctx context.Context, line string) (err error) {
	word, rest := firstWord(line)
	a.live.Break()
	switch hint := strayConsent(line, a.live.Asked()); {
	case word == "":
	case hint != "":
		a.note(hint)
	case !strings.HasPrefix(word, "/"), strings.HasPrefix(word, "//"):
		err = a.deliver(ctx, record.Input{Parts: []model.Part{model.Text(strings.TrimPrefix(strings.TrimSpace(line), "/"))}}, false)
	case word == "/queue" && rest == "":
		err = errors.New("say what to queue, as in: /queue update the changelog")
	case word == "/queue":
		err = a.deliver(ctx, protocol.Typed(rest), true)
	case word == "/allow", word == "/always", word == "/deny", word == "/answer":
		err = a.settle(ctx, verdict(word[1:]), rest)
	case word == "/abort":
		err = a.abort(ctx, a.live.Strand)
	case word == "/resume":
		err = a.resume(ctx, a.live.Strand)
	case word == "/mode":
		var mode record.Mode
		if mode, err = a.mode(ctx, rest); err == nil && rest == "" {
			a.note("the mode is " + string(mode))
		}
	case word == "/help":
		a.note(slashHelp)
	case word == "/quit":
		return errQuit
	default:
		if err = a.deliver(ctx, record.Input{Command: line}, false); err != nil {
			err = fmt.Errorf("nothing was sent: %w. /help lists the commands", err)
		}
	}
	if err != nil && ctx.Err() == nil {
		a.note(err.Error())
	}
	return nil
}

// strayConsent returns a hint if a line is a yes or a no meant for a question, which the model must not get in its place.
func strayConsent(line string, asked []record.Pending) string {
	word := strings.ToLower(strings.TrimRight(strings.TrimSpace(line), ".!"))
	if len(asked) == 0 || !slices.Contains([]string{"y", "yes", "n", "no"}, word) {
		return ""
	}
	return "nothing was sent; to answer, " + strings.TrimPrefix(slashHint(asked[0]), "? ")
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

func (a *attachment) deliver(ctx context.Context, in record.Input, queue bool) error {
	_, err := a.send(ctx, a.live.Strand, in, queue)
	if err == nil && !settled(a.now, a.seen) {
		a.note("stored; it appears here when the model is given it")
	}
	return err
}

func (a *attachment) settle(ctx context.Context, v verdict, rest string) error {
	q, text, err := meant(a.live.Asked(), v, rest, a.overtaken)
	if err != nil {
		return err
	}
	answer, err := v.on(q, text)
	if err != nil {
		return err
	}
	a.mine, a.overtaken = q.ID, false
	return a.answer(ctx, answer)
}

// meant picks, among the questions shown, the one that a command is for, and returns the rest of its text.
func meant(asked []record.Pending, v verdict, rest string, overtaken bool) (q record.Pending, text string, err error) {
	word, text := firstWord(rest)
	number, err := strconv.Atoi(word)
	if numbered := err == nil && (v != inWords || text != ""); numbered {
		for _, q := range asked {
			if q.ID == record.EntryID(number) {
				return q, text, nil
			}
		}
		return q, "", fmt.Errorf("question %d is not waiting for an answer", number)
	}
	switch {
	case len(asked) == 0:
		return q, "", errors.New("no question is waiting")
	case len(asked) > 1:
		return q, "", fmt.Errorf("several questions are waiting; say which, as in: /%s %d", v, asked[0].ID)
	case overtaken:
		// It may have been typed for the question before, which someone else answered meanwhile.
		return q, "", fmt.Errorf("the questions have changed; say which you mean, as in: /%s %d", v, asked[0].ID)
	}
	return asked[0], rest, nil
}
