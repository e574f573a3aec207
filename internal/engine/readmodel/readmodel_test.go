package readmodel_test

import (
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
)

func tally(t *testing.T) app.Module { return rig.WASM(t, "testdata/tally") }

func newWorld(t *testing.T, options ...rig.Option) *World {
	t.Helper()
	w := New(t, options...)
	w.Deploy(tally(t))
	return w
}

func try(w *World, name, args string) (string, error) {
	answer, err := w.Client.Query(w.TB.Context(), w.Tenant, name, []byte(args), false)
	return string(answer.Result), err
}

func ask(w *World, name, args string) string {
	w.TB.Helper()
	result, err := try(w, name, args)
	require.NoError(w.TB, err)
	return result
}

func status(w *World) client.ReadModel {
	w.TB.Helper()
	models, err := w.Client.ReadModels(w.TB.Context(), w.Tenant)
	require.NoError(w.TB, err)
	return models[0]
}

func tables(w *World) (names string) {
	w.TB.Helper()
	db, err := sql.Open("sqlite", w.File())
	require.NoError(w.TB, err)
	defer db.Close()
	require.NoError(w.TB, db.QueryRowContext(w.TB.Context(), `SELECT coalesce(group_concat(name), '') FROM sqlite_schema WHERE type = 'table' AND name GLOB 'rm*'`).Scan(&names))
	return names
}

// gated is module with each of its projections held at hang.
func gated(module app.Module, hang *Hang) app.Module {
	return Watch(module, func(r *app.Request) {
		if r.Kind == app.Project {
			hang.Wait(nil)
		}
	})
}

func TestAQuerySeesEveryEventCommittedBeforeIt(t *testing.T) {
	w := newWorld(t, Limits(func(l *app.Limits) { l.OpenShards = 2 }))
	var clients sync.WaitGroup
	for c := range 6 {
		clients.Go(func() {
			w, id := w.In(fmt.Sprint("t", c%3)), fmt.Sprint(c)
			for i := range 30 {
				reply := w.Add(id, 1)
				answer, err := w.Client.Query(t.Context(), w.Tenant, "one", fmt.Appendf(nil, `{"id":%q}`, id), false)
				assert.NoError(t, err)
				assert.Equal(t, fmt.Sprintf(`{"id":%q,"total":%d}`, id, i+1), string(answer.Result), "the answer")
				assert.GreaterOrEqual(t, answer.Position, reply.Position, "it says what it saw")
			}
		})
	}
	clients.Wait()
}

func TestAModelThatIsBehindFailsAQueryUnlessItIsEventual(t *testing.T) {
	w := New(t, Limits(func(l *app.Limits) { l.QueryTime = 500 * time.Millisecond }))
	hang := NewHang()
	defer hang.Release()
	w.Deploy(gated(tally(t), hang))
	w.Add("a", 1)
	hang.Await(t, 1)
	hang.Pass()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, int64(1), status(w).Position)
	}, Patience, Tick, "it is built")
	w.Add("a", 1)
	_, err := try(w, "count", "")
	Fails(t, err, app.Timeout, "at position 1 of 2")
	require.Equal(t, `{"result":{"total":1},"position":1}`+"\n", w.HTTP("GET", "queries/count?consistency=eventual", "").Body, "an eventual answer")
}

func TestTheAdminsSQLSeesEveryEventCommittedBeforeIt(t *testing.T) {
	w := newWorld(t)
	for total := range 5 {
		w.Add("a", 1)
		require.Equal(t, []string{fmt.Sprint(total + 1)}, Column(t, w.Client, w.Tenant)(`SELECT rm1_total FROM rm1_events`))
	}
}

func TestAQueryInAHandlerSeesNoStagedEvents(t *testing.T) {
	w := newWorld(t)
	w.Add("a", 1)
	require.Equal(t, `{"id":"a","total":1}`, string(w.Run("", "stage_and_ask", `{"id":"a"}`).Result), "the result")
	require.Equal(t, `{"id":"a","total":6}`, ask(w, "one", `{"id":"a"}`), "afterwards")
}

func TestArgumentsStayDataFromURLToSQLAndBack(t *testing.T) {
	const id = `x' OR 1=1; --"😀`
	w := newWorld(t)
	w.Add(id, 1<<62+1)
	w.Add("7", 2)
	require.Contains(t, w.HTTP("GET", "queries/some?ids=7&ids=x'+OR+1%3D1%3B+--%22😀", "").Body, `[{"id":"7","total":2},{"id":"x' OR 1=1; --\"😀","total":4611686018427387905}]`)
	require.Contains(t, w.HTTP("GET", "queries/echo?ids=a&flag=true&ratio=0.5&at=2030-01-01T02:00:00%2B02:00", "").Body, `{"ids":["a"],"flag":true,"at":"2030-01-01T00:00:00Z","ratio":0.5}`)
	for query, want := range map[string]string{
		"one": `\"id\" is missing`, "one?id=a&x=1": "x: unknown field", "one?id=a&id=b": "more than once", "echo?ids=a&flag=yes": "flag: expected boolean",
		"echo?ids=a&flag=true,%22x%22:1": "flag: expected boolean", "one?id=a&consistency=maybe": "consistency", "hidden?id=a": "not_found",
	} {
		require.Contains(t, w.HTTP("GET", "queries/"+query, "").Body, want)
	}
	_, err := try(w.In("nobody"), "count", "")
	Fails(t, err, app.NotFound, "no tenant")
}

type Added struct{ N int64 }

// variant is a native module of the same name and model as tally.
func variant(tables, write, read string) *sdk.Module {
	module := sdk.NewModule("tally")
	model := sdk.NewReadModel(module, "totals", tables)
	statement := sdk.Write[Added](model, write)
	sdk.Project(model, sdk.Foreign("cell"), func(p *sdk.Projection, e sdk.Event[Added]) { statement.Run(p, e.Data) })
	sdk.Query(model, "count", sdk.Select[sdk.None, struct{ Total int64 }](model, read).First)
	return module
}

const (
	table  = `CREATE TABLE t (n INTEGER)`
	insert = `INSERT INTO t VALUES (:n)`
	sum    = `SELECT sum(n) AS total FROM t`
)

func deploy(w *World, module app.Module) error {
	codes, err := w.Node.Deployer.Prepare(w.TB.Context(), []app.Module{module}, nil)
	if err == nil {
		_, err = w.Node.Deployer.Deploy(w.TB.Context(), client.DeployOptions{Force: true}, codes...)
	}
	return err
}

func TestSQLThatIsBadOrLeavesItsModelFailsTheDeploy(t *testing.T) {
	w := newWorld(t)
	for reason, module := range map[string]*sdk.Module{
		"syntax error":                    variant(`CREATE TABLE t (`+"`n`"+` INTEGER,)`, insert, sum),
		"only CREATE TABLE":               variant(table+`; CREATE TRIGGER x AFTER INSERT ON t BEGIN SELECT 1; END`, insert, sum),
		"not: CREATE VIRTUAL":             variant(table+`; CREATE VIRTUAL TABLE v USING dbstat`, insert, sum),
		"no such table: main.actord_once": variant(table+`; CREATE INDEX i ON actord_once (id)`, insert, sum),
		"keyword":                         variant(table+`; CREATE TABLE "order" (n)`, insert, sum),
		"no such table: events":           variant(table, `DELETE FROM events`, sum),
		"no such column: m":               variant(table, insert, `SELECT m AS total FROM t`),
		"exactly one statement":           variant(table, insert+`; COMMIT`, sum),
		`"COMMIT": it must be`:            variant(table, `COMMIT`, sum),
		`"ATTACH 'x' AS x": it`:           variant(table, `ATTACH 'x' AS x`, sum),
		`"PRAGMA synchronous=0"`:          variant(table, `PRAGMA synchronous=0`, sum),
		"is prohibited":                   variant(table, insert, `SELECT length(sql) AS total FROM sqlite_schema`),
		"not authorized":                  variant(table, insert, `DELETE FROM t RETURNING n AS total`),
		"parameter :m":                    variant(table, `INSERT INTO t VALUES (:m)`, sum),
		"written :name":                   variant(table, `INSERT INTO t VALUES (?)`, sum),
		"no column is named total":        variant(table, insert, `SELECT sum(n) FROM t`),
	} {
		Fails(t, deploy(w, module), app.Invalid, reason)
	}
	w.Add("a", 1)
	require.Equal(t, `{"total":1}`, ask(w, "count", ""), "the old model")
}

func TestARunawayOrHugeQueryIsStoppedAndBlocksNoCommand(t *testing.T) {
	slow.Test(t)
	w := newWorld(t, Limits(func(l *app.Limits) { l.QueryTime, l.StateBytes = 2*time.Second, 1<<20 }))
	w.Add("a", 1)
	ask(w, "count", "")
	failure := make(chan error, 1)
	go func() {
		_, err := try(w, "runaway", "")
		failure <- err
	}()
	time.Sleep(100 * time.Millisecond)
	w.Add("a", 1)
	require.Equal(t, `{"total":2}0`, fmt.Sprint(ask(w, "count", ""), len(failure)), "meanwhile")
	Fails(t, <-failure, app.Timeout, "time limit")
	_, err := try(w, "large", `{"rows":1000000000,"bytes":1000}`)
	Fails(t, err, app.TooLarge, "1048576")
	_, err = try(w, "large", `{"rows":1,"bytes":1000000000}`)
	Fails(t, err, app.HandlerFailed, "too big; the limit is")
}

func TestAFailingProjectionStopsAtItsEventAndOnlyItsModel(t *testing.T) {
	slow.Test(t)
	for reason, fail := range map[string]func(*World){
		"CHECK constraint":        func(w *World) { w.Add("b", 666_666) },
		"the projection panicked": func(w *World) { w.Run("b", "note", `{"text":"panic"}`) },
		"time limit":              func(w *World) { w.Run("b", "note", `{"text":"runaway"}`) },
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, Limits(func(l *app.Limits) { l.CommandTime = time.Second }))
			w.AddMany("a", 5)
			ask(w, "count", "")
			w.AddMany("a", 300)
			fail(w)
			w.AddMany("a", 10)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				assert.True(c, status(w).Stuck)
			}, Patience, Tick, "it is stuck")
			_, err := try(w, "count", "")
			Fails(t, err, app.HandlerFailed, reason, "stopped at position 306")
			require.Contains(t, w.HTTP("GET", "queries/count?consistency=eventual", "").Body, `{"total":305},"position":305`)
			w.Totals(map[string]int64{"a": 315})

			tries := func() int { return strings.Count(w.Log(), "is stuck") }
			require.Equal(t, 1, tries(), "tries before its pause ends")
			w.Clock.Advance(time.Second)
			require.EventuallyWithT(t, func(c *assert.CollectT) {
				assert.Equal(c, 2, tries())
			}, Patience, Tick, "it is tried again")
			require.Contains(t, w.Log(), "retry_in=2s")
			require.NoError(t, deploy(w, variant(table, insert, `SELECT count(*) FILTER (WHERE n = 1) AS total FROM t`)))
			require.Equal(t, `{"total":315}`, ask(w, "count", ""), "after a mended deploy")
		})
	}
}

func TestRowsAndCheckpointStayTogetherThroughRestarts(t *testing.T) {
	w := newWorld(t)
	for range 6 {
		w.AddMany("a", 3000)
		w.Restart()
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, int64(18000), status(w).Position)
	}, Patience, Tick, "it has caught up")
	require.Equal(t, `{"total":18000}`, ask(w, "count", ""), "the count")
}

func TestAChangedModelBuildsBesideTheOldAndSwapsInWhole(t *testing.T) {
	w := newWorld(t)
	w.AddMany("a", 3000)
	ask(w, "count", "")
	hang := NewHang()
	defer hang.Release()
	var projected atomic.Int64
	w.Deploy(Watch(gated(variant(table, `INSERT INTO t VALUES (-:n)`, sum), hang), func(r *app.Request) { projected.Add(int64(len(r.Events))) }))
	for range 2 {
		hang.Await(t, 1)
		hang.Pass()
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Positive(c, status(w).Built)
	}, Patience, Tick, "a part is built")
	require.Equal(t, `{"total":3000}`, ask(w, "count", ""), "during the build")
	w.Add("a", 1)

	hang.Release()
	w.Restart()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.False(c, status(w).Building)
	}, Patience, Tick, "it is built")
	require.Equal(t, `{"total":-3001}rm2_t`, fmt.Sprint(ask(w, "count", ""), tables(w)), "after it")
	require.Less(t, projected.Load(), int64(6000), "the build began again")
}

func TestOnlyAVersionSparesAModelItsRebuild(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	var built []string
	for _, version := range []int{0, 0, 1, 1, 2} {
		module := sdk.NewModule("tally")
		model := sdk.NewReadModel(module, "totals", table).Version(version)
		sdk.Project(model, sdk.Foreign("cell"), func(*sdk.Projection, sdk.Event[Added]) {})
		w.Deploy(module)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.False(c, status(w).Building)
		}, Patience, Tick, "it is built")
		built = append(built, tables(w))
	}
	require.NoError(t, w.Client.Rebuild(t.Context(), w.Tenant, "totals"))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.False(c, status(w).Building)
	}, Patience, Tick, "it is rebuilt")
	require.Equal(t, []string{"rm1_t", "rm2_t", "rm3_t", "rm3_t", "rm4_t", "rm5_t"}, append(built, tables(w)), "the tables")
	w.Deploy(sdk.NewModule("tally"))
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Empty(c, tables(w))
	}, Patience, Tick, "a removed model's tables are gone")
}
