package catalog

import (
	"bytes"
	"encoding/json/jsontext"
	"log/slog"
	"strings"

	"github.com/actord/actord/app"
)

// maxErrorBytes bounds each text of a handler's failure, which is stored and logged.
const maxErrorBytes = 32 << 10

// FactBytes is about what a fact takes as a stored event.
func FactBytes(fact *app.Fact) int { return 128 + len(fact.Payload) }

// CheckSize refuses a handler's output that is past limit.
func CheckSize(what string, output []byte, limit int) error {
	if len(output) > limit {
		return app.Errorf(app.TooLarge, "the %s has %d bytes; the limit is %d", what, len(output), limit)
	}
	return nil
}

// CheckOutput makes sure that a handler's output is JSON on one line, and so
// can be put into a reply as it is.
func CheckOutput(what string, output *[]byte, limit int) error {
	if err := CheckSize(what, *output, limit); err != nil {
		return err
	}
	err := (*jsontext.Value)(output).Compact(jsontext.AllowInvalidUTF8(false), jsontext.AllowDuplicateNames(false))
	if err != nil {
		return app.Errorf(app.HandlerFailed, "the handler's %s is not JSON: %.200v", what, err)
	}
	return CheckNesting(what, *output, maxNesting)
}

// maxNesting leaves room below the 10,000 levels that encoding/json takes, for the replies and rows that hold an output.
const maxNesting = 9900

// CheckNesting refuses valid JSON that is nested deeper than limit.
func CheckNesting(what string, value []byte, limit int) error {
	if len(value) <= 2*limit || bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= limit {
		return nil
	}
	for decoder := jsontext.NewDecoder(bytes.NewBuffer(value)); decoder.StackDepth() <= limit; {
		if _, err := decoder.ReadToken(); err != nil {
			return nil //nolint:nilerr // the value has ended
		}
	}
	return app.Errorf(app.Invalid, "the %s is nested deeper than the limit of %d", what, limit)
}

// Verdict is a module's error as the engine can store it and send it on.
func Verdict(err error) *app.Error {
	failure := app.AsError(err, app.HandlerFailed)
	for _, text := range []*string{&failure.Message, &failure.Stack, &failure.Rejection} {
		*text = strings.ToValidUTF8((*text)[:min(len(*text), maxErrorBytes)], "\uFFFD")
	}
	if failure.Code == app.Rejected && failure.Rejection == "" {
		failure.Rejection = app.Unnamed
	}
	if len(failure.Data) > 0 {
		if err := CheckOutput("rejection's data", &failure.Data, maxErrorBytes); err != nil {
			return app.Errorf(app.HandlerFailed, "%v", err)
		}
	}
	return failure
}

// Report is Verdict, and logs the failure if it is the handler's own fault.
func Report(log *slog.Logger, tenant, handler string, err error) *app.Error {
	failure := Verdict(err)
	if failure.Code == app.HandlerFailed || failure.Code == app.Timeout {
		log.Error("handler failed", "tenant", tenant, "handler", handler, "error", failure.Message, "stack", failure.Stack)
	}
	return failure
}
