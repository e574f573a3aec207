package cluster

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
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
		require.LessOrEqual(t, first.Format, logFormat)
		require.Equal(t, first, second)
	})
}

func FuzzTurnOfFormat1(f *testing.F) {
	body, err := os.ReadFile("testdata/format1-turn.bin")
	require.NoError(f, err)
	f.Add(body)
	f.Add([]byte("\xff\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if size, _ := s2.DecodedLen(body); size <= 1<<20 || size > maxCommitBytes { // more is too slow to allocate each time
			_ = replay(t, 1, body)
		}
	})
}

// replay applies a turn to a new file.
func replay(t *testing.T, format int, body []byte) error {
	t.Helper()
	db, err := store.Create(filepath.Join(t.TempDir(), "t.db"))
	require.NoError(t, err)
	defer db.Abandon()
	return applyCommit(db, body, &record{Format: format, sequence: 1, Tag: 1})
}

func TestATurnThatCannotBeAppliedWholeCrashesNoNodeAndSetsNoFileAside(t *testing.T) {
	for _, batch := range []*store.Batch{
		nil, {Done: []*store.Task{nil}}, {Tasks: []*store.Task{nil}}, {Instances: []*store.Instance{nil}}, {Letters: []*store.Letter{nil}},
	} {
		plain, err := cbor.Marshal([]*store.Batch{batch})
		require.NoError(t, err)
		require.ErrorContains(t, replay(t, 1, snappy.Encode(nil, plain)), "is null", "%+v", batch)
	}
	err := replay(t, logFormat, []byte{99})
	require.ErrorContains(t, err, "upgrade actord")
	require.Equal(t, app.Unavailable, app.CodeOf(err), "without a code, the tenant's file would be set aside")
}
