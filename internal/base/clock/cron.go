package clock

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // cron lines name time zones, which a bare machine may lack

	"github.com/robfig/cron/v3"
)

// everyHour has the bits of an hour field that names all 24.
const everyHour = 1<<24 - 1

// Cron is a parsed cron line.
//
// A line for every hour runs whenever the zone's clocks show one of its times.
// Any other line runs once for each of its times: one that the clocks skip runs
// when they have changed, and one that they repeat runs the first time.
type Cron struct {
	interval time.Duration
	// readings finds the line's times on a clock that never changes.
	readings cron.SpecSchedule
	// zone is nil for "@every", which has an interval in place of times of day.
	zone *time.Location
}

// ParseCron reads five fields or a word such as "@daily", perhaps after "CRON_TZ=Area/City".
func ParseCron(line string) (*Cron, error) {
	fields := strings.Fields(line)
	zoned := len(fields) > 0 && strings.Contains(fields[0], "TZ=")
	last := len(fields) - 1
	switch {
	case zoned && last == 0:
		return nil, errors.New("five fields must follow the zone")
	case last > 0 && fields[last-1] == "@every":
		if interval, err := time.ParseDuration(fields[last]); err == nil && last <= 2 && zoned == (last == 2) {
			return &Cron{interval: interval}, nil
		}
		return nil, errors.New("@every takes one duration, such as 90m")
	case last >= 4:
		fields[last] = sundayFirst(fields[last])
	}
	schedule, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return nil, err
	}
	spec := schedule.(*cron.SpecSchedule)
	c := &Cron{readings: *spec, zone: time.UTC}
	if c.readings.Location = time.UTC; spec.Location != time.Local {
		c.zone = spec.Location
	}
	return c, nil
}

var (
	weekdayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	upToSunday   = regexp.MustCompile(`^(?:([0-7]|mon|tue|wed|thu|fri|sat)-)?(7|sun)(?:/([1-9]))?$`)
)

// sundayFirst rewrites the weekdays of a field that end the week on Sunday, as
// "7" and "fri-sun" do. The parser knows Sunday only as day 0.
func sundayFirst(field string) string {
	var days []string
	for part := range strings.SplitSeq(strings.ToLower(field), ",") {
		match := upToSunday.FindStringSubmatch(part)
		if match == nil || match[2] == "sun" && (match[1] == "" || match[1] == "0") {
			days = append(days, part)
			continue
		}
		first, err := strconv.Atoi(cmp.Or(match[1], "7"))
		if err != nil {
			first = slices.Index(weekdayNames, match[1])
		}
		step, _ := strconv.Atoi(cmp.Or(match[3], "1"))
		for day := first; day <= 7; day += step {
			days = append(days, strconv.Itoa(day%7))
		}
	}
	return strings.Join(days, ",")
}

// Every returns the interval of an "@every" line.
func (c *Cron) Every() (interval time.Duration, ok bool) { return c.interval, c.zone == nil }

// FixedHours reports whether the line leaves out some hours of the day.
func (c *Cron) FixedHours() bool { return c.zone != nil && c.readings.Hour&everyHour != everyHour }

// Next returns the line's first time after a moment, or the zero time if none comes.
func (c *Cron) Next(after time.Time) time.Time {
	if c.zone == nil {
		return after.Add(max(c.interval, time.Second)).Truncate(time.Second)
	}
	at := after.In(c.zone)
	passed := reading(at)
	if change, _ := at.ZoneBounds(); c.FixedHours() && !change.IsZero() {
		// If the clocks went back then, they have shown later times already.
		if before := reading(change.Add(-time.Second)); before.After(passed) {
			passed = before
		}
	}
	// Each round looks at one span in which the zone's offset stays the same.
	for {
		next := c.readings.Next(passed)
		if next.IsZero() {
			return next
		}
		// A time that the clocks skipped lies before the span, and runs at its start.
		moment, end := at.Add(max(next.Sub(reading(at)), 0)), nextChange(at)
		if end.IsZero() || moment.Before(end) {
			return moment
		}
		if at = end; !c.FixedHours() {
			passed = reading(at).Add(-time.Second)
		}
	}
}

// reading is what the clocks of t's zone show at t, as a time in UTC.
func reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// nextChange returns a later time before which the offset of t's zone does not change, or zero if it never does.
func nextChange(t time.Time) time.Time {
	_, end := t.ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		// Where a rule gives the changes, ZoneBounds ends a leap year a day early.
		return end.Add(24 * time.Hour)
	}
	return end
}
