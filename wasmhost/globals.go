package wasmhost

import (
	"bytes"
	"strconv"
)

// addGlobals notes which of the module's globals can change, and adds the host's.
func (w *rewriter) addGlobals(items *reader, count uint64) []byte {
	w.fuel, w.stop, w.operand, w.seeded = count, count+1, count+2, count+3
	mutableZero := []byte{typeI32, 1, opConst, 0, opEnd}
	out := vector(count+4, items.data, bytes.Repeat(mutableZero, 4))
	for index := range count {
		number := items.valueType() >= typeF64
		switch mutable := items.byte() != 0; {
		case mutable && number:
			w.mutable = append(w.mutable, index)
		case mutable:
			// The host can neither read nor set a vector or a reference.
			w.hiddenState = true
		}
		for items.more() && items.data[0] != opEnd {
			items.instruction(count)
		}
		items.byte()
	}
	return out
}

// addExports gives the host its own globals, and those of the module that can change.
func (w *rewriter) addExports(items *reader, count uint64) []byte {
	out := vector(count+2+uint64(len(w.mutable)), items.data)
	export := func(name string, index uint64) {
		out = appendIndexed(appendSized(out, []byte(name)), kindGlobal, index)
	}
	export(stopExport, w.stop)
	export(seededExport, w.seeded)
	for _, index := range w.mutable {
		name := "actord_g" + strconv.FormatUint(index, 10)
		export(name, index)
		w.globals = append(w.globals, name)
	}
	for range count {
		items.sized()
		if kind, index := items.byte(), items.uint(); kind == kindGlobal && index >= w.fuel {
			items.failf("the module exports global %d, which does not exist", index)
		}
	}
	return out
}
