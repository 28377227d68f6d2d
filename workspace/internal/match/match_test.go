package match

import (
	"context"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func expression(depth int) *rapid.Generator[string] {
	atom := rapid.SampledFrom([]string{
		"a", "b", "Qz", "zQa", "kQ", "S", "é", "ÉQ", " ", "_", ".", `\w`, `\s`, `\W`, "[^a]", "[a-k]", `\pL`,
		"^", "$", `\b`, `\B`, `\A`, `\z`, "(?m:^)", "(?s:.)", `\x{FFFD}`, "",
	})
	if depth == 0 {
		return atom
	}
	return rapid.OneOf(atom, rapid.Custom(func(t *rapid.T) string {
		shape := rapid.SampledFrom([]string{"12", "12", "(1|2)", "(1)*2", "(1)+", "1(2)?", "(1){2,3}", "(1){0,2}2", "(?i:1)2"}).Draw(t, "shape")
		sub := expression(depth - 1)
		return strings.NewReplacer("{2,3}", "{2,3}", "{0,2}", "{0,2}", "1", sub.Draw(t, "1"), "2", sub.Draw(t, "2")).Replace(shape)
	}))
}

func agree(t rapid.TB, expr, text string) {
	pattern, err := Compile(expr)
	if err != nil {
		t.Fatalf("%v", err)
	}
	var got, want []string
	pattern.Matcher(context.Background()).Lines([]byte(text), func(start, end int) bool {
		got = append(got, text[start:end])
		return true
	})
	reference := regexp.MustCompile(expr)
	for line := range strings.Lines(text) {
		if reference.MatchString(strings.TrimRight(line, "\r\n")) {
			want = append(want, line)
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q matched %q, and package regexp %q", expr, got, want)
	}
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "Qz", "qZ", "zQa", "k", "K", "\u212a", "ſ", "s", "Q", "é", "É", " ", "_", "\xff", "\n", "\n", "\r\n"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(pieces, 0, 200).Draw(t, "text"), "")
		for range 20 {
			agree(t, expression(3).Draw(t, "expression"), text)
		}
	})
}

func TestAnExpressionWithTooManyStatesIsStillRight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := make([]byte, 40_000)
	for i := range text {
		text[i] = "ab"[random.IntN(2)]
		if i%200 == 199 {
			text[i] = '\n'
		}
	}
	agree(t, "a[ab]{20}$", string(text))
}

func TestBadPatternsSayWhatToDo(t *testing.T) {
	for expr, want := range map[string]string{"f(": "backslash", "a(?=b)": "lookaround", `a\nb`: "one at a time"} {
		if _, err := Compile(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", expr, err)
		}
	}
}
