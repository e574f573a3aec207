package reactions

import (
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
)

// A reaction that a deploy removed resumes where it stopped if a later one
// brings it back. So the first event that it misses in a shard is marked, and
// on its return it is given tasks from there until it has caught up.
const (
	pauseMark     = "paused "
	catchUpEvents = 1000
)

// pauses returns, for each paused reaction, the first event that it has no task for.
func (s *scheduler) pauses() map[string]int64 {
	if db := s.shard.Store(); s.pausedIn != db {
		s.pausedIn, s.paused = db, db.Marks(pauseMark)
	}
	return s.paused
}

// pause marks the removed reactions for which batch has the first missed event.
func (s *scheduler) pause(deployed *catalog.Catalog, batch *store.Batch) map[string]int64 {
	paused := s.pauses()
	for _, name := range deployed.Retired {
		if paused[name] == 0 {
			paused[name] = batch.Events[0].Position
			batch.Marks = append(batch.Marks, store.Mark{Name: pauseMark + name, Value: paused[name]})
		}
	}
	return paused
}

// catchUp gives each reaction that has returned its tasks for a slice of events.
func (s *scheduler) catchUp() {
	deployed, db := s.engine.catalog(), s.shard.Store()
	s.catchingUp = false
	for name, next := range s.pauses() {
		if deployed.Reaction(name) == nil {
			continue
		}
		var batch store.Batch
		for _, event := range db.Events(next-1, catchUpEvents) {
			for _, follower := range deployed.Followers(event.Aggregate, event.Type) {
				if follower.Name == name {
					s.route(follower, event, &batch)
				}
			}
			next = event.Position + 1
		}
		if s.paused[name] = next; next > db.Position() {
			delete(s.paused, name)
		} else {
			s.catchingUp = true
			s.poke()
		}
		batch.Marks = []store.Mark{{Name: pauseMark + name, Value: s.paused[name]}}
		s.shard.Append(&batch)
		s.tasksChanged = true
	}
}

// unrouted counts the reactions that have returned and not caught up yet.
func (s *scheduler) unrouted() (count int64) {
	for name := range s.pauses() {
		if s.engine.catalog().Reaction(name) != nil {
			count++
		}
	}
	return count
}
