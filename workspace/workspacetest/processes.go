package workspacetest

import (
	"bufio"
	"context"
	"io"
	"net"
	"os"
	"strings"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

func processTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"AProcessHasRawStreams":           aProcessHasRawStreams,
		"AProcessThatCannotStartSaysWhy":  aProcessThatCannotStartSaysWhy,
		"AProcessEndsWithItsChildren":     aProcessEndsWithItsChildren,
		"AProcessHasOnlyItsRights":        aProcessHasOnlyItsRights,
		"CommandsCannotSeeAProcess":       commandsCannotSeeAProcess,
		"B3AProcessPlantsNothing":         aProcessPlantsNothing,
		"AServerLeavesTheUsersFilesAlone": aServerLeavesTheUsersFilesAlone,
		"AProcessWorksInItsStrandsTree":   aProcessWorksInItsStrandsTree,
	}
}

// server runs each line that it is sent, and answers with one.
type server struct {
	workspace.Running
	p     *Project
	lines *bufio.Reader
}

func (p *Project) serve(process workspace.Process) server {
	p.NeedJail()
	process.Script = `while IFS= read -r line; do echo $(eval "$line" 2>&1 </dev/null); done`
	r, err := p.Start(p.Context(), process)
	p.Must(err)
	return server{r, p, bufio.NewReader(r.Stdout())}
}

func (s server) ask(script string) string {
	_, err := io.WriteString(s.Stdin(), script+"\n")
	s.p.Must(err)
	line, err := s.lines.ReadString('\n')
	s.p.Must(err)
	return strings.TrimSpace(line)
}

// hook runs a brief process, and returns its output.
func (p *Project) hook(ctx context.Context, script string) (string, workspace.Exit) {
	r, err := p.Start(ctx, workspace.Process{Script: script, Brief: true})
	p.Must(err)
	out, err := io.ReadAll(r.Stdout())
	p.Must(err)
	exit, err := r.Wait()
	p.Must(err)
	return string(out), exit
}

func (p *Project) contains(text, want string) {
	if p.Helper(); !strings.Contains(text, want) {
		p.Errorf("%.300q lacks %q", text, want)
	}
}

func aProcessHasRawStreams(p *Project) {
	p.NeedJail()
	r, err := p.Start(p.Context(), workspace.Process{Argv: []string{"sh", "-c", "cat; echo $WORD >&2; exit 3"}, Env: []string{"WORD=apart"}})
	p.Must(err)
	sent := strings.Repeat("\x1b[1m\xff\x00\r\n", 100_000)
	go func() {
		defer r.Stdin().Close()
		_, _ = io.WriteString(r.Stdin(), sent) // what comes back shows a failure
	}()
	out, err := io.ReadAll(r.Stdout())
	p.Must(err)
	exit, err := r.Wait()
	p.Must(err)
	complaint, err := io.ReadAll(r.Stderr())
	if p.equal([]string{string(out), string(complaint)}, sent, "apart\n"); exit.Code != 3 || exit.Stopped || err != nil {
		p.Errorf("%+v, %v", exit, err)
	}
	// What a hook leaves behind holds its pipes, and does not hold up its end.
	text, _ := p.hook(p.Context(), "sleep 999 & echo done")
	p.equal([]string{text}, "done\n")
}

func aProcessThatCannotStartSaysWhy(p *Project) {
	p.NeedJail()
	p.Link("data", p.Path("~/.ssh"))
	for want, process := range map[string]workspace.Process{
		"start no-such-server": {Argv: []string{"no-such-server"}},
		"nowhere":              {Script: "true", Dir: "nowhere"},
		"empty":                {},
		"NUL":                  {Script: "true", Env: []string{"A=\x00"}},
		"read-only":            {Script: "true", Unjailed: true, ReadOnly: true},
		"commands can change":  {Script: "true", Rights: []record.Right{{Kind: record.RightRead, Target: "data"}}},
	} {
		_, err := p.Start(p.Context(), process)
		p.fails(err, want)
	}
}

func aProcessEndsWithItsChildren(p *Project) {
	for _, unjailed := range []bool{false, true} {
		for _, killed := range []bool{false, true} {
			s := p.serve(workspace.Process{Unjailed: unjailed})
			p.equal([]string{s.ask("exec 9>held; flock 9; sleep 999 >/dev/null 2>&1 & echo ok")}, "ok")
			if killed {
				s.Kill()
			}
			p.Must(s.Stdin().Close())
			if exit, err := s.Wait(); err != nil || exit.Stopped != killed {
				p.Errorf("%+v, %v", exit, err)
			}
			p.equal([]string{p.run("flock -n held echo free").Text}, "free\n")
		}
	}
}

func aProcessHasOnlyItsRights(p *Project) {
	p.Put("~/out/keep", "", "~/.ssh/id_test", "token", "a.secret", "token")
	s := p.serve(workspace.Process{Rights: []record.Right{{Kind: record.RightWrite, Target: "~/out"}}})
	p.equal([]string{s.ask("touch ~/out/a made; echo $EDITOR; cat a.secret ~/.ssh/id_test 2>/dev/null")}, "true")
	p.contains(p.run("touch ~/out/b").Text, "Read-only")
	p.contains(p.serve(workspace.Process{ReadOnly: true}).ask("touch other"), "Read-only")
	p.equal([]string{p.serve(workspace.Process{Unjailed: true}).ask("echo $EDITOR; cat ~/.ssh/id_test")}, "vim token")
}

func commandsCannotSeeAProcess(p *Project) {
	if p.Info().OS != "linux" {
		p.Skip("only Linux has namespaces")
	}
	const look = "cat /proc/*/environ 2>/dev/null | grep -ac SERVER_TOKEN=dumm[y]"
	s := p.serve(workspace.Process{Env: []string{"SERVER_TOKEN=dummy"}})
	p.serve(workspace.Process{Env: []string{"SERVER_TOKEN=dummy"}, Unjailed: true})
	hooked, _ := p.hook(p.Context(), look)
	p.equal([]string{s.ask(look), p.run(look).Text, hooked}, "1", "0\n", "0\n")

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.Must(err)
	defer listener.Close()
	host := listener.Addr().String()
	dial := ": < /dev/tcp/" + strings.Replace(host, ":", "/", 1) + " && echo reached"
	p.equal([]string{p.serve(workspace.Process{Rights: []record.Right{{Kind: record.RightHost, Target: host}}}).ask(dial)}, "reached")
	p.contains(p.run(dial).Text, "refused")
	p.contains(s.ask(dial), "refused")
}

func aProcessPlantsNothing(p *Project) {
	p.git("init", "-q")
	s := p.serve(workspace.Process{})
	p.git("config", "user.name", "Replaced") // by a rename, which drops the file's mask
	p.contains(s.ask("echo x >> .git/config"), "Read-only")
	p.contains(s.ask("echo x > .git/hooks/pre-commit"), "Read-only")

	end, err := s.Turn(p.Context())
	p.Must(err)
	s.ask("echo {} > .mcp.json")
	p.contains(strings.Join(end(), ""), "quarantined")
	p.Lacks(".mcp.json")

	_, exit := p.hook(p.Context(), "mkdir .claude; echo {} > .claude/settings.json")
	p.contains(strings.Join(exit.Notices, ""), "quarantined")
	p.Lacks(".claude")

	s.ask("mkdir .agents")
	out, err := p.Run(p.Context(), workspace.Command{Key: p.key(), Script: "true"}, workspace.Streams{})
	p.Must(err)
	p.contains(strings.Join(out.Notices, ""), "appeared between commands")
}

func aServerLeavesTheUsersFilesAlone(p *Project) {
	p.git("init", "-q")
	p.Put("a.secret", "token")
	p.git("add", "a.secret")
	s := p.serve(workspace.Process{})
	p.run("true")
	index, err := os.ReadFile(p.Path(".git/index"))
	p.Must(err)
	p.Put(".claude/settings.json", "{}")
	p.contains(s.ask("git ls-files -t; echo x > .claude/settings.json"), "H a.secret")
	p.Holds(".git/index", string(index))
	end, err := s.Turn(p.Context())
	p.Must(err)
	p.equal(end())
	s.Kill()
	p.run("true")
	p.Holds(".claude/settings.json", "{}")
}

func aProcessWorksInItsStrandsTree(p *Project) {
	p.NeedJail()
	p.Put("a", "a")
	tree, err := p.Branch(p.Context(), workspace.Branch{Key: "tree"})
	p.Must(err)
	_, err = tool.Func("hook", "Runs a hook.", func(ctx context.Context, _ struct{}) (string, error) {
		out, _ := p.hook(ctx, "pwd; echo b > a; echo c > "+p.Path("a"))
		p.equal([]string{out}, tree.Dir+"\n")
		return out, nil
	}).Run(p.Context(), tool.Call{Dir: tree.Dir, Args: []byte("{}")})
	p.Must(err)
	p.Holds(tree.Dir+"/a", "b\n")
	p.Holds("a", "a")
}
