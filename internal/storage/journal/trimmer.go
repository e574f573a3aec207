package journal

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/internal/storage/files"
)

const (
	// flushesAtOnce keeps the files' syncs from crowding out the journal's.
	flushesAtOnce = 4
	// retryPause follows a trim that failed or was for a full disk, which the next would most likely be too.
	retryPause = time.Second
)

// Flush has a tenant's file durably take in all its records, and tells Journal.Synced.
type Flush func(tenant string) error

// trimmer removes segments.
type trimmer struct {
	journal *Journal
	signal  chan struct{}
	// all says that the next trim takes in the segment that is being written.
	all     atomic.Bool
	age     *time.Timer
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// mu is held for a whole trim.
	mu    sync.Mutex
	first int64
	flush Flush
	// removing is held for reading by those who read segments.
	removing sync.RWMutex
}

func newTrimmer(j *Journal, first int64) *trimmer {
	t := &trimmer{journal: j, first: first, signal: make(chan struct{}, 1)}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.age = time.AfterFunc(j.config.SegmentAge, func() { t.request(true) })
	t.age.Stop()
	return t
}

func (t *trimmer) request(all bool) {
	if all {
		t.all.Store(true)
	}
	select {
	case t.signal <- struct{}{}:
	default:
	}
}

func (t *trimmer) requestLater() { t.age.Reset(t.journal.config.SegmentAge) }

func (t *trimmer) run() {
	for {
		select {
		case <-t.signal:
		case <-t.ctx.Done():
			return
		}
		err := t.trim(t.all.Swap(false))
		if err != nil && t.ctx.Err() == nil {
			t.journal.config.Log.Error("the journal could not be trimmed", "error", err)
			t.requestLater()
		}
		if err != nil || t.journal.reserve.released.Load() {
			select {
			case <-time.After(min(retryPause, t.journal.config.SegmentAge)):
			case <-t.ctx.Done():
			}
		}
	}
}

func (t *trimmer) use(flush Flush) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flush = flush
}

func (t *trimmer) stop() {
	t.cancel()
	t.running.Wait()
}

func (t *trimmer) trim(all bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	j := t.journal
	through, err := j.writer.finished(all)
	if err != nil {
		return err
	}
	if through >= t.first {
		if err := t.secure(through); err != nil {
			return err
		}
		if err := j.config.Register.Trim(through+1, j.index.heads(through)); err != nil {
			return err
		}
		t.first = through + 1
		j.index.drop(through)
	}
	return t.removeTrimmed()
}

// secure gets each record up to a segment into its tenant's file or, failing that, into a later segment.
func (t *trimmer) secure(through int64) error {
	index := &t.journal.index
	var flushing errgroup.Group
	flushing.SetLimit(flushesAtOnce)
	for tenant := range index.heads(through) {
		if len(index.unsynced(tenant, through)) == 0 {
			continue
		}
		flushing.Go(func() error {
			if err := t.flush(tenant); err != nil {
				t.journal.config.Log.Warn("a tenant's file stays behind the journal", "tenant", tenant, "error", err)
			}
			return t.carryForward(tenant, through)
		})
	}
	return flushing.Wait()
}

func (t *trimmer) carryForward(tenant string, through int64) error {
	j := t.journal
	if len(j.index.unsynced(tenant, through)) == 0 {
		return nil
	}
	j.carrying.Lock()
	defer j.carrying.Unlock()
	r := reader{folder: j.folder}
	defer r.close()
	var records []Record
	for _, e := range j.index.unsynced(tenant, through) {
		body, err := r.body(e)
		if err != nil && !errors.Is(err, ErrDamaged) {
			return err
		}
		records = append(records, Record{tenant, e.Head, body, err != nil})
	}
	if len(records) == 0 {
		return nil
	}
	return j.writer.append(records...)
}

// removeTrimmed also takes what an earlier process left.
func (t *trimmer) removeTrimmed() error {
	t.removing.Lock()
	defer t.removing.Unlock()
	segments, err := t.journal.folder.list()
	removed := false
	for path, number := range segments {
		if number < t.first {
			err, removed = errors.Join(err, files.Remove(path)), true
		}
	}
	if err != nil || !removed {
		return err
	}
	return files.SyncFolder(t.journal.folder.dir)
}
