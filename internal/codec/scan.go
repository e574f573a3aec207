package codec

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// Each byte of escaped is written as a backslash and the same byte of escapes.
const (
	escaped = "\"\\/\b\f\n\r\t"
	escapes = `"\/bfnrt`
)

// plainPrefix counts the leading bytes that are ASCII and need no escape.
func plainPrefix(text string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(text); n += 8 {
		t := text[n : n+8]
		w := uint64(t[0]) | uint64(t[1])<<8 | uint64(t[2])<<16 | uint64(t[3])<<24 |
			uint64(t[4])<<32 | uint64(t[5])<<40 | uint64(t[6])<<48 | uint64(t[7])<<56
		// A byte's high bit ends up set if it had it, is a control, or equals one of the two.
		if (w|(w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&highs != 0 {
			break
		}
	}
	for n < len(text) && text[n]-' ' < utf8.RuneSelf-' ' && text[n] != '"' && text[n] != '\\' {
		n++
	}
	return n
}

func checkNumber(text string) error {
	if value := jsontext.Value(text); value.Kind() != '0' || !value.IsValid() || strings.TrimSpace(text) != text {
		return fmt.Errorf("%.40q is not a number", text)
	}
	return nil
}

type decoder struct {
	data       string
	at         int
	depth      int
	validating bool
}

func (d *decoder) expected(what string) error {
	return fmt.Errorf("expected %s at byte %d", what, d.at)
}

// peek returns the next byte that is not white space, or 0 at the end.
func (d *decoder) peek() byte {
	for ; d.at < len(d.data); d.at++ {
		if c := d.data[d.at]; c > ' ' || c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c
		}
	}
	return 0
}

func (d *decoder) accept(c byte) bool {
	if d.peek() != c {
		return false
	}
	d.at++
	return true
}

// word reads a number, true, false or null without checking which. It follows a peek.
func (d *decoder) word() string {
	rest, n := d.data[d.at:], 0
	for ; n < len(rest); n++ {
		if c := rest[n]; c-'0' > 9 && c-'a' > 'z'-'a' && c != '-' && c != '+' && c != '.' && c != 'E' {
			break
		}
	}
	d.at += n
	return rest[:n]
}

// string reads a quoted string. The result may be a part of the data.
func (d *decoder) string() (string, error) {
	if !d.accept('"') {
		return "", d.expected("a string")
	}
	// text stays nil until there is an escape. What lies from copied on is not in it yet.
	var text []byte
	for copied := d.at; ; {
		switch d.at += plainPrefix(d.data[d.at:]); {
		case d.at == len(d.data):
			return "", d.expected("the end of the string")
		case d.data[d.at] == '"':
			last := d.data[copied:d.at]
			if d.at++; text == nil {
				return last, nil
			}
			text = append(text, last...)
			return unsafe.String(&text[0], len(text)), nil
		case d.data[d.at] == '\\':
			if text == nil {
				text = make([]byte, 0, d.at-copied+min(len(d.data)-d.at, 128))
			}
			text = append(text, d.data[copied:d.at]...)
			r, ok := d.escape()
			if ok && utf16.IsSurrogate(r) {
				low, _ := d.escape()
				r = utf16.DecodeRune(r, low)
				ok = r != utf8.RuneError
			}
			if !ok {
				return "", d.expected("a valid escape")
			}
			text, copied = utf8.AppendRune(text, r), d.at
		default:
			for more := true; more; more = d.at < len(d.data) && d.data[d.at] >= utf8.RuneSelf {
				r, size := utf8.DecodeRuneInString(d.data[d.at:])
				if d.at += size; r == utf8.RuneError && size == 1 {
					return "", errors.New("the string is not UTF-8")
				}
			}
		}
	}
}

func (d *decoder) escape() (rune, bool) {
	rest := d.data[d.at:]
	if len(rest) < 2 || rest[0] != '\\' {
		return 0, false
	}
	if i := strings.IndexByte(escapes, rest[1]); i >= 0 {
		d.at += 2
		return rune(escaped[i]), true
	}
	if len(rest) < 6 || rest[1] != 'u' {
		return 0, false
	}
	d.at += 6
	code, err := strconv.ParseUint(rest[2:6], 16, 16)
	return rune(code), err == nil
}

// next steps to the nth item of an array or an object, and reports whether there is one.
func (d *decoder) next(n int, open, end byte) (bool, error) {
	if n == 0 {
		if !d.accept(open) {
			return false, d.expected(string(open))
		}
		if d.depth++; d.depth > maxDepth {
			return false, errTooDeep
		}
	}
	switch c := d.peek(); {
	case c == end:
		d.at++
		d.depth--
		return false, nil
	case n > 0 && c != ',':
		return false, d.expected(", or " + string(end))
	case n > 0:
		d.at++
	}
	return true, nil
}

// name reads a member's name and its colon.
func (d *decoder) name() (string, error) {
	name, err := d.string()
	if err == nil && !d.accept(':') {
		err = d.expected(":")
	}
	return name, err
}

func (d *decoder) skip() error {
	switch open := d.peek(); open {
	case '"':
		_, err := d.string()
		return err
	case '[', '{':
		for n := 0; ; n++ {
			more, err := d.next(n, open, open+']'-'[')
			if more && open == '{' {
				_, err = d.name()
			}
			if more && err == nil {
				err = d.skip()
			}
			if !more || err != nil {
				return err
			}
		}
	}
	if d.word() == "" {
		return d.expected("a value")
	}
	return nil
}
