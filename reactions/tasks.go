package reactions

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
)

// suspectQueue holds tasks that were running in more than one crash. They run
// one at a time, so that one which kills the process takes no others with it.
const suspectQueue = ":suspects"

func isReaction(queue string) bool { return !strings.HasPrefix(queue, ":") }

// ownLane returns a lane for one task, which thus waits for no other. Only tasks in lanes count as pending.
func ownLane() string { return "#" + newID() }

// newTask returns a task that is due at once.
func newTask(work store.Work, now int64) *store.Task { return newWaitingTask(work, now, now) }

// newWaitingTask returns a task that is due at a time which was counted from since.
func newWaitingTask(work store.Work, since, due int64) *store.Task {
	task := &store.Task{Work: work, Queue: queueOf(&work), At: due}
	if task.WaitFor(since, due); kindOf(&work).firstInFirstOut {
		task.At = 0
	}
	return task
}

// detail is what a task needs if no event triggered it. It is stored as JSON, and each kind uses some of its fields.
type detail struct {
	// Trigger identifies what caused the task, as an event's id does. Its idempotency key derives from it.
	Trigger string    `json:"trigger,omitzero"`
	Cause   app.Cause `json:"cause,omitzero"`
	Message message   `json:"message,omitzero"`
	// Time is a deadline's moment, when an operation first ran, or the time that a cron timer last ran for.
	Time     int64    `json:"time,omitzero"`
	Deadline string   `json:"deadline,omitzero"`
	Cron     string   `json:"cron,omitzero"`
	OrElse   *message `json:"or_else,omitzero"`
	Reach    Reach    `json:"reach,omitzero"`
	// LastDelete is, for a send, the era of the latest delete when it was made.
	LastDelete int64 `json:"last_delete,omitzero"`
	// Retry holds a timer's own settings.
	Retry app.Retry `json:"retry,omitzero"`
	// KeyTime is when an operation first ran, by the shard's KeyTime.
	KeyTime int64 `json:"key_time,omitzero"`
	// Sent marks the intent of an operation that came as a send.
	Sent bool `json:"sent,omitzero"`
	// OnlyCall is, in an intent, the identity of the operation's call, as long as all
	// its deliveries have made just that one, to a command that declares once.
	OnlyCall string `json:"only_call,omitzero"`
}

type message struct {
	Target  app.Target     `json:"target"`
	Payload jsontext.Value `json:"payload"`
}

// encode is for values whose parts were all checked on their way in.
func encode[T any](value *T) []byte {
	data, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}

// decode reads what encode wrote. Nothing is the zero value.
func decode[T any](data []byte) (value T, err error) {
	if len(data) > 0 {
		if err = json.Unmarshal(data, &value); err != nil {
			err = terminal("a stored row is damaged: %v", err)
		}
	}
	return value, err
}
