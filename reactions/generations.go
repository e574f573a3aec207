package reactions

import (
	"fmt"
	"strconv"

	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

func generationID(identity store.ID) store.ID { return shard.Identity("generation", hexID(identity)) }

// generation counts the times that an identity has reached outside the shard
// and then ended or was discarded. When it runs anew, its sends and calls must
// be new too, or their targets would take them for repeats. A restore turns the
// count back together with the state.
func generation(s *shard.Shard, identity store.ID) string {
	// The same key meant another call to a deleted tenant of this name.
	return fmt.Sprint(generationCount(s, identity), "@", s.Store().Birth())
}

// generationCount is kept in the table of receipts, because that never expires, though it is no receipt.
func generationCount(s *shard.Shard, identity store.ID) string {
	if record := s.Store().Receipts.Find(generationID(identity), 0); record != nil {
		return string(record.Reply)
	}
	return ""
}

func endGeneration(s *shard.Shard, identity store.ID, batch *store.Batch) {
	count, _ := strconv.Atoi(generationCount(s, identity))
	batch.Receipts = append(batch.Receipts, store.Record{ID: generationID(identity), Expires: store.Never, Reply: []byte(strconv.Itoa(count + 1))})
}
