package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
)

// The files testdata/format1-* are what commit 0800c19 makes of these two values
// for its log. They never change.

// wholeTurn sets every field of format 1, each to a value of its own.
func wholeTurn() []*store.Batch {
	work := func(of string, position int64) store.Work {
		return store.Work{Kind: of + " kind", Handler: of + " handler", Lane: of + " lane", Position: position, Detail: []byte(of + " detail"), Salt: of + " salt"}
	}
	task := func(of string, n int64) *store.Task {
		return &store.Task{
			Work: work(of, n), ID: n + 1, State: store.Parked, Queue: of + " queue", At: n + 2, Due: n + 3, Name: of + " name",
			Holder: n + 4, Claim: n + 5, Attempts: n + 6, Losses: n + 7, Conflicts: n + 8, Error: of + " error, not UTF-8: \xff",
		}
	}
	return []*store.Batch{{
		Events: []app.Event{{
			Fact: app.Fact{Type: "type", SchemaVersion: 11, Payload: []byte("payload")},
			Cause: app.Cause{
				Caller:        app.Caller{Role: app.User, Subject: "subject", Tenant: "tenant", Claims: "claims"},
				CorrelationID: "correlation", CausationID: "causation", Depth: 12, Trace: "trace",
			},
			ID: "event", Position: 13, Aggregate: "aggregate", AggregateID: "aggregate id", Version: 14, Time: 15, Lineage: "lineage",
		}},
		Once:      []store.Record{{ID: store.ID{1, 15: 2}, Digest: store.ID{3, 15: 4}, Stored: 21, Expires: 22, Reply: []byte("reply")}},
		Receipts:  []store.Record{{ID: store.ID{5, 15: 6}, Digest: store.ID{7, 15: 8}, Stored: 23, Expires: store.Never, Reply: []byte("refusal")}},
		Done:      []*store.Task{task("done", 30)},
		Tasks:     []*store.Task{task("task", 40)},
		Instances: []*store.Instance{{Process: "process", ID: "instance", Status: "running", Letter: "its letter", Detail: []byte("progress"), State: []byte("state")}},
		Letters: []*store.Letter{{
			Work: work("letter", 50), ID: "letter", Status: "open", Intent: "pin", Time: 51, Attempts: 52, Parked: 53, Error: "error", Stack: "stack",
		}},
		Departures: []store.Departure{{CorrelationID: "chain", Tenant: "other"}},
		Marks:      []store.Mark{{Name: "mark", Value: -61}},
		Clock:      62,
	}}
}

// wholeRecord sets every field of a header of format 1.
func wholeRecord() record {
	return record{
		Format: 1, Tag: 1<<62 + 1, After: 3, Part: 4, More: true, Owner: "owner", Revision: 5, Position: 6, Bytes: 7,
		Snapshot: "snapshot", Base: 8, ReplayCost: 9, Joined: 10, Deleted: true,
	}
}

func golden(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func TestEveryFieldOfATurnOfFormat1ComesBack(t *testing.T) {
	batches, err := decodeBatches(1, golden(t, "format1-turn.bin"))
	require.NoError(t, err)
	assert.Equal(t, wholeTurn(), batches)
}

func TestEveryFieldOfAHeaderOfFormat1ComesBack(t *testing.T) {
	r, err := parseRecord(string(golden(t, "format1-header.json")))
	require.NoError(t, err)
	assert.Equal(t, wholeRecord(), r)
}

func TestAHeaderOfALaterReleaseIsRefused(t *testing.T) {
	for _, header := range []string{`{"format":2,"later":1}`, `{"format":3}`} {
		_, err := parseRecord(header)
		assert.ErrorContains(t, err, "upgrade actord", header)
	}
}
