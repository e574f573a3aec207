package tables_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/internal/testkit/sqlapp"
)

func TestAnAppsOwnMistakesDoNotMakeItsFileCountAsDamaged(t *testing.T) {
	w := newWorld(t, `
		CREATE TABLE notes (id INTEGER PRIMARY KEY, text, CHECK (random() % 2 OR text = 'sure'));
		CREATE VIRTUAL TABLE words USING fts5 (text, content = notes, content_rowid = id);
		CREATE VIRTUAL TABLE orphan USING fts5 (text, content = gone)`)
	for range 40 {
		w.run(write(`INSERT OR IGNORE INTO notes (text) VALUES ('unindexed')`))
	}
	w.run(write(`INSERT INTO words (rowid, text) VALUES (1, 'some other words'), (900, 'no such note')`), write(`INSERT INTO words (words, rowid, text) VALUES ('delete', 1, 'wrong')`))
	w.Backup()()
	w.Stop()
	require.NoError(t, store.Check(w.File()))
}

func TestARestoreBringsBackTheSameRowsAndTheirMigrations(t *testing.T) {
	w, random := newWorld(t, sqlapp.Schema[:2]...), rand.New(rand.NewPCG(1, 1))
	scramble := func() map[string][]string {
		for range 200 {
			_, _ = w.try(write(sqlapp.RandomStatement(random)).Ignored())
		}
		return sqlapp.Dump(w.column)
	}
	before := scramble()
	restore := w.Backup()
	require.NotEqual(t, before, scramble())
	restore()
	require.Equal(t, before, sqlapp.Dump(w.column))

	w.Deploy(sqlapp.New("m", sqlapp.Schema...))
	scramble()
	restore()
	require.Equal(t, []string{"[map[n:1]]"}, w.run(sel(`SELECT count(*) AS n FROM words WHERE words MATCH 'before'`)), "the backup is migrated once more")
}
