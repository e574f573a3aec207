package statements

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sqlitewriter"
)

// Whole numbers that no INTEGER holds are padded to a width, so that they sort.
const (
	uint64Digits = 20
	// looseDigits has room for 256 bits.
	looseDigits = 80
)

// Value is a parameter. The zero value is NULL.
type Value struct {
	kind    sqlitewriter.Kind
	integer int64
	real    float64
	// text also holds a BLOB.
	text string
}

func integerValue(n int64) Value  { return Value{kind: sqlitewriter.Integer, integer: n} }
func realValue(f float64) Value   { return Value{kind: sqlitewriter.Real, real: f} }
func textValue(text string) Value { return Value{kind: sqlitewriter.Text, text: text} }
func blobValue(data string) Value { return Value{kind: sqlitewriter.Blob, text: data} }

// argReader holds what reading arguments allocates.
type argReader struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
}

var argReaders = sync.Pool{New: func() any { return new(argReader) }}

// Arguments turns a JSON object into a statement's parameters.
func Arguments(statement *catalog.Statement, args []byte) ([]Value, error) {
	params := statement.Params
	if len(params) == 0 {
		return nil, nil
	}
	r := argReaders.Get().(*argReader)
	defer argReaders.Put(r)
	r.input = *bytes.NewBuffer(args)
	r.decoder.Reset(&r.input, jsontext.AllowDuplicateNames(true))
	if open, err := r.decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return nil, errors.New("a statement's arguments are no JSON object")
	}
	values, given := make([]Value, len(params)), 0
	for r.decoder.PeekKind() == '"' {
		quoted, err := r.decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(params, func(param string) bool { return param == string(quoted[1:len(quoted)-1]) })
		json, err := r.decoder.ReadValue()
		if err != nil {
			return nil, fmt.Errorf("a statement's arguments: %w", err)
		}
		if at < 0 {
			continue
		}
		given++
		if values[at], err = fieldOf(statement, statement.Args, params[at]).value(json); err != nil {
			return nil, fmt.Errorf("the parameter :%s: %w", params[at], err)
		}
	}
	// A struct leaves out its nil fields, but a map has all that it was given.
	if given < len(params) && statement.Args != nil && statement.Args.Values != nil {
		return nil, fmt.Errorf("the map lacks one of the parameters %v", params)
	}
	return values, nil
}

func (f field) value(json jsontext.Value) (Value, error) {
	switch kind := json.Kind(); {
	case kind == 'n':
		return Value{}, nil
	case f.class == raw || kind == '{' || kind == '[':
		return textValue(string(json)), nil
	case kind == '0':
		return f.number(string(json))
	case kind == '"':
		return f.string(json)
	case f.class == loose:
		return blobValue(string(json)), nil
	case kind == 't':
		return integerValue(1), nil
	default:
		return integerValue(0), nil
	}
}

func (f field) string(json jsontext.Value) (Value, error) {
	var buf [64]byte
	unquoted, _ := jsontext.AppendUnquote(buf[:0], json)
	switch text := string(unquoted); {
	case f.quoted:
		return f.number(text)
	case f.class == binary:
		data, err := base64.StdEncoding.DecodeString(text)
		return blobValue(string(data)), err
	case f.class == duration:
		span, err := time.ParseDuration(text)
		return integerValue(int64(span)), err
	case f.class == moment:
		t, err := time.Parse(time.RFC3339, text)
		return textValue(formatMoment(t)), err
	case f.class == timestamp:
		t, err := time.Parse(time.RFC3339, text)
		return textValue(formatTimestamp(t)), err
	case f.class == loose && isDocument([]byte(text)):
		return blobValue(string(json)), nil
	default:
		return textValue(text), nil
	}
}

// isDocument reports whether text is a JSON object or array.
func isDocument(text jsontext.Value) bool {
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && text.IsValid()
}

func (f field) number(number string) (Value, error) {
	n, err := strconv.ParseInt(number, 10, 64)
	switch {
	case err == nil && f.class != float:
		return integerValue(n), nil
	case f.class == integer && isDigits(number):
		return blobValue(padded(number, uint64Digits)), nil
	case f.class == integer:
		return Value{}, err
	case f.class == loose && isDigits(number):
		return blobValue(padded(number, looseDigits)), nil
	}
	nearest, err := strconv.ParseFloat(number, 64)
	if f.class == loose && (err != nil || significantDigits(number) != significantDigits(strconv.FormatFloat(nearest, 'e', -1, 64))) {
		return blobValue(number), nil //nolint:nilerr // a number past a float's range is kept as its text
	}
	return realValue(nearest), err
}

func isDigits(number string) bool { return number != "" && strings.Trim(number, "0123456789") == "" }

func padded(digits string, width int) string {
	return strings.Repeat("0", max(width-len(digits), 0)) + digits
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

// Bind gives a statement its parameters.
func Bind(statement *sqlitewriter.Statement, values []Value) *sqlitewriter.Statement {
	for i := range values {
		switch v := &values[i]; v.kind {
		case sqlitewriter.Integer:
			statement.Int(v.integer)
		case sqlitewriter.Real:
			statement.Float(v.real)
		case sqlitewriter.Text:
			statement.Text(v.text)
		case sqlitewriter.Blob:
			statement.Blob([]byte(v.text))
		default:
			statement.Null()
		}
	}
	return statement
}
