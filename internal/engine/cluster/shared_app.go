package cluster

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
)

const appKey = "app"

func moduleObject(hash string) string { return "modules/" + hash }

// sharedApp keeps all nodes on the same deployed app. It implements node.SharedApp.
type sharedApp struct {
	*peers
	settings *bucket
	objects  *objects
	wakes    *wakeIndex
	// adopt has the node run an app.
	adopt      func(ctx context.Context, next node.App, force bool) error
	refreshing atomic.Bool
}

// read returns the cluster's app, and the version of its key, which is 0 if there is none.
func (a *sharedApp) read() (shared node.App, version uint64, err error) {
	err = a.retry("say what is deployed", func(ctx context.Context) error {
		entry, err := a.settings.Get(ctx, appKey)
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		version = entry.Revision()
		return json.Unmarshal(entry.Value(), &shared)
	})
	return shared, version, err
}

// Refresh implements node.SharedApp.
func (a *sharedApp) Refresh(ctx context.Context) error {
	shared, _, err := a.read()
	before := a.revision()
	if err == nil {
		err = a.adopt(ctx, shared, false)
	}
	if err == nil && shared.Revision > before {
		a.renewNow.Raise()
		a.wakes.rescheduleAll()
	}
	return err
}

// awaitRevision returns once the node runs that revision of the app, or a later one.
func (a *sharedApp) awaitRevision(ctx context.Context, revision int64) error {
	for began := time.Now(); a.revision() < revision; {
		if err := a.Refresh(a.ctx); err != nil {
			return err
		}
		if a.revision() < revision && (time.Since(began) > electionTime || !pause(ctx, retryPause/10)) {
			return app.Errorf(app.Unavailable, "the node has not got revision %d of the app yet", revision)
		}
	}
	return nil
}

// refreshIfBehind loads a revision of the app in the background if this node lacks it, as after an announcement that it missed.
func (a *sharedApp) refreshIfBehind(revision int64) {
	if revision > a.revision() && a.ctx.Err() == nil && a.refreshing.CompareAndSwap(false, true) {
		go func() {
			defer a.refreshing.Store(false)
			if err := a.Refresh(a.ctx); err != nil {
				a.log.Error("the node cannot load what the cluster has deployed", "error", err)
				pause(a.ctx, requestTime)
			}
		}()
	}
}

// Share implements node.SharedApp.
func (a *sharedApp) Share(_ context.Context, next node.App, files map[string][]byte) error {
	return a.share(next, next.Revision-1, files)
}

func (a *sharedApp) share(next node.App, after int64, files map[string][]byte) error {
	for hash, file := range files {
		// Writing an object again would remove it for a moment.
		if _, err := a.objects.store.GetInfo(a.ctx, moduleObject(hash)); err != nil {
			if err := a.objects.put(moduleObject(hash), bytes.NewReader(file)); err != nil {
				return err
			}
		}
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	before, version, err := a.read()
	if err != nil {
		return err
	}
	if before.Revision == after {
		_, err = a.settings.Update(a.ctx, appKey, text, version)
	}
	if before.Revision != after || errorCode(err) == errCodeMismatch {
		return app.Errorf(app.Conflict, "another deploy came first; repeat this one")
	}
	if err != nil {
		// The write may have been stored all the same, and then no node would know to load it.
		defer a.refreshIfBehind(next.Revision)
		return unavailable("store the deploy", err)
	}
	for _, old := range before.Modules {
		if !slices.ContainsFunc(next.Modules, func(m client.Module) bool { return m.Hash == old.Hash }) {
			_ = a.objects.remove(moduleObject(old.Hash)) // at worst it takes up room
		}
	}
	return nil
}

// Announce implements node.SharedApp. A node that does not answer sees the revision in this node's next heartbeat.
func (a *sharedApp) Announce(ctx context.Context, wakeAll bool) {
	ctx, cancel := context.WithTimeout(ctx, 4*electionTime)
	defer cancel()
	a.wakes.rescheduleAll()
	a.renewNow.Raise()
	_, _ = callPeers[none](ctx, a.peers, revisionPath, a.revision())
	if wakeAll {
		if err := a.wakes.wakeAll(ctx); err != nil {
			a.log.Error("sleeping tenants will catch up only when they are next used", "error", err)
		}
	}
}

// File implements node.SharedApp.
func (a *sharedApp) File(_ context.Context, hash string) ([]byte, error) {
	var file bytes.Buffer
	err := a.objects.get(moduleObject(hash), &file)
	return file.Bytes(), err
}
