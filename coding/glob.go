package coding

import (
	"context"
	_ "embed"

	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

//go:embed glob.md
var globDescription string

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty" jsonschema:"Directory; default the workspace root"`
}

func (f *feature) glob() tool.Tool {
	return define(f, "glob", globDescription, func(ctx context.Context, _ tool.Call, in globArgs) (reply, error) {
		files, err := f.workspace.Glob(ctx, workspace.Glob{Pattern: in.Pattern, Path: in.Path})
		var lines []string
		for _, path := range files.Paths {
			lines = append(lines, f.name(path))
		}
		return reply{text: listing(lines, files.More, files.Unread), guidance: files.Guidance}, err
	}, tool.ReplaySafe, readsEverything)
}
