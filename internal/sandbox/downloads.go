package sandbox

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// downloads is how a command's package managers are set up. The user's caches are
// warm but read-only, so a tool has a private one once it needs to download.
type downloads struct {
	// expected is set if the command has been given the network, or some host.
	expected bool
	// modules and crates choose the private cache for Go and cargo.
	modules, crates bool
	// newest is set if Go will ask what versions there are, which a cache would answer wrongly.
	newest bool
}

const (
	goDownload = `\bgo\s+(get|mod\s+(download|tidy|vendor)|(install|run)\s.*@)`
	goQuery    = `(?m)\bgo\s+(\w+\s.*@(latest|upgrade|patch)|get\s[^@;&|]*($|[;&|])|(get|list)\s(.*\s)?-(u|versions)\b)`
)

// runsGo compiles its pattern only for a script that could match it.
func runsGo(script, pattern string) bool {
	return strings.Contains(script, "go ") && regexp.MustCompile(pattern).MatchString(script)
}

func (s *Sandbox) downloadsFor(script string, hosts bool) downloads {
	p := s.policy
	if p.Disabled {
		return downloads{}
	}
	expected, cache := hosts || p.Network, p.Private+cacheDir
	newest := runsGo(script, goQuery)
	return downloads{
		expected: expected, newest: newest,
		modules: expected || newest || exists(p.privateModules()) || s.lacksModules() || runsGo(script, goDownload),
		crates:  expected || exists(cache+"/cargo/registry"),
	}
}

func (p *policy) privateModules() string { return p.Private + cacheDir + "/go-mod" }

// usePrivateModules settles that for later commands, and reports whether it is news.
func (p *policy) usePrivateModules() bool { return os.Mkdir(p.privateModules(), 0o700) == nil }

// lacksModules reports whether the user's module cache has never seen something that the workspace requires.
func (p *policy) lacksModules() bool {
	modules := p.goModules()
	text, _ := readSmall(p.Root + "/go.mod")
	for line := range strings.Lines(text) {
		fields := strings.Fields(strings.TrimPrefix(line, "require"))
		if len(fields) >= 2 && strings.Contains(fields[0], ".") && fields[1][0] == 'v' && !strings.Contains(text, fields[0]+" =>") &&
			!exists(modules+"/cache/download/"+escapeModule(fields[0]+"/@v/"+fields[1])+".mod") {
			return true
		}
	}
	return !exists(modules)
}

// escapeModule spells a path as Go's module cache does.
func escapeModule(path string) string {
	var b strings.Builder
	for _, c := range path {
		if unicode.IsUpper(c) {
			b.WriteByte('!')
		}
		b.WriteRune(unicode.ToLower(c))
	}
	return b.String()
}

func (p *policy) downloadVariables(d downloads) (vars []string) {
	if p.Disabled {
		return nil
	}
	cache := p.Private + cacheDir
	if d.modules {
		sources := p.goProxy()
		if d.newest {
			_, sources, _ = strings.Cut(sources, "/cache/download,")
		}
		vars = append(vars, "GOMODCACHE="+p.privateModules(), "GOPATH="+cache+"/go", "GOPROXY="+sources)
	}
	if d.crates {
		vars = append(vars, "CARGO_HOME="+cache+"/cargo")
	}
	if !d.expected {
		// Or these would ask for their registries even when their caches have all they need.
		vars = append(vars, "CARGO_NET_OFFLINE=true", "UV_OFFLINE=1", "PIP_RETRIES=0", "npm_config_prefer_offline=true", "npm_config_audit=false")
	}
	return vars
}

// findGoProxy puts the user's module cache ahead of their registry.
func (p *policy) findGoProxy() string {
	registry := withoutLogins(p.goSetting("GOPROXY"))
	if slices.Contains(p.Env, "GOPROXY") {
		registry = p.environ["GOPROXY"]
	}
	return "file://" + p.goModules() + "/cache/download," + cmp.Or(parseEnviron(p.Env)["GOPROXY"], registry, "https://proxy.golang.org,direct")
}
