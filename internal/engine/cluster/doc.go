// Package cluster is all that speaks NATS: publishing events (Publisher), taking
// commands (Ingest), and running several nodes as one (Cluster).
//
// In a cluster a tenant's source of truth is its log, one subject of a replicated
// stream, and its file on a node is a copy. Each commit is appended to the log on
// the condition that the log still ends where this node left it. A node acquires a
// tenant by appending a record of its own, so that every earlier owner's next append
// fails: they are fenced. A turn that only reads stores an empty message on the same
// condition, which proves that what it read is current.
//
// Leases only decide who should try: of the nodes whose lease is alive, the one
// that a hash of the tenant's name picks. If nodes disagree on that, a tenant moves
// back and forth and is slow, but never wrong. No guarantee rests on a clock.
//
// Cluster only wires these parts together:
//
//   - journal acquires tenants and appends their commits, with logs, localFiles, snapshots and tombstones.
//   - members renews the lease and says who owns a tenant, and balancer hands over those that should move.
//   - router takes requests to owners, through tunnels.
//   - wakeIndex says when sleeping tenants are due.
//   - sharedApp and sharedSecrets keep all nodes on one app and one admin token.
//   - joiner brings a data folder into the cluster.
package cluster
