package cluster

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
)

const appKey = "app"

func moduleObject(hash string) string { return "modules/" + hash }

// readApp returns the cluster's app, and the version of its key, which is 0 if there is none.
func (c *Cluster) readApp() (shared node.App, version uint64, err error) {
	err = c.insist("say what is deployed", func(ctx context.Context) error {
		entry, err := c.settings.Get(ctx, appKey)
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

// Refresh implements node.Cluster.
func (c *Cluster) Refresh(ctx context.Context) error {
	shared, _, err := c.readApp()
	before := c.node.App().Revision
	if err == nil {
		err = c.node.Adopt(ctx, shared, false)
	}
	if err == nil && shared.Revision > before {
		c.members.beatSoon()
		c.wakeIndex.reconsiderAll()
	}
	return err
}

// awaitRevision returns once the node runs that revision of the app, or a later one.
func (c *Cluster) awaitRevision(ctx context.Context, revision int64) error {
	for began := time.Now(); c.node.App().Revision < revision; {
		if err := c.Refresh(c.ctx); err != nil {
			return err
		}
		if c.node.App().Revision < revision && (time.Since(began) > patience || !pause(ctx, retryPause/10)) {
			return app.Errorf(app.Unavailable, "the node has not got revision %d of the app yet", revision)
		}
	}
	return nil
}

// noteRevision catches up with a deploy whose announcement was missed.
func (c *Cluster) noteRevision(revision int64) {
	if revision > c.node.App().Revision && c.ctx.Err() == nil && c.refreshing.CompareAndSwap(false, true) {
		go func() {
			defer c.refreshing.Store(false)
			if err := c.Refresh(c.ctx); err != nil {
				c.log.Error("the node cannot load what the cluster has deployed", "error", err)
				pause(c.ctx, requestTime)
			}
		}()
	}
}

// Share implements node.Cluster.
func (c *Cluster) Share(_ context.Context, next node.App, files map[string][]byte) error {
	return c.share(next, next.Revision-1, files)
}

func (c *Cluster) share(next node.App, after int64, files map[string][]byte) error {
	for hash, file := range files {
		// Writing an object again would remove it for a moment.
		if _, err := c.objects.GetInfo(c.ctx, moduleObject(hash)); err != nil {
			if err := c.putObject(moduleObject(hash), bytes.NewReader(file)); err != nil {
				return err
			}
		}
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	before, version, err := c.readApp()
	if err != nil {
		return err
	}
	if before.Revision == after {
		_, err = c.settings.Update(c.ctx, appKey, text, version)
	}
	if before.Revision != after || errorCode(err) == errCodeMismatch {
		return app.Errorf(app.Conflict, "another deploy came first; repeat this one")
	}
	if err != nil {
		// If it lands after all, no lease would tell the nodes.
		defer c.noteRevision(next.Revision)
		return failed("store the deploy", err)
	}
	for _, old := range before.Modules {
		if !slices.ContainsFunc(next.Modules, func(m client.Module) bool { return m.Hash == old.Hash }) {
			_ = c.deleteObject(moduleObject(old.Hash)) // at worst it takes up room
		}
	}
	return nil
}

// Announce implements node.Cluster. A node that does not answer learns of it from the leases.
func (c *Cluster) Announce(ctx context.Context, wakeAll bool) {
	ctx, cancel := context.WithTimeout(ctx, 4*patience)
	defer cancel()
	c.wakeIndex.reconsiderAll()
	c.members.beatSoon()
	_, _ = askAll[none](ctx, c, revisionPath, c.node.App().Revision)
	if wakeAll {
		if err := c.wakeAll(ctx); err != nil {
			c.log.Error("sleeping tenants will catch up only when they are next used", "error", err)
		}
	}
}

// File implements node.Cluster.
func (c *Cluster) File(_ context.Context, hash string) ([]byte, error) {
	var file bytes.Buffer
	err := c.getObject(moduleObject(hash), &file)
	return file.Bytes(), err
}
