// Package theme is the terminal UI's palette.
//
// It keeps the terminal's own background and text colour, and tints only what needs telling apart.
package theme

import (
	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
)

// Theme is a set of styles. None has a size, padding or border.
type Theme struct {
	Dark, Color bool

	Text   lipgloss.Style // the terminal's default
	Bold   lipgloss.Style
	Dim    lipgloss.Style // secondary text
	Accent lipgloss.Style // prompts, keys, and what has the focus
	Title  lipgloss.Style
	Good   lipgloss.Style
	Bad    lipgloss.Style
	Warn   lipgloss.Style
	Border lipgloss.Style // the colour of rules and frames

	Selected lipgloss.Style // the row under a cursor, and selected text
	Panel    lipgloss.Style // a slight background, behind the user's own words

	Added, Removed         lipgloss.Style // the text of a change
	AddedLine, RemovedLine lipgloss.Style // the background of its whole row

	Code, Link lipgloss.Style

	Keyword, String, Number, Comment, Function, Type lipgloss.Style
}

// New returns the theme for a dark or a light terminal. Without color it uses only attributes such as bold.
func New(dark, color bool) Theme {
	plain := lipgloss.NewStyle()
	if !color {
		bold, faint := plain.Bold(true), plain.Faint(true)
		return Theme{
			Dark: dark, Bold: bold, Dim: faint, Accent: bold, Title: bold, Bad: bold, Warn: bold, Border: faint,
			Selected: plain.Reverse(true), Removed: faint, Link: plain.Underline(true), Keyword: bold, Comment: faint,
		}
	}
	pick := lipgloss.LightDark(dark)
	fg := func(onLight, onDark string) lipgloss.Style {
		return plain.Foreground(pick(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	bg := func(onLight, onDark string) lipgloss.Style {
		return plain.Background(pick(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	var (
		grey   = fg("#6a707c", "#8a909c")
		indigo = fg("#4550c4", "#93a4f4")
		green  = fg("#1f7a3d", "#8cc68f")
		red    = fg("#c0303c", "#ef8189")
		amber  = fg("#946200", "#e2b86b")
		teal   = fg("#0b7285", "#7cc5cf")
	)
	return Theme{
		Dark: dark, Color: true,
		Bold: plain.Bold(true), Dim: grey, Accent: indigo, Title: indigo.Bold(true),
		Good: green, Bad: red, Warn: amber, Border: fg("#bcc0c9", "#4d525e"),
		Selected: bg("#d5dbfa", "#2f375a"), Panel: bg("#eeeff3", "#2b2e36"),
		Added: green, Removed: red, AddedLine: bg("#e0f5e3", "#1d3325"), RemovedLine: bg("#fde6e7", "#3d2227"),
		Code: teal, Link: indigo.Underline(true),
		Keyword: fg("#8a3fb5", "#c39be8"), String: green, Number: amber, Comment: grey, Function: indigo, Type: teal,
	}
}

// Fit returns the theme for a terminal that has few colours, where the nearest to a slight tint is grey or garish.
func (t Theme) Fit(profile colorprofile.Profile) Theme {
	plain := lipgloss.NewStyle()
	switch {
	case !t.Color:
	case profile == colorprofile.ANSI256:
		pick := lipgloss.LightDark(t.Dark)
		fg := func(onLight, onDark lipgloss.ANSIColor) lipgloss.Style {
			return plain.Foreground(pick(onLight, onDark))
		}
		bg := func(onLight, onDark lipgloss.ANSIColor) lipgloss.Style {
			return plain.Background(pick(onLight, onDark))
		}
		t.Dim, t.Comment, t.Border = fg(242, 247), fg(242, 247), fg(250, 240)
		t.Selected, t.Panel, t.AddedLine, t.RemovedLine = bg(189, 238), bg(255, 236), bg(194, 22), bg(224, 52)
	case profile == colorprofile.ANSI:
		t.Dim, t.Comment, t.Border = plain.Faint(true), plain.Faint(true), plain.Faint(true)
		t.Added, t.Removed = plain.Foreground(lipgloss.Green), plain.Foreground(lipgloss.Red)
		t.Selected, t.Panel, t.AddedLine, t.RemovedLine = plain.Reverse(true), plain, plain, plain
	}
	return t
}
