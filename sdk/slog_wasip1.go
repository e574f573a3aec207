//go:build actord_slog

package sdk

import (
	"log/slog"
	"os"
)

// The host reads levels and attributes from lines of JSON, and decides which levels it keeps.
// log/slog makes a module a quarter larger, so `actord build` sets the tag only if the app imports it.
func init() {
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})))
}
