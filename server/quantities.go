package server

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// quantity is a number or a string as it was written. It is parsed later, when
// an error can name its key.
type quantity struct{ text *string }

func (q *quantity) UnmarshalText(text []byte) error {
	q.text = new(string(text))
	return nil
}

// setting parses a quantity into its place, or says what it should be.
type setting func(text string) (want string)

func (q quantity) into(key string, set setting) error {
	if q.text == nil {
		return nil
	}
	if want := set(*q.text); want != "" {
		return fmt.Errorf("%s: %q is not %s", key, *q.text, want)
	}
	return nil
}

// span stores a duration as a number of units.
func span[T ~int64](place *T, unit, least time.Duration) setting {
	return func(text string) string {
		parsed, err := time.ParseDuration(text)
		if *place = T(parsed / unit); err != nil || parsed < least {
			return fmt.Sprintf(`a duration of at least %v, such as "1h30m" (hours are the largest unit)`, least)
		}
		return ""
	}
}

func duration(place *time.Duration) setting { return span(place, 1, time.Millisecond) }

func size(place *int) setting {
	return func(text string) string {
		parsed, err := humanize.ParseBytes(text)
		if *place = int(parsed); err != nil || parsed == 0 || parsed > math.MaxInt/16 {
			return `a size such as "16MiB"`
		}
		return ""
	}
}

func count[T int | int64](place *T) setting { return atLeast(1, place) }

func countUpTo(most int, place *int) setting {
	return func(text string) string {
		if count(place)(text) != "" || *place > most {
			return fmt.Sprint("a whole number from 1 to ", most)
		}
		return ""
	}
}

func atLeast[T int | int64](least int64, place *T) setting {
	return func(text string) string {
		parsed, err := strconv.ParseInt(text, 0, 32)
		if *place = T(parsed); err != nil || parsed < least {
			return fmt.Sprint("a whole number of at least ", least)
		}
		return ""
	}
}

// fill parses the quantities of a table into their places.
func fill(table string, written map[string]quantity, settings map[string]setting) (err error) {
	for key, value := range written {
		if settings[key] == nil {
			return fmt.Errorf("unknown key %s.%s", table, key)
		}
		err = errors.Join(err, value.into(table+"."+key, settings[key]))
	}
	return err
}
