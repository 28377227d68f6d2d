package sandbox

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/sandbox/gitconfig"
	"github.com/heddle-agent/heddle/internal/sandbox/jail"
)

// environ is a set of environment variables.
type environ map[string]string

func parseEnviron(list []string) environ {
	env := make(environ, len(list))
	env.set(list...)
	return env
}

func (e environ) set(assignments ...string) {
	for _, a := range assignments {
		if name, value, ok := strings.Cut(a, "="); ok && name != "" {
			e[name] = value
		}
	}
}

// with returns the variables as a list, with more set.
func (e environ) with(assignments ...string) []string {
	e = maps.Clone(e)
	e.set(assignments...)
	list := make([]string, 0, len(e))
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

const defaultPath = "/usr/local/bin:/usr/bin:/bin"

// commandEnviron is the user's environment, less credentials and with nothing
// that waits for a person.
func (p *policy) commandEnviron() environ {
	env := environ{"PATH": defaultPath}
	maps.Copy(env, p.harmless())
	if p.isolated() {
		// These would take programs past the jail's proxy, to one that they cannot reach.
		maps.DeleteFunc(env, func(name, _ string) bool {
			return slices.Contains([]string{"all_proxy", "npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy"}, strings.ToLower(name))
		})
	}
	env.set(
		// The editor succeeds, so that "git rebase --continue" keeps the message it has.
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true",
		"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "GH_PAGER=cat", "SYSTEMD_PAGER=cat", "AWS_PAGER=",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
		"DEBIAN_FRONTEND=noninteractive", "TERM=dumb", "TMPDIR="+p.temp,
	)
	settings := withoutSecrets(p.environ.gitSettings())
	if !p.Disabled {
		env.set(p.cacheVariables()...)
		if os.Geteuid() == 0 {
			// Root without capabilities cannot give files away.
			env["TAR_OPTIONS"] = strings.TrimSpace(env["TAR_OPTIONS"] + " --no-same-owner")
		}
		// The keys are hidden, so signing could only fail.
		settings = append(settings,
			gitconfig.Entry{Section: "commit", Key: "gpgsign", Value: "false"},
			gitconfig.Entry{Section: "tag", Key: "gpgsign", Value: "false"})
		// These parts of a gc write to every work tree's git directory, and some are read-only.
		settings = append(settings,
			gitconfig.Entry{Section: "gc", Key: "reflogexpire", Value: "never"},
			gitconfig.Entry{Section: "gc", Key: "reflogexpireunreachable", Value: "never"},
			gitconfig.Entry{Section: "gc", Key: "worktreepruneexpire", Value: "never"},
			gitconfig.Entry{Section: "maintenance", Subsection: "reflog-expire", Key: "enabled", Value: "false"})
	}
	env.setGitSettings(settings)
	for _, entry := range p.Env {
		if value, ok := p.environ[entry]; ok {
			entry += "=" + value
		}
		env.set(entry)
	}
	return env
}

// Harmless returns an environment less every credential. secrets is as in [Config].
func Harmless(variables, secrets []string) []string {
	p := policy{Config: Config{Secrets: secrets}, environ: parseEnviron(variables)}
	env := p.harmless()
	env.setGitSettings(withoutSecrets(p.environ.gitSettings()))
	return env.with()
}

func (p *policy) harmless() environ {
	env := environ{}
	for name, value := range p.environ {
		if !p.withheld(name, value) {
			env[name] = withoutLogins(value)
		}
	}
	return env
}

// environFor completes a command's environment. What the user set in Env comes before all.
func (s *Sandbox) environFor(d downloads, more ...string) []string {
	vars := slices.DeleteFunc(s.policy.downloadVariables(d), func(v string) bool {
		name, _, _ := strings.Cut(v, "=")
		return name != "GOPROXY" && slices.ContainsFunc(s.policy.Env, func(entry string) bool { return strings.HasPrefix(entry+"=", name+"=") })
	})
	return s.environ().with(append(vars, more...)...)
}

func (p *policy) withheld(name, value string) bool {
	switch name {
	case "SSH_AGENT_PID", "SSH_ASKPASS", "SUDO_ASKPASS", "GPG_AGENT_INFO", "GPG_TTY", "DBUS_SESSION_BUS_ADDRESS",
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMUX", "TMUX_PANE", "OLDPWD", "TMP", "TEMP",
		"GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", jail.Marker, jail.JoinMarker:
		return true
	}
	const shortest = 8 // a shorter secret, such as a dummy key, would match by chance
	return strings.HasPrefix(name, "GIT_CONFIG_VALUE_") || secretName(name) || secretValue(value) ||
		slices.ContainsFunc(p.Secrets, func(secret string) bool {
			return name == secret || len(p.environ[secret]) >= shortest && strings.Contains(value, p.environ[secret])
		})
}

// gitSettings returns the configuration that git takes from the environment.
func (e environ) gitSettings() (entries []gitconfig.Entry) {
	count, _ := strconv.Atoi(e["GIT_CONFIG_COUNT"])
	for i := range min(count, len(e)) {
		n := strconv.Itoa(i)
		section, rest, _ := strings.Cut(e["GIT_CONFIG_KEY_"+n], ".")
		dot := strings.LastIndex(rest, ".")
		entries = append(entries, gitconfig.Entry{
			Section: strings.ToLower(section), Subsection: rest[:max(dot, 0)], Key: strings.ToLower(rest[dot+1:]),
			Value: e["GIT_CONFIG_VALUE_"+n],
		})
	}
	return entries
}

func (e environ) setGitSettings(entries []gitconfig.Entry) {
	for i, entry := range entries {
		key, n := entry.Name(), strconv.Itoa(i)
		if entry.Subsection != "" {
			key = entry.Section + "." + entry.Subsection + "." + entry.Key
		}
		e["GIT_CONFIG_KEY_"+n], e["GIT_CONFIG_VALUE_"+n] = key, entry.Value
		e["GIT_CONFIG_COUNT"] = strconv.Itoa(i + 1)
	}
}
