// Package actord holds the source that an app needs to build and test, so that
// `actord init` can give a new app its own copy. Apps import sdk, apptest,
// client and server.
package actord

import "embed"

// Source is this module without its command, examples and benchmark.
//
//go:embed go.mod go.sum LICENSE
//go:embed actor app apptest client reactions sdk server shard sqlitewriter wasmhost/*.go
//go:embed internal/base internal/codec internal/edge internal/engine internal/storage internal/testkit/rig internal/tools/build/*.go
var Source embed.FS
