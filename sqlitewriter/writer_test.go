package sqlitewriter_test

import (
	"bytes"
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
	w, err := sqlitewriter.OpenOrCreate(path, format(steps...))
	require.NoError(t, err)
	return w
}

func insert(w *sqlitewriter.Writer, n int64, data []byte) {
	w.Write(`INSERT OR ROLLBACK INTO t (n, data) VALUES (?, ?)`).Int(n).Blob(data).Run()
}

func count(w *sqlitewriter.Writer) int64 { return w.Read(`SELECT count(*) FROM t`).Scalar() }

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
	require.True(t, sqlitewriter.Full(w.Commit()), "got %v", w.Err())
}

func TestAFileThatIsMissingOrEmptyIsNotMadeAnew(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	_, err := sqlitewriter.Open(path, format(table))
	require.Error(t, err)
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err = sqlitewriter.OpenOrCreate(path, format(table))
	require.True(t, sqlitewriter.Damaged(err), "got %v", err)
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

func TestTheLogStaysShortAndGoesWhenTheFileCloses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	w := open(t, path, table)
	for n := range int64(100) {
		insert(w, n, make([]byte, 200<<10))
		require.NoError(t, w.Commit())
		log, err := os.Stat(path + "-wal")
		require.NoError(t, err)
		require.Less(t, log.Size(), int64(5<<20))
	}
	require.NoError(t, w.Close())
	assert.NoFileExists(t, path+"-wal")
}
