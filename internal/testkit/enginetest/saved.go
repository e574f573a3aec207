package enginetest

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func encoded(as encoding.Encoding, text string) string {
	saved, err := as.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		panic(err)
	}
	return saved
}

// Saved returns a text that ends in a newline as editors and shells save it.
// Each form must read as the text does.
func Saved(text string) map[string]string {
	powerShell := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	return map[string]string{
		"clean":                  text,
		"bom":                    "\uFEFF" + text,
		"crlf":                   encoded(unicode.UTF8, text),
		"bom-crlf":               encoded(unicode.UTF8BOM, text),
		"blank-lines":            "\n" + strings.ReplaceAll(text, "\n", "\n \t\n\n"),
		"no-final-newline":       strings.TrimSuffix(text, "\n"),
		"utf16":                  encoded(powerShell, text),
		"utf16-no-final-newline": encoded(powerShell, strings.TrimSuffix(text, "\n")),
		"utf16-blank-lines":      encoded(powerShell, "\n"+text+"\n"),
		"utf16-big-endian":       encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), text),
	}
}

// Missaved returns a text with an accented letter in encodings that could only
// be guessed. Each must be refused with advice to use UTF-8.
func Missaved(text string) map[string]string {
	return map[string]string{
		"ansi":         encoded(charmap.Windows1252, text),
		"bom-ansi":     "\uFEFF" + encoded(charmap.Windows1252, text),
		"utf16-no-bom": encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), text),
		"utf32":        encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), text),
	}
}
