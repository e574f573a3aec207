// Package panics keeps a bug that one tenant's work runs into from ending the process for all.
package panics

import (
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
