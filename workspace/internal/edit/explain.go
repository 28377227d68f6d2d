package edit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-agent/heddle/internal/clip"
)

const (
	maxPlaces     = 10
	maxShownLines = 30
	maxShownWidth = 300
)

func ambiguous(name, view, old string) error {
	var lines []string
	for at, line := 0, 1; len(lines) <= maxPlaces; {
		i := strings.Index(view[at:], old)
		if i < 0 {
			break
		}
		lines = append(lines, strconv.Itoa(line+strings.Count(view[at:at+i], "\n")))
		line += strings.Count(view[at:at+i+1], "\n")
		at += i + 1
	}
	places := max(len(lines), strings.Count(view, old)) // Count misses those that overlap
	if len(lines) > maxPlaces {
		lines[maxPlaces] = "…"
	}
	return fmt.Errorf(`matches %d places in %s (lines %s); add context, or set "all"`, places, name, strings.Join(lines, ", "))
}

// MissError says that an old text is not in the file, and shows what is.
type MissError struct {
	reason string
	// Nearest introduces and numbers the lines most like the old text, or is empty.
	Nearest string
}

func (e *MissError) Error() string { return e.reason }

// missing never applies a near match, since in some files indentation is meaning.
func missing(name, view, old string) error {
	start, ok := nearest(view, old)
	if !ok {
		return &MissError{reason: fmt.Sprintf(`matches nothing in %s; read the file and copy "old" from it, without line numbers`, name)}
	}
	count := strings.Count(strings.TrimSuffix(old, "\n"), "\n") + 1
	var found, shown strings.Builder
	n := 0
	for line := range strings.Lines(view) {
		if n++; n <= start || n > start+count {
			continue
		}
		found.WriteString(line)
		if n <= start+maxShownLines {
			fmt.Fprintf(&shown, "\n%d\t%s", n, clip.Around([]byte(strings.TrimSuffix(line, "\n")), 0, maxShownWidth))
		}
	}
	how := "This is the nearest text"
	if squeeze(found.String()) == squeeze(old) {
		how = "This text differs only in spacing"
		if strings.Contains(found.String(), "\t") && !strings.Contains(old, "\t") {
			how += " (it has tabs)"
		}
	}
	return &MissError{"matches nothing in " + name, how + ", so copy it exactly:" + shown.String()}
}

// nearest returns how many lines of view come before the stretch most like old.
// Each line that the two share votes, by its length, for one way to align them.
func nearest(view, old string) (start int, ok bool) {
	position, n := map[string]int{}, 0
	for line := range strings.Lines(old) {
		if key := squeeze(line); key != "" && position[key] == 0 {
			position[key] = n + 1
		}
		n++
	}
	votes, best, n := map[int]int{}, 0, 0
	for line := range strings.Lines(view) {
		n++
		key := squeeze(line)
		if p := position[key]; p > 0 {
			at := max(0, n-p)
			if votes[at] += len(key); votes[at] > best {
				start, best = at, votes[at]
			}
		}
	}
	return start, best > 0
}

func squeeze(s string) string { return strings.Join(strings.Fields(s), "") }
