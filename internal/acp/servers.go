package acp

import (
	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/protocol"
)

// brought returns the editor's MCP servers, less those that are reached through the editor itself.
func brought(servers []sdk.McpServer) (all []protocol.MCPServer) {
	for _, s := range servers {
		switch {
		case s.Stdio != nil:
			env := map[string]string{}
			for _, v := range s.Stdio.Env {
				env[v.Name] = v.Value
			}
			all = append(all, protocol.MCPServer{Name: s.Stdio.Name, Command: append([]string{s.Stdio.Command}, s.Stdio.Args...), Env: env})
		case s.Http != nil:
			all = append(all, protocol.MCPServer{Name: s.Http.Name, URL: s.Http.Url, Headers: headers(s.Http.Headers)})
		case s.Sse != nil:
			all = append(all, protocol.MCPServer{Name: s.Sse.Name, URL: s.Sse.Url, Headers: headers(s.Sse.Headers), SSE: true})
		}
	}
	return all
}

func headers(list []sdk.HttpHeader) map[string]string {
	all := map[string]string{}
	for _, h := range list {
		all[h.Name] = h.Value
	}
	return all
}
