package reactions

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// ignoredMark counts the events that reached no running process instance.
const ignoredMark = "ignored"

// fanOut turns a tenant's events into tasks for the reactions that follow them.
type fanOut struct {
	scope
	// paused caches the pause marks of the open file pausedIn.
	paused   map[string]int64
	pausedIn *store.View
	// catchingUp says that a paused reaction is deployed again, and still lacks tasks for some events.
	catchingUp bool
}

// addTasks adds to batch a task for each reaction to each of its events.
func (f *fanOut) addTasks(batch *store.Batch) {
	if len(batch.Events) == 0 {
		return
	}
	deployed := f.engine.catalog()
	paused := f.pause(deployed, batch)
	var ignored int64
	for i := range batch.Events {
		event := &batch.Events[i]
		for _, follower := range deployed.Followers(event.Aggregate, event.Type) {
			if paused[follower.Name] == 0 && !f.route(follower, event, batch) {
				ignored++
			}
		}
	}
	if ignored > 0 {
		countIgnored(f.shard, batch, ignored)
	}
}

// route adds follower's task for event, unless the event names no instance.
func (f *fanOut) route(follower catalog.Follower, event *app.Event, batch *store.Batch) bool {
	work := store.Work{Handler: follower.Name, Position: event.Position}
	var delay int64
	if follower.Policy != nil {
		work.Kind, work.Lane = policyKind, follower.Name+"/"+event.Aggregate+"/"+event.AggregateID
		delay = follower.Policy.DelayMillis * 1000
	} else if id := instanceID(follower.By, event); id != "" {
		work.Kind, work.Lane = stepKind, instanceLane(follower.Name, id)
	} else {
		return false
	}
	since := min(event.Time, f.shard.Now()) // the event's time is later if the clock was set back
	batch.Tasks = append(batch.Tasks, newWaitingTask(work, since, since+delay))
	return true
}

func countIgnored(s *shard.Shard, batch *store.Batch, n int64) {
	batch.Marks = append(batch.Marks, store.Mark{Name: ignoredMark, Value: s.Store().Mark(ignoredMark) + n})
}

func instanceLane(process, id string) string { return process + "/" + id }

func instanceOf(work *store.Work) string { return strings.TrimPrefix(work.Lane, work.Handler+"/") }

var separatorEscaper = strings.NewReplacer(`\`, `\\`, "/", `\/`)

// instanceID returns the instance that event is for, or "" if it names none.
func instanceID(fields []string, event *app.Event) string {
	if len(fields) == 0 {
		return event.AggregateID
	}
	var payload map[string]jsontext.Value
	_ = json.Unmarshal(event.Payload, &payload) // one that is no object has no fields
	parts := make([]string, len(fields))
	for i, field := range fields {
		if value := payload[field]; value.Kind() == '0' {
			parts[i] = string(value)
		} else if json.Unmarshal(value, &parts[i]) != nil || parts[i] == "" {
			return ""
		}
		if len(fields) > 1 {
			parts[i] = separatorEscaper.Replace(parts[i])
		}
	}
	id := strings.Join(parts, "/")
	if app.CheckID(id) != nil {
		// Such a value still names one instance, under a name that can be stored.
		return "#" + hexID(shard.Identity(id))
	}
	return id
}
