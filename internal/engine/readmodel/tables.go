package readmodel

import (
	"errors"
	"time"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/statements"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// tableState is what is known of modules' tables in an open file.
type tableState struct {
	// committed counts the edits that the journal has, and saved those that read connections are known to see.
	committed, saved int64
	// migrations counts, by module, those that read connections are known to see.
	migrations map[string]int
}

func (a *asking) askTables(answer *Answer) error {
	t, tables := a.tenant, a.Query.Tables
	t.mu.Lock()
	migrated, behind := t.tables.migrations[tables.String()] >= len(tables.Migrations), t.tables.saved < t.tables.committed
	answer.Position, answer.Era = t.position, t.era
	t.mu.Unlock()
	if !migrated {
		began := time.Now()
		if err := t.models.shards.Do(t.name, shard.Reader, func(s *shard.Shard) error { return s.Migrate(tables) }); err != nil {
			return err
		}
		a.deadline = a.deadline.Add(time.Since(began)) // a migration has its own limit
	}
	if !migrated || behind && !a.Eventual {
		if err := t.save(tables); err != nil {
			return err
		}
	}
	return a.readOpen(func(r *sqlitewriter.Reader) (err error) {
		a.runner = statements.Runner{Database: r, Declared: tables.Statements, Guard: sqlitewriter.Guard{Scope: tables.Scope}}
		answer.Result, err = a.invoke(a.Query)
		return err
	})
}

// readOpen is read for a file that needs no look at a checkpoint.
func (a *asking) readOpen(f func(*sqlitewriter.Reader) error) error {
	return a.read(func(r *sqlitewriter.Reader) error {
		if r.Pin(); !a.tenant.isOpen() {
			return errMoved
		}
		return f(r)
	})
}

// save shows read connections all that is committed, and notes how far the given tables have come.
func (t *tenant) save(tables ...*catalog.Tables) error {
	err := t.derive(func(db store.Derived) error {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.tables.saved = db.TableEdits(); t.tables.migrations == nil {
			t.tables.migrations = map[string]int{}
		}
		for _, each := range tables {
			t.tables.migrations[each.String()] = db.Migrations(each.String())
		}
		return nil
	})
	if errors.Is(err, shard.ErrFileClosed) {
		return errMoved
	}
	return err
}

// Tables says how far each module's migrations have come in a tenant, after applying those that it lacks.
func (m *Models) Tables(tenant string) (views []client.Tables, _ error) {
	err := m.shards.Do(tenant, shard.Reader, func(s *shard.Shard) error {
		for _, tables := range m.config.Catalog().Tables {
			view := client.Tables{Module: tables.String(), Deployed: len(tables.Migrations)}
			if err := s.Migrate(tables); err != nil {
				view.Error = err.Error()
			}
			view.Applied = s.Store().Migrations(view.Module)
			views = append(views, view)
		}
		return nil
	})
	return views, err
}
