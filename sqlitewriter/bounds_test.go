package sqlitewriter_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sqlitewriter"
)

type prepare = func(sql string) *sqlitewriter.Statement

func guardFor(limit time.Duration, maxBytes int) *sqlitewriter.Guard {
	return &sqlitewriter.Guard{Prefix: "rm1_", May: sqlitewriter.MayDefine, Deadline: time.Now().Add(limit), MaxBytes: maxBytes}
}

const endless = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) `

func TestFunctionsOnLongValuesEndInTime(t *testing.T) {
	w := sqlitewriter.OpenScratch()
	defer w.Close()
	long := strings.Repeat("a", 2<<20)
	var members []string
	for i := range 100_000 {
		members = append(members, fmt.Sprintf(`"%d":1`, i))
	}
	almost, others, object := long[:1<<20]+"b", strings.Repeat("b", 1<<20)+"a", "{"+strings.Join(members, ",")+"}"
	for sql, second := range map[string]string{
		`SELECT instr(?, ?)`: almost, `SELECT instr(CAST(? AS BLOB), ?)`: almost, `SELECT replace(?, ?, '')`: almost,
		`SELECT trim(?, ?)`: others, `SELECT ltrim(?, ?)`: others, `SELECT rtrim(?, ?)`: others,
		`SELECT unhex(replace(?, 'a', 'x'), ?)`: strings.Repeat("y", 1<<20) + "x",
		`SELECT ? || ?1 || ?1 LIKE ?`:           "%" + long[:250] + "b",
		`SELECT ? || ?1 LIKE ? ESCAPE '!'`:      "%" + long[:250] + "b",
		`SELECT ? || ?1 || ?1 GLOB ?`:           "*" + long[:250] + "b",
		`SELECT json_patch('{}', ?2), ?1`:       object,
		`SELECT jsonb_patch(jsonb(?2), ?2), ?1`: object,

		endless + `SELECT sum(length(hex(? || i || ?))) FROM n`: "",
	} {
		began := time.Now()
		err := w.Run(guardFor(50*time.Millisecond, 16<<20), func(prepare prepare) { prepare(sql).Text(long).Text(second).Run() })
		// Each takes many times as long if it is left to run.
		assert.Less(t, time.Since(began), 2*time.Second, sql)
		if fault := new(sqlitewriter.Fault); err != nil && assert.ErrorAs(t, err, &fault, sql) {
			assert.True(t, fault.TimedOut, "%s: %v", sql, err)
		}
	}
}

func TestFunctionsOnLongValuesAnswerAsSQLitesOwn(t *testing.T) {
	w := sqlitewriter.OpenScratch()
	defer w.Close()
	piece := rapid.StringOfN(rapid.SampledFrom([]rune("ab é𝄞\x00")), 0, 4, -1)
	require.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		sql := "SELECT " + rapid.SampledFrom([]string{
			"instr(?1, ?2), ?3", "instr(CAST(?1 AS BLOB), CAST(?2 AS BLOB)), ?3", "instr(CAST(?1 AS BLOB), ?2), ?3", "instr(NULL, ?2), ?3", "instr(7, ?2), ?3",
			"replace(?1, ?2, ?3)", "replace(?1, ?2, NULL), ?3", "replace(?1, ?2, 7), ?3", "trim(?1, ?2), ?3", "ltrim(?1, ?2), ?3", "rtrim(?1, ?2), ?3",
		}).Draw(t, "call")
		needle := strings.Repeat(piece.Draw(t, "needle"), 600)
		text := piece.Draw(t, "before") + needle + piece.Draw(t, "between") + needle + piece.Draw(t, "after")
		needle += piece.Draw(t, "miss")
		replacement := piece.Draw(t, "replacement")
		result := func(s *sqlitewriter.Statement) (got string) {
			for row := range s.Text(text).Text(needle).Text(replacement).Rows() {
				got = fmt.Sprint(row.Kind(), " ", row.Text())
			}
			return got
		}
		want := result(w.Read(sql))
		require.NoError(t, w.Run(guardFor(time.Minute, 1<<20), func(prepare prepare) { require.Equal(t, want, result(prepare(sql))) }))
	})
}

func TestLikeAndGlobStillUseAnIndex(t *testing.T) {
	w := sqlitewriter.OpenScratch()
	defer w.Close()
	w.Script(`CREATE TABLE rm1_names (name TEXT PRIMARY KEY)`)
	var plan string
	require.NoError(t, w.Run(guardFor(time.Minute, 1<<20), func(prepare prepare) {
		for row := range prepare(`EXPLAIN QUERY PLAN SELECT name FROM rm1_names WHERE name GLOB 'a*'`).Rows() {
			_, _, _, plan = row.Int(), row.Int(), row.Int(), row.Text()
		}
	}))
	assert.Contains(t, plan, "SEARCH")
}

func TestTemporaryFilesAreBounded(t *testing.T) {
	slow.Test(t)
	w := open(t, filepath.Join(t.TempDir(), "f"), table+`; CREATE TABLE rm1_own (n)`)
	defer w.Close()
	run := func(sql string, rows int64) error {
		w.Begin()
		return w.Run(guardFor(time.Minute, 1<<20), func(prepare prepare) { prepare(sql).Int(rows).Run() })
	}
	const source = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?) `
	for _, sql := range []string{
		source + `SELECT randomblob(10000) AS b FROM n ORDER BY b`,
		source + `SELECT count(DISTINCT randomblob(10000)) FROM n`,
		source + `, m AS MATERIALIZED (SELECT randomblob(10000) AS b FROM n) INSERT INTO rm1_own SELECT max(b) FROM m`,
	} {
		err := run(sql, 5000)
		require.ErrorAs(t, err, new(*sqlitewriter.Fault), sql)
		require.ErrorContains(t, err, "more than 16777216 bytes of temporary files")
		require.NoError(t, run(sql, 800), "%s within the limit", sql)
		require.NoError(t, w.Commit())
	}
}

func TestAutoincrementAndJSONTablesWork(t *testing.T) {
	w := open(t, filepath.Join(t.TempDir(), "f"), table)
	defer w.Close()
	run := func(sql string) (result int64, err error) {
		w.Begin()
		err = w.Run(guardFor(time.Minute, 1<<20), func(prepare prepare) { result = prepare(sql).Scalar() })
		require.NoError(t, w.Commit())
		return result, err
	}
	for _, sql := range []string{
		`CREATE TABLE rm1_own (id INTEGER PRIMARY KEY AUTOINCREMENT, n)`,
		`INSERT INTO rm1_own (n) SELECT value FROM jsonb_each('[1, 2]')`, `DELETE FROM rm1_own`,
		`INSERT INTO rm1_own (n) SELECT atom FROM jsonb_tree('3')`,
	} {
		_, err := run(sql)
		require.NoError(t, err, sql)
	}
	id, err := run(`SELECT id FROM rm1_own`)
	require.NoError(t, err)
	assert.Equal(t, int64(3), id, "an id is not used twice")
	for _, sql := range []string{`SELECT seq FROM sqlite_sequence`, `DELETE FROM sqlite_sequence`, `CREATE TABLE sqlite_sequence (n)`} {
		_, err := run(sql)
		assert.ErrorAs(t, err, new(*sqlitewriter.Fault), sql)
	}
}
