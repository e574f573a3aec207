package store

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/testkit/slow"
)

// subject is a Store that can be closed, or lose what it had not committed.
type subject struct {
	*Store
	t    *testing.T
	path string
}

func newSubject(t *testing.T) *subject {
	t.Helper()
	s := &subject{t: t, path: filepath.Join(t.TempDir(), "t.db")}
	var err error
	s.Store, err = Create(s.path)
	require.NoError(t, err)
	t.Cleanup(func() { s.Abandon() })
	return s
}

func (s *subject) open() {
	var err error
	s.Store, err = Open(s.path)
	require.NoError(s.t, err)
}

func (s *subject) commit(now int64) (untidy bool) {
	untidy = s.Tidy(now)
	require.NoError(s.t, s.Save())
	return untidy
}

func (s *subject) reopen(cleanly bool) {
	if cleanly {
		require.NoError(s.t, s.Close())
	} else {
		s.Tidy(0)
		s.Abandon()
	}
	s.open()
}

func (s *subject) rows(table string) int64 {
	return s.db.Read(`SELECT count(*) FROM actord_` + table).Scalar()
}

func idOf(n int) (id ID) {
	random := rand.NewPCG(uint64(n), 1)
	binary.BigEndian.PutUint64(id[:], random.Uint64())
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	if n%100 == 1 {
		twin := idOf(n - 1)
		copy(id[:8], twin[:]) // the index cannot tell these two apart
	}
	return id
}

const minute = int64(time.Minute / time.Microsecond)

func TestEveryRecordIsFoundForItsWholeWindowThroughMergesAndCrashes(t *testing.T) {
	slow.Test(t)
	for seed := range uint64(2) {
		s, random := newSubject(t), rand.New(rand.NewPCG(seed, 0))
		var expiries []int64
		var now int64
		for range 250 {
			var batch Batch
			for range []int{1, 150, 300}[random.IntN(3)] {
				window := []int64{10, 24 * 60, 24 * 60, 72 * 60}[random.IntN(4)] * minute
				batch.Once = append(batch.Once, Record{ID: idOf(len(expiries)), Stored: now, Expires: now + window, Reply: fmt.Append(nil, len(expiries))})
				expiries = append(expiries, now+window)
			}
			s.apply(&batch)
			s.commit(now)
			if now += random.Int64N(25) * minute; random.IntN(3) == 0 {
				s.reopen(random.IntN(4) > 0)
			}
			for range 50 {
				n := random.IntN(len(expiries) + 20)
				record := s.Once.Find(idOf(n), now)
				if n < len(expiries) && expiries[n] >= now {
					require.NotNil(t, record, "seed %d: record %d", seed, n)
					require.Equal(t, fmt.Sprint(n), string(record.Reply), "seed %d", seed)
				} else {
					require.Nil(t, record, "seed %d: record %d", seed, n)
				}
			}
		}
		assert.LessOrEqual(t, len(s.Once.runs), 30, "seed %d", seed)
		for s.commit(now + 100*60*minute) {
			continue
		}
		assert.Zero(t, s.rows("once")+s.rows("key_pages")+s.rows("key_runs"), "seed %d", seed)
	}
}

func TestExpiryAndMergingGoInShortSlices(t *testing.T) {
	s := newSubject(t)
	const records = mergeWidth * tailRows
	for n := 0; n < records; {
		var batch Batch
		for ; len(batch.Once) < tailRows; n++ {
			batch.Once = append(batch.Once, Record{ID: idOf(n), Expires: minute})
		}
		s.apply(&batch)
		s.commit(0)
	}
	turns := 0
	for ; s.commit(0); turns++ {
		require.NotNil(t, s.Once.Find(idOf(turns*997), 0), "a record was lost in slice %d of the merge", turns)
	}
	require.Len(t, s.Once.runs, 1)
	require.Empty(t, s.Once.tail)
	require.GreaterOrEqual(t, turns, records/sliceEntries)
	s.commit(10 * minute)
	require.Equal(t, int64(records-sweepRows), s.rows("once"))
}

func TestReceiptsAreKeptForGood(t *testing.T) {
	s := newSubject(t)
	s.apply(&Batch{Receipts: []Record{{ID: idOf(0), Expires: Never}}})
	s.commit(Never - 1)
	s.reopen(true)
	require.NotNil(t, s.Receipts.Find(idOf(0), Never-1), "the receipt is gone")
	require.Nil(t, s.Once.Find(idOf(0), 0), "the receipt is in the wrong ledger")
}

func TestStreamsAgreeWithTheLogThroughIndexingEvictionAndCrashes(t *testing.T) {
	slow.Test(t)
	s, random := newSubject(t), rand.New(rand.NewPCG(1, 0))
	positions := map[Key][]int64{}
	stateAt := func(position int64) []byte {
		return []byte(fmt.Sprint(position, strings.Repeat(" ", []int{0, 0, 0, 0, 0, 0, 600, 30_000}[position%8])))
	}
	pick := func() Key { return Key{"a", fmt.Sprint(random.IntN(12_000))} }
	for turn := range 150 {
		for range 300 {
			key, position := pick(), s.Position()+1
			positions[key] = append(positions[key], position)
			s.apply(&Batch{Events: []app.Event{{Aggregate: key.Aggregate, AggregateID: key.ID, Position: position, Version: int64(len(positions[key]))}}})
			s.SetSnapshot(key, Snapshot{position, "code", stateAt(position)})
		}
		if s.commit(0); turn%40 == 19 {
			s.reopen(turn > 100)
		}
		for range 100 {
			key := pick()
			stream := s.Stream(key)
			var chain []int64
			for at := stream.Head; at > 0; at = s.Previous(at) {
				chain = slices.Insert(chain, 0, at)
			}
			snapshot := stream.Snapshot
			valid := snapshot.Position == 0 || slices.Contains(chain, snapshot.Position) && slices.Equal(snapshot.State, stateAt(snapshot.Position))
			require.Equal(t, positions[key], chain, "turn %d: %v", turn, key)
			require.Equal(t, int64(len(chain)), stream.Version, "turn %d: %v", turn, key)
			require.True(t, valid, "turn %d: the snapshot of %v", turn, key)
		}
		require.LessOrEqual(t, s.Position()-s.streams.indexed, int64(2*tailRows), "turn %d", turn)
		require.LessOrEqual(t, s.streams.weight, 2*cacheBytes, "turn %d", turn)
	}
}

func TestAnEventThatLeavesAGapIsRefused(t *testing.T) {
	for _, event := range []app.Event{{Position: 2, Version: 1}, {Position: 1, Version: 2}, {Position: 1, Version: 1, Time: -1}} {
		s := newSubject(t)
		s.apply(&Batch{Events: []app.Event{event}})
		require.Error(t, s.Save(), "%+v was stored", event)
	}
}
