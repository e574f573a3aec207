package reactions

import (
	"context"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// A tenant with unpublished events has one task to publish them. So publishing
// wakes a tenant, survives a crash and backs off as any other work does.

// Publisher takes committed events elsewhere, in order.
type Publisher interface {
	// Publish may have taken the first of them even if it fails.
	Publish(ctx context.Context, tenant string, events []*app.Event) error
}

const (
	publishedMark = "published"
	publishEvents = 1000
	// One attempt goes on for publishTime, and lets events gather for publishGap between short pages.
	publishTime = time.Second
	publishGap  = 20 * time.Millisecond
)

var publishPause = app.Retry{FirstMillis: 250, MaxMillis: 30_000}

func (s *scheduler) readPublishing() {
	if db := s.shard.Store(); s.engine.publisher != nil {
		s.published, s.publishing = db.Mark(publishedMark), db.Named(publishKind, publishKind) != nil
	}
}

func (s *scheduler) planPublishing() {
	if s.engine.publisher != nil && !s.publishing && s.shard.Store().Position() > s.published {
		task := newTask(store.Work{Kind: publishKind, Handler: publishKind}, s.shard.Now())
		task.Name, s.publishing = publishKind, true
		s.shard.Append(&store.Batch{Tasks: []*store.Task{task}})
	}
}

func (c *claim) readPublished(*shard.Shard) { c.published = c.scheduler.published }

func (c *claim) runPublishing(a *attempt, _ *detail) (err error) {
	if a.engine.publisher == nil {
		return nil
	}
	through := c.published
	for began := time.Now(); err == nil && time.Since(began) < publishTime; {
		var events []*app.Event
		err = a.engine.Shards.Between(a.tenant, func(s *shard.Shard) error {
			events = s.Store().Events(through, publishEvents)
			return nil
		})
		if err != nil || len(events) == 0 {
			break
		}
		if err = a.engine.publisher.Publish(a.ctx, a.tenant, events); err == nil {
			through = events[len(events)-1].Position
		}
		if len(events) < publishEvents {
			time.Sleep(publishGap)
		}
	}
	if through == c.published && err != nil {
		return err
	}
	c.finish = func(_ *shard.Shard, batch *store.Batch) {
		c.scheduler.published, c.scheduler.publishing = through, false
		batch.Marks = append(batch.Marks, store.Mark{Name: publishedMark, Value: through})
	}
	return nil
}

// publishingFailed never gives up.
func (c *claim) publishingFailed(s *shard.Shard, err error) (rescheduled bool) {
	c.drop()
	task := *c.task
	task.Attempts, task.Error = task.Attempts+1, err.Error()
	if task.Attempts == 1 {
		c.scheduler.engine.log.Warn("publishing failed, and is tried again until it works", "tenant", s.Tenant(), "error", err)
	}
	release(s, task, backOff(publishPause, task.Attempts))
	return true
}
