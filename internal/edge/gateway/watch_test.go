package gateway_test

import (
	"bufio"
	"context"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/sqlapp"
	"github.com/actord/actord/sdk"
)

func TestTheJavaScriptClientWatchesAQueryThroughAReconnection(t *testing.T) {
	w := NewWith(t, sqlapp.New("m", `CREATE TABLE t (n)`))
	output := runScript(w, `
		await actord.operation("m");
		const sockets = [], Real = WebSocket;
		globalThis.WebSocket = class extends Real { constructor(...args) { super(...args); sockets.push(this); } };
		let opened = Promise.withResolvers(), next = Promise.withResolvers();
		const watcher = connect({ ...settings, onStatus: (status) => status === "open" && opened.resolve() });
		const seen = async () => (await next.promise, next = Promise.withResolvers());
		const insert = () => actord.operation("m", { steps: [{ do: "write", sql: "INSERT INTO t VALUES (1)" }] });
		const count = { steps: [{ do: "select", sql: "SELECT count(*) AS n FROM t" }] };
		await insert();
		watcher.watch("m_ask", count, ([line]) => next.resolve(console.log(line)));
		await seen();

		opened = Promise.withResolvers();
		sockets.at(-1).close();
		await opened.promise;
		await new Promise((resolve) => watcher.watch("m_ask", count, resolve));
		await insert();
		await seen();
		console.log(await actord.operation("m", { steps: [{ do: "reject", n: 7 }] }).catch((problem) => problem.data));
		watcher.close();`)
	require.Equal(t, "[map[n:1]]\n[map[n:2]]\n{ n: 7 }\n", output)
}

const countRows = `{"steps":[{"do":"select","sql":"SELECT count(*) AS n FROM t"}]}`

func newTable(t *testing.T) *World {
	w := NewWith(t, sqlapp.New("m", `CREATE TABLE t (n)`))
	insertRow(w)
	return w
}

func insertRow(w *World) {
	require.Equal(w.TB, http.StatusOK, w.HTTP("POST", "operations/m", `{"steps":[{"do":"write","sql":"INSERT INTO t VALUES (1)"}]}`).Status)
}

// watchEvents returns what checks the next event of a watch that has data.
func watchEvents(t *testing.T, w *World, query, payload string) (expect func(part string)) {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, "POST", listen(t, w).URL+"/v1/tenants/acme/queries/"+query, strings.NewReader(payload))
	require.NoError(t, err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + w.Caller.Token}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	lines := bufio.NewScanner(response.Body)
	return func(part string) {
		t.Helper()
		for lines.Scan() && !strings.HasPrefix(lines.Text(), "data: ") {
		}
		require.Contains(t, lines.Text(), part)
	}
}

func TestAWatchSaysThatItsTenantWasRestoredOrDeleted(t *testing.T) {
	w := newTable(t)
	user := w.AsUser("ann", "")
	begin := func() (func(string), *Socket) {
		expect, socket := watchEvents(t, user, "m_ask", countRows), Dial(t, listen(t, w).URL, w.Tenant, user.Caller.Token)
		expect("n:1")
		socket.Send(`{"ref":1,"type":"watch","name":"m_ask","payload":` + countRows + `}`)
		socket.Expect(`"type":"reply"`)
		socket.Expect("n:1")
		return expect, socket
	}
	expect, socket := begin()
	backUp(w)()
	expect(`"code":"unavailable","detail":"tenant acme was restored; connect again"`)
	socket.Expect("tenant acme was restored; connect again")

	expect, socket = begin()
	deleteTenant(w)
	expect(`"code":"gone","detail":"the tenant was deleted"`)
	socket.Expect(`"ref":1`, `"code":"gone","detail":"the tenant was deleted"`)
	socket.Expect("tenant acme was deleted")
}

func TestTheGoClientsWatchOutlastsARestoreButNotADelete(t *testing.T) {
	for _, restored := range []bool{false, true} {
		w := newTable(t)
		restore := backUp(w)
		insertRow(w)
		ctx, cancel := context.WithTimeout(t.Context(), Patience)
		defer cancel()
		next, stop := iter.Pull2(client.New(listen(t, w).URL, w.Client.Token).Watch(ctx, w.Tenant, "m_ask", []byte(countRows)))
		defer stop()
		answer, err, _ := next()
		require.NoError(t, err)
		require.Contains(t, string(answer.Result), "n:2")
		if restored {
			restore()
			answer, err, _ = next()
			require.NoError(t, err)
			require.Contains(t, string(answer.Result), "n:1")
		}
		deleteTenant(w)
		insertRow(w) // a new tenant of the name is not the one that was watched
		_, err, _ = next()
		Fails(t, err, app.Gone, "the tenant was deleted")
		watchEvents(t, w, "m_ask", countRows)("n:1")
	}
}

func TestTheJavaScriptClientLearnsOfADeleteBetweenTwoConnections(t *testing.T) {
	output := runScript(newTable(t), `
		let socket, away;
		const Real = WebSocket;
		await actord.operation("m");
		globalThis.WebSocket = class extends Real { constructor(...args) { super(...args); socket = this; } };
		const watcher = connect({ ...settings, token: async () => (await away, settings.token) });
		const ended = Promise.withResolvers();
		await new Promise((resolve) => watcher.watch("m_ask", `+countRows+`, resolve, { onError: ended.resolve }));
		socket.close();
		away = fetch(settings.url + "/v1/tenants/acme", { method: "DELETE", headers: { Authorization: "Bearer " + settings.token } });
		const { code, message } = await ended.promise;
		console.log(code, message);
		watcher.close();`)
	require.Equal(t, "gone the tenant was deleted\n", output)
}

func TestAWatchGoesOnWhenADeployChangesWhoSharesIt(t *testing.T) {
	module := func(shared bool) *sdk.Module {
		m := sdk.NewModule("m")
		db := sdk.NewTables(m, `CREATE TABLE t (n)`)
		db.Transaction("m", func(tx *sdk.Tx, _ sdk.None) (int64, error) { return tx.Write(`INSERT INTO t VALUES (1)`, sdk.None{}) })
		who := db.Query("who", func(r *sdk.Reading, _ sdk.None) (string, error) { return "for " + r.Caller.Subject, nil }).ForUsers()
		if shared {
			who.SameForAll()
		}
		return m
	}
	w := NewWith(t, module(true))
	require.Equal(t, http.StatusOK, w.HTTP("POST", "operations/m", `{}`).Status)
	ann, bob := watchEvents(t, w.AsUser("ann", ""), "who", ""), watchEvents(t, w.AsUser("bob", ""), "who", "")
	ann(`"for "`)
	bob(`"for "`)
	w.Deploy(module(false))
	ann(`"for ann"`)
	bob(`"for bob"`)
	w.Deploy(module(true))
	ann(`"for "`)
	bob(`"for "`)
}
