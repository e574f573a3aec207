package reactions

import (
	"strconv"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// firstCronTime checks a new timer's line, and returns its first time after now.
func firstCronTime(line string, now int64) (int64, error) {
	if len(line) > app.MaxIDBytes {
		return 0, app.Errorf(app.Invalid, "cron: %.80q is longer than %d bytes", line, app.MaxIDBytes)
	}
	cron, err := clock.ParseCron(line)
	if err != nil {
		return 0, app.Errorf(app.Invalid, "cron: %q: %v", line, err)
	}
	if interval, ok := cron.Every(); ok && (interval <= 0 || interval%time.Second != 0 || interval.Microseconds() > horizon) {
		return 0, app.Errorf(app.Invalid, "cron: %q: the interval must be whole seconds, from 1s to 200 years", line)
	}
	next := cron.Next(time.UnixMicro(now))
	if next.IsZero() {
		return 0, app.Errorf(app.Invalid, "cron: %q never comes", line)
	}
	return next.UnixMicro(), nil
}

// hasTimesOfDay reports whether line is a cron line other than "@every".
func hasTimesOfDay(line string) bool {
	if line == "" {
		return false
	}
	cron, err := clock.ParseCron(line)
	if err != nil {
		return false
	}
	_, every := cron.Every()
	return !every
}

// nextCronTime returns a stored timer's first time after a moment, or 0 if it has none.
// If the clock was set back, it skips the time that the timer last ran for, and for a line with fixed
// hours the 24 hours before that too, so that those runs are not repeated.
func nextCronTime(d *detail, after int64) int64 {
	cron, err := clock.ParseCron(d.Cron)
	if err != nil {
		return 0
	}
	next, last := cron.Next(time.UnixMicro(after)), time.UnixMicro(d.Time)
	if ahead := last.Sub(next); ahead == 0 || ahead > 0 && ahead < 24*time.Hour && cron.FixedHours() {
		next = cron.Next(last)
	}
	if next.IsZero() {
		return 0
	}
	return next.UnixMicro()
}

// repeat sets a cron timer that has run for its next time after now, so that
// all the times it missed count as one.
func repeat(s *shard.Shard, task *store.Task, d detail, batch *store.Batch) {
	if d.Cron == "" || task.Name == "" {
		return
	}
	now := s.Now()
	d.Time = task.At
	if due := nextCronTime(&d, now); due != 0 {
		d.Trigger = hexID(shard.Identity(d.Trigger, strconv.FormatInt(due, 10)))
		batch.Tasks = append(batch.Tasks, newTimerTask(task.Name, task.Work, &d, now, due))
	}
}
