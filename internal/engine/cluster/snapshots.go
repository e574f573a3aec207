package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/shard"
	"github.com/actord/actord/sqlitewriter"
)

const (
	objectBucket = "actord_objects"
	// recordCost is what fetching one more record counts as, in bytes.
	recordCost           = 8 << 10
	defaultSnapshotBytes = 8 << 20
	// snapshotPause follows a snapshot that failed.
	snapshotPause = 10 * time.Second
	// transferTime bounds the way of one object to or from the store.
	transferTime = time.Hour
)

// snapshotDebt grows with the file, so that snapshots cost each write a fixed share.
func (c *Cluster) snapshotDebt(r *record) int64 {
	return max(int64(cmp.Or(c.config.SnapshotBytes, defaultSnapshotBytes)), r.Bytes/2)
}

func (t *tenure) considerSnapshot() {
	if t.last.Debt < t.snapshotDebt(&t.last) || time.Now().Before(t.nextSnapshot) {
		return
	}
	select {
	case t.copying <- struct{}{}:
	default:
		return
	}
	t.nextSnapshot = time.Now().Add(3 * transferTime)
	t.use(1)
	debt := t.last.Debt
	t.running.Go(func() {
		defer func() { <-t.copying }()
		err := panics.Try(t.log, t.tenant, func() error { return t.snapshot(debt) })
		t.mu.Lock()
		defer t.unlock()
		if t.nextSnapshot = (time.Time{}); err != nil && t.ctx.Err() == nil && app.CodeOf(err) != app.Moved && !errors.Is(err, shard.ErrFileClosed) {
			t.nextSnapshot = time.Now().Add(snapshotPause)
			t.log.Warn("a snapshot failed, so the log was not trimmed", "tenant", t.tenant, "error", err)
		}
	})
}

// snapshot stores a copy of the file, and then trims the log below it.
func (t *tenure) snapshot(debt int64) error {
	var base uint64
	file, err := t.node.Shards.SoundCopy(t.tenant, func(s *shard.Shard) { base = uint64(s.Store().Place().Sequence) })
	if err != nil {
		return err
	}
	name, err := t.upload(t.tenant, file)
	if file.Close(); err != nil {
		return err
	}
	t.mu.Lock()
	old, untidy, usable := t.last.Snapshot, t.untidy, t.held && base > t.last.Base
	if t.untidy = false; usable {
		err = t.extend(func(r *record) { r.Snapshot, r.Base, r.Debt = name, base, max(r.Debt-debt, 0) })
	}
	t.mu.Unlock()
	switch {
	case !usable:
		return t.deleteObject(name)
	case err != nil:
		return err // the record may have landed, so the object stays
	case untidy:
		return errors.Join(t.trim(t.tenant, base), t.sweepObjects(t.tenant, name))
	default:
		return errors.Join(t.trim(t.tenant, base), t.deleteObject(old))
	}
}

// trim keeps the record at a sequence and all later ones, and so always the last.
func (c *Cluster) trim(tenant string, sequence uint64) error {
	return c.insist("trim the log", func(ctx context.Context) error {
		return c.logs[streamOf(tenant)].Purge(ctx, jetstream.WithPurgeSubject(logSubject(tenant)), jetstream.WithPurgeSequence(sequence))
	})
}

func snapshotPrefix(tenant string) string { return "snapshots/" + tenant + "/" }

// upload returns the name of a new object that has been read back whole.
func (c *Cluster) upload(tenant string, file io.Reader) (name string, err error) {
	name = snapshotPrefix(tenant) + rand.Text()
	written, read := sha256.New(), sha256.New()
	if err = c.putObject(name, io.TeeReader(file, written)); err == nil {
		err = c.getObject(name, read)
	}
	if err == nil && !bytes.Equal(written.Sum(nil), read.Sum(nil)) {
		err = errors.New("the snapshot came back changed")
	}
	if err != nil {
		_ = c.deleteObject(name)
	}
	return name, err
}

func (c *Cluster) download(name, path string) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := c.getObject(name, file); err != nil {
		return err
	}
	if err := sqlitewriter.Remove(path); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
