package modeltest

import (
	"encoding/json"
	"slices"

	"github.com/heddle-agent/heddle/model"
)

type object = map[string]any

func encode(o object) string {
	b, err := json.Marshal(o)
	if err != nil {
		panic(err) // the objects hold only strings, numbers and each other
	}
	return string(b)
}

// stream is a reply's events.
type stream []string

func (s *stream) named(kind string, o object) {
	o["type"] = kind
	*s = append(*s, "event: "+kind+"\ndata: "+encode(o)+"\n\n")
}

// pieces splits s into deltas: enough of them that half a stream holds some
// but not all, and few enough that a long text stays cheap.
func pieces(s string) (deltas []string) {
	runes := []rune(s)
	for piece := range slices.Chunk(runes, max(1, len(runes)/8)) {
		deltas = append(deltas, string(piece))
	}
	return deltas
}

// openAIUsage is usage with its fields named after input and output.
func openAIUsage(u *model.Usage, input, output string) object {
	return object{
		input + "_tokens": u.Prompt(), output + "_tokens": u.Output, "total_tokens": u.Prompt() + u.Output,
		input + "_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
	}
}
