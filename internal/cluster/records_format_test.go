package cluster

import (
	"bytes"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/store"
)

// The files testdata/format1-* are what commit 0800c19 makes of these two values
// with encodeBatches and json.Marshal. They never change.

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
			Work: work("letter", 50), ID: "letter", Status: "open", Pin: "pin", Time: 51, Attempts: 52, Parked: 53, Error: "error", Stack: "stack",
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
		Snapshot: "snapshot", Base: 8, Debt: 9, Joined: 10, Gone: true,
	}
}

func golden(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return data
}

func uncompressed(t *testing.T, body []byte) []byte {
	t.Helper()
	plain, err := s2.Decode(nil, body)
	require.NoError(t, err)
	return plain
}

func TestEveryFieldOfATurnOfFormat1ComesBack(t *testing.T) {
	batches, err := decodeBatches(golden(t, "format1-turn.bin"))
	require.NoError(t, err)
	assert.Equal(t, wholeTurn(), batches)
}

func TestEveryFieldOfAHeaderOfFormat1ComesBack(t *testing.T) {
	r, err := parseRecord(string(golden(t, "format1-header.json")))
	require.NoError(t, err)
	assert.Equal(t, wholeRecord(), r)
}

// Nodes are upgraded one at a time, and the others must read what the first one writes.
func TestWhatFormat1CanSayIsWrittenInIt(t *testing.T) {
	body, err := encodeBatches(wholeTurn())
	require.NoError(t, err)
	assert.Equal(t, uncompressed(t, golden(t, "format1-turn.bin")), uncompressed(t, body))

	header, err := json.Marshal(wholeRecord())
	require.NoError(t, err)
	assert.Equal(t, string(golden(t, "format1-header.json")), string(header))
}

// fill sets all that a value holds, and requires a stored name of each field on the way.
func fill(t *testing.T, value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		for field, part := range value.Fields() {
			if !field.Anonymous {
				assert.Regexp(t, `^\w`, field.Tag.Get("cbor"), "%s.%s needs a cbor tag, or renaming it would change the log", value.Type(), field.Name)
			}
			fill(t, part)
		}
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(t, value.Index(0))
	case reflect.Array:
		fill(t, value.Index(0))
	case reflect.String:
		value.SetString("text")
	case reflect.Bool:
		value.SetBool(true)
	default:
		value.Set(reflect.ValueOf(1).Convert(value.Type()))
	}
}

// This also covers the fields that are added after format 1.
func TestEveryFieldOfABatchHasAStoredNameAndSurvivesTheLog(t *testing.T) {
	var batches []*store.Batch
	fill(t, reflect.ValueOf(&batches).Elem())
	body, err := encodeBatches(batches)
	require.NoError(t, err)
	again, err := decodeBatches(body)
	require.NoError(t, err)
	assert.Equal(t, batches, again)
}

func TestAnUnknownFieldIsRefusedAndNotDropped(t *testing.T) {
	plain, path := uncompressed(t, golden(t, "format1-turn.bin")), filepath.Join(t.TempDir(), "t.db")
	for known, unknown := range map[string]string{"Departures": "Departurez", "Lineage": "lineage", "Losses": "Lossez", "claims": "claimz"} {
		changed := bytes.Replace(plain, []byte(known), []byte(unknown), 1)
		err := replayInto(t, path, s2.Encode(nil, changed))
		assert.ErrorContains(t, err, "upgrade actord", unknown)
		assert.Equal(t, app.Unavailable, app.CodeOf(err), "without a code, the tenant's file would be set aside")
	}
	for _, header := range []string{`{"format":1,"later":1}`, `{"format":2,"later":1}`, `{"format":2}`} {
		_, err := parseRecord(header)
		assert.ErrorContains(t, err, "upgrade actord", header)
	}
}
