package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/sqlapp"
	"github.com/actord/actord/sqlitewriter"
)

const sqlGuest = "internal/testkit/sqlapp/guest"

// scramble runs random SQL in a tenant, and returns all its rows.
func (d *daemon) scramble(random *rand.Rand) map[string][]string {
	d.t.Helper()
	for range 250 {
		script := sqlapp.Script{Steps: []sqlapp.Step{sqlapp.Write(sqlapp.RandomStatement(random)).Ignored()}}
		_, err := d.Run(d.t.Context(), client.Request{Tenant: "acme", Name: "wasm", Payload: []byte(JSON(script))})
		require.Contains(d.t, []app.Code{"", app.Rejected, app.HandlerFailed}, app.CodeOf(err), "%v", err)
	}
	return d.dump()
}

func (d *daemon) dump() map[string][]string { return sqlapp.Dump(Column(d.t, d.Client, "acme")) }

func TestRandomSQLLeavesTheSameRowsAfterARecoveryAFailoverAndARestore(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	f.nodes[0].deploy(sqlGuest)
	f.nodes[0].scramble(random)
	owner := f.owner(f.nodes[0], "acme")
	other := f.but(owner)[0]
	rows := other.scramble(random)
	owner.lose()
	require.Equal(t, rows, other.dump(), "after a failover")
	rows = other.scramble(random)

	backup := filepath.Join(t.TempDir(), "backup")
	other.cli("backup", backup)
	alone := startBinary(t, binary, "serve")
	alone.readToken()
	alone.cli("restore", backup)
	require.Equal(t, rows, alone.dump(), "after a restore")

	// The file is put back to before the commits, which only the journal has then.
	require.NoError(t, alone.stop(syscall.SIGTERM))
	alone.start()
	file := filepath.Join(alone.data, "tenants", "acme.db")
	earlier, err := os.ReadFile(file)
	require.NoError(t, err)
	rows = alone.scramble(random)
	_ = alone.stop(syscall.SIGKILL)
	require.NoError(t, errors.Join(sqlitewriter.Remove(file), os.WriteFile(file, earlier, 0o600)))
	alone.start()
	require.Equal(t, rows, alone.dump(), "after a recovery")
}

func TestTablesWorkFromTheCommandLineThroughAnyNode(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	f.nodes[0].deploy("examples/todos")
	f.nodes[0].cli("call", "acme", "add", `{"list":"a","title":"first"}`)
	owner := f.owner(f.nodes[0], "acme")
	d := f.but(owner)[0]
	next, stop := iter.Pull2(d.Watch(t.Context(), "acme", "items", []byte(`{"list":"a"}`)))
	defer stop()
	expect := func(title string) {
		t.Helper()
		answer, err, _ := next()
		require.NoError(t, err)
		require.Contains(t, string(answer.Result), fmt.Sprintf(`%q}]`, title))
	}
	expect("first")
	d.cli("call", "acme", "add", `{"list":"a","title":"timed"}`, "--delay", "10ms")
	expect("timed")
	require.NoError(t, owner.stop(syscall.SIGTERM))
	d.cli("import", "acme", writeFile(t, "items.jsonl", `{"transaction":"add","payload":{"list":"a","title":"imported"}}`))
	expect("imported")

	owner.start()
	f.awaitAll(f.nodes...)
	for _, m := range f.nodes {
		m.fails(`"data":{"seconds":`, "call", "acme", "hit", `{"bucket":"b","limit":0}`, "--json")
		require.Regexp(t, `todos +3 +3`, m.cli("tables", "acme"))
		require.Regexp(t, `3 +NULL +x'00'`, m.cli("sql", "acme", "SELECT count(*), NULL, x'00' FROM items"))
		m.fails("must be a SELECT", "sql", "acme", "DELETE FROM items")
	}
}

func TestTheCommandLineSaysWhyAWatchWaitsOrEndsAndShowsARejectionsData(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/todos")
	d.fails(` {"seconds":`, "call", "acme", "hit", `{"bucket":"b","limit":0}`)

	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	printed, out := io.Pipe()
	go func() {
		defer out.Close()
		run(&terminal{ctx, out, out}, []string{"query", "ghost", "items", `{"list":"a"}`, "--watch", "--url", d.URL, "--token", d.Token})
	}()
	lines := bufio.NewScanner(printed)
	expect := func(part string) {
		t.Helper()
		lines.Scan()
		require.Contains(t, lines.Text(), part)
	}
	expect("tenant ghost does not exist yet")
	d.cli("call", "ghost", "add", `{"list":"a","title":"first"}`)
	for lines.Scan() && !strings.Contains(lines.Text(), "first") {
	}
	require.NoError(t, d.Delete(ctx, "ghost"))
	expect("actord: the tenant was deleted")

	token, err := d.Mint(ctx, client.TokenRequest{Subject: "ann", Tenants: []string{"acme"}, Role: app.User, TTL: "1s"})
	require.NoError(t, err)
	d.fails("the token has expired\nPass a new token", "query", "acme", "items", `{"list":"a"}`, "--watch", "--token", token.Token)
}
