package servers

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/project"
	"github.com/heddle-agent/heddle/workspace"
)

// Explain says what a project's servers would run, reach and be given. dir is the directory that their file is for.
func Explain(all config.MCP, dir string, env config.Env) (r project.Report) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s := all[name]
		say := func(format string, args ...any) {
			r.Lines = append(r.Lines, "the MCP server "+words(name)+" "+fmt.Sprintf(format, args...))
		}
		if s.Disabled {
			continue
		} else if s.URL != "" {
			say("is at %s, and gets whatever the model sends it", words(s.URL))
		} else {
			say("runs in the jail: %s", words(s.Command...))
			run := s.Map(func(text string) string {
				return config.Expand(text, func(name string, _ bool) string { return append(slices.Clip(env), projectDir+"="+dir).Get(name) })
			})
			r.Runs = append(r.Runs, workspace.Process{Argv: run.Command, Env: settings(run.Env)})
			explainRights(s, say)
		}
		if shown := masked(s.Env, s.Credentials().Env); shown != "" {
			say("has the variables %s", shown)
		}
		if shown := masked(s.Headers, s.Credentials().Headers); shown != "" {
			say("is sent the headers %s", shown)
		}
		if names := slices.DeleteFunc(s.Variables(), func(name string) bool { return name == projectDir }); len(names) > 0 {
			say("is given your %s", strings.Join(names, ", "))
		}
	}
	return r
}

func explainRights(s config.Server, say func(string, ...any)) {
	for _, right := range rights(s) {
		say("may %v", right)
	}
	if program := filepath.Base(s.Command[0]); program == "docker" || program == "podman" {
		say("will not start, since the jail cannot use %s; to run it with your own rights, define it in your own config.toml", program)
	} else if !s.Network && len(s.Hosts) == 0 {
		say("has no network; if it needs one, set its network to true")
	}
}

// masked shows values as they are written, but for credentials that are written out.
func masked(values, credentials map[string]string) string {
	values = maps.Clone(values)
	for name, value := range credentials {
		if !strings.Contains(value, "${") {
			values[name] = "…"
		}
	}
	return words(settings(values)...)
}

// words joins texts such that each can be told from the next, and nothing in them is unseen.
func words(texts ...string) string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		if quoted := strconv.Quote(text); text == "" || strings.Contains(text, " ") || quoted[1:len(quoted)-1] != text {
			texts[i] = quoted
		}
	}
	return strings.Join(texts, " ")
}
