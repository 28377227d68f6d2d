package workspace

import (
	"os"
	"testing"
)

func (p *journalled) splicing(names ...string) (s Splice) {
	for _, name := range names {
		s.Files = append(s.Files, FileSpans{name, digestOf([]byte("old\n")), []Span{{Start: 0, End: 3, New: "new"}}})
	}
	return s
}

func TestASpliceIsRewound(t *testing.T) {
	p := newJournalled(t)
	p.person("echo old > a; echo old > b")
	before := p.commit()
	_, err := p.Splice(t.Context(), p.splicing("a", "b"))
	p.must(err)
	p.same(p.person("cat a b"), "new\nnew")
	p.rewind(Rewind{To: before})
	p.same(p.person("cat a b"), "old\nold")
}

func TestASpliceThatACrashCutShortIsFinished(t *testing.T) {
	p := newJournalled(t)
	p.person("echo old > a; echo old > b")
	before := p.commit()
	_, err := p.Splice(t.Context(), p.splicing("a", "b"))
	p.must(err)
	p.reopen()

	// As it was between the two files: the intent is whole, and its outcome is not.
	info, err := os.Stat(p.dir + "/log1")
	p.must(err)
	p.must(os.Truncate(p.dir+"/log1", info.Size()-1))
	p.person("echo old > b")
	p.same(len(p.diff().Files), 2)
	p.same(p.person("cat a b"), "new\nnew")
	p.rewind(Rewind{To: before, Force: true})
	p.same(p.person("cat a b"), "old\nold")
}
