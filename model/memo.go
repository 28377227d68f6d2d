package model

// Memo carries a model's encoded history from one request to the next, so that
// a step costs what it adds. The zero value is ready.
//
// Whoever passes the same Memo twice promises that nothing in the [Request]
// changed except MaxOutput and that Messages grew, and that the two uses do not overlap.
type Memo struct {
	kept map[Model]any
}

// Recall returns what owner keeps in m, calling fresh if there is nothing yet.
// A nil Memo keeps nothing. The owner must be comparable, as a pointer is.
func Recall[T any](m *Memo, owner Model, fresh func() T) T {
	if m == nil {
		return fresh()
	}
	if v, ok := m.kept[owner].(T); ok {
		return v
	}
	if m.kept == nil {
		m.kept = map[Model]any{}
	}
	v := fresh()
	m.kept[owner] = v
	return v
}
