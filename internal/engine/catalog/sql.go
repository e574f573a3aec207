package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A model's SQL names its tables plainly, but in the file they have a prefix,
// so that a new build can stand beside the old. What SQL may reach is not
// decided here: SQLite's authorizer does that.

// SQL is one statement, cut at the places where the prefix goes.
type SQL struct {
	parts []string
	// Params names the parameters in the order in which SQLite numbers them.
	Params []string
}

// With returns the statement for the tables that have prefix.
func (s SQL) With(prefix string) string { return strings.Join(s.parts, prefix) }

// CheckSelect refuses all but one statement that begins as a SELECT does.
func CheckSelect(sql string) error {
	all := splitStatements(strings.TrimPrefix(sql, byteOrderMark))
	if len(all) != 1 || strings.Contains(sql, "\x00") {
		return errors.New("it must be exactly one statement")
	}
	if verb := slices.IndexFunc(all[0], func(t token) bool { return !t.is("explain", "query", "plan") }); verb < 0 || !all[0][verb].is("select", "with", "values") {
		return errors.New("it must be a SELECT")
	}
	if slices.ContainsFunc(all[0], func(t token) bool { return strings.ContainsAny(t.text[:1], ":?@$#") }) {
		return errors.New("it must have no parameters")
	}
	return nil
}

// sqlToken matches, in turn: white space or a comment, a quoted text, a word, and any other character.
var sqlToken = regexp.MustCompile(`(?s)(\s+|--[^\n]*|/\*.*?(?:\*/|$))|(?:'[^']*')+|(?:"[^"]*")+|(?:` + "`[^`]*`" + `)+|\[[^\]]*\]|:?[\w$\x{80}-\x{10FFFF}]+|.`)

type token struct {
	text string
	// space is what came before it.
	space string
	// at is its offset in the SQL.
	at int
}

// name returns the token as an identifier in lower case, and how long its opening quote is.
func (t token) name() (name string, quote int) {
	if len(t.text) >= 2 && strings.ContainsAny(t.text[:1], "\"`[") {
		return strings.ToLower(t.text[1 : len(t.text)-1]), 1
	}
	return strings.ToLower(t.text), 0
}

func (t token) is(words ...string) bool { return slices.Contains(words, strings.ToLower(t.text)) }

func splitStatements(sql string) (statements [][]token) {
	var current []token
	var space string
	for _, at := range sqlToken.FindAllStringSubmatchIndex(sql, -1) {
		switch text := sql[at[0]:at[1]]; {
		case at[2] >= 0:
			space = " "
		case text != ";" || inTrigger(current):
			current, space = append(current, token{text, space, at[0]}), ""
		case len(current) > 0:
			statements, current = append(statements, current), nil
		}
	}
	if len(current) > 0 {
		statements = append(statements, current)
	}
	return statements
}

// inTrigger reports whether tokens are a CREATE TRIGGER whose body, which has semicolons, has yet to end.
func inTrigger(tokens []token) bool {
	n := len(tokens)
	trigger := n > 2 && tokens[0].is("create") && (tokens[1].is("trigger") || tokens[1].is("temp", "temporary") && tokens[2].is("trigger"))
	return trigger && (!tokens[n-1].is("end") || tokens[n-2].text != ";")
}

// byteOrderMark begins the files of some editors.
const byteOrderMark = "\uFEFF"

// rowVerbs begin the statements that read or write rows.
var rowVerbs = []string{"select", "insert", "update", "delete", "replace", "with", "values"}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// parseTables reads CREATE statements, and returns them and the names that they make.
func parseTables(sql string) (statements []SQL, names []string, err error) {
	all := splitStatements(strings.TrimPrefix(sql, byteOrderMark))
	for _, tokens := range all {
		rest := tokens
		for len(rest) > 0 && rest[0].is("create", "unique", "table", "index", "if", "not", "exists") {
			rest = rest[1:]
		}
		head := tokens[:len(tokens)-len(rest)]
		if len(rest) == 0 || len(head) < 2 || !head[0].is("create") {
			return nil, nil, fmt.Errorf("only CREATE TABLE and CREATE INDEX can define a model, not: %.60s", compile(tokens, nil).With(""))
		}
		name, _ := rest[0].name()
		if names = append(names, name); !plainName.MatchString(name) {
			return nil, nil, fmt.Errorf("the name %.60q must be only letters, digits and underscores", name)
		}
	}
	for _, tokens := range all {
		statements = append(statements, compile(tokens, names))
	}
	return statements, names, nil
}

func parseStatement(sql string, names []string) (SQL, error) {
	all := splitStatements(strings.TrimPrefix(sql, byteOrderMark))
	switch {
	case len(all) != 1 || strings.Contains(sql, "\x00"):
		return SQL{}, errors.New("it must be exactly one statement")
	case !all[0][0].is(rowVerbs...):
		return SQL{}, errors.New("it must be a SELECT, INSERT, UPDATE or DELETE")
	case slices.ContainsFunc(all[0], func(t token) bool { return strings.ContainsAny(t.text[:1], "?@$#") }):
		return SQL{}, errors.New("its parameters must be written :name")
	}
	return compile(all[0], names), nil
}

// compile puts the prefix before every use of names. A column that shares a
// table's name is renamed with it throughout, which changes nothing.
func compile(tokens []token, names []string) (s SQL) {
	var part strings.Builder
	for i, t := range tokens {
		if i > 0 {
			part.WriteString(t.space)
		}
		if param, ok := strings.CutPrefix(t.text, ":"); ok && !slices.Contains(s.Params, param) {
			s.Params = append(s.Params, param)
		}
		name, quote := t.name()
		function := i > 0 && i+1 < len(tokens) && tokens[i+1].is("(") && !tokens[i-1].is("table", "exists", "into", "on", "references")
		if slices.Contains(names, name) && !function {
			s.parts = append(s.parts, part.String()+t.text[:quote])
			part.Reset()
			t.text = t.text[quote:]
		}
		part.WriteString(t.text)
	}
	s.parts = append(s.parts, part.String())
	return s
}
