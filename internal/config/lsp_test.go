package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestLanguageServers(t *testing.T) {
	read := func(text string) (Config, error) {
		path := filepath.Join(t.TempDir(), "c.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		f, _ := ReadFile(path)
		return Parse(f, Known{Home: "/h"})
	}
	user, err := read("[lsp.go]\n[lsp.typescript]\ncommand = ['/h/tls']\nsettings.tsserver.path = 'p'\n[lsp.c]\ncommand = ['clangd']\nextensions = ['.c', '.h']\n")
	odd, oddErr := read("\uFEFF[ LSP . Go ]\r\n[lsp.typescript]\r\n\tcommand=[ ' ~/tls ' ]\r\nsettings={tsserver={path='p'}}\r\n[lsp.C]\r\nCommand=['clangd']\r\nextensions=['C', ' *.h']")
	if err != nil || oddErr != nil || !reflect.DeepEqual(user.LSP, odd.LSP) {
		t.Fatalf("%v, %v\n%v\n%v", err, oddErr, user.LSP, odd.LSP)
	}
	project, _ := read("[lsp.cpp]\ncommand = ['ccls']\nextensions = ['.h']\n")
	all := user.Over(project).LSP
	if got := fmt.Sprint(all["go"].Command, all["c"].Extensions, user.LSP["c"].Extensions, all["typescript"].Settings["tsserver"]); got != "[gopls] [.c] [.c .h] map[path:p useSyntaxServer:never]" {
		t.Error(got)
	}
	for text, want := range map[string]string{
		"\n[lsp.golang]":                          "c.toml:2: [lsp.golang] needs a command and extensions",
		"[lsp.go]\ncomand = []":                   `c.toml:2: unknown key "comand" in [lsp.go]; did you mean "command"?`,
		"[lsp.go]\nroots = ['a/b']":               `c.toml:2: "a/b" is not the name of a file`,
		"[lsp.go]\nextensions = ['']":             `c.toml:2: "" is not an extension`,
		"[lsp.go]\n[lsp.GO]":                      "there is another [lsp.go]",
		"[lsp.go]\n[lsp.rust]\nextensions=['go']": "c.toml:3: [lsp.go] has .go too",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}
