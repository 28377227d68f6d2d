package footprint

// The tests are in a package of their own, since their imports would delay this one's init.

const JailMarker, JoinMarker = jailMarker, joinMarker

func Release() { release() }

func ReadMaps() string { return readMaps() }

// Choose returns the start and the end of each mapping that would be released.
func Choose(smaps string, code uintptr) (spans [][2]uintptr) {
	for _, m := range unchanged(parse(smaps), code) {
		spans = append(spans, [2]uintptr{m.start, m.end})
	}
	return spans
}
