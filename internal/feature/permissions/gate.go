package permissions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/heddle-agent/heddle/record"
	"github.com/heddle-agent/heddle/workspace"
)

// maxHosts is how many hosts one command is asked about singly. One more question
// then settles all the rest.
const maxHosts = 10

// gate decides which hosts one running command may reach.
type gate struct {
	*Permissions
	// call is the context of the call that started the command, which a job outlives.
	call    context.Context
	command command
	mode    record.Mode

	// asking admits one question at a time, so that many connections to a host make one.
	asking sync.Mutex

	mu      sync.Mutex
	answers []hostAnswer
}

type hostAnswer struct {
	right   record.Right
	refusal error
}

func (g *gate) reach(ctx context.Context, host record.Right) bool {
	// A connection that needs no question does not wait behind one.
	n, allowed := g.decide(host)
	if n == nil {
		return allowed
	}
	g.asking.Lock()
	defer g.asking.Unlock()
	if n, allowed = g.decide(host); n == nil {
		return allowed
	}
	if ctx.Err() != nil || g.call.Err() != nil {
		return false
	}
	asking, cancel := context.WithCancel(g.call)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	err := g.consent(asking, n)
	if _, refused := errors.AsType[*refusal](err); err != nil && !refused {
		return false // the connection or the call has ended
	}
	g.mu.Lock()
	g.answers = append(g.answers, hostAnswer{n.question.Rights[0], err})
	g.mu.Unlock()
	_, allowed = g.decide(host)
	return allowed
}

// decide returns the question that a host takes, or else whether it is allowed.
func (g *gate) decide(host record.Right) (n *need, allowed bool) {
	held, err := g.memory.grants()
	if err != nil {
		return nil, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return decideHost(g.command, host, stricter(g.mode, g.policy().Mode), held, g.answers)
}

// explain completes a command's notices, so that each denial is stated once: with
// the answer that it got, or else with how to ask.
func (g *gate) explain(output workspace.Output) workspace.Output {
	refused, reasons := g.refused()
	answered := grants{{Rights: refused}}
	output.Notices = slices.Clone(output.Notices)
	if i := slices.Index(output.Notices, workspace.HostsNotice(output.Refused)); i >= 0 {
		if unasked := answered.lack(output.Refused); len(unasked) > 0 {
			output.Notices[i] = workspace.HostsNotice(unasked)
		} else {
			output.Notices = slices.Delete(output.Notices, i, i+1)
		}
	}
	output.Notices = append(output.Notices, reasons...)
	if wanted := answered.lack(output.Wanted); len(wanted) > 0 {
		output.Notices = append(output.Notices, advice(g.command.rights, wanted, g.mode))
	}
	return output
}

// refused returns what has been refused so far, and a notice of why for each.
func (g *gate) refused() (rights []record.Right, notices []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, a := range g.answers {
		if a.refusal != nil {
			rights, notices = append(rights, a.right), append(notices, fmt.Sprintf("[%v]", a.refusal))
		}
	}
	return rights, notices
}
