package cluster

import (
	"encoding/json/v2"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/store"
)

func FuzzRecordHeader(f *testing.F) {
	f.Add(`{"format":1,"tag":3,"after":1,"part":1,"more":true,"owner":"a","revision":2,"position":9,"bytes":4096,"snapshot":"s","base":7,"debt":1,"gone":true}`)
	f.Add(`{"format":2}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, header string) {
		first, err := parseRecord(header)
		if err != nil {
			return
		}
		written, _ := json.Marshal(first)
		second, err := parseRecord(string(written))
		require.NoError(t, err)
		require.Equal(t, logFormat, first.Format)
		require.Equal(t, first, second)
	})
}

// sampleTurn has every kind of write, and fits an empty file.
func sampleTurn() []*store.Batch {
	work := store.Work{Kind: "policy", Handler: "p", Lane: "l", Position: 1, Detail: []byte("{}")}
	return []*store.Batch{{
		Events: []app.Event{{Position: 1, Version: 1, ID: "e", Aggregate: "cell", AggregateID: "a", Type: "Added", Payload: []byte("{}")}},
		Once:   []store.Record{{}}, Receipts: []store.Record{{}},
		Tasks: []*store.Task{{Work: work, Queue: "q"}, {Work: work, Queue: "q", Name: "n"}},
	}, {
		Done: []*store.Task{{Work: work, ID: 1}}, Tasks: []*store.Task{{Work: work, ID: 2, State: store.Claimed}},
		Instances: []*store.Instance{{Process: "f", ID: "i", Status: "running"}},
		Letters:   []*store.Letter{{ID: "l", Status: "open", Work: work}},
		Marks:     []store.Mark{{Name: "m", Value: 1}}, Clock: 5,
	}}
}

func FuzzCompressedTurn(f *testing.F) {
	body, _ := encodeBatches(sampleTurn())
	f.Add(body)
	f.Add(body[:len(body)/2])
	f.Add([]byte("\xff\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if size, _ := s2.DecodedLen(body); 1<<20 < size && size <= maxTurnBytes {
			return // allowed, but too slow to allocate each time
		}
		batches, err := decodeBatches(body)
		if err != nil {
			return
		}
		written, _ := encodeBatches(batches)
		again, err := decodeBatches(written)
		require.NoError(t, err)
		require.Equal(t, batches, again)
	})
}

// replayInto applies a turn to the file at path as a replay does, but commits nothing.
func replayInto(t *testing.T, path string, body []byte) error {
	t.Helper()
	db, err := store.Open(path)
	require.NoError(t, err)
	defer db.Close()
	require.Zero(t, db.Position(), "an earlier turn has left events")
	if err := applyTurn(db, body, &record{sequence: 1, Tag: 1}); err != nil {
		return err
	}
	db.Tidy(0)
	return db.Err()
}

// FuzzAppliedTurn changes a turn before its compression, which few changes would survive.
func FuzzAppliedTurn(f *testing.F) {
	plain, _ := encoding.Marshal(sampleTurn())
	f.Add(plain)
	path := filepath.Join(f.TempDir(), "t.db")
	f.Fuzz(func(t *testing.T, turn []byte) {
		if err := replayInto(t, path, s2.Encode(nil, turn)); string(turn) == string(plain) {
			require.NoError(t, err)
		}
	})
}
