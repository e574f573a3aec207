package apptest_test

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/apptest"
	"github.com/actord/actord/client"
	"github.com/actord/actord/sdk"
)

type note struct {
	Data  []byte
	Span  time.Duration
	Tags  []string
	Till  Till
	Done  bool
	At    time.Time
	Big   uint64
	Share float64
	Text  string
	Maybe *int
}

var (
	notebook   = sdk.NewModule("notebook")
	pages      = sdk.NewTables(notebook, `CREATE TABLE notes (data, span, tags, till, done, at, big, share, text, maybe)`)
	insertNote = pages.Write[note](`INSERT INTO notes VALUES (:data, :span, :tags, :till, :done, :at, :big, :share, :text, :maybe)`)
	addNote    = pages.Transaction("add_note", insertNote.Run)
	seen       = sdk.NewReadModel(notebook, "model", `CREATE TABLE seen (n)`)
)

func init() {
	sdk.Project(seen, sdk.NewAggregate[Till](notebook, "till", Rung{}), func(*sdk.Projection, sdk.Event[Rung]) {})
}

// stopper is a test whose fatal failure is kept.
type stopper struct {
	testing.TB
	failure string
}

func (s *stopper) Fatalf(format string, args ...any) {
	s.failure = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func failureOf(t *testing.T, test func(testing.TB)) string {
	t.Setenv(apptest.WASMVariable, "")
	s := &stopper{TB: t}
	var running sync.WaitGroup
	running.Go(func() { test(s) })
	running.Wait()
	return s.failure
}

func TestSelectReadsValuesAsAModuleDoes(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, notebook)
	want := []note{
		{[]byte{0, 255}, 90 * time.Second, []string{"a"}, Till{1, 2}, true, app.Now(), math.MaxUint64, 0.1, `{"a":"é"}`, new(-3)},
		{At: app.Now(), Data: []byte{}, Tags: []string{}, Share: 1e300},
	}
	for _, n := range want {
		_, err := apptest.Call(app, addNote, n)
		require.NoError(t, err)
	}
	require.Equal(t, want, app.Select[note](`SELECT * FROM notes`))
	require.Equal(t, []map[string]int{{"count(*)": 2}}, app.Select[map[string]int](`SELECT count(*) FROM notes`))
}

func TestSelectSeesEmptyTablesAndCreatesNoTenant(t *testing.T) {
	t.Setenv(apptest.WASMVariable, "")
	app := apptest.New(t, notebook)
	type count struct{ N int }
	require.Empty(t, app.Select[note](`SELECT * FROM notes`))
	require.Equal(t, []count{{0}}, app.Select[count](`SELECT count(*) AS n FROM notes, events`))
	require.Equal(t, []count{{0}}, app.Select[count](`SELECT count(*) AS n FROM rm1_seen`))
	tenants, err := client.Collect(app.Client().Tenants(t.Context()))
	require.NoError(t, err)
	require.Empty(t, tenants)
}

func TestSelectFailsUnlessColumnsAndFieldsMatch(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT count(*) FROM notes`:   "the column count(*) is none of the fields [cnt sum]",
		`SELECT big AS cnt FROM notes`: "the field sum is none of the columns [cnt]",
		`SELECT 1 AS cnt, 2 AS cnt`:    "two columns are named cnt",
	} {
		require.Contains(t, failureOf(t, func(tb testing.TB) { apptest.New(tb, notebook).Select[struct{ Cnt, Sum int }](sql) }), want)
	}
}
