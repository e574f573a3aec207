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

func (s statement[Args]) run(r *Reading, args *Args) (*app.Answer, error) {
	payload, err := s.encode(r.database, make([]byte, 0, 64), args)
	return r.attempt.do(&app.Effect{Kind: r.database.effect, Statement: s.index, Message: app.Message{Payload: payload}}, err)
}
