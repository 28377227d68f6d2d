package transcript

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

// ServerOffers sums up what an MCP server has.
func ServerOffers(s record.MCPServer) string {
	var parts []string
	if len(s.Tools) > 0 {
		parts = append(parts, Count(len(s.Tools), "tool"))
	}
	if len(s.Prompts) > 0 {
		parts = append(parts, Count(len(s.Prompts), "prompt"))
	}
	if s.Resources {
		parts = append(parts, "resources")
	}
	return strings.Join(parts, ", ")
}

// ServerTroubles lists why a server failed, and its warnings.
func ServerTroubles(s record.MCPServer) (lines []string) {
	for _, text := range append([]string{s.Problem}, s.Warnings...) {
		if text != "" {
			lines = append(lines, Line(text, 10*width))
		}
	}
	return lines
}

// serverCall sums up a call for an MCP server, by the server's tool even if it goes through the one that searches.
func serverCall(c model.Call) (_ string, is bool) {
	arg := func(name string) string { return gjson.GetBytes(c.Args, name).String() }
	switch {
	case strings.HasPrefix(c.Name, "mcp__"):
		return c.Name + " " + strings.TrimPrefix(string(c.Args), "{}"), true
	case c.Name != "mcp":
		return "", false
	case arg("action") == "call":
		return arg("tool") + " " + strings.TrimPrefix(arg("arguments"), "{}"), true
	}
	return strings.Join([]string{c.Name, arg("action"), arg("server"), arg("query"), arg("uri")}, " "), true
}
