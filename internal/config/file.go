package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the largest file of settings or guidance that is read, in bytes.
const MaxFile = 1 << 20

// File is a text file that a person wrote.
type File struct {
	Path string
	Text string
}

// ReadFile reads a file as UTF-8, or as whatever its byte order mark says.
func ReadFile(path string) (File, error) {
	// Without O_NONBLOCK, a FIFO in a cloned project would hang the open.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil {
		return File{}, err
	} else if !info.Mode().IsRegular() || info.Size() > MaxFile {
		return File{}, fmt.Errorf("%s: it must be a regular file of at most %d MB", path, MaxFile>>20)
	}
	text, err := io.ReadAll(transform.NewReader(f, unicode.BOMOverride(transform.Nop)))
	return File{path, strings.ReplaceAll(string(text), "\r\n", "\n")}, err
}

// Decode fills v, a pointer to a struct, from TOML. An error gives the line.
func (f File) Decode(v any) error {
	err := toml.NewDecoder(strings.NewReader(f.Text)).DisallowUnknownFields().Decode(v)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var errs []error
		keys := f.keys()
		for _, e := range unknown.Errors[:min(len(unknown.Errors), maxFaults)] {
			line, _ := e.Position()
			errs = append(errs, fmt.Errorf("%s:%d: %s", f.Path, line, unknownKey(reflect.TypeOf(v).Elem(), fullKey(keys, line, e.Key()))))
		}
		return errors.Join(errs...)
	}
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("%s:%d: %s", f.Path, line, plain(bad))
	}
	if err != nil {
		return fmt.Errorf("%s: %s", f.Path, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return nil
}

var mismatch = regexp.MustCompile(`cannot (?:decode|store) (?:TOML |an? )?(.+?) in(?:to)? .*?(\S+)$`)

// plain rewords a decoding error so that it speaks of TOML and not of Go.
func plain(e *toml.DecodeError) string {
	text := strings.TrimPrefix(e.Error(), "toml: ")
	m := mismatch.FindStringSubmatch(text)
	if m == nil {
		return text
	}
	want := "a string in quotes"
	switch kind := strings.TrimPrefix(m[2], "*"); {
	case strings.HasPrefix(kind, "[]"), kind == "slice":
		want = "a list in square brackets"
	case strings.HasPrefix(kind, "int"), strings.HasPrefix(kind, "float"):
		want = "a number"
	case kind == "bool":
		want = "true or false"
	case strings.HasPrefix(kind, "map["), strings.HasPrefix(kind, "config.") && !slices.Contains([]string{"config.Dialect", "config.Reach", "config.Quirk"}, kind):
		want = "a table"
	}
	return fmt.Sprintf("%s takes %s, not this %s", strings.Join(e.Key(), "."), want, m[1])
}

// unknownKey names the first part of a key that t does not have, and the nearest that it has.
func unknownKey(t reflect.Type, key []string) string {
	for i, part := range key {
		for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		} else if t.Kind() != reflect.Struct {
			break
		}
		fields := map[string]reflect.Type{}
		var names []string
		for f := range t.Fields() {
			if name := f.Tag.Get("toml"); name != "-" {
				fields[name], names = f.Type, append(names, name)
			}
		}
		if t = fields[strings.ToLower(part)]; t != nil {
			continue
		}
		text := fmt.Sprintf("unknown key %q", part)
		if i > 0 {
			text += " in [" + strings.Join(key[:i], ".") + "]"
		}
		return text + fmt.Sprintf("; did you mean %q?", Nearest(part, names))
	}
	return fmt.Sprintf("unknown key %q", strings.Join(key, "."))
}

// Nearest returns the one of known, which is not empty, that word is most likely a slip for.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 100)])
	distance := func(k string) int {
		if strings.HasPrefix(k, word) || strings.HasPrefix(word, k) {
			return 1
		}
		return levenshtein.ComputeDistance(word, k)
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}
