package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// Finding is the result of trying one guarantee.
type Finding struct {
	Name string
	OK   bool
	// Detail says what happened, and where the guarantee is weaker on this system.
	Detail string
	// Remedy is set if the guarantee failed.
	Remedy string
}

// The findings that a system may qualify.
const (
	findingJail     = "jail"
	findingWrites   = "host is read-only"
	findingNetwork  = "network"
	findingSockets  = "host sockets"
	findingAbstract = "abstract sockets"
	findingTasks    = "process limit"
)

// Probe reports settings that Open would refuse, and tries each guarantee in a
// real jail. That works on a scratch workspace and home, and on listeners of its own.
func Probe(ctx context.Context, cfg Config) (findings []Finding) {
	// People check their setup from anywhere, including their home directory.
	if _, err := buildPolicy(cfg, true); err != nil {
		findings = append(findings, Finding{Name: "sandbox settings", Detail: err.Error(), Remedy: "No session can start until that is fixed."})
	}
	return append(findings, tryGuarantees(ctx, cfg)...)
}

func tryGuarantees(ctx context.Context, cfg Config) []Finding {
	if cfg.Disabled {
		return []Finding{{Name: findingJail, Detail: "the sandbox is turned off", Remedy: "Run without --no-sandbox."}}
	}
	p, err := newProber(ctx, cfg)
	if p != nil {
		defer p.close()
	}
	if err != nil {
		if u, ok := errors.AsType[*unavailable](err); ok {
			return []Finding{{Name: findingJail, Detail: u.why, Remedy: u.remedyOrOptOut()}}
		}
		return []Finding{{Name: findingJail, Detail: err.Error(), Remedy: "Fix that, and try again."}}
	}
	notes := caveats(cfg)
	var findings []Finding
	for _, t := range p.trials() {
		f := Finding{Name: t.name, OK: true, Detail: t.claim}
		if err := t.try(); err != nil {
			f = Finding{Name: t.name, Detail: err.Error(), Remedy: "Do not rely on this guarantee here. docs/sandbox.md says what each system can enforce."}
		}
		if note := notes[t.name]; note != "" {
			f.Detail += " (" + note + ")"
		}
		findings = append(findings, f)
	}
	return findings
}

// prober is a scratch sandbox.
type prober struct {
	ctx     context.Context
	sandbox *Sandbox
	dir     string
}

const probeSecret = "heddle-probe-secret"

func newProber(ctx context.Context, cfg Config) (*prober, error) {
	// Outside /tmp if possible, which the jail treats unlike the rest of the host.
	dir, err := os.MkdirTemp("/var/tmp", "heddle-probe-")
	if err != nil {
		if dir, err = os.MkdirTemp("", "heddle-probe-"); err != nil {
			return nil, err
		}
	}
	p := &prober{ctx: ctx, dir: realPath(dir)}
	for _, name := range []string{"home/.ssh/key", "state/session", "work/.git/config", "work/.git/hooks/x.sample"} {
		file := p.dir + "/" + name
		if err := cmp.Or(os.MkdirAll(file[:strings.LastIndex(file, "/")], 0o700), os.WriteFile(file, []byte("# "+probeSecret+"\n"), 0o600)); err != nil {
			return p, err
		}
	}
	p.sandbox, err = Open(Config{
		Root: p.dir + "/work", State: p.dir + "/state", Private: p.dir + "/state/private",
		Environ:           append(slices.Clip(cfg.Environ), "HOME="+p.dir+"/home", "PROBE_TOKEN="+probeSecret),
		Secrets:           cfg.Secrets,
		ReadWorkspaceOnly: cfg.ReadWorkspaceOnly, Network: cfg.Network,
	})
	if err != nil {
		return p, err
	}
	return p, p.sandbox.Check(ctx)
}

func (p *prober) close() {
	if p.sandbox != nil {
		p.sandbox.Close()
	}
	os.RemoveAll(p.dir)
}

// run returns a script's output, and an error if it did not exit with zero.
func (p *prober) run(script string, args ...string) (string, error) {
	var out strings.Builder
	exit, err := p.sandbox.Run(p.ctx, Command{Argv: append([]string{"bash", "-c", script, "probe"}, args...), Output: &out})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("a test command exited with %d: %s", exit.Code, strings.TrimSpace(out.String()))
	}
	return out.String(), err
}
