package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestProbe(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.jail()
	for _, cfg := range []Config{{}, {ReadWorkspaceOnly: true}, {Network: thisKernel().landlock >= abiScopes}} {
		cfg.Root, cfg.Private, cfg.Environ = f.Root, f.Private, f.Environ
		findings := Probe(t.Context(), cfg)
		f.contains(fmt.Sprint(findings), findingSockets, findingTasks)
		for _, finding := range findings {
			if !finding.OK {
				t.Errorf("%+v", finding)
			}
		}
	}
	f.contains(fmt.Sprint(kernel{landlock: 1}.caveats(Config{Network: true})), "FIFOs", "Linux 6.12", "stays reachable")
}

func TestProbeFailsWithoutAJail(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.jail()
	p, err := newProber(t.Context(), f.Config)
	f.must(err)
	defer p.close()
	cfg := p.sandbox.policy.Config
	cfg.Disabled = true
	f.must(p.sandbox.Close())
	p.sandbox, err = Open(cfg)
	f.must(err)
	for _, trial := range p.trials() {
		// Outside a jail, process 1 and the limits are the host's.
		if trial.name != findingJail && trial.name != findingTasks && trial.name != "privileges" && trial.try() == nil {
			t.Errorf("%q passes with no jail", trial.name)
		}
	}
}

func TestB4NoNamespacesIsExplainedAndNothingRuns(t *testing.T) {
	t.Parallel()
	f := newFixture(t).withHelper()
	// A jail forbids user namespaces, so it serves as such a host.
	out := f.fails(`$HELPER heddle "$PWD" /tmp/private false "touch ran"`)
	f.contains(out, ErrUnavailable.Error(), "cannot create namespaces", "--no-sandbox")
	if exists(f.path("ran")) {
		t.Error("the command ran unconfined")
	}
	f.run(`$HELPER heddle "$PWD" /tmp/private true "touch ran"; test -e ran`)

	for _, c := range []struct {
		errno                 syscall.Errno
		sysctl, value, remedy string
	}{
		{syscall.EACCES, "apparmor_restrict_unprivileged_userns", "1", "apparmor_parser"},
		{syscall.EPERM, "unprivileged_userns_clone", "0", "unprivileged_userns_clone=1"},
		{syscall.ENOSPC, "", "", "max_user_namespaces"},
		{syscall.EPERM, "", "", "container"},
		{syscall.ENOSYS, "", "", "Linux 5.14"},
	} {
		err := diagnose("mount /", c.errno, func(name string) string {
			return map[string]string{"/proc/sys/kernel/" + c.sysctl: c.value}[name]
		})
		f.contains(fmt.Sprint(errors.Is(err, ErrUnavailable), err), "true", c.remedy, "--no-sandbox")
	}
}

func TestJailStartsBeforeTheRestOfTheProgram(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self)
	cmd.Env = []string{"HEDDLE_JAIL_INIT=1", "GODEBUG=inittrace=1"}
	out, _ := cmd.CombinedOutput()
	f := &fixture{TB: t}
	f.contains(string(out), "init syscall ", "unset it")
	f.lacks(string(out), "init os ")
}
