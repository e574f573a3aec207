package statements

import (
	"cmp"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
)

// class says how a field's JSON is kept in SQL, so that it comes back the same,
// and compares and sorts there as its value does.
type class int

const (
	// plain is SQLite's nearest type, whatever the field's is.
	plain class = iota
	boolean
	// integer is an INTEGER or, past 2^63, its digits in a BLOB. SQLite sorts those
	// after all numbers, and arithmetic takes them for the nearest REAL.
	integer
	float
	text
	binary
	// duration is an INTEGER of nanoseconds.
	duration
	// moment is TEXT, as formatMoment has it.
	moment
	// timestamp is TEXT as CURRENT_TIMESTAMP and datetime give it, with any fraction of a second, so that it compares with those.
	timestamp
	// document is JSON as TEXT.
	document
	// raw is a document of any type, also a string or a number.
	raw
	// loose is for a field whose JSON may have any type or precision. A value is
	// plain if that can be told from all others, and else its JSON in a BLOB.
	loose
)

// field is a parameter or a column.
type field struct {
	class class
	// quoted means that the JSON is a number within a string.
	quoted   bool
	nullable bool
}

// fieldOf describes a property of object, which is the statement's Args or Row and may be nil.
func fieldOf(statement *catalog.Statement, object *app.Schema, name string) field {
	if object == nil {
		return field{}
	}
	schema := cmp.Or(object.Properties[name], object.Values)
	switch {
	case schema == nil, statement.OnTables && schema == object.Values && schema.Encoding == app.AnyEncoding:
		return field{}
	case schema.Type == "integer":
		return field{class: integer, nullable: schema.Nullable}
	case schema.Type == "object" || schema.Type == "array":
		return field{class: document, nullable: schema.Nullable}
	case schema.Format == "date-time" && statement.OnTables:
		return field{class: timestamp, nullable: schema.Nullable}
	case schema.Format == "date-time":
		return field{class: moment, nullable: schema.Nullable}
	case schema.Type == "number" && schema.Formerly == nil:
		return field{class: float, nullable: schema.Nullable}
	case !statement.Typed:
		return field{}
	}
	f := field{class: loose, nullable: schema.Nullable}
	switch format := schema.Format; {
	case schema.Type == "boolean":
		f.class = boolean
	case format == app.RawJSON:
		f.class = raw
	case schema.Type != "string":
	case format == "byte":
		f.class = binary
	case format == "go-duration":
		f.class = duration
	case strings.HasPrefix(format, "int") || strings.HasPrefix(format, "uint"):
		f.class, f.quoted = integer, true
	case format == "double":
		f.class, f.quoted = float, true
	default:
		f.class = text
	}
	return f
}

const (
	// sortableTime is RFC 3339 at a fixed width, so that text order is time order.
	sortableTime = "2006-01-02T15:04:05.000000000Z"
	// A time on the first or last day that RFC 3339 has may be beyond it in UTC.
	// It is then moved by a day, behind a mark that sorts before or after all digits.
	tooEarly, tooLate = "!", "~"
	day               = 24 * time.Hour
)

func formatMoment(t time.Time) string {
	switch t = t.UTC(); {
	case t.Year() < 0:
		return tooEarly + t.Add(day).Format(sortableTime)
	case t.Year() > 9999:
		return tooLate + t.Add(-day).Format(sortableTime)
	default:
		return t.Format(sortableTime)
	}
}

func formatTimestamp(t time.Time) string {
	if t = t.UTC(); t.Year() < 0 || t.Year() > 9999 {
		return formatMoment(t)
	}
	return t.Format(time.DateTime + ".999999999")
}

// momentInRFC3339 undoes formatMoment and formatTimestamp, and also reads what SQLite's date and datetime give.
func momentInRFC3339(stored string) string {
	const furthestZone = int((day - time.Minute) / time.Second)
	if len(stored) == len(sortableTime) {
		return stored
	}
	for _, form := range [...]struct {
		layout string
		days   int
	}{{tooEarly + sortableTime, -1}, {tooLate + sortableTime, 1}, {time.DateTime, 0}, {time.DateOnly, 0}} {
		if t, err := time.Parse(form.layout, stored); err == nil {
			return t.AddDate(0, 0, form.days).In(time.FixedZone("", -form.days*furthestZone)).Format(time.RFC3339Nano)
		}
	}
	return stored
}
