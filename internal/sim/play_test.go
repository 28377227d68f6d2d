package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-agent/heddle/internal/engine"
	"github.com/heddle-agent/heddle/internal/store"
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

type faultKind string

const (
	// These happen at the nth commit.
	crashAfterCommit faultKind = "crash-after-commit" // it is on disk, and nobody learns so
	failCommit       faultKind = "fail-commit"
	// These happen at the scheduler's nth move.
	kill     faultKind = "kill"
	shutDown faultKind = "close"
	steer    faultKind = "steer"
	abort    faultKind = "abort"
	approve  faultKind = "approve" // every pending question, at once
	alter    faultKind = "alter"   // what each waiting call would do changes, or no longer needs consent
)

type fault struct {
	kind faultKind
	at   int
}

// maxMoves is far beyond any script, so reaching it means that the engine is looping.
const maxMoves = 5000

// play is one schedule of one script.
type play struct {
	*world
	t      *testing.T
	path   string
	random *rand.Rand
	engine *engine.Engine

	moves int
	// asking has the moves at which some question was pending.
	asking  []int
	unsent  []input
	sent    []input
	created bool
}

// run plays until every input is sent and every strand is idle.
func (p *play) run(faults []fault) {
	for _, f := range faults {
		if f.kind == crashAfterCommit || f.kind == failCommit {
			p.faults[f.at] = f.kind
		}
	}
	p.unsent = p.script.inputs()
	p.reopen()
	for ; p.moves < maxMoves; p.moves++ {
		p.rest()
		if len(p.pending()) > 0 {
			p.asking = append(p.asking, p.moves)
		}
		for _, f := range faults {
			if f.at == p.moves {
				p.inject(f.kind)
				p.rest()
			}
		}
		if !p.move() {
			return
		}
	}
	p.failf("the play did not end")
}

// rest waits until nothing can move by itself, in a process that is alive.
func (p *play) rest() {
	for synctest.Wait(); p.dead; synctest.Wait() {
		p.close()
		p.reopen()
	}
}

// move makes one move, and reports whether there was one to make.
func (p *play) move() bool {
	busy := p.where(func(s record.StrandInfo) bool { return s.Open != "" })
	held := p.where(func(s record.StrandInfo) bool { return s.Open == "" && s.Queued > 0 })
	switch {
	case !p.created:
		p.createStrands()
	case len(p.unsent) > 0 && (p.waiting() == 0 || p.random.IntN(3) == 0):
		p.send()
	case len(p.pending()) > 0 && (p.waiting() == 0 || p.random.IntN(3) == 0):
		p.answer(p.pending()[0])
	case p.waiting() > 0:
		p.openGate()
	case len(busy) > 0:
		time.Sleep(hint / 2) // a retry wait
	case len(held) > 0:
		p.acknowledged(p.do(engine.Resume{Strand: held[0].Name}))
	default:
		return false
	}
	return true
}

func (p *play) where(keep func(record.StrandInfo) bool) (strands []record.StrandInfo) {
	for _, name := range p.script.strands() {
		if info, err := p.engine.Strand(name); err == nil && keep(info) {
			strands = append(strands, info)
		}
	}
	return strands
}

func (p *play) openGate() {
	p.locked(func() {
		names := slices.Sorted(maps.Keys(p.gates))
		name := names[p.random.IntN(len(names))]
		close(p.gates[name])
		delete(p.gates, name)
	})
}

func (p *play) do(action engine.Action) error {
	_, err := p.engine.Commit(engine.Write{Actions: []engine.Action{action}})
	return err
}

// acknowledged reports whether a request is known to be on disk.
func (p *play) acknowledged(err error) bool {
	if err != nil && !errors.Is(err, errDead) {
		p.t.Fatal(err)
	}
	return err == nil
}

func (p *play) createStrands() {
	var w engine.Write
	for _, name := range p.script.strands()[1:] {
		w.Strands = append(w.Strands, engine.NewStrand{Name: name})
	}
	_, err := p.engine.Commit(w)
	p.created = errors.Is(err, engine.ErrStrandExists) || p.acknowledged(err)
}

// send delivers the next input as a client must, to be sure of it: under a mark,
// again and again until it is acknowledged or the mark is found spent.
func (p *play) send() {
	in, how := p.unsent[0], record.FollowUp
	if in.steer {
		how = record.Steer
	}
	mark := "fact/" + in.text
	_, err := p.engine.Commit(engine.Write{
		Expect: map[string]record.Seq{mark: 0}, Registers: map[string]json.RawMessage{mark: []byte("true")},
		Actions: []engine.Action{engine.Delivery{Strand: in.strand, How: how, Input: record.Input{Parts: []model.Part{model.Text(in.text)}}}},
	})
	if errors.Is(err, store.ErrConflict) || p.acknowledged(err) {
		p.sent, p.unsent = append(p.sent, in), p.unsent[1:]
	}
}

func (p *play) inject(kind faultKind) {
	busy := p.where(func(s record.StrandInfo) bool { return s.Open != "" })
	switch {
	case kind == kill:
		waiting := p.onlyWaiting()
		p.locked(func() { p.dead = true })
		if p.rest(); len(p.faults) == 0 {
			p.checkWaiting(waiting)
		}
	case kind == shutDown:
		p.close()
		p.reopen()
	case kind == approve:
		for _, q := range p.pending() {
			p.answer(q)
		}
	case kind == alter:
		p.alter()
	case len(busy) == 0:
	case kind == steer:
		in := input{strand: busy[p.moves%len(busy)].Name, text: fmt.Sprint("steer-", len(p.sent)+len(p.unsent)), steer: true}
		p.unsent = slices.Insert(p.unsent, 0, in)
		p.send()
	case kind == abort:
		// Twice, since the second must change nothing, even if the run is over by then.
		run := busy[p.moves%len(busy)].Open
		for range 2 {
			acknowledged := p.acknowledged(p.do(engine.Abort{Run: run}))
			p.locked(func() { p.aborted[run] = p.aborted[run] || acknowledged })
		}
	}
}

// close ends the process. If it is dead, nothing that it still does takes effect.
func (p *play) close() {
	closed := make(chan error, 1)
	go func() { closed <- p.engine.Close(context.Background()) }()
	for synctest.Wait(); p.waiting() > 0; synctest.Wait() {
		p.openGate()
	}
	if err := <-closed; err != nil {
		p.t.Fatal(err)
	}
}

func (p *play) reopen() {
	for opened := false; !opened; {
		p.locked(func() { p.dead = false })
		var err error
		p.engine, err = engine.Open(engine.WithSeam(p.t.Context(), p.world), p.path, p.config())
		opened = p.acknowledged(err)
	}
	p.acknowledged(p.engine.Proceed())
}

// waiting counts the gates that are shut.
func (p *play) waiting() (n int) {
	p.locked(func() { n = len(p.gates) })
	return n
}
