package tables_test

import (
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/internal/testkit/sqlapp"
	"github.com/actord/actord/sdk"
)

var countUsers = sel(`SELECT count(*) AS n FROM users`)

func counted(n int) string { return fmt.Sprintf(`["[map[n:%d]]"]`, n) }

func TestAQuerySeesEachTransactionThatWasCommittedBeforeIt(t *testing.T) {
	w := newWorld(t, users)
	for i := range 50 {
		w.run(signUp(fmt.Sprint(i)))
		got, err := w.ask(countUsers)
		require.NoError(t, err)
		require.Equal(t, counted(i+1), JSON(got))
	}
}

// listen serves the world on a socket, which streams need.
func (w world) listen() string {
	server := httptest.NewServer(w)
	w.TB.Cleanup(server.Close)
	return server.URL
}

// watch returns what waits for a watched query's next result.
func (w world) watch(address, query, payload string) (next func() (string, error)) {
	pull, stop := iter.Pull2(client.New(address, w.Caller.Token).Watch(w.TB.Context(), w.Tenant, query, []byte(payload)))
	w.TB.Cleanup(stop)
	return func() (string, error) {
		answer, err, _ := pull()
		return string(answer.Result), err
	}
}

func expect(t *testing.T, next func() (string, error), want string) {
	t.Helper()
	got, err := next()
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func watchFrame(ref int, query string, steps ...step) string {
	return fmt.Sprintf(`{"ref":%d,"type":"watch","name":%q,"payload":%s}`, ref, query, script(steps...))
}

func TestAWatcherGetsEachNewResultAndNoUnchangedOne(t *testing.T) {
	var runs atomic.Int64
	w := world{New(t), "m"}
	w.Deploy(Watch(sqlapp.New("m", users), func(r *app.Request) {
		if r.Kind == app.Query {
			runs.Add(1)
		}
	}))
	s := Dial(t, w.listen(), w.Tenant, w.AsUser("ann", "").Caller.Token)
	s.Send(watchFrame(1, "m_ask", countUsers))
	s.Expect(`{"ref":1,"type":"reply"}`)
	w.run(signUp("a"))
	s.Expect(`{"ref":1,"type":"result","result":` + counted(1))
	before := runs.Load()
	w.run(write(`UPDATE users SET age = 1`))
	require.Eventually(t, func() bool { return runs.Load() > before }, Patience, Tick)
	w.run(signUp("b"))
	s.Expect(counted(2))

	s.Send(`{"ref":1,"type":"cancel"}`, `{"ref":2,"type":"ping"}`)
	s.Expect(`"ref":2`)
	w.run(signUp("c"))
	s.Send(watchFrame(3, "m_ask", step{Do: "reject"}))
	s.Expect(`"ref":3,"type":"reply"`)
	s.Expect(`"ref":3,"type":"error"`, `"rejection":"No"`)
}

func TestWatchersOfOneResultShareAQueryAndOthersSeeOnlyTheirOwn(t *testing.T) {
	var runs atomic.Int64
	w := world{New(t), "m"}
	w.Deploy(Watch(sqlapp.New("m", users), func(r *app.Request) {
		if r.Target.Name == "m_shared" {
			runs.Add(1)
		}
	}))
	w.run(signUp("a"))
	address := w.listen()
	var shared, own []func() (string, error)
	for i := range 20 {
		user := w.with(w.AsUser(fmt.Sprint("user", i), ""))
		shared = append(shared, user.watch(address, "m_shared", script(step{Do: "caller"}, countUsers)))
		own = append(own, user.watch(address, "m_ask", script(step{Do: "caller"}, countUsers)))
	}
	var before int64
	for n := 1; n <= 3; n++ {
		for i := range shared {
			expect(t, shared[i], fmt.Sprintf(`["","[map[n:%d]]"]`, n))
			expect(t, own[i], fmt.Sprintf(`["user%d","[map[n:%d]]"]`, i, n))
		}
		if n > 1 {
			require.Equal(t, before+1, runs.Load())
		}
		before = runs.Load()
		w.run(signUp(fmt.Sprint(n)))
	}
}

func TestAWatchKeepsNoShardAwakeAndFollowsDeploysAndRestores(t *testing.T) {
	w := world{New(t, Limits(func(l *app.Limits) { l.IdleTime = 20 * time.Millisecond })), "m"}
	w.Deploy(sqlapp.New("m", users))
	w.run(signUp("a"))
	restore := w.Backup()
	next := w.watch(w.listen(), "m_ask", script(countUsers))
	expect(t, next, counted(1))
	for n := 2; n <= 3; n++ {
		require.Eventually(t, func() bool { return len(w.Node.Shards.Awake()) == 0 }, Patience, Tick)
		w.run(signUp(fmt.Sprint(n)))
		expect(t, next, counted(n))
	}
	restore()
	expect(t, next, counted(1))
	w.Deploy(sqlapp.New("m", users, `DELETE FROM users`))
	expect(t, next, counted(0))
	w.Deploy(sdk.NewModule("m"))
	_, err := next()
	Fails(t, err, app.NotFound, "m_ask")
}

func TestAQueryOfAReadModelCanBeWatched(t *testing.T) {
	type (
		Added struct{ N int64 }
		sum   struct{ Sum int64 }
	)
	model := func(factor int64) *sdk.Module {
		m := sdk.NewModule("sums")
		r := sdk.NewReadModel(m, "sums", `CREATE TABLE added (n)`)
		insert := sdk.Write[Added](r, `INSERT INTO added VALUES (:n)`)
		sdk.Project(r, sdk.Foreign("cell"), func(p *sdk.Projection, e sdk.Event[Added]) { insert.Run(p, Added{factor * e.Data.N}) })
		sdk.Query(r, "sum", sdk.Select[sdk.None, sum](r, `SELECT sum(n) AS sum FROM added`).First).ForUsers()
		return m
	}
	w := world{World: New(t)}
	w.Deploy(model(1))
	w.Add("a", 1)
	address := w.listen()
	next := w.watch(address, "sum", "")
	expect(t, next, `{"sum":1}`)
	w.Add("a", 2)
	expect(t, next, `{"sum":3}`)
	w.Deploy(model(10))
	expect(t, next, `{"sum":30}`)

	// As an EventSource asks.
	request, _ := http.NewRequestWithContext(t.Context(), "GET", address+"/v1/tenants/acme/queries/sum?access_token="+url.QueryEscape(w.AsUser("ann", "").Caller.Token), nil)
	request.Header.Set("Accept", "text/event-stream")
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	const want = ":\n\ndata: {\"result\":{\"sum\":30},\"position\":2}\n\n"
	got := make([]byte, len(want))
	_, err = io.ReadFull(response.Body, got)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func TestTheAdminReadsALiveTenantWithSQLAndChangesNothing(t *testing.T) {
	slow.Test(t)
	w := world{New(t, Limits(func(l *app.Limits) { l.QueryTime, l.StateBytes = time.Second, 1<<20 })), "m"}
	w.Deploy(sqlapp.New("m", users))
	w.run(signUp("é"), add("a", 1))
	require.Equal(t, `{"columns":["email","type","big","half","none","bytes"],"rows":[["é","Added",9007199254740993,0.5,null,{"hex":"00ff"}]]}`+"\n",
		w.HTTP("POST", "sql", `{"sql":"SELECT email, type, 9007199254740993 big, .5 half, age none, x'00ff' bytes FROM users, events;"}`).Body)
	const forever = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) `
	for sql, code := range map[string]app.Code{
		`DELETE FROM users`: app.Invalid, `WITH x AS (SELECT 1) DELETE FROM users`: app.Invalid, `SELECT 1; DELETE FROM users`: app.Invalid,
		`VACUUM INTO '/nowhere'`: app.Invalid, `ATTACH 'other.db' AS other`: app.Invalid, `EXPLAIN PRAGMA query_only = 0`: app.Invalid, `SELECT nothing`: app.Invalid, ``: app.Invalid,
		forever + `SELECT max(i) FROM n`: app.Timeout, forever + `SELECT zeroblob(1000) FROM n`: app.TooLarge,
	} {
		_, err := w.Client.SQL(t.Context(), w.Tenant, sql)
		require.Equal(t, code, app.CodeOf(err), "%s: %v", sql, err)
	}
	w.emails("é")
	_, err := w.As("backend").Caller.SQL(t.Context(), w.Tenant, `SELECT 1`)
	Fails(t, err, app.Forbidden)
	_, err = w.Client.SQL(t.Context(), "nobody", `SELECT 1`)
	Fails(t, err, app.NotFound)
}
