// Package panics keeps a bug that one tenant's work runs into from ending the process for all.
package panics

import (
	"log/slog"
	"runtime/debug"

	"github.com/actord/actord/app"
)

// Catch runs f. If that panics, it returns the cause with its stack.
func Catch(f func()) (failure *app.Error) {
	defer func() {
		if cause := recover(); cause != nil {
			failure = app.Errorf(app.HandlerFailed, "actord panicked: %v", cause)
			failure.Stack = string(debug.Stack())
		}
	}()
	f()
	return nil
}

// Try returns f's error. If f panics, it logs that and returns it in its place.
func Try(log *slog.Logger, tenant string, f func() error) (err error) {
	if failure := Catch(func() { err = f() }); failure != nil {
		log.Error("a tenant's work panicked", "tenant", tenant, "error", failure.Message, "stack", failure.Stack)
		return failure
	}
	return err
}
