package readmodel

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/catalog"
	"github.com/actord/actord/sqlitewriter"
)

// sortableTime is RFC 3339 at a fixed width, so that text order is time order.
const sortableTime = "2006-01-02T15:04:05.000000000Z"

// value is a parameter. The zero value is NULL.
type value struct {
	kind    sqlitewriter.Kind
	integer int64
	real    float64
	text    string
}

func isStatement(model *catalog.Model, index int64, selects bool) bool {
	return index >= 0 && index < int64(len(model.Statements)) && selects == (model.Statements[index].Row != nil)
}

// argReader turns statements' arguments, each a JSON object, into parameters.
type argReader struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

func (r *argReader) read(model *catalog.Model, statement int64, args []byte) ([]value, error) {
	params := model.SQL[statement].Params
	if len(params) == 0 {
		return nil, nil
	}
	r.input = *bytes.NewBuffer(args)
	r.decoder.Reset(&r.input, jsontext.AllowDuplicateNames(true))
	if open, err := r.decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errors.New("a statement's arguments are no JSON object")
	}
	values := make([]value, len(params))
	for r.decoder.PeekKind() == '"' {
		quoted, err := r.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(params, func(param string) bool { return param == string(quoted[1:len(quoted)-1]) })
		text, err := r.decoder.ReadValue()
		if err == nil && at >= 0 {
			values[at], err = valueOf(text, propertyOf(model.Statements[statement].Args, params[at]))
		}
		if err != nil {
			return nil, fmt.Errorf("a statement's arguments: %w", err)
		}
	}
	return values, nil
}

var anything = &app.Schema{}

func propertyOf(object *app.Schema, name string) *app.Schema {
	if object != nil && object.Properties[name] != nil {
		return object.Properties[name]
	}
	return anything
}

func valueOf(text jsontext.Value, schema *app.Schema) (v value, err error) {
	switch text.Kind() {
	case 'n':
	case 't', 'f':
		if v.kind = sqlitewriter.Integer; text.Kind() == 't' {
			v.integer = 1
		}
	case '0':
		v.kind = sqlitewriter.Integer
		v.integer, err = strconv.ParseInt(string(text), 10, 64)
		if schema.Type == "number" || err != nil && schema.Type != "integer" {
			v.kind = sqlitewriter.Real
			v.real, err = strconv.ParseFloat(string(text), 64)
		}
	case '"':
		var buf [64]byte
		unquoted, _ := jsontext.AppendUnquote(buf[:0], text)
		if v.kind, v.text = sqlitewriter.Text, string(unquoted); schema.Format == "date-time" {
			var moment time.Time
			moment, err = time.Parse(time.RFC3339, v.text)
			v.text = moment.UTC().Format(sortableTime)
		}
	default:
		v.kind, v.text = sqlitewriter.Text, string(text)
	}
	return v, err
}

func bind(statement *sqlitewriter.Statement, values []value) *sqlitewriter.Statement {
	for i := range values {
		switch v := &values[i]; v.kind {
		case sqlitewriter.Integer:
			statement.Int(v.integer)
		case sqlitewriter.Real:
			statement.Float(v.real)
		case sqlitewriter.Text:
			statement.Text(v.text)
		default:
			statement.Null()
		}
	}
	return statement
}

// appendRows runs a statement, and gives its rows as a JSON array of objects.
func appendRows(out []byte, statement *sqlitewriter.Statement, prefix string, schema *app.Schema, maxBytes int) (_ []byte, err error) {
	out = append(out, '[')
	start := len(out)
	for row := range statement.Rows() {
		if len(out) > start {
			out = append(out, ',')
		}
		separator := byte('{')
		for _, column := range statement.Columns() {
			name := strings.TrimPrefix(column, prefix)
			out, _ = jsontext.AppendQuote(append(out, separator), name)
			if out, err = appendColumn(append(out, ':'), row, propertyOf(schema, name)); err != nil {
				return nil, app.Errorf(app.HandlerFailed, "the column %s: %v", name, err)
			}
			if separator = ','; len(out) > maxBytes {
				return nil, app.Errorf(app.TooLarge, "the query's rows are past the limit of %d bytes", maxBytes)
			}
		}
		out = append(out, '}')
	}
	return append(out, ']'), nil
}

func appendColumn(out []byte, row *sqlitewriter.Row, schema *app.Schema) ([]byte, error) {
	switch row.Kind() {
	case sqlitewriter.Integer:
		return strconv.AppendInt(out, row.Int(), 10), nil
	case sqlitewriter.Real:
		number := row.Float()
		if math.IsInf(number, 0) {
			return nil, errors.New("it is infinite")
		}
		return strconv.AppendFloat(out, number, 'f', -1, 64), nil
	case sqlitewriter.Blob:
		return append(base64.StdEncoding.AppendEncode(append(out, '"'), row.View()), '"'), nil
	case sqlitewriter.Text:
		text := row.View()
		if schema.Type != "object" && schema.Type != "array" {
			return jsontext.AppendQuote(out, text)
		}
		if !jsontext.Value(text).IsValid() {
			return nil, errors.New("it is not JSON")
		}
		return append(out, text...), nil
	default:
		row.View()
		return append(out, "null"...), nil
	}
}
