package coding

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/heddle-agent/heddle/workspace"
)

// place is the workspace as one strand sees it: Root is the strand's working directory.
type place struct {
	workspace.Info
	// moved says that this is not the workspace's own root.
	moved bool
}

func (f *feature) at(dir string) place {
	here := place{Info: f.info}
	here.Root = cmp.Or(dir, f.info.Root)
	here.moved = here.Root != f.info.Root
	return here
}

// inTree reports whether the strand works in a copy of the workspace.
func (p place) inTree() bool { return p.Trees != "" && strings.HasPrefix(p.Root, p.Trees+"/") }

// path is a model's path as the workspace should get it.
func (p place) path(name string) string {
	if p.moved {
		return p.Abs(name)
	}
	return name
}

// name is a path as a model should see it.
func (p place) name(path string) string { return oneLine(p.Rel(path)) }

// reword renames a call's path in an error from the workspace, which names it from the root.
func (f *feature) reword(here place, args json.RawMessage, text string) string {
	var in struct{ Path, Cwd string }
	if !here.moved || json.Unmarshal(args, &in) != nil {
		return text
	}
	path := here.Abs(cmp.Or(in.Path, in.Cwd))
	mention, err := regexp.Compile(`(?:^| )(` + regexp.QuoteMeta(f.info.Rel(path)) + `)(?:[ :;,]|$)`)
	if err != nil {
		return text
	}
	if at := mention.FindStringSubmatchIndex(text); at != nil {
		return text[:at[2]] + here.name(path) + text[at[3]:]
	}
	return text
}
