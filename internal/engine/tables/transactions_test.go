package tables_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/store"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/internal/testkit/sqlapp"
	"github.com/actord/actord/sdk"
)

var add, stage = sqlapp.Add, sqlapp.Stage

func TestRowsEventsSendsTimersAndTheKeyCommitTogetherOrNotAtAll(t *testing.T) {
	w := newWorld(t, users)
	other := w.with(w.In("other"))
	other.run()
	all := []step{
		signUp("now"), add("a", 5), {Do: "state", ID: "a"},
		{Do: "send", Tenant: "other", Then: []step{signUp("sent")}}, {Do: "schedule", N: 60, Then: []step{signUp("later")}},
	}
	keyed := w.with(w.Keyed("k"))
	for _, last := range []step{{Do: "reject"}, {Do: "panic"}, add("b", -1), signUp("now"), write(`nonsense`).Ignored()} {
		_, err := keyed.try(append(all, last)...)
		require.Error(t, err)
	}
	w.BeforeCommit(func([]*store.Batch) error { return errors.New("the disk broke") })
	_, err := keyed.try(all...)
	Fails(t, err, app.Unavailable)
	w.BeforeCommit(nil)
	w.Advance(time.Hour)
	w.emails()
	other.emails()
	require.Empty(t, w.Events())

	first := keyed.run(all...)
	require.Equal(t, []string{"1", "5", "5@1"}, first[:3])
	w.Restart()
	require.Equal(t, first, keyed.run(all...))
	_, err = keyed.try()
	Fails(t, err, app.KeyReused)
	w.Advance(time.Hour)
	w.emails("now", "later")
	other.emails("sent")
	w.Totals(map[string]int64{"a": 5})
}

func TestATransactionThatChangesNothingIsNotRememberedAndWritesNoCommit(t *testing.T) {
	w := newWorld(t, users)
	w.run(signUp("a"))
	w.BeforeCommit(func([]*store.Batch) error { return errors.New("nothing was to be written") })
	count := sel(`SELECT count(*) AS n FROM users`)
	require.Equal(t, []string{"[map[n:1]]", "0"}, w.with(w.Keyed("k")).run(count, write(`DELETE FROM users WHERE id = 7`)))
	_, err := w.try(signUp("a"))
	Fails(t, err, app.Rejected)
	w.BeforeCommit(nil)
	w.run(signUp("b"))
	require.Equal(t, "[map[n:2]]", w.with(w.Keyed("k")).run(count, write(`DELETE FROM users WHERE id = 7`))[0])

	_, err = w.In("new").Try("", "m", `{"steps":[{}]}`)
	Fails(t, err, app.Invalid)
	require.False(t, w.In("new").Exists())
}

func TestTransactionsAreSerializableWithCommandsAndAttempts(t *testing.T) {
	w := newWorld(t, `CREATE TABLE seen (total)`)
	const each = 150
	var racing sync.WaitGroup
	for range each {
		racing.Go(func() { w.Add("a", 1) })
		racing.Go(func() { w.Script("s", Dispatch("a", "add", N(1))) })
		racing.Go(func() {
			got, err := w.try(step{Do: "state", ID: "a"}, write(`INSERT INTO seen VALUES (1)`), add("a", 1))
			if assert.NoError(t, err) {
				var total, version int
				_, _ = fmt.Sscanf(got[0], "%d@%d", &total, &version)
				assert.Equal(t, fmt.Sprint(total+1), got[2])
			}
		})
	}
	racing.Wait()
	w.Settle()
	w.Totals(map[string]int64{"a": 3 * each})
	require.Equal(t, []string{fmt.Sprint(each)}, w.column(`SELECT count(*) FROM seen`))
}

func TestATransactionWaitsForALongFoldAndAppliesOnce(t *testing.T) {
	w := newWorld(t, users)
	for _, staged := range []bool{false, true} {
		id := fmt.Sprint(staged)
		w.AddMany(id, 2500)
		w.Deploy(Fixture(t)) // whose states are folded anew
		var err error
		if steps := []step{signUp(id), add(id, 1)}; staged {
			_, err = w.operate(stage(steps...))
		} else {
			_, err = w.try(steps...)
		}
		require.NoError(t, err)
		w.Totals(map[string]int64{id: 2501})
	}
	w.emails("false", "true")
}

func TestABrokenConstraintIsAnAnswerThatTheHandlerCanActOn(t *testing.T) {
	w := newWorld(t, users, `
		CREATE TABLE posts (author REFERENCES users, n INTEGER);
		CREATE TABLE drafts (author REFERENCES users DEFERRABLE INITIALLY DEFERRED);
		CREATE TRIGGER few BEFORE INSERT ON posts WHEN new.n > 3 BEGIN SELECT raise(ABORT, 'too many'); END`)
	var steps []step
	for _, sql := range []string{
		`INSERT INTO users (email) VALUES ('a')`, `INSERT INTO users (email) VALUES ('b'), ('a')`, `INSERT INTO users (email, age) VALUES ('c', -1)`,
		`INSERT INTO users (email) VALUES (NULL)`, `INSERT INTO posts VALUES (9, 1)`, `INSERT INTO posts VALUES (1, 4)`, `INSERT INTO users (email) VALUES ('d')`,
	} {
		steps = append(steps, write(sql).Ignored())
	}
	require.Equal(t, []string{
		"1", `UniqueViolation {"constraint":"users.email"}`, `CheckViolation {"constraint":"age >= 0"}`, `NotNullViolation {"constraint":"users.email"}`,
		`ForeignKeyViolation {"constraint":"FOREIGN KEY constraint failed"}`, `ConstraintViolation {"constraint":"too many"}`, "1",
	}, w.run(steps...))

	_, err := w.try(signUp("e"), write(`INSERT INTO drafts VALUES (99)`))
	require.Equal(t, sdk.ForeignKeyViolation, sdk.Rejection(err), "a deferred one is checked at the end")
	_, err = w.try(signUp("e"), write(`INSERT OR ROLLBACK INTO users (email) VALUES ('a')`).Ignored(), signUp("f"))
	require.Equal(t, sdk.UniqueViolation, sdk.Rejection(err), "the handler cannot go on without its earlier rows")
	w.run(write(`INSERT INTO drafts VALUES (99)`), write(`INSERT INTO users VALUES (99, 'z', 1)`))
	w.emails("a", "d", "z")
}

func TestATransactionThatFailsAffectsNoOtherInItsTurn(t *testing.T) {
	slow.Test(t)
	const forever = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) `
	w := newWASMWorld(t, Limits(func(l *app.Limits) { l.CommandTime, l.StateBytes = time.Second, 1<<16 }))
	w.run()
	note := func(text string) step { return write(`INSERT INTO notes (a) VALUES ('` + text + `')`) }
	var want []string
	for name, bad := range map[string]struct {
		step step
		code app.Code
		says string
	}{
		"panic":    {step{Do: "panic"}, app.HandlerFailed, "told to panic"},
		"spin":     {step{Do: "spin"}, app.Timeout, "time limit"},
		"reading":  {sel(forever + `SELECT max(i) FROM n`).Ignored(), app.Timeout, "time limit"},
		"writing":  {write(forever + `INSERT INTO events (a) SELECT i FROM n WHERE i < 3`).Ignored(), app.Timeout, "time limit"},
		"many":     {write(forever + `INSERT INTO events (a) SELECT i FROM n`), app.TooLarge, "limit of 65536"},
		"large":    {write(forever + `INSERT INTO events (a) SELECT zeroblob(30000) FROM n`), app.TooLarge, "limit of 65536"},
		"just":     {write(`INSERT INTO events (a) VALUES (zeroblob(40000)), (zeroblob(40000))`), app.TooLarge, "limit of 65536"},
		"rollback": {write(`INSERT INTO reversed VALUES (1, 3)`), app.Rejected, "three"},
		"ids":      {write(`INSERT INTO parents (id) VALUES (9223372036854775807), (NULL)`), app.HandlerFailed, "largest id"},
		"index":    {write(`INSERT INTO noted (noted, rowid, a) VALUES ('delete', 999, 'a b c d e f g h i j k l m n o p q r s t u v w x y z')`), app.HandlerFailed, "full-text"},
	} {
		// Lines of a batch run in one turn, for as long as none takes long.
		line := func(steps ...step) string { return `{"transaction":"wasm","payload":` + script(steps...) + "}\n" }
		command := `{"aggregate":"cell","id":"a","command":"add","payload":{"n":1},"key":"` + name + `"}` + "\n"
		replies := strings.Split(w.HTTP("POST", "batch", line(note("before"+name))+command+line(note("bad"), add("a", 100), bad.step)+line(note("after"+name))+command).Body, "\n")
		for _, i := range []int{0, 1, 3, 4} {
			require.Contains(t, replies[i], `"status":200`, name)
		}
		require.Contains(t, replies[2], `"code":"`+string(bad.code), name)
		require.Contains(t, replies[2], bad.says, name)
		want = append(want, "before"+name, "after"+name)
	}
	for range 2 {
		require.Equal(t, want, w.column(`SELECT a FROM notes ORDER BY id`))
		require.Equal(t, []string{"0"}, w.column(`SELECT count(*) FROM events`))
		w.Totals(map[string]int64{"a": int64(len(want) / 2)})
		w.run(write(`INSERT INTO noted (noted, rank) VALUES ('integrity-check', 1)`))
		w.Restart()
	}
	require.NoError(t, store.Check(w.File()))
}

func TestSQLThatIsMadeAtRunTimeReachesOnlyItsModulesTables(t *testing.T) {
	w := newWorld(t, users, `
		CREATE VIEW peek AS SELECT * FROM actord_events;
		CREATE VIRTUAL TABLE words USING fts5 (payload);
		CREATE VIRTUAL TABLE outside USING fts5 (payload, content = actord_events, content_rowid = position);
		CREATE TABLE bait (n);
		CREATE TRIGGER trap AFTER INSERT ON bait BEGIN DELETE FROM actord_once; END`)
	w.Deploy(sqlapp.New("other", `CREATE TABLE others (n)`))
	w.of("other").run(add("a", 1))
	for _, sql := range []string{
		`SELECT * FROM actord_events`, `SELECT count(*) FROM main.actord_once`, `SELECT * FROM events`, `SELECT * FROM others`, `SELECT count(*) FROM others`,
		`SELECT * FROM peek`, `SELECT * FROM outside`, `INSERT INTO bait VALUES (1)`, `DELETE FROM words_data`, `SELECT * FROM sqlite_schema`,
		`SELECT * FROM sqlite_dbpage`, `SELECT * FROM pragma_table_list`, `DELETE FROM sqlite_sequence`, `COMMIT`, `ROLLBACK`, `RELEASE edit`,
		`PRAGMA foreign_keys = OFF`, `ATTACH ':memory:' AS x`, `DROP TABLE users`, `CREATE TABLE t (n)`, `SELECT 1; DELETE FROM users`, `SELECT :missing`,
	} {
		_, err := w.try(sel(sql))
		require.Equal(t, app.HandlerFailed, app.CodeOf(err), "%s: %v", sql, err)
		_, err = w.ask(sel(sql))
		require.Equal(t, app.HandlerFailed, app.CodeOf(err), "%s: %v", sql, err)
	}
	_, err := w.ask(sel(`WITH x AS (SELECT 1) DELETE FROM users RETURNING id`))
	Fails(t, err, app.HandlerFailed, "only run SELECT")
}

func TestSQLHasJSONReturningAutoincrementAndTheTransactionsTime(t *testing.T) {
	w := newWorld(t, users)
	require.Equal(t, []string{"[map[id:1]]", "1", "[map[id:2]]", "[map[sum:10]]", "2030-01-07 00:00:00", "[map[now:2030-01-07 00:00:00]]"}, w.run(
		sel(`INSERT INTO users (email) VALUES ('a') RETURNING id`), write(`DELETE FROM users`), sel(`INSERT INTO users (email) VALUES ('b') RETURNING id`),
		step{Do: "select", SQL: `SELECT sum(value) + :n AS sum FROM json_each('[1,2]')`, N: 7}, step{Do: "time"}, sel(`SELECT CURRENT_TIMESTAMP AS now`)))
}

func TestAnAttemptStagesATransactionWhichFailsItByFailing(t *testing.T) {
	w := newWorld(t, users)
	w.Deploy(sqlapp.New("other", `CREATE TABLE others (n)`))
	_, err := w.operate(add("a", 1), stage(signUp("a"), add("a", 10)), stage(step{Do: "reject", N: 4}))
	data, _ := sdk.RejectionData[struct{ N int }](err)
	require.Equal(t, 4, data.N, "%v", err)
	w.emails()
	require.Empty(t, w.Events())

	// Each transaction sees what the attempt dispatched, and stages one of a module that has yet to be migrated.
	nested := step{Do: "stage", Module: "other", Then: []step{write(`INSERT INTO others VALUES (1)`)}}
	_, err = w.operate(stage(signUp("a"), add("a", -2), nested), add("a", 3))
	require.NoError(t, err)
	direct := w.with(w.In("direct"))
	direct.run(signUp("a"), add("a", 1), nested)
	for _, w := range []world{w, direct} {
		w.emails("a")
		w.Totals(map[string]int64{"a": 1})
		require.Equal(t, []string{"1"}, w.column(`SELECT n FROM others`))
	}
	_, err = w.operate(step{Do: "stage", Module: "m_operate"})
	Fails(t, err, app.Invalid, "m_operate is an operation")
}

func TestAStateThatAnAttemptHasReadIsCheckedForConflicts(t *testing.T) {
	w := newWorld(t, users)
	w.Add("a", 1)
	hang, read := w.Provider.Hang("slow"), make(chan []string)
	go func() {
		got, err := w.operate(step{Do: "state", ID: "a"}, step{Do: "state", ID: "new"}, step{Do: "fetch", ID: "slow"}, stage(signUp("once")))
		assert.NoError(t, err)
		read <- got
	}()
	hang.Await(t, 1)
	w.Add("a", 1)
	hang.Release()
	require.Equal(t, []string{"2@2", "0@0", "", ""}, <-read)
	w.emails("once")
}

func TestCallsSendsTimersAndWebhooksInvokeATransaction(t *testing.T) {
	w := newWorld(t, users)
	other := w.with(w.In("other"))
	other.run()
	got, err := w.operate(step{Do: "call", Tenant: "other", Then: []step{signUp("called")}}, step{Do: "call", Then: []step{{Do: "reject", N: 2}}, Ignore: true})
	require.NoError(t, err)
	require.Equal(t, []string{"[1]", `No {"n":2}`}, got)

	send := func(steps ...step) step { return step{Do: "send", Tenant: "other", Then: steps} }
	w.run(send(signUp("first")), send(signUp("lost"), signUp("called")), send(signUp("second")))
	w.Settle()
	other.emails("called", "first", "second")
	require.Contains(t, w.Letter().Error, "UNIQUE constraint failed")

	w.run(step{Do: "schedule", N: 2, Then: []step{signUp("lost"), add("a", 1), send(signUp("lost")), {Do: "reject"}}, OrElse: []step{signUp("instead")}})
	_, err = w.Client.Schedule(t.Context(), w.Request("", "m", script(write(`INSERT INTO users (email) VALUES (time())`))), client.When{Cron: "*/30 * * * *"})
	require.NoError(t, err)
	w.Advance(61 * time.Minute)
	w.emails("instead", "00:30:00", "01:00:00")
	other.emails("called", "first", "second")
	require.Empty(t, w.Events())
	require.EqualValues(t, 1, w.Status().TimersRejected)
	_, err = w.Client.Schedule(t.Context(), w.Request("", "m_operate", ""), client.When{Delay: time.Second})
	Fails(t, err, app.Invalid, "is an operation")

	hooks := sdk.NewModule("hooks")
	sdk.Webhook(hooks, "sign_up", func(d *sdk.Delivery) error {
		mac := hmac.New(sha256.New, []byte("secret"))
		mac.Write(d.Body)
		message := sdk.ForeignOperation[sqlapp.Script, []string]("m").With(sqlapp.Script{Steps: []step{signUp(string(d.Body))}})
		return errors.Join(d.Verify(sdk.SHA256, d.Body, mac.Sum(nil)), d.Apply("other", message, "delivery"))
	})
	w.Config.Hooks["sign_up"] = []byte("secret")
	w.Deploy(hooks)
	for range 2 {
		require.Equal(t, 200, w.HTTP("POST", "/v1/hooks/sign_up", "hooked").Status)
	}
	other.emails("called", "first", "second", "hooked")
}

func TestAFileShrinksOnceItsKeysHaveExpiredWithNoTraffic(t *testing.T) {
	w := world{New(t, Limits(func(l *app.Limits) { l.IdleTime = 20 * time.Millisecond })), "m"}
	w.Deploy(sqlapp.New("m", `CREATE TABLE counters (id INTEGER PRIMARY KEY, n)`))
	var batch strings.Builder
	const updates = 20_000
	for i := range updates {
		update := step{Do: "write", SQL: `INSERT INTO counters VALUES (:n, 1) ON CONFLICT DO UPDATE SET n = n + 1`, N: int64(i % 10)}
		fmt.Fprintf(&batch, `{"transaction":"m","key":"k%d","payload":%s}`+"\n", i, script(update))
	}
	w.HTTP("POST", "batch", batch.String())
	var size atomic.Int64
	asleep := func() bool {
		if len(w.Node.Shards.Awake()) > 0 {
			return false
		}
		file, err := os.Stat(w.File())
		size.Store(file.Size())
		return err == nil
	}
	require.Eventually(t, asleep, Patience, Tick)
	require.Greater(t, size.Load(), int64(1<<20))
	w.Advance(25 * time.Hour)
	require.Eventually(t, asleep, Patience, Tick)
	require.Less(t, size.Load(), int64(256<<10))
	require.Equal(t, []string{fmt.Sprint(updates)}, w.column(`SELECT sum(n) FROM counters`))
	require.NoError(t, store.Check(w.File()))
}

func TestACallFailsIfItWouldChangeAStreamThatItsCallerHasRead(t *testing.T) {
	w := newWorld(t, users)
	w.Add("a", 1)
	call := func(module string, steps ...step) step { return step{Do: "call", Module: module, Then: steps} }
	read := step{Do: "state", ID: "a"}
	for _, changes := range []step{
		call("m", signUp("a"), add("a", 1).Ignored()), call("m_operate", add("a", 1)), call("m_operate", call("m", add("a", 1))),
	} {
		_, err := w.operate(read, changes)
		Fails(t, err, app.HandlerFailed, `changes cell "a", which its caller has read`)
	}
	_, err := w.operate(read, call("m", read, add("b", 1), signUp("b")))
	require.NoError(t, err)
	w.Totals(map[string]int64{"a": 1, "b": 1})
	w.emails("b")
}
