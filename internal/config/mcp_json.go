package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// maxClaudeFile bounds ~/.claude.json, which Claude Code also fills with history.
const maxClaudeFile = 64 << 20

// ParseMCP reads a project's .mcp.json. A server that cannot be used is left out, and named among the warnings.
func ParseMCP(f File) (_ MCP, warnings []string, _ error) {
	var top map[string]json.RawMessage
	if err := json.Unmarshal([]byte(f.Text), &top); err != nil {
		return nil, nil, f.jsonError(err)
	}
	table := gjson.ParseBytes(top["mcpServers"])
	if !table.IsObject() && len(top) > 0 {
		return nil, nil, fmt.Errorf(`%s: it must look like {"mcpServers": {"NAME": {"command": "..."}}}`, f.Path)
	}
	servers, warnings := serversOf(table, f.Path, true)
	return servers, warnings, nil
}

// ClaudeServers is the part of ~/.claude.json that concerns one project.
type ClaudeServers struct {
	// Everywhere gives way to the project's servers, and Here replaces or switches off any.
	Everywhere, Here MCP
	Warnings         []string
}

// ReadClaudeServers reads the servers that the user has given Claude Code, for all projects and for the one in dir.
func ReadClaudeServers(path string, dir string) (c ClaudeServers) {
	f, err := readFile(path, maxClaudeFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.Warnings = []string{"skipped " + err.Error()}
	}
	if err != nil {
		return c
	}
	// Only what is needed is parsed, since the file is large and is read at each start.
	c.Everywhere, c.Warnings = serversOf(gjson.Get(f.Text, "mcpServers"), path, false)
	project := gjson.Get(f.Text, "projects."+gjson.Escape(dir))
	here, warnings := serversOf(project.Get("mcpServers"), path, false)
	for _, name := range slices.Concat(project.Get("disabledMcpServers").Array(), project.Get("disabledMcpjsonServers").Array()) {
		here[name.Str] = Server{Disabled: true, Source: path}
	}
	c.Here, c.Warnings = here, append(c.Warnings, warnings...)
	return c
}

func serversOf(table gjson.Result, path string, project bool) (all MCP, warnings []string) {
	all, entries := MCP{}, table.Map()
	if len(entries) > maxServers {
		return all, []string{fmt.Sprintf("skipped the %d MCP servers in %s; the limit is %d", len(entries), path, maxServers)}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		s, err := serverOf(entries[name].Raw, project)
		if s.Source = path; err == nil {
			all[name] = s
		} else {
			warnings = append(warnings, fmt.Sprintf("skipped the MCP server %.60q in %s: it %v", name, path, err))
		}
	}
	return all, warnings
}

func serverOf(text string, project bool) (Server, error) {
	var in struct {
		Type, Command, URL, HeadersHelper string
		Args                              []string
		Env, Headers                      map[string]string
		Timeout                           float64
		Disabled                          bool
		Network                           *bool
		OAuth                             struct {
			ClientID     string
			CallbackPort int
		}
	}
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(text), &in)); ok {
		return Server{}, fmt.Errorf("cannot have a JSON %s as its %s", bad.Value, strings.ToLower(cmp.Or(bad.Field, "entry")))
	}
	kind := strings.ToLower(strings.TrimSpace(in.Type))
	if !slices.Contains([]string{"", "stdio", "http", "streamable-http", "sse"}, kind) {
		return Server{}, fmt.Errorf("has the type %.20q, and Heddle takes stdio, http and sse", in.Type)
	} else if in.HeadersHelper != "" {
		return Server{}, errors.New("has a headersHelper, which Heddle does not run; use ${NAME} in its headers, with a [secrets] entry")
	}
	s := Server{Disabled: in.Disabled, Project: project}
	if in.Timeout >= 1000 {
		s.Timeout.Duration = time.Duration(min(in.Timeout, 1e9)) * time.Millisecond
	}
	if command := strings.TrimSpace(in.Command); command != "" && (kind == "" || kind == "stdio") {
		s.Command, s.Env = append([]string{command}, in.Args...), in.Env
		s.Network = project && *cmp.Or(in.Network, new(s.seemsOnline()))
	} else {
		s.URL, s.Headers, s.SSE, s.ClientID, s.CallbackPort = strings.TrimSpace(in.URL), in.Headers, kind == "sse", in.OAuth.ClientID, in.OAuth.CallbackPort
	}
	if _, fault := s.fault(); fault != "" {
		return s, errors.New(fault)
	}
	// Claude Code has no escape for a dollar.
	return s.Map(func(text string) string { return strings.ReplaceAll(text, "$$", "$$$$") }), nil
}

// seemsOnline reports whether a program shows a need for the network, of which Claude Code's files say
// nothing: it is downloaded as it starts, or is given an address, a credential or one of the user's variables.
func (s Server) seemsOnline() bool {
	fetchers := []string{"npx", "pnpx", "bunx", "uvx", "pipx", "deno"}
	online := slices.Contains(fetchers, filepath.Base(s.Command[0])) || len(s.Credentials().Env) > 0 ||
		slices.ContainsFunc(s.Variables(), func(name string) bool {
			return !slices.Contains([]string{"HOME", "PWD", "PATH", "USER", "CLAUDE_PROJECT_DIR"}, name)
		})
	s.Map(func(text string) string {
		online = online || text == "dlx" || strings.HasSuffix(text, "@latest") || strings.Contains(text, "://")
		return text
	})
	return online
}
