package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/storage/journal"
	"github.com/actord/actord/internal/testkit/simulation/disk"
)

// register is in memory, and so outlasts every crash of a test.
type register struct {
	mu     sync.Mutex
	extent journal.Extent
	heads  map[string]journal.Head
}

func (r *register) Extent() (journal.Extent, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.extent, nil
}

func (r *register) Extend(last int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.extent.Last = last
	return nil
}

func (r *register) Trim(first int64, heads map[string]journal.Head) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.extent.First = first
	maps.Copy(r.heads, heads)
	return nil
}

func (r *register) Head(tenant string) (journal.Head, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.heads[tenant], nil
}

func (r *register) Tenants() ([]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.heads)), nil
}

func newConfig(t *testing.T) journal.Config {
	return journal.Config{
		Dir: t.TempDir(), Register: &register{extent: journal.Extent{First: 1, Salt: 0x5a175a175a175a17}, heads: map[string]journal.Head{}},
		SegmentBytes: 1 << 20, SegmentAge: time.Hour, Log: slog.New(slog.DiscardHandler),
	}
}

func open(t *testing.T, config journal.Config) *journal.Journal {
	t.Helper()
	j, err := journal.Open(config)
	require.NoError(t, err)
	t.Cleanup(j.Abandon)
	return j
}

func commit(tenant string, sequence int64, body string) journal.Record {
	return journal.Record{Tenant: tenant, Kind: journal.Commit, History: 7, Sequence: sequence, Body: []byte(body)}
}

// read gives a tenant's bodies, and "!" for each that is damaged.
func read(t *testing.T, j *journal.Journal, tenant string) (bodies []string) {
	t.Helper()
	for record, err := range j.Records(tenant, 0) {
		if errors.Is(err, journal.ErrDamaged) {
			record.Body, err = []byte("!"), nil
		}
		require.NoError(t, err)
		bodies = append(bodies, string(record.Body))
	}
	return bodies
}

func segments(t *testing.T, config journal.Config) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(config.Dir, "*.log"))
	require.NoError(t, err)
	return paths
}

// crashed returns a journal as kill -9 leaves it, with its one segment and how much of that is written.
func crashed(t *testing.T) (config journal.Config, path string, sound []byte, written int) {
	config = newConfig(t)
	j := open(t, config)
	for _, r := range []journal.Record{commit("a", 1, "a1"), commit("b", 1, "b1"), commit("a", 2, "a2"), commit("c", 1, "c1")} {
		require.NoError(t, j.Append(r))
	}
	j.Abandon()
	path = segments(t, config)[0]
	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	return config, path, sound, len(bytes.TrimRight(sound, "\x00"))
}

func TestAChangedByteIsHarmlessOrShowsInItsOwnRecord(t *testing.T) {
	config, path, sound, written := crashed(t)
	hits := 0
	for at := range written + 40 {
		damaged := bytes.Clone(sound[:written+200])
		damaged[at] ^= 0x10
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		j, err := journal.Inspect(config)
		require.NoError(t, err, "byte %d", at)
		got := slices.Concat(read(t, j, "a"), read(t, j, "b"), read(t, j, "c"))
		want := []string{"a1", "a2", "b1", "c1"}
		if i := slices.Index(got, "!"); i >= 0 {
			want[i] = "!"
			hits++
		}
		require.Equal(t, want, got, "byte %d", at)
	}
	assert.Equal(t, 8, hits, "one for each byte of a body")
}

func TestRecordsThatAreGoneKeepTheJournalFromOpening(t *testing.T) {
	config, path, sound, written := crashed(t)
	for size := range written {
		require.NoError(t, os.WriteFile(path, sound[:size], 0o600))
		_, err := journal.Open(config)
		require.ErrorIs(t, err, journal.ErrLoss, "cut to %d bytes", size)
	}
	// The last frame is whole without the second copy of its label, so this stops short of that.
	for size := range bytes.Index(sound, []byte("c1")) + 2 {
		require.NoError(t, os.WriteFile(path, slices.Concat(sound[:size], make([]byte, len(sound)-size)), 0o600))
		_, err := journal.Open(config)
		require.ErrorIs(t, err, journal.ErrLoss, "zeros from byte %d on", size)
	}
	wiped := bytes.Clone(sound)
	clear(wiped[:written/2])
	require.NoError(t, os.WriteFile(path, wiped, 0o600))
	_, err := journal.Open(config)
	require.ErrorContains(t, err, "are damaged")

	other := config
	other.Register = &register{extent: journal.Extent{First: 1, Salt: 1}}
	_, err = journal.Open(other)
	require.ErrorContains(t, err, "does not know")

	accepting := config
	accepting.AcceptLoss = true
	j := open(t, accepting)
	require.Equal(t, []string{"c1"}, read(t, j, "c"))
	require.NoError(t, j.Close(func(string) error { return nil }))
	require.Equal(t, []string{"c1"}, read(t, open(t, config), "c"), "the next start needs no flag")

	require.NoError(t, os.Remove(segments(t, config)[0]))
	_, err = journal.Open(config)
	require.ErrorContains(t, err, "is missing")
}

func TestWhatWasAcknowledgedOrShownOutlastsEveryFault(t *testing.T) {
	for seed := range uint64(150) {
		config := newConfig(t)
		config.SegmentBytes = 3000
		storage, err := disk.Mount(config.Dir, seed)
		require.NoError(t, err)
		var known []string
		for round := range 4 {
			j := open(t, config)
			found := read(t, j, "a")
			require.GreaterOrEqual(t, len(found), len(known), "seed %d", seed)
			require.True(t, slices.Equal(known, found[:len(known)]), "seed %d: %q became %q", seed, known, found)
			require.LessOrEqual(t, len(found), len(known)+1, "seed %d", seed)
			known = found

			step := int(seed) + round
			storage.Arm(disk.Fault{Trouble: disk.Errors, On: []disk.Calls{disk.Syncs, disk.All}[step%2], After: step % 7, Lasts: 1 + step%3})
			storage.Arm(disk.Fault{Trouble: disk.Halt, On: disk.All, After: step * 7 % 23})
			for n := 0; !storage.Halted(); n++ {
				body := fmt.Sprint(round, n, strings.Repeat("x", n*300%1100))
				if j.Append(commit("a", int64(len(known)+1), body)) == nil {
					known = append(known, body)
				}
			}
			j.Abandon()
			require.NoError(t, []func() error{storage.Resume, storage.LosePower}[(seed>>round)&1]())
		}
		storage.Unmount()
	}
}

func TestATenantThatCannotBeFlushedDoesNotKeepTheJournalLong(t *testing.T) {
	config := newConfig(t)
	j := open(t, config)
	j.Start(func(tenant string) error {
		if tenant == "stuck" {
			return errors.New("its file is out of order")
		}
		last, err := j.Last(tenant)
		j.Synced(tenant, last.Place)
		return err
	})
	for n := range int64(3) {
		require.NoError(t, j.Append(commit("stuck", n+1, fmt.Sprint(n))))
		require.NoError(t, j.Append(commit("busy", n+1, "a secret")))
		require.NoError(t, j.Trim())
	}
	j.Abandon()
	require.Len(t, segments(t, config), 1)
	left, err := os.ReadFile(segments(t, config)[0])
	require.NoError(t, err)
	assert.NotContains(t, string(left), "a secret")

	j = open(t, config)
	assert.Equal(t, []string{"0", "1", "2"}, read(t, j, "stuck"))
	last, err := j.Last("busy")
	require.NoError(t, err)
	assert.EqualValues(t, 3, last.Sequence, "how far a tenant has come outlasts its records")
}

func TestThoseWhoAppendAtOnceAllFindTheirRecords(t *testing.T) {
	config := newConfig(t)
	config.SegmentBytes = 10_000
	j := open(t, config)
	var tenants sync.WaitGroup
	var want []string
	for n := range 20 {
		want = append(want, fmt.Sprint(n))
	}
	for i := range 50 {
		tenants.Go(func() {
			for n, body := range want {
				assert.NoError(t, j.Append(commit(fmt.Sprint("t", i), int64(n+1), body)))
			}
		})
	}
	tenants.Wait()
	j.Abandon()
	j = open(t, config)
	for i := range 50 {
		require.Equal(t, want, read(t, j, fmt.Sprint("t", i)))
	}
}
