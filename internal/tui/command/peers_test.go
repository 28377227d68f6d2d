package command

import (
	"testing"

	"github.com/heddle-agent/heddle/internal/protocol"
)

func TestPeers(t *testing.T) {
	w := newWorld(t)
	w.ask("The other one")
	w.has(w.run("/peers").Notice, "no other session")
	other := w.env.Session
	w.start(w.env.Dir)

	page := w.choose(w.run("/peers"), "The other one")
	w.is(keys(page), "owia")
	page = w.press(w.press(page, "w"), "i")
	w.has(page.Page.Text, "to "+other+"/main: wakes", "to "+w.env.Session+"/main: does not wake")
	w.is(w.run("/peers").Pick.Items[0].Badge, "out in")
	w.has(w.press(w.run("/peers "+other[:6]), "x").Notice, "can no longer send to "+other)
	w.is(w.run("/peers").Pick.Items[0].Badge, "in")
	w.refuses("/peers nosuch", "no such session")
	w.as(protocol.Delegate).refuses("/peers", "only for the session's owner")
}
