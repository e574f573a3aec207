package gateway_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/sqlapp"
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
