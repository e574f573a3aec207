package clock_test

import (
	"archive/zip"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/testkit/slow"
)

const day = 24 * time.Hour

// line is a cron line together with its meaning, which the oracle reads in place of the text.
type line struct {
	text       string
	fixedHours bool
	matches    func(reading time.Time) bool
}

func daily(hour, minute int) line {
	return line{fmt.Sprintf("%d %d * * *", minute, hour), true, func(r time.Time) bool { return r.Hour() == hour && r.Minute() == minute }}
}

var lines = []line{
	daily(0, 0), daily(0, 30), daily(1, 0), daily(1, 59), daily(2, 0), daily(2, 30), daily(3, 0), daily(3, 15), daily(22, 30), daily(23, 30),
	{"*/20 0-3 * * *", true, func(r time.Time) bool { return r.Hour() <= 3 && r.Minute()%20 == 0 }},
	{"0 */2 * * *", true, func(r time.Time) bool { return r.Hour()%2 == 0 && r.Minute() == 0 }},
	{"30 2 * * 7", true, func(r time.Time) bool { return r.Weekday() == time.Sunday && r.Hour() == 2 && r.Minute() == 30 }},
	{"15 * * * *", false, func(r time.Time) bool { return r.Minute() == 15 }},
	{"*/30 * * * 6-7", false, func(r time.Time) bool { return r.Weekday()%6 == 0 && r.Minute()%30 == 0 }},
}

// minute is a moment, and what a zone's clocks show then.
type minute struct{ moment, reading time.Time }

func minutesAround(change time.Time, zone *time.Location) (minutes []minute) {
	for t := change.Add(-30 * time.Hour); t.Before(change.Add(30 * time.Hour)); t = t.Add(time.Minute) {
		_, offset := t.In(zone).Zone()
		minutes = append(minutes, minute{t, t.Add(time.Duration(offset) * time.Second)})
	}
	return minutes
}

// oracle watches the clocks minute by minute. A line with fixed hours runs when they first reach or pass one of its times.
func oracle(l line, minutes []minute) (runs []time.Time) {
	reached := minutes[0].reading
	for _, m := range minutes[1:] {
		due := !l.fixedHours && l.matches(m.reading)
		for l.fixedHours && reached.Before(m.reading) {
			reached = reached.Add(time.Minute)
			due = due || l.matches(reached)
		}
		if due {
			runs = append(runs, m.moment)
		}
	}
	return runs
}

func zoneNames(t *testing.T) (names []string) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	require.NoError(t, err)
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	require.NoError(t, err)
	defer archive.Close()
	for _, file := range archive.File {
		names = append(names, file.Name)
	}
	return names
}

func offsetAt(t time.Time, zone *time.Location) int {
	_, offset := t.In(zone).Zone()
	return offset
}

func TestCronLinesAgreeWithAnOracleAroundEveryZonesClockChanges(t *testing.T) {
	slow.Test(t)
	first := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
	seen := map[[3]int64]bool{}
	for _, name := range zoneNames(t) {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		for date := first; date.Before(first.AddDate(10, 0, 0)); date = date.Add(day) {
			before, after := offsetAt(date, zone), offsetAt(date.Add(day), zone)
			if before == after {
				continue
			}
			change := date
			for offsetAt(change, zone) == before {
				change = change.Add(15 * time.Minute)
			}
			if key := [3]int64{change.Unix(), int64(before), int64(after)}; !seen[key] {
				seen[key] = true
				compare(t, zone, change)
			}
		}
	}
	require.Greater(t, len(seen), 300, "different changes")
	t.Log(len(seen), "different changes")
}

func TestCronLinesAgreeWithAnOracleAroundASkippedDayAndTheEndOfALeapYear(t *testing.T) {
	for name, change := range map[string]time.Time{
		"Pacific/Apia":     time.Date(2011, time.December, 30, 10, 0, 0, 0, time.UTC),
		"Europe/Paris":     time.Date(2040, time.December, 31, 12, 0, 0, 0, time.UTC),
		"Australia/Sydney": time.Date(2040, time.December, 31, 12, 0, 0, 0, time.UTC),
	} {
		zone, err := time.LoadLocation(name)
		require.NoError(t, err)
		compare(t, zone, change)
	}
}

// compare asks for the next time after each run, and after each half hour near the change, as a restart would.
func compare(t *testing.T, zone *time.Location, change time.Time) {
	minutes := minutesAround(change, zone)
	for _, l := range lines {
		parsed, err := clock.ParseCron("CRON_TZ=" + zone.String() + " " + l.text)
		require.NoError(t, err)
		runs := oracle(l, minutes)
		starts := append([]time.Time{minutes[0].moment}, runs...)
		for half := -6; half <= 6; half++ {
			starts = append(starts, change.Add(time.Duration(half)*30*time.Minute-time.Microsecond))
		}
		for _, start := range starts {
			got := parsed.Next(start)
			i := slices.IndexFunc(runs, start.Before)
			if i >= 0 && !got.Equal(runs[i]) || i < 0 && !got.After(minutes[len(minutes)-1].moment) {
				require.FailNow(t, "a wrong time", "%q in %s after %v: got %v; the oracle has %v", l.text, zone, start, got.UTC(), runs)
			}
		}
	}
}

func TestWeekdaySevenIsSunday(t *testing.T) {
	for field, want := range map[string]string{
		"7": "Sun", "0": "Sun", "SUN": "Sun", "5-7": "Fri Sat Sun", "fri-sun": "Fri Sat Sun", "1,7": "Mon Sun", "1-7/3": "Mon Thu Sun",
		"2-7/2": "Tue Thu Sat", "0-7": "Mon Tue Wed Thu Fri Sat Sun", "*/7": "Sun", "sun/3": "Wed Sat Sun",
	} {
		parsed, err := clock.ParseCron("0 12 * * " + field)
		require.NoError(t, err, field)
		monday := time.Date(2030, time.January, 7, 0, 0, 0, 0, time.UTC)
		var days []string
		for at := parsed.Next(monday); at.Before(monday.Add(7 * day)); at = parsed.Next(at) {
			days = append(days, at.Format("Mon"))
		}
		require.Equal(t, want, strings.Join(days, " "), field)
	}
}

func FuzzACronLineIsRefusedOrGoesForward(f *testing.F) {
	for _, seed := range []string{"30 2 * * 5-7/2", "CRON_TZ=Europe/Paris @daily", "TZ=UTC", "TZ=UTC\t@every 1m", "@every -5m", "x @every 1m", "0 0 30 2 *", " "} {
		f.Add(seed, uint32(1806195600))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		if parsed, err := clock.ParseCron(text); err == nil {
			after := time.Unix(int64(seconds), 500)
			next := parsed.Next(after)
			require.True(t, next.IsZero() || next.After(after), "%v is not after %v", next, after)
		}
	})
}
