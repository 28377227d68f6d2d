package lsp_test

import (
	"strings"
	"testing"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

const (
	goMod = "module example.com/shop\n\ngo 1.22\n"
	store = `package store

// DB holds prices.
type DB struct{ Größe int }

// Get finds a price.
func (d *DB) Get(key string) int { return d.Größe }

type Cache struct{}

func (Cache) Get(key string) int { return 0 }

type Getter interface{ Get(string) int }

func Open() *DB { return nil }
`
	// As Windows saves it, with text of one, two, three and four bytes before a name.
	till = "\uFEFFpackage main; import \"example.com/shop/store\"; var _ = store.Open\r\n\r\nfunc main() {\r\n\tprintln(\"é→😀\", store.Open().Get(\"a\"))\r\n}\r\n"
)

func shop(t *testing.T) *agent {
	t.Parallel()
	a := newAgent(withReal(t, "go", "gopls", "go"))
	a.Put("go.mod", goMod, "store/store.go", store, "my main.go", till)
	return a
}

func TestGoplsAnswersByName(t *testing.T) {
	a := shop(t)
	a.lsp("references", "Open", "").is(
		`my main.go:1:62: package main; import "example.com/shop/store"; var _ = store.Open`,
		`my main.go:4:23: println("é→😀", store.Open().Get("a"))`,
		"store/store.go:15:6: func Open() *DB { return nil }")
	a.lsp("definition", "Get", "").has("could be any of these", "store/store.go:7:14:", "store/store.go:11:14:", "store/store.go:13:24:")
	for _, name := range []string{"DB.Get", "(*DB).Get", "store.DB.Get", " DB::Get() "} {
		a.lsp("definition", name, "").is("store/store.go:7:14: func (d *DB) Get(key string) int { return d.Größe }")
	}
	a.lsp("definition", "Get", "my main.go").has("store/store.go:7:14:")
	a.lsp("hover", "Get", "my main.go:4").has("func (d *store.DB) Get(key string) int", "finds a price")
	a.lsp("references", "Größe", "").has("store/store.go:4:17:", "store/store.go:7:45:")
	a.lsp("references", "d", "store/store.go:7").has(":7:7:", ":7:43:")
	a.lsp("callers", "DB.Get", "").is(`my main.go:4:30: in main: println("é→😀", store.Open().Get("a"))`)
	a.lsp("callers", "main", "").is("None.")
	a.lsp("implementations", "Getter", "").has("store/store.go:4:6:", "store/store.go:9:6:")
	a.lsp("outline", "", "store/store.go").has("4: struct DB", "4:   field Größe int", "15: function Open func() *DB")
	a.lsp("diagnostics", "", "my main.go").is("None.")
	a.lsp("definition", "Nothing", "").has(`the project has no symbol "Nothing"`)
	a.lsp("definition", "Open", "store/store.go:99").has(`line 99 has no symbol`)
	a.lsp("outline", "", "go.mod").has("no language server is set up for go.mod")

	// What a command changes, in files that are open and in files that are not.
	a.bash(`printf 'package store\nvar Extra = Open()\n' > store/extra.go; sed -i '1a // Moved.' store/store.go; rm 'my main.go'`)
	a.lsp("references", "Open", "").is("store/extra.go:2:13: var Extra = Open()", "store/store.go:16:6: func Open() *DB { return nil }")
}

func TestGoplsReportsOnlyWhatAnEditIntroduces(t *testing.T) {
	a := shop(t)
	a.Put("store/old.go", "package store\n\nvar old int = \"broken\"\n")
	// The first starts the server, and the old error only moves.
	a.edit("store/old.go", "var old", "var first = missing\nvar old").is("Edited store/old.go.", "New problems:", "store/old.go:3:13: error: undefined: missing")
	a.edit("store/old.go", "var first", "var second = missing\nvar first").has("old.go:3:14").lacks("old.go:4", "broken")
	a.Put("store/old.go", "package store\n\nvar Old int = missing\n\nfunc Same(n int) int {\n\tn = n\n\treturn n\n}\n")
	a.edit("store/old.go", "missing", "1").is("Edited store/old.go.")
	a.lsp("diagnostics", "", "store/old.go").has("warning: self-assignment") // which the error had kept back
	a.bash("rm store/old.go")
	a.edit("store/store.go", "holds prices", "holds all prices").is("Edited store/store.go.")
	a.edit("store/store.go", "func Open()", "func Open(n int)").has("my main.go:4:28: error: not enough arguments")
	a.call("fs_write", args{"path": "new.go", "content": "package main\n\nvar _ int = nil\n"}).has("new.go:3:13: error").lacks("not enough")
	a.lsp("diagnostics", "", "").has("my main.go:4:28", "new.go:3:13")
}

func TestGoplsRenames(t *testing.T) {
	a := shop(t)
	to := args{"new_name": "Öffne"}
	stale := a.lsp("rename", "Open", "", to).has("To change 2 files", `my main.go:4:23: println("é→😀", store.Öffne().Get("a"))`).applying("Öffne")
	a.Holds("my main.go", till)
	a.Put("store/store.go", store+"\nvar _ = Open\n")
	a.lsp("rename", "Open", "", stale).has("changed since", "Nothing was changed")
	plan := a.lsp("rename", "Open", "", to).applying("Öffne")
	a.lsp("rename", "Open", "", plan, args{"new_name": "Other"}).has("not the rename that was previewed")

	a.bash("chmod a-w store/store.go")
	a.lsp("rename", "Open", "", plan).has("read-only", "Nothing was changed")
	a.Holds("my main.go", till)
	a.bash("chmod u+w store/store.go")

	_, err := a.session.Facts().Commit(heddle.NewStrand("reader", record.StrandConfig{Tools: []string{"lsp"}}, 0))
	a.Must(err)
	a.strand = "reader"
	a.lsp("rename", "Open", "", plan).has("only preview")
	a.strand = heddle.Main

	a.lsp("rename", "Open", "", plan).is("Renamed it in 2 files.")
	a.Holds("my main.go", strings.ReplaceAll(till, "Open", "Öffne"))
	a.lsp("rename", "Öffne", "", args{"new_name": "Cache"}).has("the go language server says", "conflicts")
}

func TestGoplsServesAWorktreeApart(t *testing.T) {
	a := shop(t)
	tree, err := a.Branch(a.Context(), workspace.Branch{Key: "child"})
	a.Must(err)
	_, err = a.session.Facts().Commit(heddle.NewStrand("child", record.StrandConfig{Dir: tree.Dir}, 0))
	a.Must(err)
	a.strand = "child"
	a.edit("store/store.go", "func Open", "\nfunc Start").has("my main.go:4:23: error: undefined: store.Open")
	a.lsp("rename", "Start", "", a.lsp("rename", "Start", "", args{"new_name": "Begin"}).applying("Begin")).has("Renamed it in 1 file")
	a.lsp("definition", "Begin", "").is("store/store.go:16:6: func Begin() *DB { return nil }")
	a.strand = heddle.Main
	a.lsp("definition", "Begin", "").has("no symbol")
	a.Holds("store/store.go", store)
}

func TestGoplsNeverShowsAHiddenFile(t *testing.T) {
	a := shop(t)
	a.Put("keys/use.go", "package keys\n\nvar _ int = Key\n")
	a.lsp("diagnostics", "", "keys/use.go").has("undefined: Key")
	// It appears after the server's jail was built.
	a.Put("keys/secret.go", "package keys\n\n// Key is hunter2.\nconst Key = \"hunter2\"\n")
	for _, s := range []said{
		a.edit("keys/use.go", "var _ int", "var _ bool"), a.lsp("hover", "Key", "keys/use.go:3"), a.lsp("definition", "Key", ""),
		a.lsp("diagnostics", "", ""), a.lsp("outline", "", "keys/secret.go").has("hidden"),
	} {
		s.lacks("hunter2")
	}
	a.lsp("definition", "Open", "").has("store/store.go:15:6")
}

func TestGoplsSaysThatHiddenFilesAreLeftOut(t *testing.T) {
	a := shop(t)
	a.Put("secret.txt", "not source")
	a.lsp("references", "Open", "").lacks("hidden")
	a.Put("store/secret.go", "package store\n\nvar _ = Open()\n", "secrets/a.go", "package secrets\n")
	const caveat = "leaves out any use in 1 hidden source file and 1 hidden folder"
	a.lsp("references", "Open", "").has(caveat).lacks("secret")
	a.lsp("callers", "Open", "").has(caveat)
	plan := a.lsp("rename", "Open", "", args{"new_name": "Start"}).has(caveat).applying("Start")
	a.lsp("rename", "Open", "", plan).has("Renamed it in 2 files", caveat)
}

func TestPyright(t *testing.T) {
	t.Parallel()
	a := newAgent(withReal(t, "python", "pyright-langserver", "node"))
	const use = "\uFEFFfrom shop import Till, total\r\n\r\ndef main() -> None:\r\n    print(\"é→😀\", total(1), Till().add(2))\r\n"
	a.Put("pyproject.toml", "", "use.py", use, "shop.py", `class Till:
    def add(self, n: int) -> int:
        local = n
        return local

def total(n: int) -> int:
    """Adds it up."""
    return n

old: int = "broken"
`)
	a.lsp("references", "total", "").is("shop.py:6:5: def total(n: int) -> int:", "use.py:1:24: from shop import Till, total", `use.py:4:18: print("é→😀", total(1), Till().add(2))`)
	a.lsp("definition", "Till.add", "").has("shop.py:2:9:")
	a.lsp("hover", "total", "use.py").has("def total(n: int) -> int", "Adds it up.")
	a.lsp("callers", "add", "").has("use.py:4:35: in main")
	a.lsp("outline", "", "shop.py").is("1: class Till", "2:   method add", "6: function total", "10: variable old")
	a.bash("printf 'import shop\nshop.total(3)\n' > more.py")
	a.lsp("references", "shop.total", "").has("more.py:2:6:")
	a.lsp("diagnostics", "", "shop.py").has("shop.py:10:12: error")

	a.lsp("rename", "total", "use.py:4", a.lsp("rename", "total", "use.py:4", args{"new_name": "summe"}).applying("summe")).is("Renamed it in 3 files.")
	a.Holds("use.py", strings.ReplaceAll(use, "total", "summe"))
	a.eventually(a.edit("shop.py", "def summe(n: int)", "\ndef summe(n: int, m: int)"), "use.py:4:18: error").lacks("shop.py:")
}
