package sdk

import (
	"fmt"
	"runtime"
	"unsafe"

	"github.com/actord/actord/app"
)

const inGuest = true

var (
	exported *Module
	// outbox holds the last response until the host has read it.
	outbox []byte
	// These are reused, since allocating is dear in a guest.
	wire    app.Codec
	request app.Request
)

func export(m *Module) {
	if exported != nil {
		m.mistakes = append(m.mistakes, fmt.Errorf("one WASM file holds one module, but this declares %s and %s",
			exported.manifest.Name, m.manifest.Name))
	}
	exported = m
}

//go:wasmimport actord take
func hostTake(into unsafe.Pointer)

//go:wasmimport actord effect
func hostEffect(message unsafe.Pointer, size uint32) uint32

// take reads the message that the host has ready.
func take(size uint32, message app.Wire) error {
	data := make([]byte, size)
	hostTake(unsafe.Pointer(unsafe.SliceData(data)))
	return wire.Decode(data, message)
}

//go:wasmexport actord_v1
func serve(size uint32) uint64 {
	goroutines := runtime.NumGoroutine()
	var response *app.Response
	if err := take(size, &request); err != nil {
		response = &app.Response{Failure: app.AsError(err, app.HandlerFailed)}
	} else if exported == nil {
		response = &app.Response{Failure: app.Errorf(app.Invalid, "the package never calls sdk.NewModule")}
	} else {
		response = exported.respond(&request, wasmHost{})
	}
	if request.Kind == app.Describe {
		makeRoom()
	}
	// A goroutine that was left behind would run inside a later request.
	response.Retire = response.Retire || runtime.NumGoroutine() > goroutines
	outbox, request = wire.Encode(outbox[:0], response), app.Request{}
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(outbox))))<<32 | uint64(len(outbox))
}

// primed makes allocations escape to the heap.
var primed struct {
	plain    []uintptr
	pointers []*byte
}

// makeRoom runs just before the host takes its snapshot. If a collection were due
// soon after that, every reset would bring it about again.
func makeRoom() {
	const roomBytes = 2 << 20
	var memory runtime.MemStats
	if runtime.ReadMemStats(&memory); memory.HeapAlloc+roomBytes > memory.NextGC {
		runtime.GC()
	}
	// The first object of each size takes the allocator's slow path, which each reset would repeat too.
	for words := 1; words <= 128; words++ {
		primed.plain, primed.pointers = make([]uintptr, words), make([]*byte, words)
	}
}

type wasmHost struct{}

func (wasmHost) Do(effect *app.Effect) (*app.Answer, error) {
	outbox = wire.Encode(outbox[:0], effect)
	var answer app.Answer
	if err := take(hostEffect(unsafe.Pointer(unsafe.SliceData(outbox)), uint32(len(outbox))), &answer); err != nil {
		return nil, err
	}
	if answer.Failure != nil {
		return nil, answer.Failure
	}
	return &answer, nil
}
