// Package acp lets an editor drive the daemon's sessions, by version 1 of the Agent Client Protocol.
package acp

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

// Config is what the agent needs of its process.
type Config struct {
	// In and Out carry the protocol, and Log anything else.
	In       io.Reader
	Out, Log io.Writer
	Release  string
	// Env is lent to each session, and Options are those of new ones.
	Env     []string
	Options protocol.Options

	// Connect reaches the daemon, starting it if need be.
	Connect func(context.Context) (Conn, error)
	// Killed says whether a daemon that was lost died, as opposed to being stopped by someone.
	Killed func(lost error) bool
}

// Conn is a connection to the daemon, which outlives its restarts.
type Conn interface {
	protocol.Conn
	io.Closer
}

// Serve answers an editor until it closes In. Work that is under way goes on in the daemon.
func Serve(ctx context.Context, config Config) error {
	life, end := context.WithCancel(ctx)
	defer end()
	a := &agent{Config: config, life: life, sessions: map[sdk.SessionId]*session{}}
	w := &wire{out: config.Out, paid: make(chan struct{}, 1), made: a.made}
	lines, feed := io.Pipe()
	a.editor = sdk.NewAgentSideConnection(a, w, lines)
	a.editor.SetLogger(slog.New(slog.NewTextHandler(config.Log, &slog.HandlerOptions{Level: slog.LevelWarn})))
	err := w.pass(config.In, feed)
	_ = feed.Close() // a pipe's never fails
	<-a.editor.Done()
	end()
	w.drain()
	return err
}

// agent is the editor's peer.
type agent struct {
	Config
	life   context.Context
	editor *sdk.AgentSideConnection
	// forms says that the editor can show a question that is answered in words.
	forms atomic.Bool

	dialling sync.Mutex
	conn     Conn

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
}

var _ sdk.AgentLoader = (*agent)(nil)

// reach returns a daemon that is running. It waits for the first request that needs one,
// since that is where an editor shows an error.
func (a *agent) reach() (protocol.Conn, error) {
	a.dialling.Lock()
	defer a.dialling.Unlock()
	conn, err := a.Connect(a.life)
	if err != nil {
		return nil, err
	} else if a.conn != nil {
		_ = conn.Close() // the first finds the daemon by itself
	} else {
		a.conn = conn
		context.AfterFunc(a.life, func() { _ = conn.Close() })
	}
	return a.conn, nil
}

// gone says that the editor has hung up. That cancels its requests, but is no wish to stop the work.
func (a *agent) gone() bool {
	select {
	case <-a.editor.Done():
		return true
	default:
		return false
	}
}

func (a *agent) Initialize(_ context.Context, req sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	asks := req.ClientCapabilities.Elicitation
	a.forms.Store(asks != nil && asks.Form != nil)
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "heddle", Title: new("Heddle"), Version: a.Release},
		AuthMethods:     []sdk.AuthMethod{},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:         true,
			McpCapabilities:     sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities:  sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{List: &sdk.SessionListCapabilities{}, Close: &sdk.SessionCloseCapabilities{}},
		},
	}, nil
}

// The SDK requires these methods, which Initialize does not offer.

func (*agent) Authenticate(context.Context, sdk.AuthenticateRequest) (r sdk.AuthenticateResponse, _ error) {
	return r, refusal(invalid("Heddle does not sign in through the editor; set a key that `heddle models` lists, or run `heddle login`"))
}

func (*agent) Logout(context.Context, sdk.LogoutRequest) (r sdk.LogoutResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (r sdk.DeleteSessionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (*agent) ResumeSession(context.Context, sdk.ResumeSessionRequest) (r sdk.ResumeSessionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionResume)
}

func (*agent) SetSessionConfigOption(context.Context, sdk.SetSessionConfigOptionRequest) (r sdk.SetSessionConfigOptionResponse, _ error) {
	return r, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetConfigOption)
}

// codeNotFound is ACP's own. The other codes that are passed on are JSON-RPC's.
const codeNotFound = -32002

// refusal puts an error's words in the message, which is what editors show. The SDK would bury them in its data.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	code := int(protocol.CodeFailed)
	switch protocol.CodeOf(err) {
	case protocol.CodeInvalid, protocol.CodeLimit:
		code = int(protocol.CodeInvalid)
	case protocol.CodeNotFound:
		code = codeNotFound
	}
	return sdk.NewRequestError(code, transcript.Safe(err.Error()), nil)
}

func invalid(format string, args ...any) error { return protocol.CodeInvalid.Errorf(format, args...) }
