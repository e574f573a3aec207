package shard

import (
	"encoding/hex"
	"strconv"

	"github.com/actord/actord/app"
)

// Work that was pending in a backup runs again after a restore, and stores its
// events anew. Their reactions must send and call under the keys that they used
// the first time. So such events get a lineage, which derives from the work alone.

// SetLineages gives events their lineages. root must stand for work that commits
// at most once in a tenant's history. If it is empty, they get none.
func SetLineages(root string, events []app.Event) {
	if root == "" {
		return
	}
	// Counting each kind apart keeps a run that decides otherwise from passing for the first.
	counts := map[[3]string]int{}
	for i := range events {
		e := &events[i]
		kind := [3]string{e.Aggregate, e.AggregateID, e.Type}
		counts[kind]++
		id := Identity("lineage", root, e.Aggregate, e.AggregateID, e.Type, strconv.Itoa(counts[kind]))
		e.Lineage = hex.EncodeToString(id[:])
	}
}

// LineageRoot returns the root for the events of a call. Only a call that gets a receipt
// has one: any other may come again as a new call once its key has expired.
func (s *Shard) LineageRoot(once *Once) string {
	if !once.ForGood() {
		return ""
	}
	return string(once.ID[:]) + strconv.FormatInt(s.store.Birth(), 10)
}
