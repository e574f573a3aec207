package statements

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sqlitewriter"
)

// Database is where guarded SQL runs: a read connection, or an edit.
type Database interface {
	Run(guard *sqlitewriter.Guard, f func(prepare func(sql string) *sqlitewriter.Statement)) error
}

// Runner runs the statements of one run of a handler.
type Runner struct {
	Database Database
	Declared []*catalog.Statement
	// Guard has the most that a statement may do. Limit is the time that its deadline comes from.
	Guard sqlitewriter.Guard
	Limit time.Duration

	// made holds the statements that the handler has prepared. They are numbered after the declared ones.
	made []*catalog.Statement
}

// Execute carries out an effect of that kind. goesOn reports whether the handler may act on an error.
func (r *Runner) Execute(effect *app.Effect) (answer *app.Answer, goesOn bool, err error) {
	index := effect.Statement
	var statement *catalog.Statement
	declared := int64(len(r.Declared))
	switch {
	case index >= 0 && index < declared:
		statement = r.Declared[index]
	case index >= declared && index-declared < int64(len(r.made)):
		statement = r.made[index-declared]
	default:
		return nil, false, app.Errorf(app.HandlerFailed, "there is no statement %d", index)
	}
	most := r.Guard.May
	if !statement.Writes {
		r.Guard.May = sqlitewriter.MayRead
	} else if most == sqlitewriter.MayRead {
		return nil, false, app.Errorf(app.HandlerFailed, "%s: a query can only run SELECT statements", statement)
	}
	answer, err = r.run(statement, effect, index >= declared)
	r.Guard.May = most
	if fault, ok := errors.AsType[*sqlitewriter.Fault](err); ok {
		return nil, fault.Constraint != 0 && !fault.EndsEdit, Describe(fault, r.Limit, cmp.Or(statement.Place, statement.String()))
	}
	return answer, false, err
}

func (r *Runner) run(statement *catalog.Statement, effect *app.Effect, unchecked bool) (answer *app.Answer, err error) {
	values, err := Arguments(statement, effect.Message.Payload)
	if err != nil {
		return nil, app.Errorf(app.HandlerFailed, "%s: %v", statement, err)
	}
	answer = &app.Answer{}
	failure := r.Database.Run(&r.Guard, func(prepare func(string) *sqlitewriter.Statement) {
		prepared := prepare(statement.With(r.Guard.Prefix))
		if unchecked {
			if err = checkColumns(statement, prepared.Columns(), r.Guard.Prefix); err != nil {
				err = app.Errorf(app.HandlerFailed, "%s: %v", statement, err)
				return
			}
		}
		if Bind(prepared, values); statement.Row == nil {
			answer.Version = prepared.Drain()
		} else {
			answer.Body, err = appendRows(make([]byte, 0, 128), prepared, columnsOf(prepared, r.Guard.Prefix, statement), effect.First, r.Guard.MaxBytes)
		}
	})
	if _, atFault := errors.AsType[*sqlitewriter.Fault](failure); atFault {
		return nil, failure
	} else if failure != nil {
		return nil, Describe(failure, 0, "")
	}
	return answer, err
}

const (
	// maxStatementBytes bounds a statement that is made at run time, with the schemas of its values.
	maxStatementBytes = 256 << 10
	// Those up to keptStatementBytes are parsed once for all tenants.
	keptStatementBytes = 4 << 10
)

var parsed, _ = lru.New[string, *catalog.Statement](1024)

// Prepare carries out an effect of that kind.
func (r *Runner) Prepare(description []byte) (*app.Answer, error) {
	if err := catalog.CheckSize("statement", description, maxStatementBytes); err != nil {
		return nil, err
	}
	statement, known := parsed.Get(string(description))
	if !known {
		var declared app.Statement
		if err := json.Unmarshal(description, &declared); err != nil {
			return nil, app.Errorf(app.HandlerFailed, "a statement is malformed: %.200v", err)
		}
		var err error
		if statement, err = catalog.MadeStatement(&declared); err == nil {
			err = checkParameters(statement)
		}
		if err != nil {
			return nil, app.Errorf(app.HandlerFailed, "%s: %v", statement, err)
		}
		if len(description) <= keptStatementBytes {
			parsed.Add(string(description), statement)
		}
	}
	r.made = append(r.made, statement)
	return &app.Answer{Version: int64(len(r.Declared) + len(r.made) - 1)}, nil
}

var violations = map[sqlitewriter.Constraint]string{
	sqlitewriter.Unique:          app.UniqueViolation,
	sqlitewriter.Check:           app.CheckViolation,
	sqlitewriter.NotNull:         app.NotNullViolation,
	sqlitewriter.ForeignKey:      app.ForeignKeyViolation,
	sqlitewriter.OtherConstraint: app.ConstraintViolation,
}

// Describe returns the failure of guarded SQL as callers get it. A broken constraint is a rejection. place may be empty.
func Describe(err error, limit time.Duration, place string) error {
	fault, ok := errors.AsType[*sqlitewriter.Fault](err)
	if place != "" {
		place = " at " + place
	}
	switch {
	case !ok:
		return app.Errorf(app.Unavailable, "storage failed: %v", err)
	case fault.TimedOut:
		return app.Errorf(app.Timeout, "the SQL%s ran past its time limit of %v", place, limit)
	case fault.TooLarge:
		return app.Errorf(app.TooLarge, "SQL%s: %s", place, fault.Message)
	case fault.Constraint == 0:
		return app.Errorf(app.HandlerFailed, "SQL%s: %.500s", place, fault.Message)
	}
	message := strings.ToValidUTF8(fmt.Sprintf("%.500s", fault.Message), "\uFFFD")
	constraint := message
	if _, named, found := strings.Cut(message, " constraint failed: "); found && fault.Constraint != sqlitewriter.OtherConstraint {
		constraint = named
	}
	data, _ := json.Marshal(map[string]string{"constraint": constraint})
	return &app.Error{Code: app.Rejected, Rejection: violations[fault.Constraint], Message: "rejected: " + message, Data: data}
}
