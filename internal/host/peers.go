package host

import (
	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/feature/peers"
	"github.com/heddle-agent/heddle/record"
)

func (s *Setup) newPeers(session *Session) *peers.Peers {
	session.peerDefaults.Store(new(PeerDefaults(s.Config)))
	return peers.New(peers.Config{
		Exchange: s.Exchange, Standing: s.Standing, Tray: peers.Tray(session.place.Tray()), Redact: session.redactor.Text,
		Self:     func() peers.Card { return session.Settings().Card(session.place.ID) },
		Defaults: func() peers.Defaults { return *session.peerDefaults.Load() },
		Limits:   func() record.Limits { return session.Settings().Limits() },
	})
}

// PeerDefaults reads the [peers] table.
func PeerDefaults(c config.Config) peers.Defaults {
	all := c.Peers.Default == config.PeersAll
	return peers.Defaults{On: all || c.Peers.Default == config.PeersProject, Everywhere: all, Wake: c.Peers.Wake}
}

// Card is what the settings tell a session's peers.
func (s Settings) Card(id string) peers.Card {
	return peers.Card{
		Session: id, Title: s.Title, Project: s.Project(), Archived: s.Archived, Shared: s.Shared,
		Rights: peers.Rights{Mode: s.Mode, Network: s.Network, Unjailed: s.NoSandbox},
	}
}
