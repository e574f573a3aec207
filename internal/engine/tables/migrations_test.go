package tables_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/sqlapp"
	"github.com/actord/actord/sdk"
)

const addName = `ALTER TABLE users ADD COLUMN name; UPDATE users SET name = upper(email)`

func TestEachTenantAppliesTheMigrationsThatItLacksWhenItIsNextUsed(t *testing.T) {
	w := newWorld(t, users)
	asked := w.with(w.In("asked"))
	w.run(signUp("a"))
	asked.run(signUp("b"))
	w.Restart()
	w.Deploy(sqlapp.New("m", users, addName, `INSERT INTO users (email) VALUES ('third')`))

	require.Equal(t, []string{"[map[name:A] map[name:<nil>]]"}, w.run(sel(`SELECT name FROM users ORDER BY id`)))
	got, err := asked.ask(sel(`SELECT name FROM users WHERE id = 1`))
	require.NoError(t, err)
	require.Equal(t, []string{"[map[name:B]]"}, got)
	w.Restart()
	w.emails("a", "third")
	_, err = w.with(w.In("nobody")).ask()
	Fails(t, err, app.NotFound)
	require.False(t, w.In("nobody").Exists())
}

func TestAMigrationThatFailsOnATenantsDataStopsOnlyThatModulesTablesThere(t *testing.T) {
	w := newWorld(t, users)
	w.Deploy(sqlapp.New("other", `CREATE TABLE others (n)`))
	clean := w.with(w.In("clean"))
	w.run(signUp("a"), signUp("A"))
	clean.run(signUp("a"))
	const unique = "CREATE TABLE half (n);\nUPDATE users SET age = 1;\nCREATE UNIQUE INDEX one ON users (lower(email))"
	w.Deploy(sqlapp.New("m", users, addName, unique))

	_, err := w.try(signUp("b"))
	Fails(t, err, app.HandlerFailed, "tables of module m are stopped", "migration 3, line 3", "UNIQUE")
	_, err = w.ask()
	Fails(t, err, app.HandlerFailed, "migration 3")
	status, err := w.Client.Tables(t.Context(), w.Tenant)
	require.NoError(t, err)
	require.Contains(t, status, client.Tables{Module: "other", Applied: 1, Deployed: 1})
	require.Contains(t, JSON(status), `"applied":2,"deployed":3,"error":"the tables`)
	require.Equal(t, 1, strings.Count(w.Log(), "a migration failed"), "it is not tried for each request")
	require.Equal(t, []string{"0"}, w.column(`SELECT count(age) + (SELECT count(*) FROM sqlite_schema WHERE name = 'half') FROM users`))
	w.Add("cell", 1)
	w.of("other").run(write(`INSERT INTO others VALUES (1)`))
	clean.run(signUp("b"))

	mended := sqlapp.New("m", users, addName, `DELETE FROM users WHERE email != lower(email);`+unique)
	Fails(t, w.tryDeploy(false, mended), app.Conflict, "migration 3 as it was deployed", "--force")
	require.NoError(t, w.tryDeploy(true, mended))
	w.run(signUp("b"))
	w.emails("a", "b")
}

func TestADeployRefusesAnEditOfAMigrationAlsoAfterARollbackAndARestart(t *testing.T) {
	w := newWorld(t, users, addName)
	w.run(signUp("a"))
	require.NoError(t, w.tryDeploy(false, sqlapp.New("m", "\uFEFF-- Users.\r\n"+strings.ReplaceAll(users, ", ", ",\r\n\t")+";\r\n\r\n", addName)))
	Fails(t, w.tryDeploy(false, sqlapp.New("m", users)), app.Conflict, "migration 2")
	w.Deploy(sqlapp.New("m", users))
	w.Restart()
	w.run(signUp("b"))
	Fails(t, w.tryDeploy(true, sqlapp.New("m", users, `ALTER TABLE users ADD COLUMN other`)), app.Invalid, "migration 2 was deployed with another schema")

	_, err := w.Node.Deployer.Remove(t.Context(), client.DeployOptions{Force: true}, "m")
	require.NoError(t, err)
	Fails(t, w.tryDeploy(true, sqlapp.New("renamed", `CREATE TABLE IF NOT EXISTS users (n)`)), app.Invalid, "belongs to the tables of module m")
	w.Deploy(sqlapp.New("m", users, addName))
	w.emails("a", "b")
}

func TestABadMigrationIsRefusedAtDeployWithItsPlace(t *testing.T) {
	for script, want := range map[string]string{
		"CREATE TABLE a (n);\n\nCREATE TABLE b (\n n,,\n)":                   `migration 2, line 4: near ","`,
		"-- why\nINSERT INTO nowhere VALUES (1)":                             "migration 2, line 2: no such table: nowhere",
		"SELECT 1;\nPRAGMA foreign_keys = OFF":                               `migration 2: line 2: a statement cannot begin with "PRAGMA"`,
		"CREATE VIEW v AS SELECT nothing_such FROM users":                    "error in view v: no such column",
		"CREATE TRIGGER t AFTER DELETE ON users BEGIN DELETE FROM gone; END": "error in trigger t: no such table",
		"COMMIT":                                                             "cannot begin",
		"ATTACH ':memory:' AS other":                                         "cannot begin",
		"-- nothing":                                                         "no statement",
		"DELETE FROM users WHERE id = :id":                                   "takes no parameters",
		"CREATE TEMP TABLE a (n)":                                            "no TEMP tables",
		"ALTER TABLE users ADD n NOT NULL":                                   "each tenant that has rows: Cannot add a NOT NULL column",
		"alter table users add n DEFAULT CURRENT_TIMESTAMP":                  "non-constant default",
		"ALTER TABLE users ADD n AS (id) STORED":                             "cannot add a STORED column",
		"CREATE TABLE a (n);\r\n-- +goose Down\r\nDROP TABLE a":              `what follows "-- +goose Down" would run too`,
		"CREATE TABLE actord_mine (n)":                                       "actord_mine is reserved",
		"CREATE TABLE rm1_a (n)":                                             "rm1_a is reserved",
		"ALTER TABLE users RENAME TO rm7_users":                              "is reserved",
		"DELETE FROM actord_events":                                          "actord_events is reserved",
		"DROP TABLE actord_once":                                             "actord_once is reserved",
		"DROP INDEX actord_tasks_failing":                                    "is reserved",
		"ALTER TABLE actord_once ADD COLUMN n":                               "actord_once is reserved",
		"CREATE INDEX i ON actord_once (id)":                                 "actord_once is reserved",
		"CREATE TRIGGER t AFTER INSERT ON actord_events BEGIN SELECT 1; END": "actord_events is reserved",
		"CREATE TABLE a AS SELECT * FROM actord_events":                      "actord_events is reserved",
		"UPDATE sqlite_sequence SET seq = 0":                                 "sqlite_sequence is reserved",
		"CREATE VIRTUAL TABLE a USING dbstat":                                "only virtual tables",
		"CREATE TABLE a (n REFERENCES actord_events)":                        "refers to actord_events",
		"CREATE TABLE a (n REFERENCES users); INSERT INTO a VALUES (1)":      "a row of a refers to none of users",
		"INSERT INTO users (email, age) VALUES ('a', -1)":                    "CHECK",
		"CREATE TABLE a (rowid, oid, _rowid_); INSERT INTO a DEFAULT VALUES": "needs an INTEGER PRIMARY KEY",
	} {
		_, err := checked(users, script)
		Fails(t, err, app.Invalid, "module m: ", want)
	}
}

func TestABadStatementIsRefusedAtDeployWithItsPlace(t *testing.T) {
	type row struct{ Email string }
	w := newWorld(t, users)
	for sql, want := range map[string]string{
		`SELECT email FROM nowhere`:                   "no such table: nowhere",
		`SELECT email FROM users WHERE id = :id`:      "the parameter :id is none of the fields [email]",
		`SELECT id FROM users`:                        "no column is named email",
		`DELETE FROM users RETURNING email`:           "it may only read, but changes users",
		`SELECT payload AS email FROM events`:         "no such table: events",
		`SELECT email FROM users; SELECT 1`:           "exactly one statement",
		`SELECT email FROM users WHERE email = ?`:     "must be written :name",
		`SELECT name AS email FROM sqlite_schema`:     "none of the module's tables",
		`SELECT 1 AS email FROM actord_once`:          "none of the module's tables",
		`SELECT load_extension('x') AS email`:         "not authorized",
		`SELECT name AS email FROM pragma_table_list`: "none of the module's tables",
	} {
		m := sdk.NewModule("m")
		sdk.NewTables(m, users).Select[row, row](sql)
		Fails(t, w.tryDeploy(true, m), app.Invalid, "module m: migrations_test.go:", want)
	}
}

func TestReplacingAParentTableInAMigrationKeepsItsChildren(t *testing.T) {
	const children = `CREATE TABLE posts (author REFERENCES users ON DELETE CASCADE)`
	w := newWorld(t, users, children)
	w.run(signUp("a"), write(`INSERT INTO posts VALUES (1)`))
	w.Deploy(sqlapp.New("m", users, children, `
		CREATE TABLE next (id INTEGER PRIMARY KEY, email);
		INSERT INTO next SELECT id, email FROM users;
		DROP TABLE users;
		ALTER TABLE next RENAME TO users`))
	require.Equal(t, []string{"[map[author:1]]", "1", "[]"}, w.run(sel(`SELECT * FROM posts`), write(`DELETE FROM users`), sel(`SELECT * FROM posts`)))
}

func TestARunawayMigrationChangesNothing(t *testing.T) {
	w := world{New(t, Limits(func(l *app.Limits) { l.AttemptTime = 300 * time.Millisecond })), "m"}
	w.Deploy(sqlapp.New("m", users))
	w.run(signUp("a"))
	w.Add("cell", 1)
	w.Deploy(sqlapp.New("m", users, `DELETE FROM users WHERE id IN (WITH RECURSIVE n(i) AS (SELECT id FROM users UNION ALL SELECT i FROM n) SELECT i FROM n)`))
	_, err := w.try()
	Fails(t, err, app.HandlerFailed, "migration 2, line 1", "time limit of 300ms")
	w.emails("a")
	require.EqualValues(t, 2, w.Add("cell", 1).Version)
}
