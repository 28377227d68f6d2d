package window

import (
	"github.com/heddle-agent/heddle/model"
	"github.com/heddle-agent/heddle/record"
)

func withoutImages(m model.Message) model.Message {
	return mapParts(m, model.PartImage, func(model.Part) model.Part {
		return model.Text("[An image was here. It is left out, because the provider would not take so many images, or this one.]")
	})
}

// Shown reports whether the task in hand has brought images that are still in view, and
// whether any came with an input. A run with no input goes on with the task before it.
func (w *Window) Shown() (some, asked bool) {
	var task record.RunID
	for i := len(w.sources) - 1; w.tally.images > 0 && i >= 0 && (task == "" || w.sources[i].run == task); i-- {
		input := w.sources[i].kind == record.KindInput
		if input {
			task = w.sources[i].run
		}
		if measure(w.messages[i]).images > 0 {
			some, asked = true, asked || input
		}
	}
	return some, asked
}

// ImagesOver returns zero if the window's images are within limits. Otherwise it
// returns the entry before which they should give way. That leaves half the room
// free where it can, since each such change costs the provider's cache.
func (w *Window) ImagesOver(limits model.ImageLimits, run record.RunID) record.EntryID {
	within := func(t tally, part int) bool {
		return (limits.Count == 0 || t.images*part <= limits.Count) && (limits.Bytes == 0 || t.imageBytes*part <= limits.Bytes)
	}
	if within(w.tally, 1) {
		return 0
	}
	var kept tally
	for i, unread := len(w.messages)-1, w.unread(run); ; i-- {
		before := kept.images
		if kept.add("", w.messages[i]); kept.images > before && (!within(kept, 1) || i < unread && !within(kept, 2)) {
			return w.sources[i].id + 1
		}
	}
}

// ImagesRefused returns the entry before which images should give way, after a provider
// has refused them: those that the model has seen, or else all. It is zero if there are none.
func (w *Window) ImagesRefused(run record.RunID) record.EntryID {
	unread := w.unread(run)
	if unread < len(w.messages) && measure(w.messages[:unread]...).images > 0 {
		return w.sources[unread].id
	} else if w.tally.images == 0 {
		return 0
	}
	return w.sources[len(w.sources)-1].id + 1
}
