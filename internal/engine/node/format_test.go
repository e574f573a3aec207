package node_test

import (
	"cmp"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/rig"
)

func formatWorld(t *testing.T) *World {
	w := New(t)
	w.Deploy(rig.WASM(t, Path("examples/bank")), rig.WASM(t, Path("examples/ledger")))
	return w
}

func wallet(command, payload string) client.Request {
	return client.Request{Tenant: "acme", Aggregate: "wallet", ID: "alice", Name: command, Payload: []byte(payload)}
}

// undump makes a file of a dump in which no table is empty.
func undump(t *testing.T, name string) *os.File {
	dump, err := os.ReadFile(name)
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "dump.db")
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), string(dump))
	require.NoError(t, err)
	var tables string
	require.NoError(t, db.QueryRowContext(t.Context(), `SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		var filled bool
		require.NoError(t, db.QueryRowContext(t.Context(), `SELECT EXISTS (SELECT 1 FROM `+table+`)`).Scan(&filled))
		require.True(t, filled, table+" has rows")
	}
	require.NoError(t, db.Close())
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestAFileOfFormat1OpensWithAllItsWork(t *testing.T) {
	w := formatWorld(t)
	other := w.In("other")
	other.Add("a", 1)
	_, err := w.Client.Restore(t.Context(), "acme", undump(t, "testdata/format1.sql"), false)
	require.NoError(t, err)

	w.Totals(map[string]int64{"a": 1, "received": 1, "reacted": 1})
	require.Equal(t, fixture.Cell{Notes: map[string]uint64{strings.Repeat("é", 300): 1<<64 - 1}}, w.Cell("large"), "a large state")
	require.True(t, w.Keyed("first").Add("a", 1).Replayed, "a key is remembered")
	_, err = w.Client.Run(t.Context(), wallet("withdraw", `{"amount":28}`))
	require.NoError(t, err)
	require.Contains(t, w.HTTP("GET", "queries/total", "").Body, "42")
	body := w.HTTP("GET", "processes", "").Body
	require.Contains(t, body, "running")
	require.Contains(t, body, "completed")
	require.Contains(t, body, "blocked")

	letters := w.Letters()
	require.Len(t, letters, 3, "the letters")
	for _, letter := range letters {
		w.Retry(letter)
	}
	w.Advance(3 * time.Hour)
	w.Totals(map[string]int64{
		"a": 1, "timer": 1, "cron": 3, "delayed": 1, "retried": 1, "behind": 1, "letter": 1, "deadline": 1, "unblocked": 1, "operation": 1,
	})
	other.Totals(map[string]int64{"sent": 1})
	status := w.Status()
	require.Zero(t, cmp.Or(status.Pending, status.Letters, status.Failing), "work is left")
	require.Equal(t, int64(1), status.Ignored, "ignored events")
}
