package statements

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sqlitewriter"
)

// column is a field of a statement's rows.
type column struct {
	field
	name string
}

func columnsOf(statement *sqlitewriter.Statement, prefix string, declared *catalog.Statement) []column {
	columns := make([]column, len(statement.Columns()))
	for i, name := range statement.Columns() {
		name = strings.TrimPrefix(name, prefix)
		columns[i] = column{fieldOf(declared, declared.Row, name), name}
		// A typed row leaves out NULL, which its reader could take for JSON's null.
		columns[i].nullable = columns[i].nullable && declared.Typed && declared.Row.Values == nil
	}
	return columns
}

// appendRows runs a statement, and gives its rows as a JSON array of objects, or else only the first object.
func appendRows(out []byte, statement *sqlitewriter.Statement, columns []column, first bool, maxBytes int) (_ []byte, err error) {
	out = append(out, '[')
	for row := range statement.Rows() {
		if out[len(out)-1] != '[' {
			out = append(out, ',')
		}
		out = append(out, '{')
		for _, c := range columns {
			if c.nullable && row.Kind() == sqlitewriter.Null {
				row.View()
				continue
			}
			if out[len(out)-1] != '{' {
				out = append(out, ',')
			}
			out, _ = jsontext.AppendQuote(out, c.name)
			if out, err = c.appendJSON(append(out, ':'), row); err != nil {
				return nil, app.Errorf(app.HandlerFailed, "the column %s: %v", c.name, err)
			}
			if len(out) > maxBytes {
				return nil, app.Errorf(app.TooLarge, "the statement's rows are past the limit of %d bytes", maxBytes)
			}
		}
		// SQLite has made all of a statement's changes before it gives a row.
		if out = append(out, '}'); first {
			break
		}
	}
	if first {
		return out[1:], nil
	}
	return append(out, ']'), nil
}

// appendJSON reads the next column. A column's affinity may have made a number of text, or text of a number.
func (f field) appendJSON(out []byte, row *sqlitewriter.Row) ([]byte, error) {
	switch kind := row.Kind(); {
	case kind == sqlitewriter.Null:
		row.View()
		return append(out, "null"...), nil
	case f.class == binary || f.class == plain && kind == sqlitewriter.Blob:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), row.View()), '"'), nil
	case f.class == text || f.class == plain && kind == sqlitewriter.Text:
		return jsontext.AppendQuote(out, row.View())
	case f.class == moment || f.class == timestamp:
		if kind != sqlitewriter.Text {
			return nil, errors.New("a time must be TEXT; datetime(n, 'unixepoch') makes that of a number")
		}
		return jsontext.AppendQuote(out, momentInRFC3339(row.Text()))
	case f.class == duration:
		number, err := field{class: integer}.appendNumber(nil, row)
		if err != nil {
			return nil, err
		}
		nanoseconds, err := strconv.ParseFloat(string(number), 64) // as an average is
		span := time.Duration(nanoseconds)
		if exact, err := strconv.ParseInt(string(number), 10, 64); err == nil {
			span = time.Duration(exact)
		}
		return strconv.AppendQuote(out, span.String()), err
	case f.quoted:
		out, err := f.appendNumber(append(out, '"'), row)
		return append(out, '"'), err
	case kind == sqlitewriter.Integer || kind == sqlitewriter.Real || f.class == boolean || f.class == integer || f.class == float:
		return f.appendNumber(out, row)
	default:
		return f.appendDocument(out, kind, row.View())
	}
}

// maxExactReal is the largest integer up to which a REAL holds them all.
const maxExactReal = 1 << 53

func (f field) appendNumber(out []byte, row *sqlitewriter.Row) ([]byte, error) {
	switch row.Kind() {
	case sqlitewriter.Integer:
		return strconv.AppendInt(out, row.Int(), 10), nil
	case sqlitewriter.Real:
		number := row.Float()
		if math.IsInf(number, 0) {
			return nil, errors.New("it is infinite")
		}
		if f.class == integer && math.Abs(number) > maxExactReal {
			return nil, fmt.Errorf("%g is a REAL that may have been rounded, as the result of an overflow is", number)
		}
		return strconv.AppendFloat(out, number, 'f', -1, 64), nil
	default:
		number := unpadded(row.View())
		if number.Kind() != '0' || !number.IsValid() {
			return nil, fmt.Errorf("%.40q is not a number", number)
		}
		return append(out, number...), nil
	}
}

func (f field) appendDocument(out []byte, kind sqlitewriter.Kind, stored jsontext.Value) ([]byte, error) {
	if kind == sqlitewriter.Blob {
		stored = unpadded(stored)
	}
	switch {
	case f.class == loose && kind == sqlitewriter.Text && !isDocument(stored):
		return jsontext.AppendQuote(out, stored)
	case stored.IsValid():
		return append(out, stored...), nil
	case f.class == raw && kind == sqlitewriter.Text:
		return jsontext.AppendQuote(out, stored) // as ->> gives a string
	default:
		return nil, errors.New("it is not JSON text")
	}
}

// unpadded undoes padded.
func unpadded(stored []byte) jsontext.Value {
	if digits := bytes.TrimLeft(stored, "0"); len(digits) > 0 && '1' <= digits[0] && digits[0] <= '9' {
		return digits
	}
	return stored
}
