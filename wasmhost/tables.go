package wasmhost

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// tableUse is what a module does with its tables.
type tableUse struct {
	// called holds the types of its indirect calls.
	called map[uint64]bool
	// other says that it does more than call through the first table.
	other bool
}

// survey reads the code and the exports for their use of tables. It also notes
// instructions that change something which a snapshot does not hold.
func (w *rewriter) survey() tableUse {
	use := tableUse{called: map[uint64]bool{}}
	w.read(sectionExport, func(items *reader, count uint64) {
		for range count {
			items.sized()
			use.other = items.byte() == kindTable || use.other
			items.uint()
		}
	})
	w.read(sectionCode, func(items *reader, count uint64) {
		for range count {
			body := reader{data: items.sized()}
			for body.locals(); body.more(); {
				instruction := body.data
				if body.instruction(w.fuel); body.err == nil {
					w.surveyInstruction(instruction, &use)
				}
			}
			items.fail(body.err)
		}
	})
	return use
}

func (w *rewriter) surveyInstruction(instruction []byte, use *tableUse) {
	const dataDrop, tableInit, tableSize = 9, 12, 16
	switch operands := (reader{data: instruction[1:]}); instruction[0] {
	case opCallIndirect:
		use.called[operands.uint()] = true
		use.other = use.other || operands.uint() != 0
	case opTableGet, opRefFunc:
		use.other = true
	case opTableSet:
		w.hiddenState = true
	case opPrefixMisc:
		op := operands.uint()
		use.other = use.other || op == tableSize
		w.hiddenState = w.hiddenState || op == dataDrop || op >= tableInit && op != tableSize
	}
}

// dispatcher is a function that does what an indirect call through a constant table does.
//
// wazero builds a table anew for each instance. Go puts every function into it,
// which takes more time and memory than all the rest of an instance. Code is
// shared, so the table becomes a branch to direct calls.
type dispatcher struct {
	// signature is the type of the indirect calls, with the table's index as a further parameter.
	signature  []byte
	parameters uint64
	// callees holds the function at each index, or trap.
	callees []int64
}

const trap = -1

// replaceTable takes out the module's one table, if that is constant and is called through with one type.
func (w *rewriter) replaceTable(use tableUse) {
	if w.err != nil || w.hiddenState || use.other || len(use.called) != 1 {
		return
	}
	var called []byte
	for index := range use.called {
		if index < uint64(len(w.types)) {
			called = w.types[index]
		}
	}
	tables, signature := reader{data: w.sections[sectionTable]}, reader{data: called}
	if called == nil || tables.count() != 1 {
		return
	}
	callees, ok := w.readElements(tables.tableSize(), called)
	if !ok {
		return
	}
	signature.byte()
	parameters := signature.sized()
	w.dispatcher = &dispatcher{
		signature:  slices.Concat(appendSized([]byte{typeFunc}, slices.Concat(parameters, []byte{typeI32})), signature.data),
		parameters: uint64(len(parameters)), callees: callees,
	}
	delete(w.sections, sectionTable)
	delete(w.sections, sectionElement)
}

// readElements returns what a call of that type finds at each index of the table. It
// gives up on any but plain segments, and on a dispatcher that would dwarf the module.
func (w *rewriter) readElements(size uint64, called []byte) (callees []int64, ok bool) {
	const maxSignatureBytes = 16
	if len(called) > maxSignatureBytes || size > uint64(len(w.sections[sectionCode])) {
		return nil, false
	}
	callees = slices.Repeat([]int64{trap}, int(size))
	segments := reader{data: w.sections[sectionElement]}
	for range segments.count() {
		if segments.uint() != 0 {
			return nil, false
		}
		offset, constant := segments.offset()
		count := segments.count()
		if !constant || offset+count > size {
			return nil, false
		}
		for i := range count {
			function := segments.uint()
			if function >= uint64(len(w.functions)) {
				return nil, false
			}
			if callees[offset+i] = trap; bytes.Equal(w.types[w.functions[function]], called) {
				callees[offset+i] = int64(function)
			}
		}
	}
	return callees, segments.err == nil && !segments.more()
}

// body has a block for each callee, whose end leads to its call, and an outermost one whose end traps.
func (d *dispatcher) body() []byte {
	var arms, labels []byte
	count := uint64(len(slices.DeleteFunc(slices.Clone(d.callees), func(callee int64) bool { return callee == trap })))
	var next uint64
	for _, callee := range d.callees {
		if callee == trap {
			labels = binary.AppendUvarint(labels, count)
			continue
		}
		labels, arms = binary.AppendUvarint(labels, next), append(arms, opEnd)
		next++
		for parameter := range d.parameters {
			arms = appendIndexed(arms, opLocalGet, parameter)
		}
		arms = append(appendIndexed(arms, opCall, uint64(callee)), opReturn)
	}
	code := append([]byte{0}, bytes.Repeat([]byte{opBlock, typeVoid}, int(count)+1)...)
	code = append(appendIndexed(code, opLocalGet, d.parameters), opBranchTable)
	code = binary.AppendUvarint(append(code, vector(uint64(len(d.callees)), labels)...), count)
	return append(append(code, arms...), opEnd, opUnreachable, opEnd)
}
