package clip

// Ends returns text, or if it is longer its first head and last tail bytes, and says how many it left out.
func Ends(text string, head, tail int) string {
	if len(text) <= head+tail {
		return text
	}
	all := []byte(text)
	start, end := Prefix(all, head), Suffix(all, tail)
	return string(start) + "\n" + Gap(len(all)-len(start)-len(end)) + "\n" + string(end)
}
