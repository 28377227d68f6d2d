package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/protocol"
	"github.com/heddle-agent/heddle/internal/transcript"
)

// width is the most characters of a label.
const width = 100

func (e Env) ref() protocol.Ref { return protocol.Ref{Session: e.Session} }

func (e Env) mutation() protocol.Mutation { return protocol.Mutation{Ref: e.ref()} }

func (e Env) strandRef() protocol.StrandRef {
	return protocol.StrandRef{Mutation: e.mutation(), Strand: e.Strand}
}

// state is newer than the front end's, which may not have heard of the command before this one.
func (e Env) state(ctx context.Context) (protocol.State, error) {
	return protocol.SessionState.Call(ctx, e.Conn, e.ref())
}

// strand is the one that is shown, as it is now.
func (e Env) strand(ctx context.Context) (protocol.Strand, error) {
	state, err := e.state(ctx)
	if i := slices.IndexFunc(state.Strands, func(s protocol.Strand) bool { return s.Name == e.Strand }); i >= 0 {
		return state.Strands[i], nil
	}
	return protocol.Strand{}, err // a new session may have none yet
}

// lend comes before a request that needs a model.
func (e Env) lend(ctx context.Context) error {
	if e.Role != protocol.Owner {
		return nil
	}
	return client.Lend(ctx, e.Conn, e.Session, e.Environ)
}

func (e Env) refusal(what string, least protocol.Role) error {
	if least == protocol.Owner {
		return fmt.Errorf("%s is only for the session's owner, and your role is %s", what, e.Role)
	}
	return fmt.Errorf("%s takes the role %s, and yours is %s; the owner can change that with `heddle access set`", what, least, e.Role)
}

func notice(format string, args ...any) Result {
	return Result{Notice: transcript.Safe(fmt.Sprintf(format, args...))}
}

// unless returns r if nothing failed.
func (r Result) unless(err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return r, nil
}

// live makes a list that keeps itself up to date, or says that it would be empty.
func live(ctx context.Context, p Pick, empty string) (_ Result, err error) {
	if p.Items, err = p.Refresh(ctx); len(p.Items) == 0 {
		return Result{Notice: empty}.unless(err)
	}
	return Result{Pick: &p}.unless(err)
}

// offer adds an action to a page, if the user's role allows it.
func (e Env) offer(p *Page, least protocol.Role, key, label string, do func(context.Context) (Result, error)) {
	if e.Role.AtLeast(least) {
		p.Actions = append(p.Actions, Action{key, label, do})
	}
}
