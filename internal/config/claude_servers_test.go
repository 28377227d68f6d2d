package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// largeClaudeFile writes a megabyte of history, and after it the servers.
func largeClaudeFile(t testing.TB, path, command, newline string) {
	history := strings.Repeat(`{"display": "mend \"mcpServers\": {}", "pasted": {}},`+newline, 20000)
	text := fmt.Sprintf(`{"projects": {"/q": {"history": [%s 0]}, "/p": {"mcpServers": {"here": {"command": %[2]q}}, "disabledMcpServers": ["off"]}},
		"mcpServers": {"all": {"command": %[2]q}}}`, history, command)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestALargeClaudeFileIsSearchedOnceForEachChange(t *testing.T) {
	path, index := filepath.Join(t.TempDir(), ".claude.json"), filepath.Join(t.TempDir(), "new", "index")
	wants := func(dir, want string) {
		t.Helper()
		for range 2 {
			c := ReadClaudeServers(path, dir, index)
			if got := fmt.Sprint(c.Everywhere["all"].Command, c.Here["here"].Command, c.Here["off"].Disabled, c.Warnings); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
	largeClaudeFile(t, path, "hunter2", "\n")
	wants("/q", "[hunter2] [] false []")
	wants("/p", "[hunter2] [hunter2] true []")
	if kept, err := os.ReadFile(index); err != nil || strings.Contains(string(kept), "hunter2") {
		t.Errorf("%s %v", kept, err)
	}
	// A search would not find the servers in this, which passes for the same version.
	info, _ := os.Stat(path)
	text, _ := os.ReadFile(path)
	if os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "mcpServers", "xxxServers")), 0o600) != nil || os.Chtimes(path, info.ModTime(), info.ModTime()) != nil {
		t.Fatal("cannot write")
	}
	wants("/p", "[hunter2] [hunter2] true []")
	largeClaudeFile(t, path, "new", "\n")
	wants("/p", "[new] [new] true []")
	largeClaudeFile(t, path, "crlf", "\r\n")
	wants("/p", "[crlf] [crlf] true []")
}

func BenchmarkReadClaudeServers(b *testing.B) {
	path := filepath.Join(b.TempDir(), ".claude.json")
	largeClaudeFile(b, path, "x", "\n")
	for name, index := range map[string]string{"indexed": path + ".index", "changed": ""} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				ReadClaudeServers(path, "/p", index)
			}
		})
	}
}
