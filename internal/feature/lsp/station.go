package lsp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heddle-agent/heddle/internal/feature/lsp/client"
	"github.com/heddle-agent/heddle/record"
)

// maxOpen is how many files a server keeps open between uses.
const maxOpen = 40

// station is the place of one project's server, which may or may not be running.
type station struct {
	project
	// turn is held by one query or check at a time, since each needs the server's files to stand still.
	turn chan struct{}

	// The rest is guarded by mu. events is what the server has yet to be told.
	server *client.Server
	events map[string]record.FileAction
	used   time.Time
	// excused says that the model has been told that its edits cannot be checked.
	excused bool
}

func (st *station) stop(stopping *sync.WaitGroup) {
	if st.server != nil {
		stopping.Go(st.server.Stop)
	}
	st.server, st.events = nil, nil
}

// station needs mu.
func (v *view) station(p project) *station {
	if v.stations[p] == nil {
		v.stations[p] = &station{project: p, turn: make(chan struct{}, 1)}
	}
	return v.stations[p]
}

// visit is one turn with a running server.
type visit struct {
	*view
	project
	server *client.Server
	// events is what has changed on the disk, and not been told.
	events map[string]record.FileAction
	// read has each file that was wanted in this turn.
	read map[string]*file
}

// visit takes a turn with a project's server, starting that if need be. The caller must call leave.
func (v *view) visit(ctx context.Context, p project) (_ *visit, leave func(), err error) {
	v.mu.Lock()
	st := v.station(p)
	v.mu.Unlock()
	select {
	case st.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, func() {}, context.Cause(ctx)
	}
	leave = func() { <-st.turn }
	q := &visit{view: v, project: p, read: map[string]*file{}}
	if q.server, err = v.running(ctx, st); err == nil {
		err = q.server.Greeted(ctx)
	}
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		if st.server == q.server {
			q.events, st.events = st.events, map[string]record.FileAction{}
		}
	}
	return q, leave, err
}

var errUnconfined = errors.New("cannot run in plan mode when there is no sandbox to keep it read-only")

func (v *view) running(ctx context.Context, st *station) (*client.Server, error) {
	if !v.info.Jailed && v.config.Planning != nil && v.config.Planning() {
		return nil, errUnconfined
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if err := v.refresh(ctx); err != nil {
		return nil, err
	}
	for _, c := range v.checks {
		c.harvest() // before this turn gives the server other causes
	}
	if st.used = time.Now(); st.server != nil && st.server.Alive() {
		return st.server, nil
	}
	st.stop(&v.work)
	v.makeRoom()
	process, err := v.files.Start(v.life, st.Process(st.root, v.info.Jailed))
	if err != nil {
		return nil, fmt.Errorf("could not start: %w", err)
	}
	st.server, st.events = client.New(process, st.root, st.Settings), map[string]record.FileAction{}
	return st.server, nil
}

// open gives the server a file as it is on the disk.
func (q *visit) open(ctx context.Context, name string) (*file, error) {
	f := q.file(ctx, name)
	if f.err != nil {
		q.server.Close(name)
	} else {
		q.server.Open(name, q.dialect(name), f.text, true)
	}
	return f, f.err
}

// sync tells the server what has changed, but for the files in except. It reports whether the server must first catch up.
func (q *visit) sync(ctx context.Context, except map[string]*client.Text) (behind bool) {
	events := maps.Clone(q.events)
	maps.DeleteFunc(events, func(name string, _ record.FileAction) bool { _, held := except[name]; return held })
	maps.DeleteFunc(q.events, func(name string, _ record.FileAction) bool { return events[name] != "" })
	q.server.Changed(events)

	// A server may put off reading a changed file, and never one that is open.
	var stale, fresh []string
	q.mu.Lock()
	for i, name := range q.server.Opened() {
		if _, held := except[name]; !held && i >= maxOpen {
			q.server.Close(name)
		} else if !held && (events[name] != "" || !q.known[name]) {
			stale = append(stale, name)
		}
	}
	q.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(events)) {
		if p, _ := q.owner(name); p == q.project && events[name] != record.FileDelete && q.server.Has(name) == nil {
			fresh = append(fresh, name)
		}
	}
	for _, name := range slices.Concat(stale, fresh[:min(len(fresh), maxOpen/2)]) {
		_, _ = q.open(ctx, name) // one that has gone is closed
	}
	return len(fresh) > maxOpen/2
}

// dialect is the protocol's name for a file's language.
func (l *Language) dialect(file string) string {
	const names = ".py=python .pyi=python .rs=rust .go=go .ts=typescript .mts=typescript .cts=typescript .tsx=typescriptreact " +
		".js=javascript .mjs=javascript .cjs=javascript .jsx=javascriptreact .c=c .cc=cpp .cpp=cpp .hpp=cpp .cs=csharp .rb=ruby .sh=shellscript "
	if _, rest, ok := strings.Cut(names, strings.ToLower(path.Ext(file))+"="); ok {
		name, _, _ := strings.Cut(rest, " ")
		return name
	}
	return l.Name
}
