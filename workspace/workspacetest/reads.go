package workspacetest

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"syscall"

	"github.com/heddle-agent/heddle/workspace"
)

func readTests() map[string]func(*Project) {
	return map[string]func(*Project){
		"PagesCoverAFile":               pagesCoverAFile,
		"EveryFormOfTextReadsAlike":     everyFormOfTextReadsAlike,
		"S4HugeFilesAndLinesAreBounded": hugeFilesAndLinesAreBounded,
		"WhatIsNotText":                 whatIsNotText,
		"H7ImagesAreScaled":             imagesAreScaled,
		"GuidanceRunsFromTopToBottom":   guidanceRunsFromTopToBottom,
	}
}

func (p *Project) read(request workspace.Read) workspace.Content {
	p.Helper()
	content, err := p.Read(p.Context(), request)
	p.Must(err)
	return content
}

func pagesCoverAFile(p *Project) {
	var want, got []string
	for i := range 6000 {
		want = append(want, fmt.Sprint(i, strings.Repeat("x", i/100)))
	}
	p.Put("file", strings.Join(want, "\n"))
	for more := true; more; {
		page := p.read(workspace.Read{Path: "file", Offset: len(got) + 1})
		if len(page.Lines) > 2000 || len(strings.Join(page.Lines, "\n")) > 51_000 || page.Total != len(want) {
			p.Fatalf("a page of %d lines, of %d", len(page.Lines), page.Total)
		}
		got, more = append(got, page.Lines...), page.More
	}
	p.equal(got, want...)
	if page := p.read(workspace.Read{Path: "file", Offset: 5999, Limit: 2}); page.More {
		p.Error("more after the last line")
	}
	_, err := p.Read(p.Context(), workspace.Read{Path: "file", Offset: 6001})
	p.fails(err, "the last is 6000")
}

func everyFormOfTextReadsAlike(p *Project) {
	for _, file := range []string{"é\n\nb\n", "é\r\n\r\nb", "\uFEFFé\n\nb\n", "\xff\xfe\xe9\x00\r\x00\n\x00\n\x00b\x00", "\xfe\xff\x00\xe9\x00\n\x00\n\x00b"} {
		p.Put("file", file)
		p.equal(p.read(workspace.Read{Path: "file"}).Lines, "é", "", "b")
		p.equal(p.grep(workspace.Grep{Pattern: "^(é|b)$"}), "file:1:é", "file:3:b")
	}
	p.Put("file", "caf\xe9")
	p.equal(p.read(workspace.Read{Path: "file"}).Lines, "caf\uFFFD")
}

func hugeFilesAndLinesAreBounded(p *Project) {
	p.Put("file", "a"+strings.Repeat("🧵", 400_000)+"\nnext\nlast\n")
	p.Must(os.Truncate(p.Path("file"), 50<<30))
	page := p.read(workspace.Read{Path: "file", Limit: 1})
	if !page.More || page.Digest != "" || page.Total != 0 || len(page.Lines[0]) > 5100 || !strings.HasSuffix(page.Lines[0], "🧵[… 1595004 bytes left out …]") {
		p.Errorf("more %v, total %d, %q", page.More, page.Total, page.Lines[0][4900:])
	}
	p.equal(p.read(workspace.Read{Path: "file", Offset: 2, Limit: 2}).Lines, "next", "last")
	// The rest is one line of 50 GiB.
	if page := p.read(workspace.Read{Path: "file", Offset: 4}); len(page.Lines) != 1 {
		p.Errorf("%d lines", len(page.Lines))
	}
}

func whatIsNotText(p *Project) {
	p.Put("dir/b", "\x7fELF\x00", "dir/a/empty", "")
	p.Must(syscall.Mkfifo(p.Path("dir/pipe"), 0o644))
	p.equal(p.read(workspace.Read{Path: "dir"}).Lines, "a/", "b", "pipe")
	if c := p.read(workspace.Read{Path: "dir/b"}); c.Kind != workspace.KindBinary || c.Size != 5 || c.Lines != nil {
		p.Errorf("%+v", c)
	}
	if c := p.read(workspace.Read{Path: "dir/a/empty"}); c.Kind != workspace.KindText || c.Lines != nil || c.Digest == "" {
		p.Errorf("%+v", c)
	}
	for path, want := range map[string]string{"dir/pipe": "pipe, socket or device", "/dev/zero": "/dev/zero", "missing": "no such file", "dir/b/c": "not a directory"} {
		_, err := p.Read(p.Context(), workspace.Read{Path: path})
		p.fails(err, want)
	}
	p.equal(p.grep(workspace.Grep{Pattern: "ELF"}))
}

func imagesAreScaled(p *Project) {
	var file bytes.Buffer
	p.Must(png.Encode(&file, image.NewGray(image.Rect(0, 0, 9000, 90))))
	p.Put("no-extension", file.String())
	got := p.read(workspace.Read{Path: "no-extension"}).Image
	config, err := png.DecodeConfig(bytes.NewReader(got.Data))
	if err != nil || config.Width != 2000 || got.Width != 2000 || got.SourceWidth != 9000 {
		p.Errorf("%+v, %v", config, err)
	}
}

func guidanceRunsFromTopToBottom(p *Project) {
	texts := func(guidance []workspace.Guidance) (texts []string) {
		for _, g := range guidance {
			texts = append(texts, g.Text)
		}
		return texts
	}
	p.Put("~/AGENTS.md", "outside", "../AGENTS.md", "top", "CLAUDE.md", "\uFEFFroot\r\nrules\r\n", "AGENTS.md", " \n",
		"a/AGENTS.md", "a", "a/b/CLAUDE.md", "b", "a/b/file", "", "big/AGENTS.md", strings.Repeat("🧵", 100_000))
	guidance, err := p.Guidance(p.Context())
	p.Must(err)
	p.equal(texts(guidance), "root\nrules")

	p.git("init", "-q", "..")
	guidance, err = p.Guidance(p.Context())
	p.Must(err)
	p.equal(texts(guidance), "top", "root\nrules")

	p.equal(texts(p.read(workspace.Read{Path: "a/b/file"}).Guidance), "a", "b")
	p.equal(texts(p.read(workspace.Read{Path: "../AGENTS.md"}).Guidance))
	change, err := p.write("a/new/file", "", "")
	p.Must(err)
	p.equal(texts(change.Guidance), "a")
	if text := p.read(workspace.Read{Path: "big"}).Guidance[0].Text; len(text) > 33_000 || !strings.Contains(text, "🧵\n[cut") {
		p.Errorf("%d bytes of guidance", len(text))
	}
}
