package wasmhost

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// Limits on what the memory cap does not cover.
const (
	maxLocals       = 50_000
	maxTableEntries = 1 << 20
)

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionElement, sectionDataCount, sectionCode, sectionData, sectionCustom,
}

const wasmHeader = "\x00asm\x01\x00\x00\x00"

// rewritten is a module as the host runs it.
type rewritten struct {
	file []byte
	// image is the memory that the data segments made, if they were taken out of the file.
	image []byte
	// globals names the exports of the module's mutable globals.
	globals []string
	// hiddenState says that the code can change more than its memory and those globals.
	hiddenState bool
	// madeByGo says that the function names are those of Go's linker.
	madeByGo bool
}

// rewriter holds a module's sections while they are edited. All that it adds
// goes after the module's own items, so no index shifts.
type rewriter struct {
	rewritten
	sections map[byte][]byte
	err      error

	// types holds the module's function types, and functions the type of each function, imports first.
	types     [][]byte
	functions []uint64
	imported  uint64
	// seeding holds the functions that may seed a generator of random numbers.
	seeding map[uint64]bool
	// dispatcher is nil unless it stands in for the module's table.
	dispatcher *dispatcher
	// mutable lists the module's mutable globals.
	mutable []uint64
	// The indexes of the functions and globals that are added.
	refill, dispatch, fuel, stop, operand, seeded uint64
}

// rewrite adds fuel checks to a module, and exports what a snapshot must hold.
// What it cannot follow, it refuses; the compiler checks the rest.
func rewrite(module []byte) (rewritten, error) {
	w := &rewriter{sections: map[byte][]byte{}}
	w.split(module)
	w.read(sectionType, w.readTypes)
	w.read(sectionImport, w.readImports)
	w.read(sectionFunction, w.readFunctions)
	w.read(sectionTable, checkTables)
	w.edit(sectionGlobal, w.addGlobals)
	w.readNames()
	w.replaceTable(w.survey())
	w.edit(sectionType, w.addTypes)
	w.edit(sectionFunction, w.addFunctions)
	w.edit(sectionExport, w.addExports)
	w.edit(sectionCode, w.meterCode)
	w.edit(sectionData, w.takeData)
	if w.err != nil {
		return rewritten{}, w.err
	}
	w.file = []byte(wasmHeader)
	for _, id := range sectionOrder {
		if content, ok := w.sections[id]; ok {
			w.file = appendSized(append(w.file, id), content)
		}
	}
	return w.rewritten, nil
}

func (w *rewriter) split(module []byte) {
	rest, isWASM := bytes.CutPrefix(module, []byte(wasmHeader))
	r := reader{data: rest}
	if !isWASM {
		r.fail(errors.New("the file is not a WebAssembly module"))
	}
	for r.more() {
		id, content := r.byte(), r.sized()
		_, repeated := w.sections[id]
		switch {
		case id == sectionCustom:
			// Function names help stack traces. Debug offsets would now be wrong.
			if bytes.HasPrefix(content, []byte("\x04name")) {
				w.sections[id] = content
			}
		case id == sectionStart:
			r.failf("the module has a start section, which no time limit would cover; export the function as _initialize")
		case repeated || !slices.Contains(sectionOrder, id):
			r.failf("section %d is repeated or not in WebAssembly 2.0", id)
		default:
			w.sections[id] = content
		}
	}
	if _, ok := w.sections[sectionMemory]; !ok {
		r.failf("the module defines no memory, so it cannot have a manifest")
	}
	w.err = r.err
}

// edit shows change the items of a section, and replaces the section with what
// change returns unless that is nil. A missing section has no items.
func (w *rewriter) edit(id byte, change func(items *reader, count uint64) []byte) {
	if w.err != nil {
		return
	}
	r := &reader{data: []byte{0}}
	if content, ok := w.sections[id]; ok {
		r.data = content
	}
	if changed := change(r, r.count()); changed != nil {
		w.sections[id] = changed
	}
	w.err = r.err
}

func vector(count uint64, items ...[]byte) []byte {
	return append(binary.AppendUvarint(nil, count), slices.Concat(items...)...)
}

// read is edit without a change.
func (w *rewriter) read(id byte, see func(items *reader, count uint64)) {
	w.edit(id, func(items *reader, count uint64) []byte {
		see(items, count)
		return nil
	})
}

func (w *rewriter) readTypes(items *reader, count uint64) {
	for range count {
		rest := items.data
		if form := items.byte(); form != typeFunc {
			items.failf("the module has type 0x%02x, which is not in WebAssembly 2.0", form)
		}
		for range 2 { // parameters, then results
			for range items.count() {
				items.valueType()
			}
		}
		w.types = append(w.types, rest[:len(rest)-len(items.data)])
	}
}

func (w *rewriter) readImports(items *reader, count uint64) {
	for range count {
		module, name := items.sized(), items.sized()
		if kind := items.byte(); kind != kindFunction {
			items.failf("the module imports %.80q from %.80q, which is not a function", name, module)
		}
		w.readFunction(items)
	}
	w.imported = count
}

func (w *rewriter) readFunctions(items *reader, count uint64) {
	for range count {
		w.readFunction(items)
	}
	w.refill, w.dispatch = w.imported+count, w.imported+count+1
}

func (w *rewriter) readFunction(items *reader) {
	index := items.uint()
	if index >= uint64(len(w.types)) {
		items.failf("a function has type %d, which does not exist", index)
	}
	w.functions = append(w.functions, index)
}

func checkTables(items *reader, count uint64) {
	entries := count
	for range count {
		entries += items.tableSize()
	}
	if entries > maxTableEntries {
		items.failf("the module's tables have %d entries; the limit is %d", entries, maxTableEntries)
	}
}

func (w *rewriter) addTypes(items *reader, count uint64) []byte {
	void := []byte{typeFunc, 0, 0}
	if w.dispatcher != nil {
		return vector(count+2, items.data, void, w.dispatcher.signature)
	}
	return vector(count+1, items.data, void)
}

func (w *rewriter) addFunctions(items *reader, count uint64) []byte {
	void := uint64(len(w.types))
	if w.dispatcher != nil {
		return vector(count+2, items.data, binary.AppendUvarint(nil, void), binary.AppendUvarint(nil, void+1))
	}
	return vector(count+1, items.data, binary.AppendUvarint(nil, void))
}
