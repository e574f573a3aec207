// Package actord holds the source that an app needs to build and test, so that
// `actord init` can give a new app its own copy. Apps import sdk, apptest,
// client and server.
package actord

import "embed"

// Source is this module without its command, examples and benchmark.
//
//go:embed go.mod go.sum LICENSE
//go:embed actor app apptest client reactions sdk server shard sqlitewriter wasmhost/*.go
//go:embed internal/build/*.go internal/catalog internal/clock internal/cluster internal/codec internal/gateway internal/node
//go:embed internal/console internal/observe internal/telemetry internal/openapi internal/readmodel internal/rig internal/store
//go:embed internal/cmem internal/descriptors internal/panics internal/storage
var Source embed.FS
