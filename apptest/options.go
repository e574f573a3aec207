package apptest

import (
	"net/http"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/rig"
)

// Option changes how New sets up an App.
type Option func(*setup)

type setup struct {
	start    time.Time
	first    app.Module
	dirs     []string
	services map[string]http.Handler
	options  []rig.Option
}

// Service stands handler in for the outside service of that name.
func Service(name string, handler http.Handler) Option {
	return func(s *setup) { s.services[name] = handler }
}

// HookSecret gives a webhook its secret.
func HookSecret(name, secret string) Option {
	return func(s *setup) {
		s.options = append(s.options, func(config *node.Config) { config.Hooks[name] = []byte(secret) })
	}
}

// Alongside also deploys the handlers in another folder, as WASM.
func Alongside(dir string) Option {
	return func(s *setup) { s.dirs = append(s.dirs, dir) }
}

// Limits changes the server's limits from their defaults.
func Limits(change func(*app.Limits)) Option {
	return func(s *setup) {
		s.options = append(s.options, func(config *node.Config) { change(&config.Limits) })
	}
}

// StartAt sets the app's clock, which otherwise starts on Monday, 7 January 2030, at midnight UTC.
// The moment must be after the start of 1970.
func StartAt(moment time.Time) Option {
	return func(s *setup) { s.start = moment }
}

// StartWith deploys an earlier version in the place of New's module, so that the test can [App.Deploy] that later.
func StartWith(earlier app.Module) Option {
	return func(s *setup) { s.first = earlier }
}
