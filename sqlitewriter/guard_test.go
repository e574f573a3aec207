package sqlitewriter_test

import (
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/sqlitewriter"
)

func TestGuardedSQLReachesOnlyItsOwnTables(t *testing.T) {
	dir := t.TempDir()
	w := open(t, filepath.Join(dir, "f"), table+`; CREATE TABLE rm1_own (n); CREATE TABLE rm2_other (n)`)
	defer w.Close()
	count(w) // our own prepared statement must not serve a guest
	run := func(may sqlitewriter.Permission, sql string) error {
		w.Begin()
		guard := &sqlitewriter.Guard{Prefix: "rm1_", May: may, Deadline: time.Now().Add(time.Minute), MaxBytes: 1 << 20}
		return errors.Join(w.Run(guard, func(prepare prepare) { prepare(sql).Run() }), w.Commit())
	}
	for _, sql := range []string{
		`INSERT INTO rm1_own SELECT value FROM json_each('[1]')`, `WITH c AS MATERIALIZED (SELECT 1) SELECT count(*) FROM c, rm1_own`,
	} {
		require.NoError(t, run(sqlitewriter.MayWrite, sql), sql)
	}
	for may, all := range map[sqlitewriter.Permission][]string{
		sqlitewriter.MayRead: {`DELETE FROM rm1_own`, `SELECT sql FROM sqlite_schema`, `SELECT count(*) FROM sqlite_schema`},
		sqlitewriter.MayWrite: {
			`SELECT count(*) FROM t`, `SELECT n FROM main.t`, `SELECT 1 FROM 't'`, `INSERT INTO t (n) VALUES (1)`, `DELETE FROM rm2_other`,
			`UPDATE rm1_own SET n = (SELECT n FROM rm2_other)`, `COMMIT`, `SAVEPOINT s`, `PRAGMA synchronous = 0`, `VACUUM`,
			`ATTACH '` + filepath.Join(dir, "g") + `' AS g`, `SELECT * FROM pragma_table_list`, `SELECT data FROM sqlite_dbpage`,
			`SELECT count(*) FROM dbstat`, `UPDATE sqlite_schema SET sql = ''`, `CREATE TABLE rm1_new (n)`, `DROP TABLE rm1_own`,
		},
		sqlitewriter.MayDefine: {
			`CREATE TABLE elsewhere (n)`, `CREATE INDEX rm1_i ON t (n)`, `CREATE TABLE rm1_copy AS SELECT * FROM t`, `CREATE TEMP TABLE rm1_t (n)`,
			`CREATE TRIGGER rm1_t AFTER INSERT ON t BEGIN SELECT 1; END`, `CREATE VIEW rm1_v AS SELECT * FROM t`, `ALTER TABLE t RENAME TO rm1_t`,
		},
	} {
		for _, sql := range all {
			require.ErrorAs(t, run(may, sql), new(*sqlitewriter.Fault), sql)
			require.NoError(t, w.Err(), "%s broke the file", sql)
		}
	}
}
