package jail

import "io"

const wordSize = 8

// coder writes a message or reads one, so that each message lists its fields
// once. Both ends are the same binary, and commands can reach neither.
type coder struct {
	buf     []byte
	reading bool
}

// Encode returns a message preceded by its length.
func Encode(m Message) []byte {
	var body, frame coder
	m.code(&body)
	size := len(body.buf)
	number(&frame, &size)
	return append(frame.buf, body.buf...)
}

// Decode reads one message, and nothing beyond it.
func Decode(r io.Reader, m Message) error {
	head := make([]byte, wordSize)
	if _, err := io.ReadFull(r, head); err != nil {
		return err
	}
	var size int
	number(&coder{head, true}, &size)
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return err
	}
	m.code(&coder{body, true})
	return nil
}

func number[T ~int | ~uint32 | ~uint64](c *coder, n *T) {
	if !c.reading {
		for i := range wordSize {
			c.buf = append(c.buf, byte(uint64(*n)>>(8*i)))
		}
		return
	}
	var word uint64
	for i, b := range c.buf[:wordSize] {
		word |= uint64(b) << (8 * i)
	}
	*n, c.buf = T(word), c.buf[wordSize:]
}

func (c *coder) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if number(c, &n); c.reading {
		*b = n == 1
	}
}

func (c *coder) text(s *string) {
	n := len(*s)
	if number(c, &n); c.reading {
		*s, c.buf = string(c.buf[:n]), c.buf[n:]
	} else {
		c.buf = append(c.buf, *s...)
	}
}

func list[T any](c *coder, items *[]T, each func(*coder, *T)) {
	n := len(*items)
	if number(c, &n); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range *items {
		each(c, &(*items)[i])
	}
}
