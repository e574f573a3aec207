package node_test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sqlitewriter"
)

func TestAHoldHasOneMakerWhoLearnsOfALapseAndLeavesNoLetters(t *testing.T) {
	slow.Test(t)
	w := New(t)
	w.In("other").Add("a", 1)
	call := fixture.Step{Do: "call", Tenant: "other", ID: "a", Name: "add_once", Payload: `{"n":10}`}
	err := w.Client.Holding(t.Context(), func(ctx context.Context) error {
		Fails(t, w.Client.Holding(ctx, nil), app.Conflict, "another backup")
		require.Equal(t, 503, w.HTTP("POST", "operations/single_once", Steps(call), "Idempotency-Key", "k").Status, "the status of a held call")
		require.Empty(t, w.Letters())
		w.Restart()
		return nil
	})
	Fails(t, err, app.Conflict, "lapsed")
}

func TestATenantWakesWhileAnotherProgramReadsItsFile(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	reader := sqlitewriter.OpenReader(w.File())
	defer reader.Close()
	reader.Freeze()
	w.Add("a", 1)
	w.Restart()
	w.Add("a", 1)
	w.Totals(map[string]int64{"a": 3})
}

func TestAnAttemptFromBeforeARestoreStoresNothingOnAnotherHistory(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	w.In("twin").Add("a", 500)
	var backup bytes.Buffer
	require.NoError(t, w.Client.Backup(t.Context(), "twin", &backup))
	hang, failed := w.Provider.Hang("x"), make(chan error)
	go func() {
		_, err := w.Operate("single", Add("a", 1), Fetch("x"))
		failed <- err
	}()
	hang.Await(t, 1)
	_, err := w.Client.RestoreWith(t.Context(), "acme", &backup, client.RestoreOptions{Replace: true, Rename: true})
	require.NoError(t, err)
	hang.Release()
	Fails(t, <-failed, app.Conflict)
	w.Totals(map[string]int64{"a": 500})
}

func TestCheckFindsEachKindOfFault(t *testing.T) {
	w := New(t)
	for i := range 300 {
		w.Keyed(fmt.Sprint(i)).Add(fmt.Sprint("c", i%3), 1)
	}
	w.AddMany("long", 300)
	w.Stop()
	sound, err := os.ReadFile(w.File())
	require.NoError(t, err)
	for harm, fault := range map[string]string{
		`SELECT 1`: "",
		`DELETE FROM actord_events WHERE position = 100`:                                 "gap in the positions before position 101",
		`UPDATE actord_events SET version = 7 WHERE position = 100`:                      "100 does not continue its stream",
		`UPDATE actord_events SET payload = '{' WHERE position = 9`:                      "position 9 is not JSON",
		`UPDATE actord_streams SET version = 1 WHERE aggregate_id = 'c1'`:                "disagrees with the log about cell/c1",
		`UPDATE actord_milestones SET head = 3`:                                          "a milestone disagrees with the log about cell/long",
		`DELETE FROM actord_streams WHERE aggregate_id = 'c0'`:                           "lacks the event",
		`DELETE FROM actord_key_pages WHERE id = (SELECT min(id) FROM actord_key_pages)`: "of its 300 records",
	} {
		require.NoError(t, cmp.Or(sqlitewriter.Remove(w.File()), os.WriteFile(w.File(), sound, 0o600)))
		w.Alter(harm)
		findings, err := node.Check(t.Context(), w.Config.Dir, func(int, int) {})
		require.NoError(t, err)
		require.Len(t, findings, min(len(fault), 1), "faults after "+harm)
		require.Contains(t, fmt.Sprint(findings), fault)
	}
}

func TestAChainIsFoundFromEitherTenantAlsoOnceItIsIndexed(t *testing.T) {
	w := New(t)
	other := w.In("other")
	other.Add("a", 1)
	w.Script("s", Add("a", 1), fixture.Step{Do: "send", Tenant: "other", ID: "a", Name: "add_open", Payload: `{"n":10}`})
	w.Settle()
	for range 2 {
		for _, c := range [][2]string{{"acme", "2 [other]"}, {"other", "1 [acme]"}} {
			chain, err := w.Node.Inspector.Chain(c[0], w.Events()[0].ID, 100)
			require.NoError(t, err)
			require.Equal(t, c[1], fmt.Sprint(len(chain.Events), " ", chain.Tenants), "the chain in "+c[0])
			w.In(c[0]).AddMany("filler", 2500)
		}
	}
	require.Contains(t, w.HTTP("GET", "aggregates/cell?prefix=f", "").Body, `[{"id":"filler","version":5000}]`)
}
