// Package actord holds the source that an app needs to build and test, so that
// `actord init` can give a new app its own copy. Apps import sdk, apptest,
// client and server.
package actord

import "embed"

// Source has this module's libraries. A copy takes from it only what an app's imports lead to.
//
// The top folders are named, since a wildcard would also match an app that was
// made inside the checkout, and embedding another module fails the build.
//
//go:embed go.mod go.sum LICENSE
//go:embed actor app apptest client internal reactions sdk server shard sqlitewriter wasmhost
var Source embed.FS
