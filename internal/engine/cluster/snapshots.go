package cluster

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/panics"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

const (
	// recordCost is what each record adds to the ReplayCost besides its body, for the round trip that fetches it.
	recordCost           = 8 << 10
	defaultSnapshotBytes = 8 << 20
	// snapshotPause follows a snapshot that failed.
	snapshotPause = 10 * time.Second
)

// snapshots uploads copies of tenants' files, so that their logs can be trimmed.
type snapshots struct {
	*env
	logs       *logs
	ownerships *ownerships
	objects    *objects
	shards     *shard.Shards
	// copying bounds the snapshots that are made at once.
	copying chan struct{}
}

// threshold is the ReplayCost at which a snapshot is due. It grows with the
// file, so that the bytes uploaded stay in proportion to the bytes written.
func (s *snapshots) threshold(r *record) int64 {
	return max(int64(cmp.Or(s.config.SnapshotBytes, defaultSnapshotBytes)), r.Bytes/2)
}

// startIfDue begins a snapshot in the background. The caller holds t's lock.
func (s *snapshots) startIfDue(t *ownership) {
	if t.last.ReplayCost < s.threshold(&t.last) || time.Now().Before(t.nextSnapshot) {
		return
	}
	select {
	case s.copying <- struct{}{}:
	default:
		return
	}
	t.nextSnapshot = time.Now().Add(3 * transferTime)
	t.use(1)
	cost := t.last.ReplayCost
	s.running.Go(func() {
		defer func() { <-s.copying }()
		err := panics.Try(s.log, t.tenant, func() error { return s.snapshot(t, cost) })
		t.mu.Lock()
		defer t.unlock()
		if t.nextSnapshot = (time.Time{}); err != nil && s.ctx.Err() == nil && app.CodeOf(err) != app.Moved && !errors.Is(err, shard.ErrFileClosed) {
			t.nextSnapshot = time.Now().Add(snapshotPause)
			s.log.Warn("a snapshot failed, so the log was not trimmed", "tenant", t.tenant, "error", err)
		}
	})
}

// snapshot uploads a copy of the file, appends a record that names it, and only then trims the log. cost is the ReplayCost that it saves.
func (s *snapshots) snapshot(t *ownership, cost int64) error {
	var base uint64
	file, err := s.shards.SoundCopy(t.tenant, func(tenant *shard.Shard) { base = uint64(tenant.Store().Place().Sequence) })
	if err != nil {
		return err
	}
	name, err := s.upload(t.tenant, file)
	if file.Close(); err != nil {
		return err
	}
	t.mu.Lock()
	old, sweepNeeded, usable := t.last.Snapshot, t.sweepNeeded, t.owned && base > t.last.Base
	if t.sweepNeeded = false; usable {
		err = t.extend(func(r *record) { r.Snapshot, r.Base, r.ReplayCost = name, base, max(r.ReplayCost-cost, 0) })
	}
	t.mu.Unlock()
	switch {
	case !usable:
		return s.objects.remove(name)
	case err != nil:
		return err // the record may have been stored, so the object stays
	case sweepNeeded:
		return errors.Join(s.logs.trim(t.tenant, base), s.sweep(t.tenant, name))
	default:
		return errors.Join(s.logs.trim(t.tenant, base), s.objects.remove(old))
	}
}

func snapshotPrefix(tenant string) string { return "snapshots/" + tenant + "/" }

// upload returns the name of a new object that has been read back whole.
func (s *snapshots) upload(tenant string, file io.Reader) (name string, err error) {
	name = snapshotPrefix(tenant) + rand.Text()
	written, read := sha256.New(), sha256.New()
	if err = s.objects.put(name, io.TeeReader(file, written)); err == nil {
		err = s.objects.get(name, read)
	}
	if err == nil && !bytes.Equal(written.Sum(nil), read.Sum(nil)) {
		err = errors.New("the snapshot came back changed")
	}
	if err != nil {
		_ = s.objects.remove(name)
	}
	return name, err
}

// startLog uploads a file that nobody has open, and returns a first record for a log that starts from that snapshot.
// The caller must have appended the log's last record, if it has any, or else the node that did might sweep the upload away.
func (s *snapshots) startLog(tenant, path string) (record, error) {
	db, err := store.Open(path)
	if err != nil {
		return record{}, err
	}
	start := record{Tag: newTag(), Position: db.Position(), Bytes: db.Bytes()}
	db.Abandon()
	if err := store.Stamp(path, start.place()); err != nil {
		return record{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return record{}, err
	}
	defer file.Close()
	start.Snapshot, err = s.upload(tenant, file)
	return start.next(), err
}

// sweep deletes a tenant's snapshots but one, unless the tenant has been acquired again and a later one may be on its way.
func (s *snapshots) sweep(tenant, keep string) error {
	return s.objects.sweep(snapshotPrefix(tenant), keep, func() (bool, error) {
		// A restore on this node holds the lock from before its upload until the log names that.
		defer s.ownerships.lock(tenant).unlock()
		last, err := s.logs.read(tenant, 0)
		if err != nil || last.Owner != s.id || last.Snapshot != keep {
			return false, err
		}
		if err = s.logs.confirm(tenant, last.sequence); errors.Is(err, shard.ErrMoved) {
			return false, nil
		}
		return true, err
	})
}
