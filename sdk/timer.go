package sdk

import (
	"cmp"
	"time"

	"github.com/actord/actord/app"
)

// When says when a scheduled command runs, and what follows if it goes wrong.
type When struct {
	timer  app.Timer
	orElse *Message
}

// After is a delay from now.
func After(delay time.Duration) When { return When{timer: app.Timer{Delay: delay.Microseconds()}} }

// At is a moment. One in the past means as soon as possible.
func At(moment time.Time) When { return When{timer: app.Timer{At: max(moment.UnixMicro(), 1)}} }

// Cron is a five-field cron line, in UTC unless it starts with "CRON_TZ=Area/City ".
func Cron(line string) When {
	if line == "" {
		line = " " // which the host refuses, where it would take "" for a delay of zero
	}
	return When{timer: app.Timer{Cron: line}}
}

// Named gives the timer an id of the handler's choice. It replaces any timer
// of that id in the tenant.
func (w When) Named(id string) When {
	w.timer.ID = id
	return w
}

// OrElse names a command in this tenant that runs once for each run of the timer
// that is rejected or given up.
func (w When) OrElse(command Message) When {
	w.orElse = &command
	return w
}

// Retry sets how the timer's failures are repeated.
func (w When) Retry(retry Retry) When {
	w.timer.Retry = retry.declared()
	return w
}

// Schedule stores, with the attempt, a timer that runs a command or a transaction in
// this tenant. It returns the timer's id.
func (a *Attempt) Schedule(when When, command Message) (string, error) {
	effect, unmade := &app.Effect{Kind: app.Schedule, Message: command.message, Timer: &when.timer}, command.err
	if when.orElse != nil {
		effect.OrElse, unmade = &when.orElse.message, cmp.Or(unmade, when.orElse.err)
	}
	answer, err := a.do(effect, unmade)
	if err != nil {
		return "", err
	}
	return string(answer.Body), nil
}

// Cancel removes a timer when the attempt commits, if it is still there.
func (a *Attempt) Cancel(timer string) error {
	_, err := a.do(&app.Effect{Kind: app.Cancel, Timer: &app.Timer{ID: timer}}, nil)
	return err
}
