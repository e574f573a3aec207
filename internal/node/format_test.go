package node_test

import (
	"cmp"
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/enginetest"
	"github.com/actord/actord/internal/fixture"
	"github.com/actord/actord/internal/rig"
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
func undump(t *testing.T, w *World, name string) *os.File {
	dump, err := os.ReadFile(name)
	w.Check(err)
	path := filepath.Join(t.TempDir(), "dump.db")
	db, err := sql.Open("sqlite", path)
	w.Check(err)
	_, err = db.ExecContext(t.Context(), string(dump))
	w.Check(err)
	var tables string
	w.Check(db.QueryRowContext(t.Context(), `SELECT group_concat(name, ' ') FROM sqlite_schema WHERE type = 'table'`).Scan(&tables))
	for table := range strings.FieldsSeq(tables) {
		var filled bool
		w.Check(db.QueryRowContext(t.Context(), `SELECT EXISTS (SELECT 1 FROM `+table+`)`).Scan(&filled))
		Equal(t, table+" has rows", filled, true)
	}
	w.Check(db.Close())
	file, err := os.Open(path)
	w.Check(err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestAFileOfFormat1OpensWithAllItsWork(t *testing.T) {
	w := formatWorld(t)
	other := w.In("other")
	other.Add("a", 1)
	_, err := w.Client.Restore(t.Context(), "acme", undump(t, w, "testdata/format1.sql"), false)
	w.Check(err)

	w.Totals(map[string]int64{"a": 1, "received": 1, "reacted": 1})
	Equal(t, "a large state", w.Cell("large"), fixture.Cell{Notes: map[string]uint64{strings.Repeat("é", 300): 1<<64 - 1}})
	Equal(t, "a key is remembered", w.Keyed("first").Add("a", 1).Replayed, true)
	_, err = w.Client.Run(t.Context(), wallet("withdraw", `{"amount":28}`))
	w.Check(err)
	Contains(t, w.HTTP("GET", "queries/total", "").Body, "42")
	Contains(t, w.HTTP("GET", "processes", "").Body, "running", "completed", "blocked")

	letters := w.Letters()
	Equal(t, "the letters", len(letters), 3)
	for _, letter := range letters {
		w.Retry(letter)
	}
	w.Advance(3 * time.Hour)
	w.Totals(map[string]int64{
		"a": 1, "timer": 1, "cron": 3, "delayed": 1, "retried": 1, "behind": 1, "letter": 1, "deadline": 1, "unblocked": 1, "operation": 1,
	})
	other.Totals(map[string]int64{"sent": 1})
	status := w.Status()
	Equal(t, "work is left", cmp.Or(status.Pending, status.Letters, status.Failing), 0)
	Equal(t, "ignored events", status.Ignored, 1)
}
