package tui

import (
	"fmt"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/heddle-agent/heddle/internal/tui/composer"
	"github.com/heddle-agent/heddle/internal/tui/theme"
)

// dialog asks for a decision. Only Enter makes one that consents, and only while the guard is
// open and the user is writing nothing. Any other text goes on to the composer.
type dialog struct {
	// id tells it from a dialog that asks something else.
	id, title string
	// aside follows the title.
	aside   string
	lines   func(theme.Theme, int) []string
	body    scroll
	options []option
	// mustRead has Enter turn the pages before it consents.
	mustRead bool
	// refuse is what Esc does, and words what other text does, if anything.
	refuse func() tea.Cmd
	words  func(text string) tea.Cmd

	at int
	// held is the key that moved the selection, in case it turns out to start a word.
	held *tea.KeyPressMsg
	// front says that the user has turned to the dialog from a draft, and busy that the answer is on its way.
	front, busy bool
	// turned says that the last key was the one that did so.
	turned bool
	// reply is where words are being written, and send takes them.
	reply *composer.Model
	send  func(text string) tea.Cmd
}

type option struct {
	// key selects it, as its number does.
	key, label string
	consents   bool
	do         func() tea.Cmd
}

// The keys of two options of an approval.
const alwaysKey, whyKey = "a", "r"

// unread says whether an option has to wait for the body to be paged to its end, where what "always" grants is.
func (d *dialog) unread(o option) bool {
	return o.consents && (d.mustRead || o.key == alwaysKey) && !d.body.read
}

func (a *app) show(d *dialog) tea.Cmd {
	a.dialog = d
	return a.hold(settle)
}

func (d *dialog) hasFocus(a *app) bool { return d.front || d.reply != nil || a.composer.Empty() }

// write has the user write words, which send takes.
func (d *dialog) write(a *app, placeholder string, send func(string) tea.Cmd) tea.Cmd {
	d.reply, d.send = composer.New(composer.Config{Theme: a.theme, Environ: a.Environ, Dir: a.Dir}), send
	d.reply.SetPlaceholder(placeholder)
	return nil
}

// update acts on a key or a paste that is the dialog's, and says whether it is.
func (d *dialog) update(a *app, msg tea.Msg) (tea.Cmd, bool) {
	key, isKey := msg.(tea.KeyPressMsg)
	name, held, turned := "", d.held, d.turned
	if d.held, d.turned = nil, false; isKey {
		name = key.String()
	}
	text := !isKey || key.Text != ""
	switch {
	case (name == "pgup" || name == "pgdown") && d.body.overflows():
		return nil, d.body.move(msg)
	case len(d.options) == 0 || d.busy:
		return nil, false
	case d.reply != nil:
		return d.edit(a, msg, name), true
	case !d.hasFocus(a):
		if d.front = name == "esc" && !a.composer.Completing(); d.front {
			d.turned = true
			return a.hold(repeat), true
		}
		return nil, false
	case !a.guard.open() && (name == "enter" || name == "esc"):
		return a.hold(repeat), true
	case name == "up" || name == "down":
		d.at = (d.at + map[string]int{"up": len(d.options) - 1, "down": 1}[name]) % len(d.options)
		return nil, true
	case text && held == nil && d.find(name) >= 0 && (a.guard.open() || turned):
		d.at, d.held = d.find(name), &key
		return nil, true
	case text && d.front && d.words == nil:
		return d.stray(a, held, msg), true
	case !a.guard.open() && !d.front:
		return nil, false
	case text:
		return d.passOn(a, held, msg), true
	case name == "enter":
		return d.choose(a), true
	case name == "esc":
		return d.refuse(), true
	}
	return nil, (name == "home" || name == "end") && d.body.move(msg)
}

func (d *dialog) find(key string) int {
	for i, o := range d.options {
		if key == strconv.Itoa(i+1) || key != "" && key == o.key {
			return i
		}
	}
	return -1
}

// stray takes text that is no choice, and that must not join the draft which the user has put aside.
func (d *dialog) stray(a *app, held *tea.KeyPressMsg, msg tea.Msg) tea.Cmd {
	if o := d.options[d.at]; held != nil && o.key == whyKey {
		return tea.Batch(o.do(), d.reply.Update(msg))
	}
	d.at, a.flash = 0, "Choose with one key, then enter. Ctrl+c goes back to your draft."
	return a.hold(settle)
}

// passOn gives text to whatever is written in, with the key that was held back.
func (d *dialog) passOn(a *app, held *tea.KeyPressMsg, msg tea.Msg) tea.Cmd {
	to := a.typed
	if d.at = 0; d.words != nil {
		d.write(a, "Your answer", d.words)
		to = d.reply.Update
	}
	if held != nil {
		return tea.Batch(to(*held), to(msg))
	}
	return to(msg)
}

func (d *dialog) choose(a *app) tea.Cmd {
	o := d.options[d.at]
	if d.unread(o) {
		d.body.by(d.body.page())
		return a.hold(repeat)
	}
	return o.do()
}

func (d *dialog) edit(a *app, msg tea.Msg, key string) tea.Cmd {
	switch text := strings.TrimSpace(d.reply.Value()); {
	case key == "esc":
		d.reply = nil
		return a.hold(repeat)
	case key == "enter" && text != "":
		return d.send(text)
	case key == "enter" || key == "tab":
		return nil
	}
	cmd := d.reply.Update(msg)
	if cmd == nil {
		return nil
	}
	return func() tea.Msg {
		msg := cmd()
		if s, ok := msg.(composer.Submit); ok { // by some other key, and still not for the model
			return then(func() tea.Cmd { return d.send(s.Text) })
		}
		return msg
	}
}

// view takes as much of height as it needs.
func (d *dialog) view(a *app, height int) (v panel) {
	t, foot := a.theme, d.foot(a, height/2)
	d.body.layOut(t, a.width-4, d.lines)
	v.add(rule(t, t.Warn.Bold(true).Render(d.title)+styled(t.Dim, d.aside), a.width))
	v.indent("  ", d.body.view(height-2-len(foot.lines))...)
	if position := d.body.position(); position != "" {
		v.add("  " + t.Warn.Render(position) + t.Dim.Render(" · pgup, pgdown, end"))
	} else {
		v.add("")
	}
	v.stack(foot)
	return v
}

func (d *dialog) foot(a *app, height int) (v panel) {
	t, ready := a.theme, a.guard.open() && d.hasFocus(a) && !d.busy
	if d.reply != nil {
		v.stack(composerPanel(d.reply, a.width, max(3, height)))
		v.indent("  ", hints(t, a.width-2, "enter", "send", "esc", "back")...)
		return v
	}
	if !d.hasFocus(a) && len(d.options) > 0 {
		v.indent("  ", hints(t, a.width-2, "esc", "to answer; your draft is kept")...)
		return v
	}
	rows := max(4, height)
	first := max(0, d.at-rows+1)
	for i := first; i < min(len(d.options), first+rows); i++ {
		mark, style := "  ", t.Text
		if !ready {
			style = t.Dim
		} else if i == d.at {
			mark, style = t.Accent.Render("❯ "), t.Accent.Bold(true)
		}
		v.add(mark + style.Render(fmt.Sprintf("%d. %s", i+1, d.options[i].label)))
	}
	switch {
	case len(d.options) == 0:
	case !ready:
		v.add("")
	case d.unread(d.options[d.at]) && d.body.overflows():
		v.indent("  ", hints(t, a.width-2, "↑↓", "choose", "enter", "read on", "esc", "refuse")...)
	default:
		v.indent("  ", hints(t, a.width-2, "↑↓", "choose", "enter", "confirm", "esc", "refuse")...)
	}
	return v
}
