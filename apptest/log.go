package apptest

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"log/slog"
	"slices"
	"strings"

	"github.com/actord/actord/internal/testkit/rig"
)

// handlerOutput is the message under which the server logs a handler's words.
const handlerOutput = "handler output"

// Entry is one record of the log.
type Entry struct {
	Level   slog.Level
	Message string
	// FromHandler says that a handler logged it. Otherwise the server did.
	FromHandler bool
	// Tenant and Handler say what it is about, and may be empty.
	Tenant, Handler string
	// Fields holds its other attributes: a string as it is, and any other value as JSON.
	Fields map[string]string
}

// Log returns what the server and the handlers have logged so far, in order, without the entries about other tenants.
//
// What a native handler writes with fmt or to os.Stdout goes to the test's output instead.
func (a *App) Log() (entries []Entry) {
	a.rig.TB.Helper()
	for line := range strings.Lines(a.log.lines.String()) {
		entry, err := parseEntry(line)
		if a.rig.Check(err); cmp.Or(entry.Tenant, a.tenant) == a.tenant {
			entries = append(entries, entry)
		}
	}
	return entries
}

// Logged returns the entries of Log whose message contains text.
func (a *App) Logged(text string) []Entry {
	a.rig.TB.Helper()
	return slices.DeleteFunc(a.Log(), func(e Entry) bool { return !strings.Contains(e.Message, text) })
}

func parseEntry(line string) (Entry, error) {
	var record struct {
		Time    string                    `json:"time"`
		Level   slog.Level                `json:"level"`
		Message string                    `json:"msg"`
		Tenant  string                    `json:"tenant"`
		Handler string                    `json:"handler"`
		Text    string                    `json:"text"`
		Own     map[string]jsontext.Value `json:"fields"`
		Others  map[string]jsontext.Value `json:",embed"`
	}
	err := json.Unmarshal([]byte(line), &record, jsontext.AllowDuplicateNames(true))
	entry := Entry{Level: record.Level, Message: record.Message, Tenant: record.Tenant, Handler: record.Handler, Fields: map[string]string{}}
	fields := record.Others
	if record.Message == handlerOutput {
		entry.FromHandler, entry.Message, fields = true, record.Text, record.Own
	}
	for name, value := range fields {
		var text string
		if value.Kind() != '"' || json.Unmarshal(value, &text) != nil {
			text = string(value)
		}
		entry.Fields[name] = text
	}
	return entry, err
}

// logbook keeps an app's log as lines of JSON.
type logbook struct {
	life  *life
	lines rig.Buffer
}

// logger returns the server's logger. It also writes to shown, which a failed test prints.
func (l *logbook) logger(shown slog.Handler) *slog.Logger {
	kept := slog.NewJSONHandler(&l.lines, &slog.HandlerOptions{Level: slog.LevelDebug})
	return slog.New(whileAlive{slog.NewMultiHandler(kept, shown), l.life})
}

// whileAlive drops what a crashed server logs.
type whileAlive struct {
	slog.Handler
	life *life
}

func (w whileAlive) Enabled(ctx context.Context, level slog.Level) bool {
	return w.life.alive() && w.Handler.Enabled(ctx, level)
}

func (w whileAlive) WithAttrs(attrs []slog.Attr) slog.Handler {
	return whileAlive{w.Handler.WithAttrs(attrs), w.life}
}

func (w whileAlive) WithGroup(name string) slog.Handler {
	return whileAlive{w.Handler.WithGroup(name), w.life}
}
