package node_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/sqlitewriter"
)

// lagging keeps files from following the journal by themselves.
func lagging(config *node.Config) {
	config.Journal.SaveTime, config.Journal.SegmentAge = time.Hour, time.Hour
}

// kill leaves the world stopped, on a copy of its folder as kill -9 would leave it.
func kill(t *testing.T, w *World) {
	t.Helper()
	w.Settle()
	dir := filepath.Join(t.TempDir(), "data")
	require.NoError(t, os.WriteFile(filepath.Join(w.Config.Dir, "journal", "reserve"), nil, 0o600)) // which is slow to copy
	require.NoError(t, os.CopyFS(dir, os.DirFS(w.Config.Dir)))
	w.Stop()
	w.Config.Dir = dir
}

func findings(t *testing.T, w *World) string {
	t.Helper()
	found, err := node.Check(t.Context(), w.Config.Dir, func(int, int) {})
	require.NoError(t, err)
	return fmt.Sprint(found)
}

// spoil changes one byte of a text in the journal.
func spoil(t *testing.T, w *World, text string) {
	t.Helper()
	segments, _ := filepath.Glob(filepath.Join(w.Config.Dir, "journal", "*.log"))
	require.Len(t, segments, 1)
	data, err := os.ReadFile(segments[0])
	require.NoError(t, err)
	data[bytes.LastIndex(data, []byte(text))] ^= 1
	require.NoError(t, os.WriteFile(segments[0], data, 0o600))
}

func TestDamageAfterACrashIsRepairedOrMakesOnlyItsTenantUnavailable(t *testing.T) {
	flipInLog := func(t *testing.T, w *World) {
		log, err := os.ReadFile(w.File() + "-wal")
		require.NoError(t, err)
		log[len(log)-100] ^= 1
		require.NoError(t, os.WriteFile(w.File()+"-wal", log, 0o600))
	}
	cut := func(t *testing.T, w *World) { require.NoError(t, os.Truncate(w.File(), 0)) }
	remove := func(t *testing.T, w *World) { require.NoError(t, sqlitewriter.Remove(w.File())) }
	flipInJournal := func(t *testing.T, w *World) { spoil(t, w, `{"n":4000}`) }
	for name, c := range map[string]struct {
		trimmed, saved bool
		harm           func(*testing.T, *World)
		fault          string
	}{
		"a young file is cut":                  {false, true, cut, ""},
		"a young file is lost":                 {false, false, remove, ""},
		"a file is cut":                        {true, true, cut, "commit"},
		"a file is lost":                       {true, false, remove, "it is missing"},
		"a file's log changes":                 {true, true, flipInLog, ""},
		"a record that the file has changes":   {true, true, flipInJournal, ""},
		"a record that the file lacks changes": {true, false, flipInJournal, "a record in the journal is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t, lagging)
			other := w.In("other")
			w.Add("a", 1)
			if other.Add("a", 5); c.trimmed {
				require.NoError(t, w.Node.Folder.Flush())
			}
			other.Add("a", 5)
			w.Add("b", 1)
			if w.Add("a", 4000); c.saved {
				w.Backup()
			}
			kill(t, w)
			c.harm(t, w)
			found := findings(t, w)
			w.Start()
			other.Totals(map[string]int64{"a": 10})
			if c.fault == "" {
				w.Totals(map[string]int64{"a": 4001})
				assert.Equal(t, "[]", found)
				return
			}
			assert.Contains(t, found, "acme.db")
			for range 3 {
				_, err := w.Try("a", "add", N(1))
				Fails(t, err, app.Unavailable, "is damaged")
				w.Restart()
			}
			assert.Contains(t, findings(t, w), "acme.db", "the fault outlasts the journal's records")
			require.NoError(t, w.Client.Delete(t.Context(), w.Tenant))
			require.EqualValues(t, 1, w.Add("a", 1).Version)
		})
	}
}

func TestAFileThatWasPutBackByHandIsNotServed(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	w.Stop()
	older, err := os.ReadFile(w.File())
	require.NoError(t, err)
	w.Start()
	restore := w.Backup()
	w.Add("a", 1)
	w.Stop()
	require.NoError(t, os.WriteFile(w.File(), older, 0o600))
	w.Start()
	_, err = w.Try("a", "add", N(1))
	Fails(t, err, app.Unavailable, "that were acknowledged")
	restore()
	w.Totals(map[string]int64{"a": 1})
}

func TestALostJournalKeepsTheNodeFromStartingUntilThatIsAccepted(t *testing.T) {
	w := New(t, lagging)
	w.Add("a", 1)
	require.NoError(t, w.Node.Folder.Flush())
	w.Add("a", 2)
	kill(t, w)
	require.NoError(t, os.RemoveAll(filepath.Join(w.Config.Dir, "journal")))
	assert.Contains(t, findings(t, w), "acknowledged writes may be lost")
	_, err := node.Open(t.Context(), w.Config)
	require.ErrorContains(t, err, "--accept-journal-loss")

	w.Config.Journal.AcceptLoss = true
	w.Start()
	w.Add("a", 4)
	w.Config.Journal.AcceptLoss = false
	w.Restart()
	w.Totals(map[string]int64{"a": 5})
}

func TestALostDatabaseKeepsTheNodeFromStartingUntilThatIsAccepted(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	_, err := w.Client.Schedule(t.Context(), w.Request("a", "add", N(2)), client.When{Delay: time.Hour})
	require.NoError(t, err)
	w.Stop()
	require.NoError(t, os.Remove(filepath.Join(w.Config.Dir, "node.db")))
	for range 2 {
		_, err := node.Open(t.Context(), w.Config)
		require.ErrorContains(t, err, "has tenants but no node.db")
	}

	w.Config.Journal.AcceptLoss = true
	w.Start()
	w.Advance(time.Hour)
	w.Totals(map[string]int64{"a": 3})
}

func TestAStoppedNodeLeavesWholeFilesAlsoOfTenantsThatSleptSinceACrash(t *testing.T) {
	w := New(t, lagging)
	w.Add("a", 1)
	kill(t, w)
	n, err := node.Open(t.Context(), w.Config)
	require.NoError(t, err)
	n.Close(t.Context())
	left, _ := filepath.Glob(filepath.Join(w.Config.Dir, "*", "*[gl]"))
	assert.Empty(t, left, "segments and logs")
	file := sqlitewriter.OpenReader(w.File())
	defer file.Close()
	assert.EqualValues(t, 1, file.Read(`SELECT count(*) FROM events`).Scalar())
}

func TestALiveFileFollowsTheJournalByItself(t *testing.T) {
	w := New(t, func(config *node.Config) { config.Journal.SaveTime = 10 * time.Millisecond })
	w.Add("a", 1)
	require.Eventually(t, func() bool {
		file := sqlitewriter.OpenReader(w.File())
		defer file.Close()
		return file.Read(`SELECT count(*) FROM events`).Scalar() == 1
	}, Patience, Tick)
}

func TestATimerThatOnlyTheJournalHasRunsAfterACrashWithNoRequest(t *testing.T) {
	w := New(t, lagging)
	require.Equal(t, 202, w.HTTP("POST", "aggregates/cell/a/add?delay=1m", N(7)).Status)
	kill(t, w)
	// A loss of power may take the wake index's last changes.
	db, err := sqlitewriter.Open(filepath.Join(w.Config.Dir, "node.db"), node.Format)
	require.NoError(t, err)
	require.NotZero(t, db.Write(`DELETE FROM wake`).Run())
	require.NoError(t, db.Close())
	w.Start()
	w.Advance(time.Minute)
	w.Stop()
	file := sqlitewriter.OpenReader(w.File())
	defer file.Close()
	assert.EqualValues(t, 1, file.Read(`SELECT count(*) FROM events WHERE payload = '{"n":7}'`).Scalar())
}

func TestADeleteLeavesNothingOfItsTenantInTheJournal(t *testing.T) {
	const secret = "987654321987"
	w := New(t, lagging)
	w.In("other").Add("a", 1)
	w.Run("a", "add", `{"n":`+secret+`}`)
	holders := func() (paths []string) {
		require.NoError(t, filepath.WalkDir(w.Config.Dir, func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) {
				paths = append(paths, path)
			}
			return err
		}))
		return paths
	}
	require.NotEmpty(t, holders())
	require.NoError(t, w.Client.Delete(t.Context(), w.Tenant))
	assert.Empty(t, holders())
	kill(t, w)
	w.Start()
	tenants, err := client.Collect(w.Client.Tenants(t.Context()))
	require.NoError(t, err)
	assert.Len(t, tenants, 1)
}

func TestDamageToTheNodesOwnDataUndoesNoDeployAndRunsNoOtherCode(t *testing.T) {
	w := New(t, lagging)
	_, err := w.Client.Deploy(t.Context(), rig.File(t, Path("examples/bank")), client.DeployOptions{})
	require.NoError(t, err)
	kill(t, w)
	path := filepath.Join(w.Config.Dir, "node.db")
	require.NoError(t, os.Truncate(path+"-wal", 0))
	w.Start()
	modules, err := w.Client.Modules(t.Context())
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(modules), "bank")
	w.Stop()

	file, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(file, []byte("InsufficientFunds"), []byte("HnsufficientFunds")), 0o600))
	assert.Contains(t, findings(t, w), "is damaged")
	_, err = node.Open(t.Context(), w.Config)
	assert.ErrorContains(t, err, "is damaged")
}

func TestATombstoneThatIsEmptiedStillEndsTokensAndOneThatIsDamagedIsFound(t *testing.T) {
	w := New(t)
	old := w.As("billing")
	old.Add("a", 1)
	require.NoError(t, w.Client.Delete(t.Context(), w.Tenant))
	w.Stop()
	path := filepath.Join(w.Config.Dir, "tenants", "acme.deleted")
	require.NoError(t, os.WriteFile(path, []byte("{"), 0o600))
	assert.Contains(t, findings(t, w), "acme.deleted is damaged")
	require.NoError(t, os.Truncate(path, 0))
	require.NoError(t, os.Chtimes(path, time.Time{}, rig.Epoch.Add(time.Second)))
	w.Start()
	_, err := old.Try("a", "add", N(1))
	Fails(t, err, app.Unauthorized, "was deleted")
}
