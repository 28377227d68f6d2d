package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/internal/client"
	"github.com/heddle-agent/heddle/internal/config"
	"github.com/heddle-agent/heddle/internal/home"
	"github.com/heddle-agent/heddle/internal/protocol"
)

// serversFile is in the state directory, which the jail hides, and holds tokens.
const serversFile = "servers.toml"

// membership is how the user reaches another person's daemon.
type membership struct {
	URL   string `toml:"url"`
	Token string `toml:"token"`
	CA    string `toml:"ca,omitempty"`
	// Sessions is those that were shared when it last said, so that an id can find its server.
	Sessions []string `toml:"sessions,omitempty"`
}

// memberships is by the user's name for each server.
type memberships map[string]membership

func (all memberships) names() []string { return slices.Sorted(maps.Keys(all)) }

type serverList struct {
	Servers memberships `toml:"servers"`
}

func (sys System) dial(ctx context.Context, m membership, secret string) (server, error) {
	conn, err := client.Remote(ctx, m.URL, secret, client.RemoteOptions{CAFile: m.CA, Env: sys.Env})
	if err != nil {
		return server{}, err
	}
	return server{Conn: conn, end: conn.Close}, nil
}

func (sys System) memberships() (memberships, error) {
	dir, err := home.Find(sys.Env)
	if err != nil {
		return nil, protocol.Invalid(err)
	}
	list, err := config.Load[serverList](dir.Path(serversFile))
	return list.Servers, protocol.Invalid(err)
}

func (sys System) membership(name string) (membership, error) {
	all, err := sys.memberships()
	m, ok := all[name]
	switch {
	case err != nil || ok:
		return m, err
	case len(all) == 0:
		return m, usagef("you have joined no server; with a link from its owner: heddle access join LINK --name NAME")
	}
	return m, usagef("you have joined no server called %q, only: %s", name, strings.Join(all.names(), ", "))
}

func (sys System) changeMemberships(change func(memberships)) error {
	dir, err := home.Find(sys.Env)
	if err != nil {
		return protocol.Invalid(err)
	}
	return config.Update(dir.Path(serversFile), func(list *serverList) {
		if list.Servers == nil {
			list.Servers = memberships{}
		}
		change(list.Servers)
	})
}

// serverOf names the one joined server that has a session. No server can claim one of the user's own.
func (sys System) serverOf(id string) (name string) {
	if id == "" {
		return ""
	}
	all, _ := sys.memberships() // a fault in the file must not keep the user from their own sessions
	maps.DeleteFunc(all, func(_ string, m membership) bool {
		return !slices.ContainsFunc(m.Sessions, func(full string) bool { return strings.HasPrefix(full, id) })
	})
	if len(all) != 1 {
		return ""
	}
	dir, _ := home.Find(sys.Env)
	own, err := dir.Sessions("")
	if err != nil || slices.ContainsFunc(own, func(s home.Session) bool { return strings.HasPrefix(s.ID, id) }) {
		return ""
	}
	return all.names()[0]
}

// noteShared keeps the ids that a joined server has listed.
func (sys System) noteShared(name string, sessions []protocol.Session) error {
	if name == "" {
		return nil
	}
	return sys.changeMemberships(func(all memberships) {
		if m, ok := all[name]; ok {
			for _, s := range sessions {
				m.Sessions = append(m.Sessions, s.ID)
			}
			m.Sessions = slices.Compact(slices.Sorted(slices.Values(m.Sessions)))
			all[name] = m
		}
	})
}
