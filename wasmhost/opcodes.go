package wasmhost

const (
	opUnreachable  = 0x00
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opEnd          = 0x0b
	opBranch       = 0x0c
	opBranchIf     = 0x0d
	opBranchTable  = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opMemoryGrow   = 0x40
	opConst        = 0x41
	opEqual        = 0x46
	opLessSigned   = 0x48
	opSubtract     = 0x6b
	opShiftRight   = 0x76
	opRefFunc      = 0xd2
	opPrefixMisc   = 0xfc
	opPrefixVector = 0xfd

	typeVoid = 0x40
	typeI32  = 0x7f
	typeF64  = 0x7c
	typeFunc = 0x60

	kindFunction = 0
	kindTable    = 1
	kindGlobal   = 3
)

// instruction is what metering needs to know of one.
type instruction int

const (
	plain instruction = iota
	loops
	calls
	branches
	// bulk instructions take time in proportion to their last operand.
	bulk
)

// instruction passes one instruction of WebAssembly 2.0. It refuses anything
// newer, whose operands it could not skip, and any global from globals on,
// which would be the meter's.
func (r *reader) instruction(globals uint64) instruction {
	switch op := r.byte(); op {
	case opGlobalGet, opGlobalSet:
		if index := r.uint(); index >= globals {
			r.failf("the code uses global %d, which does not exist", index)
		}
	case opBlock:
		r.blockType()
	case opLoop:
		r.blockType()
		return loops
	case opIf:
		r.blockType()
		return branches
	case opBranch, opBranchIf:
		r.uint()
		return branches
	case opBranchTable:
		r.skipIndexes(r.count() + 1)
		return branches
	case opCall:
		r.uint()
		return calls
	case opCallIndirect:
		r.skipIndexes(2)
		return calls
	case opPrefixMisc:
		return r.miscInstruction()
	case opPrefixVector:
		r.vectorInstruction()
	default:
		r.plainOperands(op)
	}
	return plain
}

func (r *reader) plainOperands(op byte) {
	switch {
	case op == opSelectTyped:
		for range r.count() {
			r.valueType()
		}
	case op == 0xd0: // ref.null
		r.valueType()
	case 0x20 <= op && op <= 0x26, op == 0x3f, op == opMemoryGrow, op == opRefFunc: // locals, table access, memory size, ref.func
		r.uint()
	case 0x28 <= op && op <= 0x3e: // loads and stores
		r.skipIndexes(2)
	case op == opConst, op == 0x42:
		r.skipNumber()
	case op == 0x43:
		r.take(4)
	case op == 0x44:
		r.take(8)
	case op <= 0x01, op == 0x05, op == opEnd, op == opReturn, op == opDrop, op == 0x1b, 0x45 <= op && op <= 0xc4, op == 0xd1:
	default:
		r.failf("the code has opcode 0x%02x, which is not in WebAssembly 2.0", op)
	}
}

func (r *reader) miscInstruction() instruction {
	switch op := r.uint(); op {
	case 0, 1, 2, 3, 4, 5, 6, 7: // saturating conversions
	case 8, 10, 12, 14: // init and copy, of memories and tables
		r.skipIndexes(2)
		return bulk
	case 11, 17: // fill
		r.uint()
		return bulk
	case 9, 13, 16: // data.drop, elem.drop, table.size
		r.uint()
	case 15:
		r.failf("the code uses table.grow, which the memory limit would not cover")
	default:
		r.failf("the code has opcode 0xfc %d, which is not in WebAssembly 2.0", op)
	}
	return plain
}

func (r *reader) vectorInstruction() {
	switch op := r.uint(); {
	case op <= 11, op == 92, op == 93: // loads and stores
		r.skipIndexes(2)
	case op == 12, op == 13: // const, shuffle
		r.take(16)
	case 21 <= op && op <= 34: // lane access
		r.byte()
	case 84 <= op && op <= 91: // lane loads and stores
		r.skipIndexes(2)
		r.byte()
	case op > 255:
		r.failf("the code has opcode 0xfd %d, which is not in WebAssembly 2.0", op)
	}
}

func (r *reader) skipIndexes(n uint64) {
	for range n {
		r.uint()
	}
}

func (r *reader) valueType() byte {
	t := r.byte()
	if (t < 0x7b || t > typeI32) && t != 0x70 && t != 0x6f {
		r.failf("the code has type 0x%02x, which is not in WebAssembly 2.0", t)
	}
	return t
}

// locals passes the declarations at the start of a function, and counts its locals.
func (r *reader) locals() (count uint64) {
	for range r.count() {
		count += r.uint()
		r.valueType()
	}
	return count
}

// tableSize passes a table's type, and returns the entries that it starts with.
func (r *reader) tableSize() uint64 {
	r.valueType()
	hasMax := r.byte() == 1
	size := r.uint()
	if hasMax {
		r.uint()
	}
	return size
}

// offset reads the place of a segment, if that is a constant and not negative.
func (r *reader) offset() (offset uint64, ok bool) {
	if r.byte() != opConst {
		return 0, false
	}
	rest := r.data
	offset = r.uint()
	return offset, r.err == nil && rest[len(rest)-len(r.data)-1]&0x40 == 0 && r.byte() == opEnd
}

func (r *reader) blockType() {
	if r.more() && r.data[0] > typeVoid && r.data[0] < 0x80 {
		r.valueType()
	} else {
		r.skipNumber()
	}
}
