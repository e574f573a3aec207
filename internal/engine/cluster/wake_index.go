package cluster

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/btree"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/storage/store"
)

// wake is a tenant's entry in the cluster's wake index. A tenant without tasks has none.
type wake struct {
	Due int64 `json:"due,omitzero"`
	// Since is when the tenant fell asleep. If the clock is set back to before that, Due is in doubt.
	Since int64 `json:"since,omitzero"`
	// FailedIn, if set, is the revision of the app in which work last failed. A later one makes it due.
	FailedIn int64 `json:"failed_in,omitzero"`
	// Holder, if set, is the process that has the tenant awake. To all others it is due.
	Holder string `json:"holder,omitzero"`
}

type alarm struct {
	at     int64
	tenant string
}

// wakeIndex is the cluster's wake index. Every node has all of it in memory,
// so that it can take over at once.
type wakeIndex struct {
	*env
	bucket  bucket
	members *members
	logs    *logs
	clock   clock.Clock
	changed node.Signal

	mu      sync.Mutex
	entries map[string]wake
	letters map[string]int64
	// held has the version of the entry of each tenant that is awake here.
	held map[string]uint64
	// alarms holds this node's tenants by time, and set the time of each.
	alarms *btree.BTreeG[alarm]
	set    map[string]int64
}

func newWakeIndex(members *members, logs *logs, clock clock.Clock) *wakeIndex {
	return &wakeIndex{
		env: members.env, members: members, logs: logs, clock: clock, changed: make(node.Signal, 1), entries: map[string]wake{}, letters: map[string]int64{}, held: map[string]uint64{}, set: map[string]int64{},
		alarms: btree.NewG(16, func(a, b alarm) bool { return a.at < b.at || a.at == b.at && a.tenant < b.tenant }),
	}
}

func (w *wakeIndex) put(tenant string, entry wake) (version uint64, err error) {
	text, _ := json.Marshal(entry)
	err = w.insist("note the tenant's work", func(ctx context.Context) (err error) {
		version, err = w.bucket.Put(ctx, tenant, text)
		return err
	})
	return version, err
}

// Awake implements reactions.WakeIndex.
func (w *wakeIndex) Awake(tenant string) error {
	version, err := w.put(tenant, wake{Holder: w.id})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held[tenant] = version
	return err
}

// Asleep implements reactions.WakeIndex. The entry changes only if nobody else
// has written it since, so an owner that was deposed cannot hide later work.
func (w *wakeIndex) Asleep(tenant string, due int64, failing bool) (err error) {
	w.mu.Lock()
	version := w.held[tenant]
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), requestTime)
	defer cancel()
	entry := wake{Due: max(due, 1), Since: w.clock.Now()}
	if failing {
		entry.FailedIn = w.revision()
	}
	if text, _ := json.Marshal(entry); due == store.Never {
		err = w.bucket.Purge(ctx, tenant, jetstream.LastRevision(version), jetstream.PurgeTTL(time.Hour))
	} else {
		_, err = w.bucket.Update(ctx, tenant, text, version)
	}
	if err != nil || version == 0 {
		w.Abandoned(tenant) // the entry still has it as due
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.held, tenant)
	return nil
}

// Abandoned implements reactions.WakeIndex.
func (w *wakeIndex) Abandoned(tenant string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.held, tenant)
	w.setAlarm(tenant, w.clock.Now()+retryPause.Microseconds())
}

func (w *wakeIndex) wakeAll(ctx context.Context) error {
	names, err := w.logs.tenantNames(ctx)
	var putting errgroup.Group
	putting.SetLimit(requestsAtOnce)
	for _, name := range names {
		putting.Go(func() error {
			_, err := w.put(name, wake{})
			return err
		})
	}
	return cmp.Or(err, putting.Wait())
}

func (w *wakeIndex) setAlarm(tenant string, at int64) {
	w.alarms.Delete(alarm{w.set[tenant], tenant})
	if delete(w.set, tenant); at == store.Never || !w.members.Owns(tenant) {
		return
	}
	w.set[tenant] = at
	w.alarms.ReplaceOrInsert(alarm{at, tenant})
	w.changed.Raise()
}

func (w *wakeIndex) reconsider(tenant string) {
	entry, ok := w.entries[tenant]
	switch _, held := w.held[tenant]; {
	case !ok || held && entry.Holder == w.id:
		w.setAlarm(tenant, store.Never)
	case entry.FailedIn != 0 && entry.FailedIn < w.revision():
		w.setAlarm(tenant, 0)
	case entry.Since == 0 || entry.Since > w.clock.Now()+clock.Tolerance:
		w.setAlarm(tenant, 0)
	default:
		w.setAlarm(tenant, entry.Due)
	}
}

func (w *wakeIndex) reconsiderAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for tenant := range w.entries {
		w.reconsider(tenant)
	}
}

// watch keeps the entries current.
func (w *wakeIndex) watch() {
	for ; w.ctx.Err() == nil; pause(w.ctx, retryPause) {
		watcher, err := w.bucket.WatchAll(w.ctx)
		if err != nil {
			continue
		}
		for update := range watcher.Updates() {
			if update != nil {
				w.note(update)
			}
		}
	}
}

func (w *wakeIndex) note(update jetstream.KeyValueEntry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if tenant, ok := strings.CutPrefix(update.Key(), lettersPrefix); ok {
		if w.letters[tenant], _ = strconv.ParseInt(string(update.Value()), 10, 64); w.letters[tenant] == 0 {
			delete(w.letters, tenant)
		}
		return
	}
	var entry wake
	_ = json.Unmarshal(update.Value(), &entry) // one that cannot be read is due
	if w.entries[update.Key()] = entry; update.Operation() != jetstream.KeyValuePut {
		delete(w.entries, update.Key())
	}
	// What this node has just written itself is no news.
	if entry.Holder != w.id {
		w.reconsider(update.Key())
	}
}

// TakeDue implements node.DueTenants.
func (w *wakeIndex) TakeDue(now int64, limit int) (tenants []string, next int64, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(tenants) < limit {
		first, found := w.alarms.Min()
		if !found {
			break
		} else if first.at > now {
			return tenants, first.at, nil
		}
		w.setAlarm(first.tenant, store.Never)
		tenants = append(tenants, first.tenant)
	}
	return tenants, store.Never, nil
}

// PutBack implements node.DueTenants.
func (w *wakeIndex) PutBack(tenant string, cause error) {
	if app.CodeOf(cause) != app.NotFound {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.setAlarm(tenant, w.clock.Now()+requestTime.Microseconds())
	}
}

// ClockSetBack implements node.DueTenants.
func (w *wakeIndex) ClockSetBack() { w.reconsiderAll() }

// Changed implements node.DueTenants.
func (w *wakeIndex) Changed() node.Signal { return w.changed }

// drop removes the entry of a deleted tenant. If that fails, the entry does no harm.
func (w *wakeIndex) drop(tenant string) {
	_ = w.bucket.Purge(w.ctx, tenant, jetstream.PurgeTTL(time.Hour))
}

// notePublishing wakes all tenants when publishing is new, since sleepers have events to publish too.
func (w *wakeIndex) notePublishing(settings *bucket) {
	now := strconv.FormatBool(w.config.Publish)
	for w.ctx.Err() == nil {
		before, err := settings.Get(w.ctx, "publishing")
		if err == nil && string(before.Value()) == now {
			return
		}
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			err = nil
		}
		if err == nil && w.config.Publish {
			err = w.wakeAll(w.ctx)
		}
		if err == nil {
			_, err = settings.PutString(w.ctx, "publishing", now)
		}
		if err == nil || !pause(w.ctx, requestTime) {
			return
		}
	}
}
