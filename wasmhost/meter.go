package wasmhost

import (
	"encoding/binary"
	"slices"
)

// Compiled guest code cannot be preempted: one that spins would stop the
// garbage collector, and with it the process. So a module is rewritten to count
// down fuel. When the fuel is spent it calls back into Go, which lets the
// scheduler in, and traps if the host has set the stop global.
const (
	stopExport = "actord_stop"
	fuelRefill = 1 << 16
	// A unit of fuel pays for a pass through this much code, or for moving 2^bulkShift bytes.
	codeBytesPerFuel = 4096
	bulkShift        = 8
)

func (w *rewriter) meterCode(items *reader, count uint64) []byte {
	// Growing the memory by nothing is the cheapest way into Go without an import.
	refill := appendConst([]byte{0, opConst, 0, opMemoryGrow, 0, opDrop}, fuelRefill)
	refill = appendIndexed(appendIndexed(refill, opGlobalSet, w.fuel), opGlobalGet, w.stop)
	added := [][]byte{append(refill, opIf, typeVoid, opUnreachable, opEnd, opEnd)}
	if w.dispatcher != nil {
		added = append(added, w.dispatcher.body())
	}
	out := binary.AppendUvarint(make([]byte, 0, len(items.data)*5/4), count+uint64(len(added)))
	for i := range count {
		body := reader{data: items.sized()}
		out = appendSized(out, w.meterFunction(&body, w.seeding[w.imported+i]))
		if items.fail(body.err); items.err != nil {
			return nil
		}
	}
	if items.more() {
		items.fail(errTruncated)
	}
	for _, body := range added {
		out = appendSized(out, body)
	}
	return out
}

func (w *rewriter) meterFunction(body *reader, seeds bool) []byte {
	whole := body.data
	if locals := body.locals(); locals > maxLocals {
		body.failf("a function has %d locals; the limit is %d", locals, maxLocals)
	}
	head := slices.Clip(whole[:len(whole)-len(body.data)])
	if seeds {
		head = appendIndexed(appendConst(head, 1), opGlobalSet, w.seeded)
	}

	cost := 1 + len(whole)/codeBytesPerFuel
	charge := w.charge(appendConst(nil, uint32(cost)))
	code := make([]byte, 0, len(whole)+2*len(charge))
	first, mayRecur := plain, cost > 1
	var shortcuts jumps
	for body.more() {
		rest := body.data
		kind := body.instruction(w.fuel)
		if body.err != nil {
			return nil
		}
		if kind == bulk {
			code = w.appendBulkCharge(code)
		}
		instruction := rest[:len(rest)-len(body.data)]
		if instruction[0] == opCallIndirect && w.dispatcher != nil {
			instruction = appendIndexed(nil, opCall, w.dispatch)
		}
		code = shortcuts.emit(code, instruction)
		if kind == loops {
			code = append(code, charge...)
		}
		if first == plain {
			first = kind
		}
		mayRecur = mayRecur || kind == calls
	}
	// Entry is free if a loop's charge comes before anything else can happen,
	// or if the function is a small leaf.
	if first == loops || !mayRecur {
		charge = nil
	}
	return slices.Concat(head, charge, shortcuts.finish(code))
}

// charge returns code that spends as much fuel as amount pushes.
func (w *rewriter) charge(amount []byte) []byte {
	code := append(append(appendIndexed(nil, opGlobalGet, w.fuel), amount...), opSubtract)
	code = appendIndexed(appendIndexed(code, opGlobalSet, w.fuel), opGlobalGet, w.fuel)
	code = append(code, opConst, 0, opLessSigned, opIf, typeVoid)
	return append(appendIndexed(code, opCall, w.refill), opEnd)
}

// appendBulkCharge charges for the length on top of the stack, and leaves it there.
func (w *rewriter) appendBulkCharge(code []byte) []byte {
	length := appendIndexed(nil, opGlobalGet, w.operand)
	code = appendIndexed(code, opGlobalSet, w.operand)
	code = append(code, w.charge(slices.Concat(length, []byte{opConst, bulkShift, opShiftRight}))...)
	return append(code, length...)
}
