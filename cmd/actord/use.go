package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

// stream is an argument of the form TYPE/ID.
type stream struct{ aggregate, id string }

func (s *stream) UnmarshalText(text []byte) error {
	s.aggregate, s.id, _ = strings.Cut(string(text), "/")
	if s.aggregate == "" || s.id == "" {
		return fmt.Errorf("%q is not TYPE/ID, such as wallet/alice", text)
	}
	return nil
}

// asText reads a file as UTF-8, or as its byte order mark says.
func asText(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// maxPayloadFileBytes keeps a mistaken @FILE out of memory. The server has its own limit.
const maxPayloadFileBytes = 256 << 20

func readPayload(argument string) ([]byte, error) {
	path, isFile := strings.CutPrefix(argument, "@")
	if !isFile {
		return []byte(argument), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(asText(file), maxPayloadFileBytes))
}

// keyFlag is a pointer so that an empty shell variable is refused, not taken for no key.
type keyFlag struct {
	Key *string `help:"An idempotency key: repeating the request with it applies nothing twice."`
}

func (f keyFlag) request(target app.Target, payload string) (r client.Request, err error) {
	r.Target = target
	if f.Key != nil {
		if r.Key, err = *f.Key, app.CheckKey(*f.Key); err != nil {
			return r, err
		}
	}
	r.Payload, err = readPayload(payload)
	return r, err
}

type runCommand struct {
	Tenant  string `arg:""`
	Stream  stream `arg:"" name:"type/id" help:"The aggregate, such as wallet/alice."`
	Command string `arg:""`
	Payload string `arg:"" optional:"" help:"JSON, or @FILE."`
	keyFlag
	IfVersion *int64 `placeholder:"N" help:"Run only if the aggregate is at this version."`
	timerFlags
	remote
}

func (c *runCommand) Run(t *terminal) error {
	request, err := c.request(app.Target{Tenant: c.Tenant, Aggregate: c.Stream.aggregate, ID: c.Stream.id, Name: c.Command}, c.Payload)
	if err != nil {
		return err
	}
	request.Version = c.IfVersion
	if c.timerFlags != (timerFlags{}) {
		return c.schedule(t, &c.remote, request)
	}
	reply, err := c.client().Run(t.ctx, request)
	noteReplay(t, reply)
	return table[client.Reply]{columns: []string{"version", "position", "events", "result"}, row: func(r client.Reply) []string {
		return []string{number(r.Version), number(r.Position), strings.Join(r.Events, ","), string(r.Result)}
	}}.show(t, &c.remote, reply, err)
}

// timerFlags say when a scheduled run is, and what follows if it goes wrong.
type timerFlags struct {
	Delay         *time.Duration `xor:"when" placeholder:"10m" help:"Schedule it after a delay."`
	At            *time.Time     `xor:"when" placeholder:"RFC3339" help:"Schedule it for a time."`
	Cron          *string        `xor:"when" placeholder:"LINE" help:"Schedule it on a cron line."`
	OrElse        string         `placeholder:"COMMAND" help:"Run this if a scheduled run is rejected or given up: a command of the same aggregate, a transaction after a transaction, or TYPE/ID/COMMAND."`
	OrElsePayload string         `placeholder:"JSON" help:"Its payload, or @FILE."`
	Attempts      int64          `placeholder:"N" help:"How often a scheduled run is tried if it fails."`
	RetryFirst    time.Duration  `placeholder:"1s" help:"The pause after its first failure. It doubles each time."`
	RetryMax      time.Duration  `placeholder:"30m" help:"The longest pause."`
}

func (f timerFlags) schedule(t *terminal, r *remote, request client.Request) error {
	when, err := f.when()
	if err != nil {
		return err
	}
	scheduled, err := r.client().Schedule(t.ctx, request, when)
	return table[client.Scheduled]{columns: []string{"timer", "due"}, row: func(s client.Scheduled) []string {
		return []string{s.Timer, moment(s.Due)}
	}}.show(t, r, scheduled, err)
}

func (f timerFlags) when() (when client.When, err error) {
	switch {
	case f.Delay != nil:
		when.Delay = *f.Delay
	case f.At != nil:
		when.At = *f.At
	case f.Cron == nil:
		return when, errors.New("a fallback and retry settings are for a timer, so give one of --delay, --at and --cron")
	case *f.Cron == "":
		return when, errors.New("--cron must not be empty")
	default:
		when.Cron = *f.Cron
	}
	when.Retry = app.Retry{Attempts: f.Attempts, FirstMillis: f.RetryFirst.Milliseconds(), MaxMillis: f.RetryMax.Milliseconds()}
	if f.OrElse == "" {
		if f.OrElsePayload != "" {
			err = errors.New("--or-else-payload needs --or-else")
		}
		return when, err
	}
	when.OrElse = &client.Fallback{Command: f.OrElse}
	when.OrElse.Payload, err = readPayload(f.OrElsePayload)
	return when, err
}

func noteReplay(t *terminal, reply client.Reply) {
	if reply.Replayed {
		fmt.Fprintln(t.err, "the key was seen before: this is the first reply")
	}
}

type callCommand struct {
	Tenant    string `arg:""`
	Operation string `arg:""`
	Payload   string `arg:"" optional:"" help:"JSON, or @FILE."`
	keyFlag
	timerFlags
	remote
}

func (c *callCommand) Run(t *terminal) error {
	request, err := c.request(app.Target{Tenant: c.Tenant, Name: c.Operation}, c.Payload)
	if err != nil {
		return err
	}
	if c.timerFlags != (timerFlags{}) {
		return c.schedule(t, &c.remote, request)
	}
	reply, err := c.client().Run(t.ctx, request)
	noteReplay(t, reply)
	type answer struct {
		Result json.RawMessage `json:"result"`
	}
	return table[answer]{columns: []string{"result"}, row: func(a answer) []string { return []string{string(a.Result)} }}.
		show(t, &c.remote, answer{reply.Result}, err)
}

type stateCommand struct {
	Tenant string `arg:""`
	Stream stream `arg:"" name:"type/id" help:"The aggregate, such as wallet/alice."`
	remote
}

func (c *stateCommand) Run(t *terminal) error {
	state, err := c.client().State(t.ctx, c.Tenant, c.Stream.aggregate, c.Stream.id)
	return table[client.State]{columns: []string{"version", "position", "state"}, row: func(s client.State) []string {
		return []string{number(s.Version), number(s.Position), string(s.State)}
	}}.show(t, &c.remote, state, err)
}

type eventsCommand struct {
	Tenant    string `arg:""`
	After     int64  `placeholder:"POSITION" help:"Start after this position."`
	Era       int64  `help:"The era of that position, if the tenant was ever restored or deleted."`
	Limit     uint64 `placeholder:"N" help:"Stop after so many events."`
	Aggregate string `placeholder:"TYPE" help:"Only events of this aggregate type."`
	ID        string `help:"Only events of aggregates with this id."`
	Follow    bool   `short:"f" help:"Go on with new events as they commit. With --json, print one on each line."`
	remote
}

var eventTable = table[client.Event]{"events", []string{"position", "time", "stream", "version", "type", "payload"}, func(e client.Event) []string {
	return []string{number(e.Position), moment(e.Time), e.Aggregate + "/" + e.AggregateID, number(e.Version), e.Type, brief(string(e.Payload))}
}}

func (c *eventsCommand) Run(t *terminal) error {
	server, filter := c.client(), client.EventFilter{After: c.After, Era: c.Era, Aggregate: c.Aggregate, ID: c.ID}
	source := server.Events
	if c.Follow {
		source, server.Patience = server.Follow, time.Minute
	}
	events := func(yield func(client.Event, error) bool) {
		var shown uint64
		for event, err := range source(t.ctx, c.Tenant, filter) {
			if shown++; !yield(event, err) || shown == c.Limit {
				return
			}
		}
	}
	if c.Follow {
		return eventTable.stream(t, &c.remote, events)
	}
	return eventTable.list(t, &c.remote, events)
}
