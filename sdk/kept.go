package sdk

import (
	"maps"
	"runtime/debug"
	"slices"

	"github.com/actord/actord/app"
)

const (
	// A smaller state is quick to decode anew.
	minKeptBytes = 256
	// maxShelfBytes bounds the kept states by their encoded size. They take several times that.
	maxShelfBytes = 4 << 20
)

// shelf holds decoded states between commands. Only a guest uses it, and a
// guest runs one request at a time.
var shelf keptStates

type keptState struct {
	slot  int64
	bytes int
	// state points to a value of the aggregate's own type. Handlers get only copies of it.
	state  any
	folded folding
}

type keptStates struct {
	bySlot map[int64]*keptState
	bytes  int
	newest int64
}

func (k *keptStates) take(slot int64) *keptState {
	kept := k.bySlot[slot]
	if kept != nil {
		delete(k.bySlot, slot)
		k.bytes -= kept.bytes
	}
	return kept
}

func (k *keptStates) put(kept *keptState) {
	if k.bySlot == nil {
		k.bySlot = map[int64]*keptState{}
		// Every collection walks the shelf, which is slow in a guest.
		debug.SetGCPercent(250)
	}
	if k.bytes+kept.bytes > maxShelfBytes {
		// Slots are in the order of use, so this drops the half that was idle longest.
		slots := slices.Sorted(maps.Keys(k.bySlot))
		for i := 0; i < len(slots) && k.bytes+kept.bytes > maxShelfBytes/2; i++ {
			k.take(slots[i])
		}
	}
	k.bySlot[kept.slot] = kept
	k.bytes += kept.bytes
}

func (d *Decision[S]) worthKeeping(request *app.Request) bool {
	return d.kept != nil || inGuest && request.MayKeep && len(request.State) >= minKeptBytes
}

// keep shelves the state after a decision.
func (d *Decision[S]) keep(request *app.Request) error {
	if err := d.aggregate.settle(&d.stored, &d.folded); err != nil {
		return err
	}
	if d.kept == nil {
		d.kept = &keptState{bytes: len(request.State), state: new(S)}
	}
	*d.kept.state.(*S), d.kept.folded = d.stored, d.folded
	shelf.newest++
	d.kept.slot, d.response.Kept.Slot = shelf.newest, shelf.newest
	// Until the state is next encoded, assume that it grows by what it is given.
	d.kept.bytes += len(request.Payload)
	shelf.put(d.kept)
	return nil
}
