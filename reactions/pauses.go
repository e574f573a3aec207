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
func (f *fanOut) pauses() map[string]int64 {
	if db := f.shard.Store(); f.pausedIn != db {
		f.pausedIn, f.paused = db, db.Marks(pauseMark)
	}
	return f.paused
}

// pause marks the removed reactions for which batch has the first missed event.
func (f *fanOut) pause(deployed *catalog.Catalog, batch *store.Batch) map[string]int64 {
	paused := f.pauses()
	for _, name := range deployed.Retired {
		if paused[name] == 0 {
			paused[name] = batch.Events[0].Position
			batch.Marks = append(batch.Marks, store.Mark{Name: pauseMark + name, Value: paused[name]})
		}
	}
	return paused
}

// catchUp gives each reaction that is deployed again its tasks for a page of events, and reports whether there was one.
func (f *fanOut) catchUp() (found bool) {
	deployed, db := f.engine.catalog(), f.shard.Store()
	f.catchingUp = false
	for name, next := range f.pauses() {
		if deployed.Reaction(name) == nil {
			continue
		}
		var batch store.Batch
		for _, event := range db.Events(next-1, catchUpEvents) {
			for _, follower := range deployed.Followers(event.Aggregate, event.Type) {
				if follower.Name == name {
					f.route(follower, event, &batch)
				}
			}
			next = event.Position + 1
		}
		if f.paused[name] = next; next > db.Position() {
			delete(f.paused, name)
		} else {
			f.catchingUp = true
			f.poke()
		}
		batch.Marks = []store.Mark{{Name: pauseMark + name, Value: f.paused[name]}}
		f.shard.Append(&batch)
		found = true
	}
	return found
}

// unrouted counts the reactions that are deployed again and have not caught up yet.
func (f *fanOut) unrouted() (count int64) {
	for name := range f.pauses() {
		if f.engine.catalog().Reaction(name) != nil {
			count++
		}
	}
	return count
}
