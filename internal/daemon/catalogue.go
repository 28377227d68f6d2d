package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"github.com/heddle-agent/heddle"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/host"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/record"
)

// stored is a session opened for reading.
type stored struct {
	*heddle.Inspection
	place    home.Session
	settings host.Settings
}

func inspect(ctx context.Context, place home.Session) (*stored, error) {
	inspection, err := heddle.Inspect(ctx, place.File())
	if err != nil {
		return nil, err
	}
	settings, err := host.Stored(inspection.History)
	if err != nil {
		return nil, errors.Join(err, inspection.Close())
	}
	return &stored{inspection, place, settings}, nil
}

// find opens the session with that id, or else the latest of the workspace dir.
func (s *Server) find(ctx context.Context, id, dir string) (*stored, error) {
	if id != "" {
		place, err := s.Home.Session(id)
		if err != nil {
			return nil, protocol.Invalid(err)
		}
		return inspect(ctx, place)
	}
	root, err := home.Workspace(dir)
	if err != nil {
		return nil, protocol.Invalid(err)
	}
	places, err := s.Home.Sessions(root)
	if err != nil {
		return nil, err
	}
	for _, place := range places {
		if found, err := inspect(ctx, place); !errors.Is(err, heddle.ErrEmpty) {
			return found, err
		}
	}
	return nil, protocol.Invalid(fmt.Errorf("%s has no session yet; start one with `heddle run PROMPT`", root))
}

func (s *stored) describe() (protocol.Session, error) {
	d := protocol.Session{
		ID: s.place.ID, Title: s.settings.Title, Workspace: s.settings.Workspace, Model: s.settings.Using,
		Created: s.settings.Created, Updated: s.place.Updated.UTC(),
	}
	strands, err := s.Strands()
	if err != nil {
		return d, err
	}
	var main record.StrandInfo
	for _, strand := range strands {
		if d.Totals = d.Totals.Plus(strand.Totals); strand.Name == heddle.Main {
			main = strand
		}
	}
	if main.Open != "" {
		if d.Status = protocol.Interrupted; s.Live() {
			d.Status = protocol.Running
		}
		return d, nil
	}
	outcome, err := s.Outcome(main.Last)
	if outcome != nil {
		d.Status = protocol.Status(outcome.Status)
	}
	return d, err
}

// List implements [protocol.Server]. One bad file does not hide the others.
func (s *Server) List(ctx context.Context, req protocol.ListRequest) (_ []protocol.Session, err error) {
	if req.Dir != "" {
		if req.Dir, err = home.Workspace(req.Dir); err != nil {
			return nil, protocol.Invalid(err)
		}
	}
	places, err := s.Home.Sessions(req.Dir)
	sessions := []protocol.Session{}
	for _, place := range places {
		var d protocol.Session
		found, err := inspect(ctx, place)
		if errors.Is(err, heddle.ErrEmpty) {
			continue
		} else if err == nil {
			d, err = found.describe()
			err = errors.Join(err, found.Close())
		}
		if err != nil {
			d.ID, d.Updated, d.Status, d.Problem = place.ID, place.Updated.UTC(), protocol.Unreadable, err.Error()
		}
		sessions = append(sessions, d)
	}
	return sessions, err
}

// Read implements [protocol.Server].
func (s *Server) Read(ctx context.Context, req protocol.ReadRequest) iter.Seq2[protocol.Item, error] {
	return func(yield func(protocol.Item, error) bool) {
		found, err := s.find(ctx, req.Session, req.Dir)
		if err == nil {
			defer found.Close()
			err = found.read(req.Whole, func(item protocol.Item) bool { return yield(item, nil) })
		}
		if err != nil {
			yield(protocol.Item{}, err)
		}
	}
}

func (s *stored) read(whole bool, yield func(protocol.Item) bool) error {
	d, err := s.describe()
	if err != nil {
		return err
	}
	usage, err := s.Context(heddle.Main)
	if d.Context = &usage; err != nil || !yield(protocol.Item{Type: "session", Session: &d}) {
		return err
	}
	for entry, err := range s.Entries(0) {
		if err != nil || !yield(protocol.Item{Type: "entry", Entry: &entry}) {
			return err
		}
	}
	if !whole {
		return nil
	}
	charges, err := s.Charges()
	if err != nil {
		return err
	}
	for _, charge := range charges {
		if !yield(protocol.Item{Type: "charge", Charge: &charge}) {
			return nil
		}
	}
	return s.readBlobs(yield)
}

func (s *stored) readBlobs(yield func(protocol.Item) bool) error {
	files, err := os.ReadDir(s.place.Blobs())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if !file.Type().IsRegular() {
			continue
		}
		data, err := os.ReadFile(filepath.Join(s.place.Blobs(), file.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue // the session is running, and has just made room for another
		}
		if err != nil || !yield(protocol.Item{Type: "blob", Blob: &protocol.Blob{Name: file.Name(), Data: data}}) {
			return err
		}
	}
	return nil
}
