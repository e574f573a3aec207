package tables_test

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/sdk"
)

// transact runs handle once on the given tables, and returns the JSON of its result.
func transact[Out any](t *testing.T, schema string, handle func(*sdk.Tx) (Out, error)) (string, error) {
	w, m := New(t), sdk.NewModule("m")
	sdk.NewTables(m, schema).Transaction("run", func(tx *sdk.Tx, _ sdk.None) (Out, error) { return handle(tx) })
	w.Deploy(m)
	reply, err := w.Try("", "run", `{}`)
	return string(reply.Result), err
}

type quoted struct{ V string }

// boundBothWays gives a value as SQL gets it from a field and from a map.
func boundBothWays[T any](tx *sdk.Tx, v T) string {
	const sql = `SELECT quote(:v) AS v`
	field, _ := tx.Select[quoted](sql, struct{ V T }{v})
	entry, _ := tx.Select[quoted](sql, map[string]any{"v": v})
	return fmt.Sprint(field, entry)
}

func TestAMapsValuesAreBoundAsFieldsOfTheirTypesAre(t *testing.T) {
	got, err := transact(t, users, func(tx *sdk.Tx) ([]string, error) {
		return []string{
			boundBothWays(tx, true), boundBothWays(tx, []byte{1, 2}), boundBothWays(tx, time.Second), boundBothWays(tx, uint64(math.MaxUint64)),
			boundBothWays(tx, time.Date(2020, 1, 2, 3, 4, 5, 25e7, time.FixedZone("", 3600))), boundBothWays(tx, "[1]"), boundBothWays(tx, 2.0),
			boundBothWays(tx, []int{1}), boundBothWays(tx, jsontext.Value(`"a"`)), boundBothWays[*int](tx, nil), boundBothWays[any](tx, nil),
		}, nil
	})
	require.NoError(t, err)
	var want []string
	for _, v := range []string{
		"1", "X'0102'", "1000000000", fmt.Sprintf("X'%X'", "18446744073709551615"), "'2020-01-02 02:04:05.25'", "'[1]'", "2.0", "'[1]'", `'"a"'`, "NULL", "NULL",
	} {
		want = append(want, fmt.Sprintf("[{%s}] [{%[1]s}]", v))
	}
	require.JSONEq(t, JSON(want), got)
}

func TestATimeComparesWithThoseOfSQL(t *testing.T) {
	got, err := transact(t, `CREATE TABLE posts (created DEFAULT CURRENT_TIMESTAMP)`, func(tx *sdk.Tx) (counts []int, _ error) {
		_, _ = tx.Write(`INSERT INTO posts DEFAULT VALUES`, sdk.None{})
		for _, after := range []time.Duration{-time.Second, -1, 0, 1, time.Second} {
			rows, _ := tx.Select[struct{ Created time.Time }](`SELECT * FROM posts WHERE created >= :since`, struct{ Since time.Time }{tx.Time.Truncate(time.Second).Add(after)})
			counts = append(counts, len(rows))
		}
		return counts, nil
	})
	require.NoError(t, err)
	require.Equal(t, `[1,1,1,0,0]`, got)
}

func TestAMapGetsSQLsOwnValuesAndNoColumnHidesAnother(t *testing.T) {
	w := newWorld(t, users)
	require.Equal(t, []string{"[map[b:AP8= n:<nil> r:0.5 t:[1, 2]]]"}, w.run(sel(`SELECT x'00ff' b, NULL n, .5 r, '[1, 2]' t`)))
	_, err := w.try(sel(`SELECT a.id, b.id FROM users a LEFT JOIN users b`))
	Fails(t, err, app.HandlerFailed, "two columns are named id")
	_, err = w.try(write(`INSERT INTO users VALUES ('text', 'a', 1)`))
	Fails(t, err, app.HandlerFailed, "INSERT INTO users", "datatype mismatch")
}

func TestATransactionDoesNotSeeTheLastIDOfAnother(t *testing.T) {
	w := newWorld(t, users)
	w.run(signUp("a"))
	require.Equal(t, []string{"[map[id:0]]"}, w.run(sel(`SELECT last_insert_rowid() id`)))
}
