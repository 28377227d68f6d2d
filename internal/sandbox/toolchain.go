package sandbox

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// dir returns the directory that a variable names, or else a default in the home.
func (p *policy) dir(variable, inHome string) string {
	if dir := p.environ[variable]; filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return p.home + "/" + inHome
}

// goSetting returns what "go env" would, without running it.
func (p *policy) goSetting(name string) string {
	file := p.dir("XDG_CONFIG_HOME", ".config") + "/go/env"
	if runtime.GOOS == "darwin" {
		file = p.home + "/Library/Application Support/go/env"
	}
	saved, _ := readSmall(cmp.Or(p.environ["GOENV"], file))
	return cmp.Or(p.environ[name], parseEnviron(strings.Split(saved, "\n"))[name])
}

func (p *policy) goModules() string {
	gopath, _, _ := strings.Cut(p.goSetting("GOPATH"), ":")
	return filepath.Clean(cmp.Or(p.goSetting("GOMODCACHE"), cmp.Or(gopath, p.home+"/go")+"/pkg/mod"))
}

func (p *policy) goBuilds() string {
	return cmp.Or(p.goSetting("GOCACHE"), p.dir("XDG_CACHE_HOME", ".cache")+"/go-build")
}

func (p *policy) cargoHome() string { return p.dir("CARGO_HOME", ".cargo") }

// layers maps the private caches of tools that cannot use a read-only one to
// the host's. The jail lays each over its host cache, with changes in memory.
func (p *policy) layers() map[string]string {
	npm := cmp.Or(p.environ["npm_config_cache"], p.dir("NPM_CONFIG_CACHE", ".npm"))
	uv := cmp.Or(p.environ["UV_CACHE_DIR"], p.dir("XDG_CACHE_HOME", ".cache")+"/uv")
	return map[string]string{p.Private + cacheDir + "/npm": npm, p.Private + cacheDir + "/uv": uv}
}

// hostCaches lists where the user's downloaded dependencies and toolchains are.
func (p *policy) hostCaches() []string {
	dirs := []string{
		p.goModules(), p.cargoHome(), p.dir("RUSTUP_HOME", ".rustup"),
		p.dir("XDG_DATA_HOME", ".local/share") + "/uv", p.home + "/.m2/repository",
	}
	for _, host := range p.layers() {
		dirs = append(dirs, host)
	}
	return slices.DeleteFunc(dirs, p.untrusted)
}

// untrusted reports whether commands could make a path lead anywhere they like.
func (p *policy) untrusted(path string) bool {
	return !filepath.IsAbs(path) || within(path, p.Root) || within(realPath(filepath.Dir(path)), p.Root)
}

func (p *policy) searchPath() []string {
	dirs := filepath.SplitList(cmp.Or(p.environ["PATH"], defaultPath))
	for i, dir := range dirs {
		dirs[i] = filepath.Clean(dir)
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) || within(dir, p.Root) })
}

// toolchains lists what programs need in order to run, for read = "workspace".
func (p *policy) toolchains() []string {
	paths := strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /opt /sys /nix /snap
		/run/current-system /System /Library /Applications/Xcode.app /private/var/db /private/var/select`)
	for _, dir := range slices.DeleteFunc(p.searchPath(), p.untrusted) {
		// A bin directory needs the libraries beside it, unless those are the user's files.
		prefix := filepath.Dir(dir)
		if base := filepath.Base(dir); (base == "bin" || base == "shims") && prefix != tempDir && prefix != p.home+"/.local" && !p.tooWide(prefix) {
			dir = prefix
		}
		if !p.tooWide(dir) {
			paths = append(paths, dir)
		}
	}
	return slices.Concat(paths, p.hostCaches(), p.globalGitFiles())
}

func (p *policy) tooWide(dir string) bool {
	dir = realPath(dir)
	return holdsHome(dir, p.homes) || within(p.Root, dir)
}

// cacheVariables points tools at the private cache. Sharing the host's build
// caches would let a command plant objects that the user's own builds trust.
func (p *policy) cacheVariables() []string {
	cache := p.Private + cacheDir
	vars := []string{"XDG_CACHE_HOME=" + cache, "UV_LINK_MODE=copy", "npm_config_update_notifier=false"}
	for pair := range strings.FieldsSeq(`GOCACHE=go-build GOLANGCI_LINT_CACHE=golangci-lint npm_config_cache=npm
		NPM_CONFIG_CACHE=npm UV_CACHE_DIR=uv PIP_CACHE_DIR=pip CCACHE_DIR=ccache`) {
		vars = append(vars, strings.Replace(pair, "=", "="+cache+"/", 1))
	}
	for name, dir := range map[string]string{"CARGO_TARGET_DIR": "/cargo-target", "GOTMPDIR": ""} {
		if chosen := p.environ[name]; filepath.IsAbs(chosen) && p.view.onHost(realPath(chosen)) != writable {
			vars = append(vars, name+"="+cache+dir)
		}
	}
	return vars
}

// shareCargoSettings lets the private CARGO_HOME use the user's registries and mirrors.
func (p *policy) shareCargoSettings() {
	settings := p.cargoHome() + "/config.toml"
	if p.Disabled || !exists(settings) {
		return
	}
	if home, err := (Path{Host: p.Private + cacheDir + "/cargo/config.toml"}).OpenParent(true); err == nil {
		defer home.Close()
		_ = home.Symlink(settings, "config.toml") // it may be there already
	}
}
