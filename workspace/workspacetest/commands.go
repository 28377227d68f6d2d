package workspacetest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

func commandTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"CommandReportsHowItEnded":           commandReportsHowItEnded,
		"BadCommandsAreRefused":              badCommandsAreRefused,
		"S1ChildrenDoNotHoldUpTheResult":     childrenDoNotHoldUpTheResult,
		"S2NothingWaitsForAPerson":           nothingWaitsForAPerson,
		"S3StoppedCommandKeepsItsOutput":     stoppedCommandKeepsItsOutput,
		"S4FloodKeepsHeadTailAndACappedFile": floodKeepsHeadTailAndACappedFile,
		"H6OutputIsPlainText":                outputIsPlainText,
		"UnusedKeyNeverFinished":             unusedKeyNeverFinished,
	}
}

func (p *Project) run(script string) workspace.Output {
	p.Helper()
	p.NeedJail()
	out, err := p.Run(p.Context(), workspace.Command{Key: p.key(), Script: script, Timeout: time.Minute}, workspace.Streams{})
	if p.Must(err); out.TimedOut {
		p.Fatalf("%s hung after %q", script, out.Text)
	}
	return out
}

func commandReportsHowItEnded(p *Project) {
	if out := p.run("echo out; echo err >&2; pwd; exit 3"); out.Code != 3 || out.Text != "out\nerr\n"+p.Config.Root+"\n" {
		p.Errorf("%+v", out)
	}
	if out := p.run("kill -KILL $$"); out.Signal == "" || out.TimedOut {
		p.Errorf("%+v", out)
	}
	p.Put("a b/file", "inside")
	out, err := p.Run(p.Context(), workspace.Command{Key: p.key(), Script: "cat file", Dir: "a b"}, workspace.Streams{})
	p.Must(err)
	p.equal([]string{out.Text}, "inside")
}

func badCommandsAreRefused(p *Project) {
	p.Put("file", "")
	for want, command := range map[string]workspace.Command{
		"empty":            {Script: " \n"},
		"NUL":              {Script: "echo \x00"},
		"to a file":        {Script: strings.Repeat("#", 200_000)},
		"no such file":     {Script: "true", Dir: "missing"},
		"give a directory": {Script: "true", Dir: "file"},
	} {
		command.Key = p.key()
		_, err := p.Run(p.Context(), command, workspace.Streams{})
		p.fails(err, want)
	}
}

func childrenDoNotHoldUpTheResult(p *Project) {
	for _, child := range []string{"sleep 300", "setsid sleep 300", "(while echo more; do sleep 0.01; done)"} {
		if out := p.run(child + " & echo done"); !strings.Contains(out.Text, "done\n") || out.Code != 0 {
			p.Errorf("%s: %+v", child, out)
		}
	}
}

func nothingWaitsForAPerson(p *Project) {
	if out := p.run("cat; read -r line || echo no input; (: </dev/tty) 2>/dev/null || echo no terminal; echo $PAGER"); out.Text != "no input\nno terminal\ncat\n" {
		p.Errorf("%+v", out)
	}
	p.Put("~/.gitconfig", "[user]\nname = A\nemail = a@example.com\n[core]\neditor = sleep 300 #\npager = sleep 300\n")
	p.git("init", "-q")
	if out := p.run("git -c user.name=A -c user.email=a@example.com -c core.editor='sleep 300;' commit --allow-empty"); out.Code == 0 || !strings.Contains(out.Text, "message") {
		p.Errorf("%+v", out)
	}
}

func stoppedCommandKeepsItsOutput(p *Project) {
	p.NeedJail()
	const script = "(while :; do :; done) & echo started; sleep 999"
	ctx, cancel := context.WithCancel(p.Context())
	defer cancel()
	out, err := p.Run(ctx, workspace.Command{Key: p.key(), Script: script}, workspace.Streams{Progress: func(string) { cancel() }})
	if err != nil || !out.Interrupted || out.TimedOut || !strings.HasPrefix(out.Text, "started\n") {
		p.Errorf("%+v, %v", out, err)
	}
	out, err = p.Run(p.Context(), workspace.Command{Key: p.key(), Script: script, Timeout: 50 * time.Millisecond}, workspace.Streams{})
	if err != nil || out.Interrupted || !out.TimedOut {
		p.Errorf("%+v, %v", out, err)
	}
}

func floodKeepsHeadTailAndACappedFile(p *Project) {
	out := p.run("echo first; yes 'a line of output' | head -c 40000000; printf '\\0\\nlast\\n'")
	if !strings.HasPrefix(out.Text, "first\n") || !strings.HasSuffix(out.Text, "last\n") || len(out.Text) > 31_000 ||
		!strings.Contains(out.Text, "left out") || !strings.Contains(out.Text, out.Saved) {
		p.Errorf("%d bytes, saved in %q", len(out.Text), out.Saved)
	}
	info, err := os.Stat(out.Saved)
	if p.Must(err); info.Size() != 16<<20 {
		p.Errorf("the file has %d bytes", info.Size())
	}

	saved := p.run("printf 'a\\0\\033[1mb\\n'; seq 2 20000").Saved
	p.equal(p.read(workspace.Read{Path: saved, Limit: 2}).Lines, "a␀b", "2")
	p.equal(p.grep(workspace.Grep{Path: saved, Pattern: "^12345$"}), saved+":12345:12345")
	p.equal([]string{p.run(fmt.Sprintf("tail -n 1 '%s'", saved)).Text}, "20000\n")
}

func outputIsPlainText(p *Project) {
	p.NeedJail()
	var live strings.Builder
	out, err := p.Run(p.Context(), workspace.Command{Key: p.key(), Script: `printf 'a\xff\xfe\0\033[31mb\r\n'`}, workspace.Streams{Progress: func(text string) { live.WriteString(text) }})
	p.Must(err)
	p.equal([]string{out.Text, live.String()}, "a\uFFFD␀b\n", "a\uFFFD␀b\n")
}

func unusedKeyNeverFinished(p *Project) {
	if outcome, err := p.Recover(p.Context(), p.key()); err != nil || outcome.Fate == tool.Finished {
		p.Errorf("%+v, %v", outcome, err)
	}
}
