package daemon

import (
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/access"
	"github.com/heddle-agent/heddle/internal/protocol"
)

// administer changes who may do what, and has everyone who is attached held to that at once.
func administer[R any](r *request, f func(*access.Registry) (R, error)) (result R, err error) {
	members, err := r.server.members()
	if err != nil {
		return result, err
	}
	result, err = f(members)
	for _, s := range r.server.all() {
		s.presence.notify()
	}
	return result, err
}

// share cuts a session off from the owner's others, before anyone else can get in.
// Someone who has a role in it has had the transcript already.
func (r *request) share(sharing *protocol.Sharing, stranger bool) error {
	sharing.Session = r.session.place.ID
	if !stranger {
		return nil
	}
	_, err := r.change(toRead, protocol.Mutation{}, func(c *change) error {
		if last, err := c.LastEntry(); err != nil {
			return err
		} else if last > 0 && !sharing.Transcript {
			return protocol.CodeConflict.Errorf("session %s has a transcript of %d entries, with whatever its tools read and recalled and what it was told of the project's memory, and all of it goes with the session; confirm that to share it", sharing.Session, last)
		}
		c.settings.Shared = true
		return c.apply()
	})
	return err
}

func (r *request) invite(req protocol.InviteRequest) (protocol.Invitation, error) {
	return administer(r, func(members *access.Registry) (protocol.Invitation, error) {
		if err := r.share(&req.Sharing, true); err != nil {
			return protocol.Invitation{}, err
		}
		return members.Invite(req)
	})
}

func (r *request) setAccess(req protocol.SetRequest) (protocol.None, error) {
	return administer(r, func(members *access.Registry) (protocol.None, error) {
		known := slices.ContainsFunc(members.List().Members, func(m protocol.Member) bool {
			return strings.EqualFold(m.Name, strings.TrimSpace(req.Member)) && m.Roles[r.session.place.ID] != ""
		})
		if err := r.share(&req.Sharing, !known && req.Role != ""); err != nil {
			return protocol.None{}, err
		}
		return protocol.None{}, members.Set(req)
	})
}

func (r *request) join(req protocol.JoinRequest) (protocol.Member, error) {
	if r.member == nil {
		return protocol.Member{}, protocol.CodeInvalid.Errorf("the owner has nothing to join; connect with an invitation")
	}
	return administer(r, func(members *access.Registry) (protocol.Member, error) { return members.Join(*r.member, req) })
}

func (r *request) listAccess(protocol.None) (protocol.Access, error) {
	members, err := r.server.members()
	if err != nil {
		return protocol.Access{}, err
	}
	return members.List(), nil
}

func (r *request) rotate(req protocol.RotateRequest) (protocol.Invitation, error) {
	return administer(r, func(members *access.Registry) (protocol.Invitation, error) { return members.Rotate(req) })
}

func (r *request) revoke(req protocol.RevokeRequest) (protocol.None, error) {
	return administer(r, func(members *access.Registry) (protocol.None, error) {
		return protocol.None{}, members.Revoke(req.Name)
	})
}
