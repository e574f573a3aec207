// Package cluster is all that speaks NATS: publishing events, taking commands,
// and running several nodes as one.
//
// In a cluster a tenant's truth is its log, a subject of a replicated stream,
// and its file is a copy. A turn's batches are appended before the file
// commits, on the condition that nobody else has appended. A node that takes a
// tenant first appends a record of its own, which fences every earlier owner.
// A turn that only reads makes the same condition hold for an empty message.
//
// Leases only decide who should try: of the nodes whose lease is alive, the one
// that a hash picks. If nodes disagree on that, a tenant moves back and forth
// and is slow, but never wrong. No guarantee rests on a clock.
package cluster
