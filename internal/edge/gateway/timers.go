package gateway

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/actord/actord/app"
)

// timerParameters are those of a scheduled command. The first three say when it runs.
var timerParameters = []string{"delay", "at", "cron", "or_else", "or_else_payload", "attempts", "retry_first", "retry_max"}

// timer returns nil for a command that is to run now. aggregate and id are the command's.
func (p *parameters) timer(aggregate, id string) *app.Timer {
	if len(p.Values) == 0 {
		return nil
	}
	timer := &app.Timer{Cron: p.Get("cron"), OrElse: p.fallback(aggregate, id), Retry: app.Retry{
		Attempts: p.number("attempts", 0, 1, math.MaxInt32), FirstMillis: p.millis("retry_first"), MaxMillis: p.millis("retry_max"),
	}}
	switch when := slices.DeleteFunc(slices.Clone(timerParameters[:3]), func(name string) bool { return !p.Has(name) }); {
	case len(when) == 0:
		p.failf("a fallback and retry settings are for a timer, so give one of delay, at and cron")
	case len(when) > 1:
		p.failf("give only one of delay, at and cron")
	case p.Has("delay"):
		delay, err := time.ParseDuration(p.Get("delay"))
		if timer.Delay = delay.Microseconds(); err != nil {
			p.failf(`delay: %.40q is not a duration such as "90s" or "72h"`, p.Get("delay"))
		}
	case p.Has("at"):
		// The plus of a time zone arrives as a space unless it was escaped.
		at, err := time.Parse(time.RFC3339, strings.ReplaceAll(p.Get("at"), " ", "+"))
		if timer.At = max(at.UnixMicro(), 1); err != nil {
			p.failf(`at: %.40q is not an RFC 3339 time such as "2030-01-31T09:00:00Z"`, p.Get("at"))
		}
	case timer.Cron == "":
		p.failf("cron: must not be empty")
	}
	return timer
}

// fallback reads the command named by or_else: one of the aggregate with that type and id, or "type/id/command".
func (p *parameters) fallback(aggregate, id string) *app.Message {
	if !p.Has("or_else") {
		if p.Has("or_else_payload") {
			p.failf("or_else_payload: there is no or_else")
		}
		return nil
	}
	name := p.Get("or_else")
	if stream, command, found := strings.CutLast(name, "/"); found {
		name = command
		if aggregate, id, found = strings.Cut(stream, "/"); !found {
			p.failf("or_else: %.80q is neither a command nor type/id/command", p.Get("or_else"))
		}
	}
	return &app.Message{Target: app.Target{Aggregate: aggregate, ID: id, Name: name}, Payload: []byte(p.Get("or_else_payload"))}
}

// millis reads a duration of at least a millisecond, or 0 if it is not given.
func (p *parameters) millis(name string) int64 {
	span, err := time.ParseDuration(p.Get(name))
	if p.Has(name) && (err != nil || span < time.Millisecond) {
		p.failf(`%s: %.40q is not a duration of at least 1ms, such as "30s"`, name, p.Get(name))
	}
	return span.Milliseconds()
}
