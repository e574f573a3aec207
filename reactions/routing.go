package reactions

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// ignoredMark counts the events that reached no running process instance.
const ignoredMark = "ignored"

// Applying implements shard.Reactor. It adds a task for each reaction to each event.
func (s *scheduler) Applying(batch *store.Batch) {
	if len(batch.Events) > 0 {
		deployed := s.engine.catalog()
		paused := s.pause(deployed, batch)
		var ignored int64
		for i := range batch.Events {
			event := &batch.Events[i]
			for _, follower := range deployed.Followers(event.Aggregate, event.Type) {
				if paused[follower.Name] == 0 && !s.route(follower, event, batch) {
					ignored++
				}
			}
		}
		if ignored > 0 {
			countIgnored(s.shard, batch, ignored)
		}
	}
	// A pin comes and goes with every operation that calls.
	s.lettersChanged = s.lettersChanged || slices.ContainsFunc(batch.Letters, func(l *store.Letter) bool { return l.Error != unfinished || l.Pin == "" && l.Status != "" })
	s.tasksChanged = s.tasksChanged || len(batch.Tasks) > 0 || len(batch.Done) > 0 || batch.Rewind != 0
}

// route adds follower's task for event, unless the event names no instance.
func (s *scheduler) route(follower catalog.Follower, event *app.Event, batch *store.Batch) bool {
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
	since := min(event.Time, s.shard.Now()) // the event's time is later if the clock was set back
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
