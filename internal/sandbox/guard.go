package sandbox

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
)

// guard keeps the rules in step with the disk: it finds what to hide and to
// protect before each command, and vets what appeared during one.
type guard struct {
	*policy
	opened time.Time
	// current is read without the lock.
	current atomic.Pointer[rules]

	mu        sync.Mutex
	concealer concealer
	survey    *survey
	workTrees []string
	// running counts commands. While there are none, whatever appears is the user's.
	running int
	// leftovers is set while earlier commands' processes may still be running.
	leftovers bool
	// owned holds the guarded files that are masked and never vetted.
	// loose holds those that commands made and may go on changing.
	owned, loose map[string]bool
	// outdated is set when current and owned may lag behind what was found.
	outdated bool
	notices  []string
}

// rules is an unchanging snapshot of the policy with what was found on disk.
type rules struct {
	view
	// masks are the places that exist and take away from the policy's.
	masks []place
	// pins are the directories and symlinks that must not be renamed, since that
	// would take a mask along and free its name.
	pins []string
}

func newGuard(p *policy) *guard {
	return &guard{policy: p, opened: time.Now(), concealer: concealer{policy: p}, loose: map[string]bool{}}
}

// refresh returns the rules as they are now.
func (g *guard) refresh() (*rules, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.update()
}

// begin returns the rules for a command that is about to start. Unless it fails, call end.
func (g *guard) begin() (*rules, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r, err := g.update()
	if err == nil {
		g.running++
	}
	return r, err
}

// end vets what a command left, and returns what there is to report.
func (g *guard) end(leftovers bool) (notices []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.resurvey()
	g.running--
	g.leftovers = leftovers
	notices, g.notices = g.notices, nil
	return notices
}

// close vets the work of commands that are still being waited for.
func (g *guard) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running > 0 {
		g.resurvey()
	}
	g.concealer.dirs.close()
}

func (g *guard) update() (*rules, error) {
	g.resurvey()
	if g.concealer.refresh() {
		g.outdated = true
	}
	if g.outdated {
		r, err := g.compile()
		if err != nil {
			return nil, err
		}
		g.current.Store(r)
		g.outdated = g.running > 0
	}
	return g.current.Load(), nil
}

func (g *guard) resurvey() {
	last := g.survey
	if last == nil {
		g.workTrees = append([]string{g.workTree, g.Root}, nestedRepositories(g.Root)...)
		for _, m := range g.Mounts {
			if m.Writable {
				g.workTrees = append(g.workTrees, realPath(absolute(m.Path, g.Root, g.home)))
			}
		}
		last = &survey{}
	}
	if !last.watch.holds() {
		g.survey = &survey{policy: g.policy, predates: func(dotGit string) bool {
			_, known := last.guarded[dotGit]
			return !known && time.Unix(0, stampOf(dotGit).changed).Before(g.opened)
		}}
		if g.running > 0 && !g.Disabled {
			g.survey.vet = g.vet
		}
		g.survey.run(g.workTrees)
		g.survey.predates = nil // or each survey would keep the one before alive
		g.outdated = true
		if g.running == 0 && g.leftovers && !g.Disabled {
			g.reportNewcomers(last)
		}
	}
	if g.outdated && g.running == 0 {
		g.owned = map[string]bool{}
		for name := range g.survey.guarded {
			g.owned[name] = g.survey.watch.stamps[name].exists() && !g.loose[name]
		}
	}
}

// reportNewcomers tells of files that either the user or a background process made.
func (g *guard) reportNewcomers(last *survey) {
	for name, r := range g.survey.guarded {
		was, watched := last.watch.stamps[name]
		if watched && !was.exists() && g.survey.watch.stamps[name].exists() && r != asPassage {
			g.notices = append(g.notices, fmt.Sprintf("%q appeared between commands, while processes were running in the sandbox. It can make programs run outside the sandbox, so the user should remove it if they did not make it.", name))
		}
	}
}

// compile joins the policy with what was found. A finding only ever takes away.
func (g *guard) compile() (*rules, error) {
	r := &rules{view: g.view.clone()}
	restrict := func(p place, masked bool) {
		if r.put(p); masked {
			r.masks = append(r.masks, r.places[fold(p.name)])
		}
	}
	unfiltered := view{places: r.places}
	for _, name := range slices.Sorted(slices.Values(g.concealer.names)) {
		if unfiltered.onHost(name) >= readable {
			restrict(place{name: name, grant: hidden}, g.concealer.watch.stamps[name].exists())
		}
	}
	var pins []string
	for _, name := range slices.Sorted(maps.Keys(g.survey.guarded)) {
		why, file := g.survey.guarded[name], g.survey.watch.stamps[name]
		switch {
		case r.onHost(name) != writable:
		case why == asPassage || why == asDotGit && file.isDir():
			if g.owned[name] {
				pins = append(pins, name)
			}
		case why != asHead || !file.exists():
			restrict(place{name: name, grant: protected}, g.owned[name] && file.exists())
		}
	}
	for _, name := range g.survey.sealed {
		if r.onHost(name) == writable && g.owned[name] {
			restrict(place{name: name, grant: protected}, true)
		}
	}
	for name, text := range g.survey.standIns {
		if was := r.onHost(name); was >= readable {
			host, err := g.standIn(text)
			if err != nil {
				return nil, fmt.Errorf("sandbox: keep the credentials in %s from commands: %w", name, err)
			}
			r.masks = slices.DeleteFunc(r.masks, func(p place) bool { return p.name == name })
			restrict(place{name: name, host: host, grant: min(was, protected)}, true)
		}
	}
	r.pins = g.pinsFor(append(g.view.sorted(), r.masks...), pins, r.view)
	return r, nil
}

// pinsFor returns pins and every writable directory above them or above the places.
func (g *guard) pinsFor(places []place, pins []string, v view) []string {
	set := map[string]bool{}
	climb := func(name string) {
		for ; !set[name] && name != g.view.at(name).name && g.view.onHost(name) == writable; name = filepath.Dir(name) {
			set[name] = v.onHost(name) == writable
		}
	}
	for _, p := range places {
		climb(filepath.Dir(p.name))
	}
	for _, name := range pins {
		climb(name)
	}
	maps.DeleteFunc(set, func(_ string, needed bool) bool { return !needed })
	return slices.Sorted(maps.Keys(set))
}

// standIn stores text under a name that its content decides.
func (g *guard) standIn(text string) (string, error) {
	name := fmt.Sprintf("%s%s/%x", g.Private, standInDir, sha256.Sum256([]byte(text)))
	if exists(name) {
		return name, nil
	}
	return name, renameio.WriteFile(name, []byte(text), 0o400)
}
