package node

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/actord/actord/internal/storage/journal"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

// JournalConfig describes the local journal, and how closely files follow any journal. Zero fields have defaults.
type JournalConfig struct {
	// SaveTime is how long a tenant's file may lag.
	SaveTime time.Duration
	// These are as in journal.Config.
	SegmentBytes int64
	SegmentAge   time.Duration
	AcceptLoss   bool
	// Wrap, if set, lets a test stand between the shards and their journal.
	Wrap func(shard.Journal) shard.Journal
}

// A longer lag spares writes to the files, but makes a start after a crash slower.
const (
	defaultSaveTime     = 2 * time.Second
	defaultSegmentBytes = 32 << 20
	defaultSegmentAge   = 30 * time.Second
)

func journalFolder(dir string) string { return filepath.Join(dir, "journal") }

// openJournal opens the local journal. It makes due each tenant that has records
// there, since a crash may have lost the last changes to the wake index.
func openJournal(config *Config, db *sqlitewriter.Shared) (shard.LocalJournal, error) {
	folder := TenantsFolder(config.Dir)
	log, err := journal.Open(journal.Config{
		Dir: journalFolder(config.Dir), Register: register{db, folder}, Log: config.Log, AcceptLoss: config.Journal.AcceptLoss,
		SegmentBytes: cmp.Or(config.Journal.SegmentBytes, defaultSegmentBytes), SegmentAge: cmp.Or(config.Journal.SegmentAge, defaultSegmentAge),
	})
	if errors.Is(err, journal.ErrLoss) {
		err = fmt.Errorf("%w; restore a backup into a new data folder, or pass --accept-journal-loss once to go on with what is left", err)
	}
	if err != nil {
		return shard.LocalJournal{}, fmt.Errorf("open the journal: %w", err)
	}
	local := shard.LocalJournal{Folder: folder, Log: log}
	err = db.Do(func(db *sqlitewriter.Writer) {
		for tenant := range log.Tenants() {
			setWake(db, tenant, 0, false)
		}
	})
	if err = errors.Join(err, local.DropIncoming("")); err != nil {
		log.Abandon()
	}
	return local, err
}

func (f *Folder) chooseJournal(config *Config) error {
	local, err := openJournal(config, f.db)
	if err != nil {
		return err
	}
	if config.Cluster != nil {
		f.journal, err = config.Cluster.Journal, drainJournal(local, f.db)
	} else {
		f.journal, f.local = local, &local
	}
	if wrap := config.Journal.Wrap; wrap != nil {
		f.journal = wrap(f.journal)
	}
	return err
}

// Flush writes all that the local journal holds to the tenants' files, and then trims it.
func (f *Folder) Flush() error {
	if f.local == nil {
		return nil
	}
	return f.local.Log.Trim()
}

// drainJournal applies the local journal to the tenants' files and closes it, since a cluster's journal takes its place.
func drainJournal(local shard.LocalJournal, db *sqlitewriter.Shared) error {
	if err := local.Close(); err != nil {
		return err
	}
	names, err := local.Log.Names()
	for i := 0; i < len(names) && err == nil; i++ {
		if _, err = local.Check(names[i]); err == nil && local.Log.First(names[i]).Kind != 0 {
			err = errors.New("its file cannot take in its last commits")
		}
		if err != nil {
			return fmt.Errorf("tenant %s: %w; restore or delete it without --cluster first", names[i], err)
		}
	}
	if err != nil || len(names) == 0 {
		return err
	}
	return db.Durably(func(db *sqlitewriter.Writer) { db.Write(`DELETE FROM tenants`).Run() })
}
