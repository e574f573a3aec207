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

// wakeEntry is a tenant's entry in the wake index. A sleeping tenant without tasks has none, and an empty entry is due at once.
type wakeEntry struct {
	Due int64 `json:"due,omitzero"`
	// Since is when the tenant fell asleep. If the clock is set back to before that, Due may be too late, so the tenant is woken at once.
	Since int64 `json:"since,omitzero"`
	// FailedIn, if set, is the revision of the app in which the tenant's work last failed. A later deploy wakes it to try again.
	FailedIn int64 `json:"failed_in,omitzero"`
	// AwakeIn, if set, is the id of the process that has the tenant awake. Any other that comes to own the tenant wakes it at once.
	AwakeIn string `json:"holder,omitzero"`
}

type alarm struct {
	at     int64
	tenant string
}

// wakeIndex is the node.Index of a cluster: a bucket, of which every node has a copy in memory so that it can take over at once.
type wakeIndex struct {
	*env
	bucket  bucket
	members *members
	logs    *logs
	clock   clock.Clock
	changed node.Signal

	mu      sync.Mutex
	entries map[string]wakeEntry
	letters map[string]int64
	// awakeHere holds, for each tenant that is awake on this node, the version of the entry that says so.
	awakeHere map[string]uint64
	// alarms orders the tenants that this node owns by due time, and alarmTimes finds a tenant's place in it.
	alarms     *btree.BTreeG[alarm]
	alarmTimes map[string]int64
}

func newWakeIndex(members *members, logs *logs, clock clock.Clock) *wakeIndex {
	return &wakeIndex{
		env: members.env, members: members, logs: logs, clock: clock, changed: make(node.Signal, 1), entries: map[string]wakeEntry{}, letters: map[string]int64{}, awakeHere: map[string]uint64{}, alarmTimes: map[string]int64{},
		alarms: btree.NewG(16, func(a, b alarm) bool { return a.at < b.at || a.at == b.at && a.tenant < b.tenant }),
	}
}

func (w *wakeIndex) put(tenant string, entry wakeEntry) (version uint64, err error) {
	text, _ := json.Marshal(entry)
	err = w.retry("note the tenant's work", func(ctx context.Context) (err error) {
		version, err = w.bucket.Put(ctx, tenant, text)
		return err
	})
	return version, err
}

// Awake implements reactions.WakeIndex.
func (w *wakeIndex) Awake(tenant string) error {
	version, err := w.put(tenant, wakeEntry{AwakeIn: w.id})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awakeHere[tenant] = version
	return err
}

// Asleep implements reactions.WakeIndex. The entry changes only if nobody else
// has written it since, so an owner that was replaced cannot hide the work of the next.
func (w *wakeIndex) Asleep(tenant string, due int64, failing bool) (err error) {
	w.mu.Lock()
	version := w.awakeHere[tenant]
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), requestTime)
	defer cancel()
	entry := wakeEntry{Due: max(due, 1), Since: w.clock.Now()}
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
	delete(w.awakeHere, tenant)
	return nil
}

// Abandoned implements reactions.WakeIndex.
func (w *wakeIndex) Abandoned(tenant string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.awakeHere, tenant)
	w.setAlarm(tenant, w.clock.Now()+retryPause.Microseconds())
}

func (w *wakeIndex) wakeAll(ctx context.Context) error {
	names, err := w.logs.tenantNames(ctx)
	var putting errgroup.Group
	putting.SetLimit(requestsAtOnce)
	for _, name := range names {
		putting.Go(func() error {
			_, err := w.put(name, wakeEntry{})
			return err
		})
	}
	return cmp.Or(err, putting.Wait())
}

// setAlarm replaces a tenant's alarm, or only removes it if another node owns the tenant. The caller holds mu.
func (w *wakeIndex) setAlarm(tenant string, at int64) {
	w.alarms.Delete(alarm{w.alarmTimes[tenant], tenant})
	if delete(w.alarmTimes, tenant); at == store.Never || !w.members.Owns(tenant) {
		return
	}
	w.alarmTimes[tenant] = at
	w.alarms.ReplaceOrInsert(alarm{at, tenant})
	w.changed.Raise()
}

// reschedule sets a tenant's alarm from its entry. The caller holds mu.
func (w *wakeIndex) reschedule(tenant string) {
	entry, ok := w.entries[tenant]
	switch _, awakeHere := w.awakeHere[tenant]; {
	case !ok || awakeHere && entry.AwakeIn == w.id:
		w.setAlarm(tenant, store.Never)
	case entry.FailedIn != 0 && entry.FailedIn < w.revision():
		w.setAlarm(tenant, 0)
	case entry.Since == 0 || entry.Since > w.clock.Now()+clock.Tolerance:
		w.setAlarm(tenant, 0)
	default:
		w.setAlarm(tenant, entry.Due)
	}
}

func (w *wakeIndex) rescheduleAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for tenant := range w.entries {
		w.reschedule(tenant)
	}
}

// watch keeps the copy in memory current, until the cluster closes.
func (w *wakeIndex) watch() {
	for ; w.ctx.Err() == nil; pause(w.ctx, retryPause) {
		watcher, err := w.bucket.WatchAll(w.ctx)
		if err != nil {
			continue
		}
		for update := range watcher.Updates() {
			if update != nil {
				w.applyUpdate(update)
			}
		}
	}
}

func (w *wakeIndex) applyUpdate(update jetstream.KeyValueEntry) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if tenant, ok := strings.CutPrefix(update.Key(), lettersPrefix); ok {
		if w.letters[tenant], _ = strconv.ParseInt(string(update.Value()), 10, 64); w.letters[tenant] == 0 {
			delete(w.letters, tenant)
		}
		return
	}
	var entry wakeEntry
	_ = json.Unmarshal(update.Value(), &entry) // one that cannot be read is due
	if w.entries[update.Key()] = entry; update.Operation() != jetstream.KeyValuePut {
		delete(w.entries, update.Key())
	}
	// This node's own Awake needs no alarm.
	if entry.AwakeIn != w.id {
		w.reschedule(update.Key())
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
func (w *wakeIndex) ClockSetBack() { w.rescheduleAll() }

// Changed implements node.DueTenants.
func (w *wakeIndex) Changed() node.Signal { return w.changed }

// drop removes the entry of a deleted tenant. If that fails, the entry does no harm.
func (w *wakeIndex) drop(tenant string) {
	_ = w.bucket.Purge(w.ctx, tenant, jetstream.PurgeTTL(time.Hour))
}

// wakeForPublishing wakes all tenants when publishing has just been turned on, since sleeping ones have events to publish too.
func (w *wakeIndex) wakeForPublishing(settings *bucket) {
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
