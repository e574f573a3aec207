package wasmhost

import (
	"bytes"
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/actord/actord/app"
)

// keptBufferBytes bounds the message buffer that an idle instance keeps.
const keptBufferBytes = 256 << 10

// instance is one running copy of a module. It serves one call at a time.
type instance struct {
	host    *Host
	origin  *snapshot
	module  api.Module
	entry   api.Function
	memory  *linearMemory
	globals []api.MutableGlobal
	output  output
	draws   draws
	wire    app.Codec
	// self is the context through which host functions find the instance.
	self       context.Context
	startBytes int
	// written is room for the offsets of written pages.
	written            []int
	mayPark, wasParked bool

	// binding is a serial number from when it got its owner, and served is set after the first call since.
	owner   owner
	binding int64
	served  bool
	// These belong to the pool.
	idleSince time.Time
	place     *list.Element

	alarm    alarm
	stopOnce sync.Once
	stopFlag api.MutableGlobal
	stopped  chan struct{}
	// doomed is set once an interrupt may have been aimed at the instance.
	doomed bool

	// These belong to the call in progress.
	stack   [1]uint64
	ticket  int64
	effects app.Host
	// pending is the message that the guest is to take next.
	pending []byte
}

type selfKey struct{}

// instantiate returns a started instance that has served nobody.
func (m *Module) instantiate(ctx context.Context, waits bool) (*instance, error) {
	memory, err := m.host.budget.newMemory(m.origin, m.host.Limits.GuestBytes, waits)
	if err != nil {
		return nil, err
	}
	in := &instance{host: m.host, origin: m.origin, memory: memory, mayPark: m.reassigns(), stopped: make(chan struct{})}
	in.self = context.WithValue(context.Background(), selfKey{}, in)
	in.module, err = m.code.runtime.InstantiateModule(experimental.WithMemoryAllocator(in.self, memory), m.code.compiled, in.system())
	if err != nil {
		memory.Free()
		return nil, app.Errorf(app.HandlerFailed, "the module cannot be instantiated: %v", err)
	}
	in.entry = in.module.ExportedFunction(entryExport)
	in.stopFlag = in.module.ExportedGlobal(stopExport).(api.MutableGlobal)
	for _, name := range m.globals {
		in.globals = append(in.globals, in.module.ExportedGlobal(name).(api.MutableGlobal))
	}
	in.alarm.ring = in.interrupt
	if err := in.start(ctx); err != nil {
		in.close()
		return nil, err
	}
	in.startBytes = memory.size
	return in, nil
}

func (in *instance) start(ctx context.Context) error {
	if !in.origin.started && len(in.origin.memory) > in.memory.size {
		return errDataOutside
	}
	if in.origin.started {
		if err := in.resume(); err != nil {
			return app.Errorf(app.Unavailable, "no memory for a guest instance: %v", err)
		}
	}
	if !in.memory.reserve(in.memory.size) {
		return errBudget
	}
	if !in.origin.started {
		if initialize := in.module.ExportedFunction("_initialize"); initialize != nil {
			return in.run(ctx, startTime, initialize)
		}
	}
	return nil
}

// reset takes the instance back to its snapshot. After an error it must be closed.
func (in *instance) reset() error {
	var known bool
	in.written, known = in.host.pages.written(in.memory.bytes(), in.written[:0])
	private, err := in.origin.restore(in.memory.mapped, in.written, known)
	if err != nil {
		return err
	}
	in.memory.charge(private)
	in.memory.denied = false
	return in.resume()
}

func (in *instance) close() {
	in.alarm.stop()
	_ = in.module.Close(context.Background())
	in.memory.Free()
}

// spent reports whether the instance should not be kept. A guest gives no memory
// back, so one large call would otherwise hold its share of the budget for good.
func (in *instance) spent() bool {
	return in.doomed || in.memory.size-in.startBytes > in.host.Limits.GuestBytes/4
}

// interrupt makes the guest trap at its next fuel check. Any goroutine may call it.
func (in *instance) interrupt() {
	in.stopOnce.Do(func() {
		in.stopFlag.Set(1)
		close(in.stopped)
	})
}

var errInterrupted = errors.New("interrupted")

// trapIfStopped is for host functions, whose time no fuel pays for.
func (in *instance) trapIfStopped() {
	select {
	case <-in.stopped:
		panic(errInterrupted)
	default:
	}
}

// run calls function with in.stack, and interrupts it after limit or when ctx ends.
func (in *instance) run(ctx context.Context, limit time.Duration, function api.Function) error {
	in.alarm.begin(limit)
	release := func() bool { return true }
	if ctx.Done() != nil {
		release = context.AfterFunc(ctx, in.interrupt)
	}
	trap := function.CallWithStack(in.self, in.stack[:])
	late, cancelled := in.alarm.end(), !release()
	in.doomed = in.doomed || late || cancelled
	if trap == nil {
		return nil
	}

	output := in.output.drain()
	var failure *app.Error
	switch {
	case late || cancelled && errors.Is(ctx.Err(), context.DeadlineExceeded):
		failure = app.Errorf(app.Timeout, "the handler ran past its time limit of %v", limit.Round(time.Millisecond))
	case cancelled:
		failure = app.Errorf(app.Unavailable, "the handler was interrupted")
	case errors.Is(trap, errBudget), in.memory.denied && in.memory.size < in.host.Limits.GuestBytes/4:
		// Others have used up the budget; this guest was modest.
		return errBudget
	default:
		reason, _, _ := strings.Cut(trap.Error(), "\n")
		failure = app.Errorf(app.HandlerFailed, "the handler crashed: %.300s", cmp.Or(lastWords(output), reason))
		// wazero refuses growth past the limit without telling the host, so only the guest knows.
		if !in.memory.denied && strings.HasSuffix(failure.Message, "out of memory") {
			failure.Message += fmt.Sprintf("; the limit is %d bytes", in.host.Limits.GuestBytes)
		}
	}
	failure.Stack = strings.TrimSpace(output + "\n" + trap.Error())
	return failure
}

// lastWords finds the line in which a dying runtime named the cause.
func lastWords(output string) string {
	for line := range strings.Lines(output) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

func (in *instance) call(ctx context.Context, limit time.Duration, request *app.Request, effects app.Host) (*app.Response, error) {
	in.ticket, in.effects = in.host.serial.Add(1), effects
	request.Ticket = in.ticket
	in.pending = in.wire.Encode(in.pending[:0], request)
	in.stack[0] = uint64(len(in.pending))
	err := in.run(ctx, limit, in.entry)
	in.ticket, in.effects = 0, nil
	if cap(in.pending) > keptBufferBytes {
		in.pending = nil
	}
	if err != nil {
		return nil, err
	}
	var response app.Response
	return &response, in.read(uint32(in.stack[0]>>32), uint32(in.stack[0]), &response)
}

// read decodes a copy of a message in the guest's memory.
func (in *instance) read(address, size uint32, message app.Wire) error {
	// A response holds at most a state, events and a result.
	if limit := 3 * in.host.Limits.StateBytes; int(size) > limit {
		return app.Errorf(app.TooLarge, "the handler produced %d bytes; the limit is %d", size, limit)
	}
	view, ok := in.module.Memory().Read(address, size)
	if !ok {
		return app.Errorf(app.HandlerFailed, "the guest pointed outside its memory")
	}
	return in.wire.Decode(bytes.Clone(view), message)
}
