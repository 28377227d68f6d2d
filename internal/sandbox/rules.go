package sandbox

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// rules is an unchanging snapshot of the policy with what was found on disk.
type rules struct {
	view
	// masks are the places that exist and take away from the policy's.
	masks []place
	// pins are the directories and symlinks that must not be renamed, since that
	// would take a mask along and free its name.
	pins []string
	// secrets are all the names to hide, also where commands cannot see them anyway.
	secrets []string
	// sealed and workTrees are the survey's.
	sealed    []string
	workTrees map[string]string
}

// compile joins the policy with what was found. A finding only ever takes away.
func (g *guard) compile() (*rules, error) {
	r := &rules{view: g.view.clone(), secrets: g.concealer.names, sealed: g.survey.sealed, workTrees: g.survey.workTrees}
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
	for _, name := range slices.Sorted(slices.Values(g.sealer.names)) {
		if r.onHost(name) == writable {
			restrict(place{name: name, grant: protected}, g.sealer.watch.stamps[name].exists())
		}
	}
	var pins []string
	for _, name := range slices.Sorted(maps.Keys(g.survey.guarded)) {
		why, file := g.survey.guarded[name], g.survey.watch.stamps[name]
		switch {
		case r.onHost(name) != writable:
		case why == asPassage || file.isDir() && (why == asDotGit || why == asHead):
			if g.owned[name] {
				pins = append(pins, name)
			}
		default:
			restrict(place{name: name, grant: protected}, g.owned[name] && file.exists())
		}
	}
	for _, name := range g.survey.sealed {
		if r.onHost(name) == writable && g.owned[name] {
			restrict(place{name: name, grant: protected}, true)
		}
	}
	cover := func(name, text string) error {
		if was := r.onHost(name); was >= readable && !g.view.lifted(name) {
			host, err := g.standIn(text)
			if err != nil {
				return fmt.Errorf("sandbox: make the copy of %s that commands see: %w", name, err)
			}
			r.masks = slices.DeleteFunc(r.masks, func(p place) bool { return p.name == name })
			restrict(place{name: name, host: host, grant: min(was, protected)}, true)
		}
		return nil
	}
	for name, text := range g.survey.standIns {
		if err := cover(name, text); err != nil {
			return nil, err
		}
	}
	for name, text := range g.excludes(r) {
		if err := cover(name, text); err != nil {
			return nil, err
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
	if stored, whole := readSmall(name); whole && stored == text {
		return name, nil
	}
	// Another session may be writing the same file. No sync is needed, since it is checked before use.
	temp := name + "." + rand.Text()
	if err := os.WriteFile(temp, []byte(text), 0o400); err != nil {
		return "", err
	}
	return name, os.Rename(temp, name)
}
