package wasmhost

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/actord/actord/app"
)

// keptOutputBytes is how much of a call's output is kept from its start, and again from its end, where a panic is.
const keptOutputBytes = 16 << 10

// output collects what a guest prints during one call.
type output struct {
	instance   *instance
	start, end []byte
	total      int
}

func (o *output) Write(data []byte) (int, error) {
	o.instance.trapIfStopped()
	o.total += len(data)
	first := min(len(data), keptOutputBytes-len(o.start))
	o.start = append(o.start, data[:first]...)
	if o.end = append(o.end, last(data[first:])...); len(o.end) > 2*keptOutputBytes {
		o.end = append(o.end[:0], last(o.end)...)
	}
	return len(data), nil
}

func last(text []byte) []byte { return text[max(len(text)-keptOutputBytes, 0):] }

func (o *output) drain() string {
	if o.total == 0 {
		return ""
	}
	text, end := o.start, last(o.end)
	if omitted := o.total - len(text) - len(end); omitted > 0 {
		text = fmt.Appendf(text, "\n(%d bytes left out)\n", omitted)
	}
	*o = output{instance: o.instance}
	return strings.TrimSpace(strings.ToValidUTF8(string(append(text, end...)), "\uFFFD"))
}

// record is a line of output as slog's JSON handler writes it.
type record struct {
	Level   *slog.Level               `json:"level"`
	Message *string                   `json:"msg"`
	Fields  map[string]jsontext.Value `json:",embed"`
}

// logOutput logs each line. The guest's words stay under "text" and "fields", so that they cannot pass for the server's.
func logOutput(log *slog.Logger, request *app.Request, output string) {
	log = log.With("tenant", request.Target.Tenant, "handler", request.Target.String())
	if run := request.Run; run != nil {
		log = log.With("key", run.Key, "attempt", run.Number)
	}
	for line := range strings.SplitSeq(output, "\n") {
		var r record
		if json.Unmarshal([]byte(line), &r, jsontext.AllowDuplicateNames(true)) != nil || r.Level == nil || r.Message == nil {
			log.Info("handler output", "text", line)
			continue
		}
		delete(r.Fields, slog.TimeKey)
		log.Log(context.Background(), *r.Level, "handler output", "text", *r.Message, slog.GroupAttrs("fields", attributes(r.Fields)...))
	}
}

func attributes(fields map[string]jsontext.Value) (all []slog.Attr) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var text string
		if value := fields[name]; value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
			all = append(all, slog.String(name, text))
		} else {
			all = append(all, slog.Any(name, jsonValue(value)))
		}
	}
	return all
}

// jsonValue is logged as it is, so that a number keeps its digits in both forms of the log.
type jsonValue []byte

func (v jsonValue) MarshalJSON() ([]byte, error) { return v, nil }
func (v jsonValue) MarshalText() ([]byte, error) { return v, nil }
