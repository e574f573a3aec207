package app

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on names, in bytes.
const (
	MaxNameBytes = 63
	MaxIDBytes   = 256
	MaxKeyBytes  = 255
)

// CheckTenant refuses a tenant name that is not safe as a file name.
func CheckTenant(name string) error {
	valid := isName(name) && strings.ToLower(name) == name
	if !valid {
		return Errorf(Invalid, "tenant %.80q must match [a-z0-9][a-z0-9_-]{0,62}", name)
	}
	return nil
}

// CheckName refuses a bad name for a module, a handler or a type.
func CheckName(what, name string) error {
	if !isName(name) {
		return Errorf(Invalid, "%s name %.80q must match [A-Za-z0-9][A-Za-z0-9_-]{0,62}", what, name)
	}
	return nil
}

func isName(name string) bool {
	for i := range len(name) {
		c := name[i]
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || c != '_' && c != '-') {
			return false
		}
	}
	return name != "" && len(name) <= MaxNameBytes
}

// CheckID refuses a bad id for an aggregate, a process instance or a timer.
func CheckID(id string) error {
	if id == "." || id == ".." {
		return Errorf(Invalid, "id must not be %q", id)
	}
	return checkText("id", id, MaxIDBytes)
}

// CheckKey refuses a bad idempotency key.
func CheckKey(key string) error { return checkText("idempotency key", key, MaxKeyBytes) }

// MinRandomBytes is the length from which a text can be too random to guess.
const MinRandomBytes = 20

// Guessable reports whether a key or a token is plainly not random: it is short,
// has few different bytes, or is mostly one, as a padded counter is.
func Guessable(text string) bool {
	var counts [256]int
	different, commonest := 0, 0
	for _, c := range []byte(text) {
		if counts[c]++; counts[c] == 1 {
			different++
		}
		commonest = max(commonest, counts[c])
	}
	return len(text) < MinRandomBytes || different < 6 || 2*commonest > len(text)
}

// CheckSubject refuses a bad name for a caller.
func CheckSubject(subject string) error { return checkText("subject", subject, MaxIDBytes) }

func checkText(what, text string, maxBytes int) error {
	switch {
	case text == "":
		return Errorf(Invalid, "%s must not be empty", what)
	case len(text) > maxBytes:
		return Errorf(Invalid, "%s has %d bytes; the limit is %d", what, len(text), maxBytes)
	case !utf8.ValidString(text):
		return Errorf(Invalid, "%s must be UTF-8", what)
	case strings.ContainsFunc(text, unicode.IsControl):
		return Errorf(Invalid, "%s must not contain control characters", what)
	}
	return nil
}
