package workspacetest

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/heddle-agent/heddle/workspace"
)

func sourceTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"a splice keeps each file's form": spliceForms, "a splice changes all or none": spliceWhole, "a watcher sees anyone's changes": watching,
	}
}

// Renaming returns the splice that changes the first from in each file.
func (p *Project) Renaming(from, to string, names ...string) workspace.Splice {
	splice := workspace.Splice{Key: p.key()}
	for _, name := range names {
		source, err := p.Source(p.Context(), name)
		p.Must(err)
		at := strings.Index(source.Text, from)
		splice.Files = append(splice.Files, workspace.FileSpans{Path: name, Seen: source.Digest, Spans: []workspace.Span{{Start: at, End: at + len(from), New: to}}})
	}
	return splice
}

func spliceForms(p *Project) {
	p.Put("plain", "é a\n", "windows", "\uFEFFé a\r\n", "latin", "\xe9 a\n", "wide", "\xff\xfe\xe9\x00a\x00")
	_, err := p.Splice(p.Context(), p.Renaming("a", "b\n", "plain", "windows", "latin", "wide"))
	p.Must(err)
	p.Holds("plain", "é b\n\n")
	p.Holds("windows", "\uFEFFé b\r\n\r\n")
	p.Holds("latin", "\xe9 b\n\n")
	p.Holds("wide", "\xff\xfe\xe9\x00b\x00\n\x00")
	_, err = p.Splice(p.Context(), p.Renaming("b", "ö", "latin"))
	p.fails(err, "not UTF-8")
}

func spliceWhole(p *Project) {
	p.Put("a", "x\n", "b", "x\n", ".heddle/c", "x\n", "d.secret", "x\n")
	p.Link("link", "a")
	refused := func(splice workspace.Splice, why string) {
		_, err := p.Splice(p.Context(), splice)
		p.fails(err, why)
		p.Holds("a", "x\n")
	}
	refused(p.Renaming("x", "y", "a", ".heddle/c"), "protected")
	refused(p.Renaming("x", "y", "a", "link"), "named twice")
	stale := p.Renaming("x", "y", "a", "b")
	p.Put("b", "x x\n")
	refused(stale, "has changed since")
	p.Must(os.Chmod(p.Path("b"), 0o444))
	refused(p.Renaming("x", "y", "a", "b"), "read-only")
	if _, err := p.Source(p.Context(), "d.secret"); !errors.Is(err, workspace.ErrDenied) {
		p.Errorf("reading a hidden file gave %v", err)
	}
}

func watching(p *Project) {
	p.Put("a", "1", "gone/b", "1", ".gitignore", "out/\n")
	w, err := p.Watch(p.Context(), "")
	p.Must(err)
	defer w.Close()
	sees := func(concealed bool, want ...string) {
		p.Helper()
		events, err := w.Changes(p.Context())
		p.Must(err)
		var got []string
		for _, e := range events.Files {
			got = append(got, string(e.Action)+" "+p.Info().Rel(e.Path))
		}
		missing := slices.ContainsFunc(want, func(event string) bool { return !slices.Contains(got, event) })
		if all := strings.Join(got, " "); missing || events.Concealed != concealed || strings.Contains(all, "secret") || strings.Contains(all, "out/") {
			p.Errorf("got %q, concealed %v; want %q, %v", got, events.Concealed, want, concealed)
		}
	}
	sees(false, "create a", "create gone/b")
	p.Put("a", "2", "new/deep/c", "1", "out/d", "1", "e.secret", "1")
	p.Must(os.RemoveAll(p.Path("gone")))
	sees(true, "modify a", "create new/deep/c", "delete gone/b")
	sees(false)
}
