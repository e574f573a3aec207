package sdk

import (
	"fmt"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// database is what a read model and a module's tables have in common: statements, and queries that run them.
type database struct {
	module *Module
	// name is for errors.
	name string
	// effect runs one of its statements.
	effect     app.EffectKind
	statements *[]app.Statement
	queries    *[]*app.Endpoint
}

// statement is SQL whose parameters, written :name, are the fields of an Args.
type statement[Args any] struct {
	database *database
	index    int64
	args     codec.Codec[Args]
}

func newStatement[Args any](d *database, declared app.Statement) statement[Args] {
	s := statement[Args]{database: d, index: int64(len(*d.statements))}
	s.args, declared.Args = declareColumns[Args](d)
	*d.statements = append(*d.statements, declared)
	return s
}

// declareColumns is declare for a struct of parameters or of columns.
func declareColumns[T any](d *database) (codec.Codec[T], *app.Schema) {
	c, schema := declare[T](d.module, d.name)
	if schema == nil {
		return c, nil
	}
	return c.Columns()
}

func (s statement[Args]) encode(in *database, buf []byte, args *Args) ([]byte, error) {
	if in != s.database {
		return nil, fmt.Errorf("%s used a statement of %s", in.name, s.database.name)
	}
	return s.args.Append(buf, args)
}

func (s statement[Args]) run(r *Reading, args *Args, first bool) (*app.Answer, error) {
	payload, err := s.encode(r.database, r.args[:0], args)
	r.effect.Kind, r.effect.Statement, r.effect.First, r.effect.Message.Payload = r.database.effect, s.index, first, payload
	return r.attempt.do(&r.effect, err)
}

// read runs the statement, and decodes its rows or its first row.
func (s statement[Args]) read[T any](r *Reading, args *Args, first bool, with codec.Codec[T], into *T) error {
	answer, err := s.run(r, args, first)
	if err != nil {
		return err
	}
	if err := with.Decode(answer.Body, into); err != nil {
		*into = *new(T)
		return r.attempt.fail(fmt.Errorf("a statement's rows do not fit %T: %w", *into, err))
	}
	return nil
}
