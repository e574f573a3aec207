package catalog

import (
	"fmt"

	"github.com/actord/actord/app"
)

// Statement is SQL that a handler runs, with the types of its values.
type Statement struct {
	SQL
	Args, Row *app.Schema
	// Typed has values kept as their schemas say, and not as their JSON looks.
	Typed bool
	// OnTables is set unless it is a read model's.
	OnTables bool
	// Writes says that it may change rows.
	Writes bool
	Place  string

	text string
}

// String names the statement in an error.
func (s *Statement) String() string {
	if s.Place != "" {
		return fmt.Sprintf("%.80s: %.80q", s.Place, s.text)
	}
	return fmt.Sprintf("%.80q", s.text)
}

// newStatement returns one that can be named, also with an error. names are those that get a prefix.
func newStatement(declared *app.Statement, names []string, typed bool) (s *Statement, err error) {
	s = &Statement{Args: declared.Args, Row: declared.Row, Typed: typed, Writes: declared.Row == nil || declared.Returning, Place: declared.Place}
	if s.SQL, err = parseStatement(declared.SQL, names); err != nil {
		s.text = declared.SQL
	} else {
		s.text = s.With("")
	}
	return s, err
}

func tablesStatement(declared *app.Statement) (*Statement, error) {
	s, err := newStatement(declared, nil, true)
	s.OnTables = true
	return s, err
}

// MadeStatement is for SQL on a module's tables that was made at run time, and so does not say whether it writes.
func MadeStatement(declared *app.Statement) (*Statement, error) {
	s, err := tablesStatement(declared)
	if err == nil && !s.Writes {
		s.Writes = writes(splitStatements(s.text)[0])
	}
	return s, err
}

// writes looks for a verb that can follow a WITH clause. REPLACE is also a function.
func writes(tokens []token) bool {
	for i, t := range tokens {
		if t.is("insert", "update", "delete") || t.is("replace") && i+1 < len(tokens) && tokens[i+1].is("into") {
			return true
		}
	}
	return false
}
