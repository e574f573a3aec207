package tables_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/codec"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/sqlapp"
)

type step = sqlapp.Step

var write, sel = sqlapp.Write, sqlapp.Select

const users = `CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, email TEXT NOT NULL UNIQUE, age CHECK (age >= 0))`

func signUp(email string) step { return write(`INSERT INTO users (email) VALUES ('` + email + `')`) }

// world has the fixture, and beside it a module with tables.
type world struct {
	*World
	module string
}

func newWorld(t *testing.T, migrations ...string) world {
	w := world{New(t), "m"}
	w.Deploy(sqlapp.New("m", migrations...))
	return w
}

// newWASMWorld has a module whose handlers can be stopped, with the tables of sqlapp.Schema.
func newWASMWorld(t *testing.T, options ...rig.Option) world {
	w := world{New(t, options...), "wasm"}
	w.Deploy(rig.WASM(t, Path("internal/testkit/sqlapp/guest")))
	return w
}

func (w world) with(other *World) world { return world{other, w.module} }
func (w world) of(module string) world  { return world{w.World, module} }

func script(steps ...step) string { return JSON(sqlapp.Script{Steps: steps}) }

func lines(result []byte, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	return codec.Unmarshal[[]string](result)
}

func (w world) try(steps ...step) ([]string, error) {
	reply, err := w.Try("", w.module, script(steps...))
	return lines(reply.Result, err)
}

func (w world) run(steps ...step) []string {
	w.TB.Helper()
	result, err := w.try(steps...)
	require.NoError(w.TB, err)
	return result
}

func (w world) operate(steps ...step) ([]string, error) {
	reply, err := w.Try("", w.module+"_operate", script(steps...))
	return lines(reply.Result, err)
}

func (w world) ask(steps ...step) ([]string, error) {
	answer, err := w.Caller.Query(w.TB.Context(), w.Tenant, w.module+"_ask", []byte(script(steps...)), false)
	return lines(answer.Result, err)
}

// column reads as the admin does.
func (w world) column(sql string) []string {
	w.TB.Helper()
	return Column(w.TB, w.Client, w.Tenant)(sql)
}

func (w world) emails(want ...string) {
	w.TB.Helper()
	require.Equal(w.TB, want, w.column(`SELECT email FROM users ORDER BY id`))
}

func (w world) tryDeploy(force bool, module app.Module) error {
	codes, err := w.Node.Deployer.Prepare(w.TB.Context(), []app.Module{module}, nil)
	if err == nil {
		_, err = w.Node.Deployer.Deploy(w.TB.Context(), client.DeployOptions{Force: force}, codes...)
	}
	return err
}
