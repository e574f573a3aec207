package tables_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/tables"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/internal/testkit/sqlapp"
	"github.com/actord/actord/sqlitewriter"
)

// checked returns the catalog of one module with these migrations.
func checked(migrations ...string) (*catalog.Catalog, error) {
	module := &catalog.Module{Manifest: app.Manifest{Name: "m", Tables: &app.Tables{Migrations: migrations}}}
	deployed, err := catalog.New(1, new(app.DefaultLimits()), []*catalog.Module{module})
	if err != nil {
		return nil, err
	}
	return deployed, tables.Check(deployed, &catalog.Catalog{})
}

// replica is one of two files that take turns as the one on which SQL runs.
type replica struct {
	*store.Store
	t    *testing.T
	path string
}

func newReplica(t *testing.T) *replica {
	r := &replica{t: t, path: filepath.Join(t.TempDir(), "t.db")}
	var err error
	r.Store, err = store.Create(r.path)
	require.NoError(t, err)
	t.Cleanup(func() { r.Abandon() })
	return r
}

// write takes a batch through a commit's bytes to the other file.
func (r *replica) write(batch *store.Batch, other *replica) {
	var commit store.Commit
	r.Write(batch, &commit)
	r.Reach(store.Place{})
	require.NoError(r.t, r.Err())
	batches, err := commit.Batches()
	require.NoError(r.t, err)
	require.NoError(r.t, other.Replay(batches, store.Place{}))
}

func (r *replica) dump() map[string][]string {
	require.NoError(r.t, r.Save())
	file := sqlitewriter.OpenReader(r.path)
	defer file.Close()
	return sqlapp.Dump(func(sql string) (column []string) {
		for row := range file.Read(sql).Rows() {
			column = append(column, row.Text())
		}
		require.NoError(r.t, file.Err(), sql)
		return column
	})
}

// edit runs statements as a handler that ignores broken constraints does. It returns nil if it was undone.
func (r *replica) edit(scope *sqlitewriter.Scope, script []string, undo bool) *store.Batch {
	edit, batch := r.Edit(1<<20), &store.Batch{}
	guard := &sqlitewriter.Guard{Scope: scope, May: sqlitewriter.MayWrite, Deadline: time.Now().Add(time.Minute), MaxBytes: 1 << 20}
	for i := 0; i < len(script) && !undo || i == 0; i++ {
		err := edit.Run(guard, func(prepare func(string) *sqlitewriter.Statement) { prepare(script[i]).Drain() })
		fault, _ := errors.AsType[*sqlitewriter.Fault](err)
		require.True(r.t, err == nil || fault != nil, "%s: %v", script[i], err)
		undo = undo || err != nil && (fault.Constraint == 0 || fault.EndsEdit)
	}
	if undo || edit.Keep(batch) != nil {
		edit.Undo()
		require.NoError(r.t, r.Err())
		return nil
	}
	return batch
}

func TestRandomSQLGivesTheSameRowsWhereItsChangesAreReplayed(t *testing.T) {
	deployed, err := checked(sqlapp.Schema...)
	require.NoError(t, err)
	module, seeds := deployed.Tables[0], uint64(12)
	if testing.Short() {
		seeds = 3
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, live, copied := rand.New(rand.NewPCG(seed, 0)), newReplica(t), newReplica(t)
			const rounds = 150
			kept := 0
			for round := range rounds * len(sqlapp.Schema) {
				if round%rounds == 0 {
					batch, err := tables.Migrate(live.Store, module, deployed.Limits, 0)
					require.NoError(t, err)
					live.write(batch, copied)
				}
				script := make([]string, 1+random.IntN(3))
				for i := range script {
					script[i] = sqlapp.RandomStatement(random)
				}
				if batch := live.edit(module.Scope, script, random.IntN(10) == 0); batch != nil {
					live.write(batch, copied)
					kept++
				}
				if random.IntN(25) == 0 {
					require.Equal(t, live.dump(), copied.dump(), "by round %d", round)
				}
				if random.IntN(25) == 0 {
					live, copied = copied, live
				}
			}
			require.Equal(t, live.dump(), copied.dump())
			require.Greater(t, kept, rounds, "edits that were kept")
			require.NotNil(t, copied.edit(module.Scope, []string{`INSERT INTO words (words) VALUES ('integrity-check')`}, false))
		})
	}
}

func FuzzMigration(f *testing.F) {
	for _, script := range append(sqlapp.Schema, "\uFEFFCREATE TABLE t (a); -- ;\r\nINSERT INTO t VALUES (';')") {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		deployed, err := checked(script)
		if err != nil {
			require.Equal(t, app.Invalid, app.CodeOf(err))
			return
		}
		live, copied := newReplica(t), newReplica(t)
		if batch, err := tables.Migrate(live.Store, deployed.Tables[0], deployed.Limits, 0); err == nil {
			live.write(batch, copied)
			require.Equal(t, live.dump(), copied.dump())
		}
	})
}

func FuzzRecords(f *testing.F) {
	f.Add([]byte("\x01\x03\x01a\x02\x00\x00\x00\x00\x00\x00\xf0\x3f\x00\x04\x00\x02\x01\x02"))
	f.Fuzz(func(t *testing.T, records []byte) {
		db, err := store.OpenScratch()
		require.NoError(t, err)
		defer db.Abandon()
		changes := []sqlitewriter.Change{{SQL: `CREATE TABLE t (a PRIMARY KEY, b) WITHOUT ROWID`}, {Table: "t", Records: records}}
		_ = db.Replay([]*store.Batch{{Tables: changes}}, store.Place{})
	})
}
