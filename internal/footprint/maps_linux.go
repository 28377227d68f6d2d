package footprint

import (
	"slices"
	"strconv"
)

// mapping is an entry of /proc/PID/smaps.
type mapping struct {
	start, end    uintptr
	access        string
	device, inode string
	// The sizes of its pages that differ from the file, in memory and in swap.
	// Each is empty if the entry does not say.
	anonymous, swap string
}

// unchanged picks the mappings that can be read again from the file that holds
// code. Relocations and breakpoints leave changes in read-only ones too, and
// another file's might be unmapped, and its addresses reused, at any time.
func unchanged(all []mapping, code uintptr) []mapping {
	i := slices.IndexFunc(all, func(m mapping) bool { return m.start <= code && code < m.end })
	if i < 0 || all[i].inode == "0" {
		return nil
	}
	program := all[i]
	return slices.DeleteFunc(all, func(m mapping) bool {
		readOnly := m.access == "r--p" || m.access == "r-xp"
		return !readOnly || m.device != program.device || m.inode != program.inode || m.anonymous != "0" || m.swap != "0"
	})
}

func parse(smaps string) (all []mapping) {
	for _, line := range split(smaps, '\n') {
		words := split(line, ' ')
		if len(words) < 3 {
			continue
		}
		if span := split(words[0], '-'); len(span) == 2 && len(words) >= 5 {
			all = append(all, mapping{start: address(span[0]), end: address(span[1]), access: words[1], device: words[3], inode: words[4]})
		} else if len(all) > 0 && words[0] == "Anonymous:" {
			all[len(all)-1].anonymous = words[1]
		} else if len(all) > 0 && words[0] == "Swap:" {
			all[len(all)-1].swap = words[1]
		}
	}
	return all
}

func address(hex string) uintptr {
	n, _ := strconv.ParseUint(hex, 16, 64) // the kernel wrote it
	return uintptr(n)
}

// split returns the pieces that are not empty. It stands in for package strings.
func split(s string, separator byte) (pieces []string) {
	start := 0
	for i := range len(s) + 1 {
		if i == len(s) || s[i] == separator {
			if i > start {
				pieces = append(pieces, s[start:i])
			}
			start = i + 1
		}
	}
	return pieces
}
