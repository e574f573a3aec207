package sqlitewriter_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/sqlitewriter"
)

func format(steps ...string) *sqlitewriter.Format {
	files := fstest.MapFS{}
	for i, sql := range steps {
		files[fmt.Sprintf("schema/%03d.sql", i+1)] = &fstest.MapFile{Data: []byte(sql)}
	}
	return &sqlitewriter.Format{ApplicationID: 7, Migrations: files}
}

const table = `CREATE TABLE t (n INTEGER UNIQUE, data BLOB)`

func open(t *testing.T, path string, steps ...string) *sqlitewriter.Writer {
	t.Helper()
	w, err := sqlitewriter.Open(path, format(steps...))
	require.NoError(t, err)
	return w
}

func insert(w *sqlitewriter.Writer, n int64, data []byte) {
	w.Write(`INSERT OR ROLLBACK INTO t (n, data) VALUES (?, ?)`).Int(n).Blob(data).Run()
}

func count(w *sqlitewriter.Writer) int64 { return w.Read(`SELECT count(*) FROM t`).Scalar() }

func TestEveryCommitIsSynced(t *testing.T) {
	w := open(t, filepath.Join(t.TempDir(), "f"), table)
	defer w.Close()
	const full = 2
	require.Equal(t, int64(full), w.Read(`PRAGMA synchronous`).Scalar())
	require.Equal(t, int64(1), w.Read(`PRAGMA fullfsync`).Scalar())
}

func TestValuesOfAnySizeComeBack(t *testing.T) {
	w := open(t, filepath.Join(t.TempDir(), "f"), table)
	defer w.Close()
	for _, size := range []int64{0, 1, 511, 512, 513, 1 << 20} {
		data := bytes.Repeat([]byte{0, 'x', 0xff}, int(size))[:size]
		insert(w, size, data)
		rows := 0
		for row := range w.Read(`SELECT data, typeof(data) FROM t WHERE n = ?`).Int(size).Rows() {
			rows++
			assert.Equal(t, string(data), string(row.Bytes()), "%d bytes came back changed", size)
			assert.Equal(t, "blob", row.Text(), "%d bytes came back changed", size)
		}
		assert.Equal(t, 1, rows, "%d bytes", size)
	}
}

func TestNothingIsWrittenAfterAnErrorEndsTheTransaction(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	w := open(t, path, table)
	insert(w, 1, nil)
	insert(w, 1, nil)
	insert(w, 2, nil) // which SQLite would autocommit
	require.Error(t, w.Commit(), "the commit succeeded")
	w.Close()
	w = open(t, path, table)
	defer w.Close()
	require.Zero(t, count(w))
}

func TestAFullDiskIsToldApart(t *testing.T) {
	w := open(t, filepath.Join(t.TempDir(), "f"), table)
	defer w.Close()
	w.Read(`PRAGMA max_page_count = 8`).Scalar()
	insert(w, 1, make([]byte, 1<<20))
	var failure *sqlitewriter.Error
	require.ErrorAs(t, w.Commit(), &failure)
	require.True(t, failure.Full(), "got %v", w.Err())
}

func TestWhatIsRecoveredFromTheLogIsMadeDurableBeforeUse(t *testing.T) {
	live, crashed, bare := t.TempDir(), filepath.Join(t.TempDir(), "copy"), filepath.Join(t.TempDir(), "copy")
	w := open(t, filepath.Join(live, "f"), table)
	defer w.Close()
	insert(w, 1, nil)
	require.NoError(t, errors.Join(w.Commit(), os.CopyFS(crashed, os.DirFS(live))))
	recovered := open(t, filepath.Join(crashed, "f"), table)
	defer recovered.Close()
	// A checkpoint syncs, so the row must now be there even without the log.
	require.NoError(t, errors.Join(os.CopyFS(bare, os.DirFS(crashed)), os.Remove(filepath.Join(bare, "f-wal"))))
	alone := open(t, filepath.Join(bare, "f"), table)
	defer alone.Close()
	require.Equal(t, int64(1), count(alone))
}

func TestMigrationsRunOnceAndWholly(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	open(t, path, table).Close()
	const second = `INSERT INTO t (n) VALUES (1)`
	_, err := sqlitewriter.Open(path, format(table, second, `nonsense`))
	require.Error(t, err, "a bad migration passed")
	open(t, path, table, second).Close()
	w := open(t, path, table, second)
	require.Equal(t, int64(1), count(w))
	w.Close()

	foreign := format(table, second)
	foreign.ApplicationID++
	for want, other := range map[string]*sqlitewriter.Format{"upgrade actord": format(table), "another program's": foreign} {
		_, err := sqlitewriter.Open(path, other)
		require.ErrorContains(t, err, want)
	}
}

func TestTheLogGrowsWithWhatIsWritten(t *testing.T) {
	for size, want := range map[int]int64{10: 32, 100 << 10: 64, 3 << 20: 1024} {
		w := open(t, filepath.Join(t.TempDir(), "f"), table)
		defer w.Close()
		for n := range int64(min(25, 20<<20/size)) {
			insert(w, n, make([]byte, size))
			_ = w.Commit()
		}
		pages := w.Read(`PRAGMA wal_autocheckpoint`).Scalar()
		assert.Equal(t, want, pages, "the log's pages for commits of %d bytes: %v", size, w.Err())
	}
}
