package sdk

import (
	"cmp"
	"fmt"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Select runs SQL on the module's tables that is made at run time, so that no deploy checks it.
// Put only values that users give into args, and never into sql. Args may also be a map, by
// the names of the parameters. In a transaction the SQL may write, with a RETURNING clause.
func (r *Reading) Select[Row, Args any](sql string, args Args) ([]Row, error) {
	rows, _ := codec.For[[]Row]() // it fails only if that of Row does
	_, row, err := columnsOf[Row]()
	s, err := prepare(r, app.Statement{SQL: sql, Row: row}, args, err)
	if err != nil {
		return nil, err
	}
	return SelectRef[Args, Row]{statement: s, rows: rows}.All(r, args)
}

// Write is Select for an INSERT, UPDATE or DELETE. It answers as ChangeRef.Run does.
func (tx *Tx) Write[Args any](sql string, args Args) (changed int64, err error) {
	s, err := prepare(&tx.Reading, app.Statement{SQL: sql}, args, nil)
	if err != nil {
		return 0, err
	}
	return ChangeRef[Args]{s}.Run(tx, args)
}

// prepare gets a statement a number, which is good until the handler returns. unmade is why it could not be described.
func prepare[Args any](r *Reading, declared app.Statement, args Args, unmade error) (s statement[Args], err error) {
	s.database = r.database
	if s.args, declared.Args, err = columnsOf[Args](); err == nil {
		err = codec.DescribeEntries(args, declared.Args)
	}
	description, failure := codec.Marshal(declared)
	answer, err := r.attempt.do(&app.Effect{Kind: app.Prepare, Message: app.Message{Payload: description}}, cmp.Or(unmade, err, failure))
	if err == nil {
		s.index = answer.Version
	}
	return s, err
}

func columnsOf[T any]() (codec.Codec[T], *app.Schema, error) {
	c, err := codec.For[T]()
	if err != nil {
		return c, nil, fmt.Errorf("a statement's values: %w", err)
	}
	c, schema := c.Columns()
	return c, schema, nil
}
