package statements

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sqlitewriter"
)

// Table runs a statement whose columns have no declared types, and returns the JSON of a client.Rows.
func Table(statement *sqlitewriter.Statement, maxBytes int) ([]byte, error) {
	out := []byte(`{"columns":[`)
	for i, name := range statement.Columns() {
		out, _ = jsontext.AppendQuote(appendComma(out, i), name) // which replaces bad UTF-8
	}
	out = append(out, `],"rows":[`...)
	rows := 0
	for row := range statement.Rows() {
		out = append(appendComma(out, rows), '[')
		for i := range statement.Columns() {
			if out = appendCell(appendComma(out, i), row); len(out) > maxBytes {
				return nil, app.Errorf(app.TooLarge, "the rows are past the limit of %d bytes; add a LIMIT", maxBytes)
			}
		}
		out, rows = append(out, ']'), rows+1
	}
	return append(out, "]}"...), nil
}

func appendComma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

// appendCell gives what JSON cannot hold as an object: bytes, and text that is not UTF-8.
func appendCell(out []byte, row *sqlitewriter.Row) []byte {
	switch kind := row.Kind(); kind {
	case sqlitewriter.Null:
		row.View()
		return append(out, "null"...)
	case sqlitewriter.Integer:
		return strconv.AppendInt(out, row.Int(), 10)
	case sqlitewriter.Real:
		number := row.Float()
		if math.IsInf(number, 0) {
			// This is how SQLite's own JSON has it.
			return append(strconv.AppendFloat(out, math.Copysign(9, number), 'f', 0, 64), "e999"...)
		}
		return jsontext.AppendFloat(out, number, 64)
	default:
		data := row.View()
		if kind == sqlitewriter.Blob || !utf8.Valid(data) {
			return append(hex.AppendEncode(append(out, `{"hex":"`...), data), `"}`...)
		}
		out, _ = jsontext.AppendQuote(out, data)
		return out
	}
}
