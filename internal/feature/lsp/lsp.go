// Package lsp answers questions about code through language servers, and tells a
// model which errors its edits have introduced. The methods of [Servers] are the
// queries, and work for the strand of their context's tool call.
package lsp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/tool"
	"github.com/heddle-agent/heddle/workspace"
)

// Language is one configured server.
type Language struct {
	Name    string
	Command []string
	// Prelude is bash that runs first, in the server's root.
	Prelude string
	// Extensions are in lower case, with their dots.
	Extensions []string
	// Roots names the files that mark a project's directory. An earlier name wins over a nearer file.
	Roots    []string
	Settings map[string]any
}

// Config configures the feature. Only Languages and Workspace are required.
type Config struct {
	Languages []Language
	// Workspace is the one that the file tools have, behind the same policy.
	Workspace workspace.Workspace
	// Planning reports whether the session is in plan mode.
	Planning func() bool
	// NoEdits says that the session's models may not edit files, and so may not rename.
	NoEdits bool
	// Redact takes the secrets out of a note.
	Redact func(string) string
	// Patience is how long a query waits for a server to load or answer (30 s), and Wait how long an edit waits for its diagnostics (2 s).
	Patience, Wait time.Duration
}

// maxRunning bounds the servers of one session. Past it, the one that was used longest ago stops.
const maxRunning = 8

// Servers is the language servers of one session.
type Servers struct {
	config  Config
	files   workspace.Workspace
	info    workspace.Info
	session *heddle.Session

	// work counts the goroutines that check edits or stop servers.
	work sync.WaitGroup

	// mu guards what follows, and the fields of views, stations and checks that say so.
	mu sync.Mutex
	// life is that of the running servers. It is nil while there are none.
	life   context.Context
	end    context.CancelFunc
	closed bool
	views  map[string]*view
	checks []*check
}

// New returns the servers for one session, none of which runs until it is needed.
func New(config Config) *Servers {
	config.Patience, config.Wait = cmp.Or(config.Patience, 30*time.Second), cmp.Or(config.Wait, 2*time.Second)
	return &Servers{config: config, files: config.Workspace, info: config.Workspace.Info()}
}

// Feature gives the tool, and the reports on edits. It belongs after any feature that may rewrite a call.
func (s *Servers) Feature() heddle.Feature {
	return heddle.Feature{
		Name: "lsp", Tools: []tool.Tool{s.tool()},
		Open:          func(session *heddle.Session, _ *heddle.Facts) error { s.session = session; return nil },
		Close:         func() error { s.stop(true); s.work.Wait(); return nil },
		AroundTool:    s.aroundEdit,
		BeforeRequest: s.noteLate,
		RunEnd: func(ctx context.Context, turn *heddle.Turn) error {
			s.await(ctx, turn.Strand)
			return s.noteLate(ctx, turn)
		},
	}
}

// Rest stops every server. The next use starts its own again.
func (s *Servers) Rest() { s.stop(false) }

func (s *Servers) stop(closing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = s.closed || closing; s.life == nil {
		return
	}
	s.end()
	var stopping sync.WaitGroup
	for _, v := range s.views {
		v.close(&stopping)
	}
	for _, c := range s.checks {
		c.server, c.known = nil, nil
	}
	s.life, s.views = nil, nil
	stopping.Wait()
}

// treeOf returns the id of the tree that a working directory is in, or "".
func (s *Servers) treeOf(dir string) string {
	if rest, ok := strings.CutPrefix(dir, s.info.Trees+"/"); ok && s.info.Trees != "" {
		id, _, _ := strings.Cut(rest, "/")
		return id
	}
	return ""
}

// at is the workspace as a strand that works in dir names its files.
func (s *Servers) at(dir string) workspace.Info {
	here := s.info
	here.Root = cmp.Or(dir, here.Root)
	return here
}

// view returns the files that a strand in dir works on, as they are now.
func (s *Servers) view(ctx context.Context, dir string) (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, heddle.ErrClosed
	} else if s.life == nil {
		s.life, s.end = context.WithCancel(context.Background())
		s.views = map[string]*view{}
	}
	v := s.views[s.treeOf(dir)]
	if v == nil {
		s.dropDiscarded()
		watcher, err := s.files.Watch(ctx, dir)
		if err != nil {
			return nil, err
		}
		v = newView(s, watcher)
		s.views[s.treeOf(dir)] = v
	}
	return v, v.refresh(ctx)
}

func (s *Servers) dropDiscarded() {
	for id, v := range s.views {
		if _, err := s.files.Source(s.life, v.top); errors.Is(err, workspace.ErrNoTree) {
			v.close(&s.work)
			delete(s.views, id)
		}
	}
}

// makeRoom stops the idle servers that were used longest ago, so that one more may run.
func (s *Servers) makeRoom() {
	var running []*station
	for _, v := range s.views {
		for _, st := range v.stations {
			if st.server != nil && st.server.Alive() {
				running = append(running, st)
			}
		}
	}
	excess := len(running) + 1 - maxRunning
	running = slices.DeleteFunc(running, func(st *station) bool { return len(st.turn) > 0 })
	slices.SortFunc(running, func(a, b *station) int { return a.used.Compare(b.used) })
	for _, st := range running[:max(0, min(excess, len(running)))] {
		st.stop(&s.work)
	}
}
