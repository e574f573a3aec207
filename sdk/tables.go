package sdk

import (
	"errors"
	"path"
	"runtime"
	"strconv"

	"github.com/actord/actord/app"
)

// Tables is a module's own SQL tables in each tenant's file. Transactions read and write them, and queries read them.
type Tables struct {
	database
	declared *app.Tables
}

// NewTables declares the module's tables by their migrations: SQL scripts, numbered from 1 in
// this order. Each tenant applies those it lacks when it is next used. Once one is deployed it must
// stay as it is, so change the tables by adding another.
func NewTables(m *Module, migrations ...string) *Tables {
	if m.manifest.Tables != nil {
		m.mistakes = append(m.mistakes, errors.New("a module has one list of migrations, but NewTables is called twice"))
	}
	t := &Tables{declared: &app.Tables{Migrations: migrations}}
	t.database = database{m, "the module's tables", app.Execute, &t.declared.Statements, &t.declared.Queries}
	m.manifest.Tables = t.declared
	return t
}

// Select declares a SELECT, which a deploy checks. Its parameters, written :name,
// are the fields of Args, and its columns are those of Row, by name. Only nil is NULL.
// A struct, list or map is JSON text, a time is text as CURRENT_TIMESTAMP gives it, a duration is
// its nanoseconds, and a []byte is a BLOB.
func (t *Tables) Select[Args, Row any](sql string) SelectRef[Args, Row] {
	return newSelect[Args, Row](&t.database, app.Statement{SQL: sql, Place: callersPlace()})
}

// Returning declares an INSERT, UPDATE or DELETE with a RETURNING clause. It is like a Select, but only a transaction can run it.
func (t *Tables) Returning[Args, Row any](sql string) SelectRef[Args, Row] {
	return newSelect[Args, Row](&t.database, app.Statement{SQL: sql, Returning: true, Place: callersPlace()})
}

// ChangeRef is a statement that a transaction may run for its effect.
type ChangeRef[Args any] struct {
	statement statement[Args]
}

// Write declares an INSERT, UPDATE or DELETE, with parameters as for Select.
func (t *Tables) Write[Args any](sql string) ChangeRef[Args] {
	return ChangeRef[Args]{newStatement[Args](&t.database, app.Statement{SQL: sql, Place: callersPlace()})}
}

// Run returns how many rows the statement changed, without those of triggers and cascades.
//
// If it breaks a constraint, it changes nothing and returns a rejection such as UniqueViolation,
// which the handler may act on. Any other error fails the transaction, even if it is ignored.
func (c ChangeRef[Args]) Run(tx *Tx, args Args) (changed int64, err error) {
	answer, err := c.statement.run(&tx.Reading, &args, false)
	if err != nil {
		return 0, err
	}
	return answer.Version, nil
}

// The rejections with which a statement answers when it breaks a constraint. Their data is a Violation.
const (
	// UniqueViolation is also that of a primary key.
	UniqueViolation     = app.UniqueViolation
	CheckViolation      = app.CheckViolation
	NotNullViolation    = app.NotNullViolation
	ForeignKeyViolation = app.ForeignKeyViolation
	// ConstraintViolation is a trigger's RAISE, or a value that a STRICT table does not take.
	ConstraintViolation = app.ConstraintViolation
)

// Violation says which constraint a statement broke.
type Violation struct {
	// Constraint is columns such as "users.email", the name or the text of a CHECK, or the text of a RAISE.
	Constraint string
}

// Query declares a named query on the tables. Unless the client asks for an
// eventual answer, it sees every transaction that was committed before it arrived.
func (t *Tables) Query[In, Out any](name string, handle func(*Reading, In) (Out, error)) QueryRef[In, Out] {
	return newQuery(&t.database, name, handle)
}

// callersPlace returns the file and the line from which its caller was called.
func callersPlace() string {
	_, file, line, _ := runtime.Caller(2)
	return path.Base(file) + ":" + strconv.Itoa(line)
}
