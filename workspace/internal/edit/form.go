package edit

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// form is how a file stores its text.
type form struct {
	encoding encoding.Encoding
	bom      string // a UTF-8 mark; the UTF-16 encodings write their own
	// foreign is set if the bytes are not UTF-8. Which encoding they are in is
	// not guessed: they pass through, and only ASCII may be put beside them.
	foreign bool
}

func decode(name string, file []byte) (string, form, error) {
	f := form{encoding: encoding.Nop}
	switch {
	case bytes.HasPrefix(file, []byte("\xef\xbb\xbf")):
		f.bom = "\uFEFF"
	case bytes.HasPrefix(file, []byte("\xff\xfe")):
		f.encoding = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM)
	case bytes.HasPrefix(file, []byte("\xfe\xff")):
		f.encoding = unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM)
	}
	decoded, err := f.encoding.NewDecoder().Bytes(file[len(f.bom):])
	text := string(decoded)
	f.foreign = !utf8.ValidString(text)
	if again, _ := f.encode(text); err != nil || !bytes.Equal(again, file) {
		return "", f, fmt.Errorf("%s is damaged UTF-16, and saving it would change other bytes; use a command", name)
	}
	return text, f, nil
}

func (f form) encode(text string) ([]byte, error) {
	if text == "" && f.encoding != encoding.Nop {
		blank, err := f.encode(" ") // the encoder writes no mark until it has a character
		return blank[:2], err
	}
	return f.encoding.NewEncoder().Bytes([]byte(f.bom + text))
}

func (f form) accepts(name string, r Replacement) error {
	if f.foreign && !isASCII(r.Old+r.New) {
		return fmt.Errorf("has characters outside ASCII, and %s is not UTF-8; edit around them, or use a command such as iconv", name)
	}
	return nil
}

// Rewrite returns content in the encoding and line endings of the file that it replaces.
func Rewrite(name string, file []byte, content string) ([]byte, error) {
	text, form, err := decode(name, file)
	if err != nil {
		return nil, err
	}
	if form.foreign && !isASCII(content) {
		return nil, fmt.Errorf("%s is not UTF-8, and this would change its encoding; edit parts of it, or convert it first with iconv", name)
	}
	if form.bom != "" || form.encoding != encoding.Nop {
		content = strings.TrimPrefix(content, "\uFEFF")
	}
	if mostlyCRLF(text) {
		content = withCRLF(withLF(content))
	}
	return form.encode(content)
}
