package sdk

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// None is the payload of a handler that takes none, and the result of one that gives none.
type None struct{}

// ID names an aggregate or a process instance. As a payload field it is checked.
type ID string

// Validate refuses what cannot be an id.
func (id ID) Validate() error { return app.CheckID(string(id)) }

// Tenant names a tenant. As a payload field it is checked.
type Tenant string

// Validate refuses what cannot be a tenant's name.
func (t Tenant) Validate() error { return app.CheckTenant(string(t)) }

// Caller is who asked for something: a token's role ("admin", "backend" or
// "user") and subject, the role "public", or the role "internal" and a handler's name.
type Caller = app.Caller

// Claims reads the verified claims of a caller's token into a T, and skips
// those that T lacks. Reactions get none, since events do not keep them.
func Claims[T any](caller Caller) (T, error) { return codec.Unmarshal[T]([]byte(caller.Claims)) }

// Reject returns the error by which a command, a transaction or an operation
// says no. Nothing is stored, and the caller gets the name. An empty name becomes "Rejected".
func Reject(name string) error { return rejection(name, nil) }

func rejection(name string, data []byte) error {
	name = cmp.Or(name, app.Unnamed)
	return &app.Error{Code: app.Rejected, Rejection: name, Message: "rejected: " + name, Data: data}
}

// RejectWith is Reject with data for the caller, such as how long to wait.
func RejectWith[T any](name string, data T) error {
	encoded, err := codec.Marshal(data)
	if err != nil {
		return fmt.Errorf("the data of the rejection %s: %w", name, err)
	}
	return rejection(name, encoded)
}

// RejectionData reads the data of the rejection in err, and reports whether it has any that fits a T.
// Data fits if it can be read as a T and, where T is a struct, has each of T's own fields that is
// not optional. Members that T lacks are skipped.
func RejectionData[T any](err error) (data T, ok bool) {
	coded, ok := errors.AsType[*app.Error](err)
	if !ok || len(coded.Data) == 0 {
		return data, false
	}
	read, err := codec.Unmarshal[T](coded.Data)
	if err != nil {
		return data, false
	}
	c, _ := codec.For[T]() // Unmarshal has made it
	members, _ := codec.Unmarshal[map[string]jsontext.Value](coded.Data)
	for _, name := range c.Schema().Required {
		if _, found := members[name]; !found {
			return data, false
		}
	}
	return read, true
}

// Rejection returns the name of the rejection in err, or "" if it is none.
func Rejection(err error) string {
	if coded, ok := errors.AsType[*app.Error](err); ok {
		return coded.Rejection
	}
	return ""
}

// Terminal marks a reaction's failure as one that a retry cannot mend, so that
// it becomes a dead letter at once.
func Terminal(err error) error {
	if err == nil {
		return nil
	}
	terminal := app.AsError(err, app.HandlerFailed)
	terminal.Terminal, terminal.RetryAfter = true, 0
	return terminal
}

// RetryAfter marks a reaction's failure as one to try again after wait, in place
// of the usual pause. The run counts as an attempt. A rejection, which would
// otherwise end the reaction as a dead letter, can be marked too.
func RetryAfter(wait time.Duration, err error) error {
	if err == nil {
		return nil
	}
	later := app.AsError(err, app.HandlerFailed)
	later.Terminal, later.RetryAfter = false, max(wait, time.Microsecond)
	return later
}

// Retry says how a failed reaction or timer is repeated: at most Attempts runs, with
// waits that double from First to Max. Zero fields take the server's defaults.
type Retry struct {
	Attempts   int
	First, Max time.Duration
}

func (r Retry) declared() app.Retry {
	return app.Retry{Attempts: int64(r.Attempts), FirstMillis: r.First.Milliseconds(), MaxMillis: r.Max.Milliseconds()}
}

func timeOf(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
