package sandbox

import (
	"archive/zip"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// withTools puts installed programs on the fixture's PATH, or skips the test.
func withTools(t *testing.T, tools ...string) *fixture {
	t.Parallel()
	if testing.Short() {
		t.Skip("runs real toolchains")
	}
	f, path := outsideTmp(t), "PATH="
	for _, tool := range tools {
		program, err := exec.LookPath(tool)
		if err != nil {
			t.Skipf("%s is not installed", tool)
		}
		path += filepath.Dir(program) + ":"
	}
	f.Environ = append(f.Environ, path+"/usr/bin:/bin")
	t.Cleanup(func() { f.user("chmod -R u+w ~") })
	return f
}

// registry serves ../registry until the user's download is done.
func (f *fixture) registry() *httptest.Server {
	server := httptest.NewServer(http.FileServer(http.Dir(f.path("../registry"))))
	f.Cleanup(server.Close)
	return server
}

func (f *fixture) zip(name string, files map[string]string) {
	f.write(name, "")
	out, err := os.Create(f.path(name))
	f.must(err)
	defer out.Close()
	archive := zip.NewWriter(out)
	for name, text := range files {
		w, err := archive.Create(name)
		f.must(err)
		_, err = w.Write([]byte(text))
		f.must(err)
	}
	f.must(archive.Close())
}

// offline runs a script in both read modes, and checks that the host's cache is untouched.
func (f *fixture) offline(cache, script, want string) {
	f.Helper()
	listing := "find " + cache + " -printf '%p %s %T@\n'"
	before := f.user(listing)
	for _, f.ReadWorkspaceOnly = range []bool{false, true} {
		f.contains(f.run(script), want)
		f.fails("touch " + cache + "/new")
		f.reopen()
	}
	f.equal(f.user(listing), before)
}

func TestB1Go(t *testing.T) {
	f := withTools(t, "go")
	const versions, mod = "../registry/example.test/dep/@v/", "module example.test/dep\n"
	f.write(versions+"v1.0.0.info", `{"Version":"v1.0.0"}`)
	f.write(versions+"v1.0.0.mod", mod)
	f.zip(versions+"v1.0.0.zip", map[string]string{"example.test/dep@v1.0.0/go.mod": mod, "example.test/dep@v1.0.0/d.go": "package dep\nconst Word = `woven`\n"})
	f.write("go.mod", "module app\ngo 1.21\nrequire example.test/dep v1.0.0\n")
	// Importing nothing from the standard library keeps the cold build short.
	f.write("main.go", "package main\nimport `example.test/dep`\nfunc main() { println(dep.Word) }\n")
	server := f.registry()
	f.Environ = append(f.Environ, "GOPROXY="+server.URL, "GOSUMDB=off")
	f.user("go telemetry off; go mod tidy")
	server.Close()
	const script = "go list -deps -f '{{.Dir}}' example.test/dep; go build example.test/dep; go vet example.test/dep; go mod verify"
	f.offline("~/go", script, f.home+"/go/pkg/mod")
	f.Network, f.ReadWorkspaceOnly = true, false
	f.contains(f.run(script), f.Private)
}

func TestB1GoTest(t *testing.T) {
	f := withTools(t, "go")
	// The cache that built this test spares compiling the standard library.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	f.must(err)
	f.Environ = append(f.Environ, "GOCACHE="+strings.TrimSpace(string(cache)))
	f.write("go.mod", "module app\ngo 1.21\n")
	f.write("app_test.go", "package app\nimport `testing`\nfunc TestWoven(t *testing.T) { t.TempDir() }\n")
	f.contains(f.run("go test -v ./..."), "--- PASS: TestWoven")
}

func TestGoBuildsStartFromTheUsersCacheAndLeaveItAlone(t *testing.T) {
	f := withTools(t, "go")
	f.write("go.mod", "module app\ngo 1.21\n")
	for _, name := range []string{"theirs", "ours"} {
		f.write(name+"/p.go", "package "+name+"\n")
	}
	// Go touches the old entries that it uses.
	f.user("go telemetry off; go build ./theirs; find ~/.cache/go-build -type f -exec touch -d yesterday {} +")
	const listing, stale = "find ~/.cache/go-build -printf '%p %s %T@\n'", "go list -f '{{.Name}} {{.Stale}}' ./..."
	before := f.user(listing)
	f.equal(f.run(stale+"; go build ./..."), "ours true\ntheirs false\n")
	f.reopen()
	f.equal(f.run(stale), "ours false\ntheirs false\n")

	second := *f
	second.sandbox = nil
	f.equal(second.run(stale+"; go build ./...; go clean -cache"), "ours true\ntheirs false\n")
	f.equal(f.run(stale), "ours false\ntheirs false\n")
	f.equal(f.user(listing), before)

	f.reopen()
	f.ReadWorkspaceOnly = true
	f.equal(f.run(stale), "ours true\ntheirs true\n")
}

func TestB1Npm(t *testing.T) {
	f := withTools(t, "npm", "node")
	f.write("../registry/package/package.json", `{"name":"dep","version":"1.0.0"}`)
	f.write("../registry/package/index.js", `module.exports = "woven"`)
	server := f.registry()
	f.write("package.json", `{"scripts":{"test":"node -p 'require(\"dep\")'"},"dependencies":{"dep":"`+server.URL+`/dep.tgz"}}`)
	f.Environ = append(f.Environ, "npm_config_registry="+server.URL, "npm_config_update_notifier=false", "npm_config_audit=false")
	f.user("tar -C ../registry -czf ../registry/dep.tgz package; npm install; rm -r node_modules; echo //x/:_authToken=SECRET > ~/.npmrc")
	server.Close()
	f.offline("~/.npm", "npm ci; npm test", "woven")
}

func TestB1Cargo(t *testing.T) {
	f := withTools(t, "cargo", "rustc", "cc")
	if home, _ := os.UserHomeDir(); isDir(home + "/.rustup") {
		f.Environ = append(f.Environ, "RUSTUP_HOME="+home+"/.rustup")
	}
	f.write("../registry/dep-1.0.0/Cargo.toml", "[package]\nname = 'dep'\nversion = '1.0.0'\n")
	f.write("../registry/dep-1.0.0/src/lib.rs", `pub const WORD: &str = "woven";`)
	sum, _, _ := strings.Cut(f.user("cd ../registry; tar -czf dep.crate dep-1.0.0; sha256sum dep.crate"), " ")
	server := f.registry()
	f.write("../registry/config.json", `{"dl":"`+server.URL+`/{crate}.crate"}`)
	f.write("../registry/3/d/dep", `{"name":"dep","vers":"1.0.0","deps":[],"features":{},"cksum":"`+sum+`"}`)
	f.write("~/.cargo/config.toml", "[source.crates-io]\nreplace-with = 'test'\n[source.test]\nregistry = 'sparse+"+server.URL+"/'\n")
	f.write("~/.cargo/credentials.toml", "[registry]\ntoken = 'SECRET'\n")
	f.write("Cargo.toml", "[package]\nname = 'app'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\ndep = '1'\n")
	f.write("src/main.rs", `fn main() { println!("{}", dep::WORD) }`)
	f.user("cargo fetch")
	f.offline("~/.cargo", "cargo build && cargo run", "woven")
	f.Network, f.ReadWorkspaceOnly = true, false
	f.contains(f.run("cargo run"), "Downloaded dep", "woven")
}

func TestB1Uv(t *testing.T) {
	f := withTools(t, "uv")
	if !exists("/usr/bin/python3") {
		t.Skip("python3 is not installed")
	}
	const info = "dep-1.0.dist-info/"
	f.zip("../registry/dep/dep-1.0-py3-none-any.whl", map[string]string{
		"dep.py": "WORD = 'woven'\n", info + "METADATA": "Metadata-Version: 2.1\nName: dep\nVersion: 1.0\n",
		info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info + "RECORD": "",
	})
	server := f.registry()
	f.write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3'\ndependencies = ['dep']\n")
	f.Environ = append(f.Environ, "UV_DEFAULT_INDEX="+server.URL, "UV_PYTHON_DOWNLOADS=never", "UV_PYTHON=/usr/bin/python3")
	f.user("uv sync")
	server.Close()
	f.offline("~/.cache/uv", "rm -r .venv; uv run python -c 'import dep; print(dep.WORD)'", "woven")
}
