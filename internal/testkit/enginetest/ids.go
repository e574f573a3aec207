package enginetest

import "strings"

// OddIDs are valid ids that mean something to a URL, a shell, SQL, JSON or a header.
var OddIDs = []string{
	"/", "//", "a/", "/a", "a/b", "a/../b", "../a", "./", "...", ".a", "a/history", "history",
	"%", "%2F", "%2e%2e", "%zz", "?", "a?b=c&d", "#", "+", "a b", " ", " a ", ";", ",", "=", ":", "@a", "-a", "--json", "*", "_", "{id}", "{$}",
	`"`, "'", `\`, `a\b`, "<b>", "null", "0", "é", "e\u0301", "é/è", "\uFEFF", "\uFFFD", "\u2028", "\U0010FFFF", "😀", "A", "a",
	strings.Repeat("/", 256), strings.Repeat("😀", 64),
}
