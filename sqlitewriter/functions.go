package sqlitewriter

import (
	"bytes"
	"iter"
	"time"
	"unicode/utf8"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"github.com/actord/actord/internal/storage/cmem"
)

// Nothing interrupts a call of an SQL function, and some take time in proportion
// to the product of their arguments' lengths. When guarded SQL gives those long
// arguments, a faster implementation answers, or the call is refused unless even
// its worst case ends before the deadline.
//
// SQLite's own definitions are changed in place. A function registered under the
// name like or glob would keep those operators from using an index.

// shortProduct is a product of lengths that costs a millisecond or so.
const shortProduct = 1 << 18

// call is one call of an SQL function.
type call struct {
	tls           *libc.TLS
	context, argv uintptr
	guard         *Guard
}

// slowFunction is such a function.
type slowFunction struct {
	// example is a call of it, with as many arguments as the slow form has.
	example string
	// answer reports whether it has given the result or an error, in place of SQLite.
	answer func(call) bool
}

var slowFunctions = []slowFunction{
	{"instr(?, ?)", instr},
	{"replace(?, ?, ?)", replace},
	{"trim(?, ?)", trimWith(bytes.TrimFunc)},
	{"ltrim(?, ?)", trimWith(bytes.TrimLeftFunc)},
	{"rtrim(?, ?)", trimWith(bytes.TrimRightFunc)},
	{"like(?, ?)", refuseIfLate(bytePairs)},
	{"like(?, ?, ?)", refuseIfLate(bytePairs)},
	{"glob(?, ?)", refuseIfLate(bytePairs)},
	{"unhex(?, ?)", refuseIfLate(bytePairs)},
	{"json_patch(?, ?)", refuseIfLate(memberPairs)},
	{"jsonb_patch(?, ?)", refuseIfLate(memberPairs)},
}

type sqlFunction = func(tls *libc.TLS, context uintptr, argc int32, argv uintptr)

type boundFunction struct {
	original sqlFunction
	answer   func(call) bool
}

// boundFunctions holds the slow functions by the addresses of their definitions. It does not change after boundSlowFunctions.
var boundFunctions = map[uintptr]boundFunction{}

// boundSlowFunctions finds each definition in the program of its example, since SQLite has no call that gives one.
func boundSlowFunctions(c *conn) {
	for _, slow := range slowFunctions {
		program := cmem.At[lib.TVdbe](c.Read("SELECT " + slow.example).handle)
		for i := range uintptr(program.FnOp) {
			if op := cmem.At[lib.TVdbeOp](program.FaOp + i*unsafe.Sizeof(lib.TVdbeOp{})); op.Fp4type == lib.P4_FUNCCTX {
				address := cmem.At[lib.Tsqlite3_context](*(*uintptr)(unsafe.Pointer(&op.Fp4))).FpFunc
				boundFunctions[address] = boundFunction{cmem.Function[sqlFunction](cmem.At[lib.TFuncDef](address).FxSFunc), slow.answer}
			}
		}
	}
	for address := range boundFunctions {
		cmem.At[lib.TFuncDef](address).FxSFunc = cmem.Pointer(callBound)
	}
}

func callBound(tls *libc.TLS, context uintptr, argc int32, argv uintptr) {
	f, c := boundFunctions[cmem.At[lib.Tsqlite3_context](context).FpFunc], call{tls: tls, context: context, argv: argv}
	// A patch is also searched for its own members.
	if length := c.length(1); length*max(c.length(0), length) > shortProduct {
		if c.guard = guardOn(tls); c.guard != nil && c.kind(0) != lib.SQLITE_NULL && f.answer(c) {
			return
		}
	}
	f.original(tls, context, argc, argv)
}

func (c call) argument(i uintptr) uintptr { return *cmem.At[uintptr](c.argv + i*pointerBytes) }
func (c call) kind(i uintptr) Kind        { return Kind(lib.Xsqlite3_value_type(c.tls, c.argument(i))) }
func (c call) length(i uintptr) int64     { return int64(lib.Xsqlite3_value_bytes(c.tls, c.argument(i))) }

// bytes is valid during the call. A number is given as text.
func (c call) bytes(i uintptr) []byte {
	return libc.GoBytes(lib.Xsqlite3_value_blob(c.tls, c.argument(i)), int(c.length(i)))
}

func (c call) returnText(text []byte) {
	memory := lib.Xsqlite3_malloc64(c.tls, uint64(len(text)+1))
	if memory == 0 {
		lib.Xsqlite3_result_error_nomem(c.tls, c.context)
		return
	}
	copy(libc.GoBytes(memory, len(text)), text)
	lib.Xsqlite3_result_text(c.tls, c.context, memory, int32(len(text)), cmem.Pointer(lib.Xsqlite3_free))
}

func instr(c call) bool {
	blobs, text := c.kind(0) == Blob && c.kind(1) == Blob, c.bytes(0)
	at := -1
	for at = range occurrences(text, c.bytes(1)) {
		break
	}
	if at > 0 && !blobs {
		at = utf8.RuneCount(text[:at])
	}
	lib.Xsqlite3_result_int64(c.tls, c.context, int64(at+1))
	return true
}

func replace(c call) bool {
	text, old := c.bytes(0), c.bytes(1)
	if old[0] == 0 || c.kind(2) == lib.SQLITE_NULL {
		return false // SQLite does not search then
	}
	var out []byte
	copied := 0
	for at := range occurrences(text, old) {
		if out, copied = append(append(out, text[copied:at]...), c.bytes(2)...), at+len(old); len(out) > c.guard.MaxBytes {
			break // SQLite refuses the result for its length
		}
	}
	c.returnText(append(out, text[copied:]...))
	return true
}

// occurrences finds those that do not overlap, in linear time, by the method of
// Knuth, Morris and Pratt. bytes.Index is quadratic on text that repeats.
func occurrences(text, needle []byte) iter.Seq[int] {
	// border[i] is the length of the longest proper prefix of needle[:i+1] that is also its suffix.
	border := make([]int32, len(needle))
	extend := func(matched int32, b byte) int32 {
		for matched > 0 && needle[matched] != b {
			matched = border[matched-1]
		}
		if needle[matched] == b {
			matched++
		}
		return matched
	}
	for i := 1; i < len(needle); i++ {
		border[i] = extend(border[i-1], needle[i])
	}
	return func(yield func(int) bool) {
		var matched int32
		for i, b := range text {
			if matched = extend(matched, b); int(matched) == len(needle) {
				if matched = 0; !yield(i + 1 - len(needle)) {
					return
				}
			}
		}
	}
}

func trimWith(trim func([]byte, func(rune) bool) []byte) func(call) bool {
	return func(c call) bool {
		characters, _, _ := bytes.Cut(c.bytes(1), []byte{0})
		set := make([]uint64, utf8.MaxRune/64+1)
		for _, r := range string(characters) {
			set[r/64] |= 1 << (r % 64)
		}
		c.returnText(trim(c.bytes(0), func(r rune) bool { return set[r/64]&(1<<(r%64)) != 0 }))
		return true
	}
}

func refuseIfLate(worstCase func(call) time.Duration) func(call) bool {
	return func(c call) bool {
		late := worstCase(c) > time.Until(c.guard.Deadline)
		if late {
			lib.Xsqlite3_result_error_code(c.tls, c.context, lib.SQLITE_INTERRUPT)
		}
		return late
	}
}

// bytePairs is the time to compare each byte of one argument with each of the other.
func bytePairs(c call) time.Duration {
	return time.Duration(c.length(0)*c.length(1)) * 5 * time.Nanosecond
}

// memberPairs is the time to look for each member of a patch among its own and its target's.
func memberPairs(c call) time.Duration {
	members := func(i uintptr) int64 {
		if c.kind(i) == Blob {
			return c.length(i) / 8
		}
		return int64(bytes.Count(c.bytes(i), []byte(":")))
	}
	return time.Duration(members(1)*(members(0)+members(1)/2)) * 30 * time.Nanosecond
}
