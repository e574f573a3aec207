package shard

import (
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/tables"
)

// migrationPause is how long a migration that has failed is left alone, unless there is a deploy or the tenant sleeps.
// It may have taken long, and would most likely fail again.
const migrationPause = 10 * time.Minute

// failedMigration is the last try of a module's tables. retryAt is on the steady clock.
type failedMigration struct {
	tables  *catalog.Tables
	err     error
	retryAt int64
}

func (s *Shard) migrated(t *catalog.Tables) bool {
	return s.store.Migrations(t.String()) >= len(t.Migrations)
}

// Migrate applies those of a module's migrations that the tenant lacks. If one fails, its tables must not be used.
func (s *Shard) Migrate(t *catalog.Tables) error {
	config := &s.all.config
	for !s.migrated(t) {
		if failed := s.failedMigrations[t.String()]; failed.tables == t && config.Clock.Steady() < failed.retryAt {
			return failed.err
		}
		batch, err := tables.Migrate(s.store, t, config.Limits, s.Now())
		if s.store.Err() != nil {
			return errStorage
		}
		if err != nil {
			config.Log.Error("a migration failed, so the module's tables are stopped in this tenant", "tenant", s.tenant, "module", t.String(), "error", err)
			err = app.Errorf(app.HandlerFailed, "the tables of module %s are stopped in this tenant: %.500v", t, err)
			if s.failedMigrations == nil {
				s.failedMigrations = map[string]failedMigration{}
			}
			s.failedMigrations[t.String()] = failedMigration{t, err, config.Clock.Steady() + migrationPause.Microseconds()}
			return err
		}
		s.Append(batch)
	}
	return nil
}
