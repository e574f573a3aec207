// Package wasmhost runs a WASM file as an app.Module.
//
// A guest gets clocks, randomness and an output that goes to the log. It gets
// no files, sockets or environment. One that traps, runs too long or outgrows
// its memory fails that one call, and its instance is never used again.
//
// An instance serves one tenant. Before it serves another, it is reset to a
// snapshot from when the module had just started. A module that cannot be reset
// gets a new instance instead. All instances share one memory budget.
package wasmhost

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/actord/actord/app"
)

const (
	hostModule = "actord"
	pageBytes  = 1 << 16
)

var errStopping = app.Errorf(app.Unavailable, "the server is stopping")

// Config describes a Host.
type Config struct {
	// CacheDir keeps compiled machine code, so only this user may write to it.
	CacheDir string
	Limits   app.Limits
	Log      *slog.Logger
}

// Host compiles and runs modules.
type Host struct {
	Config
	pool   *pool
	budget *budget
	pages  pageMap
	// keptBytes is the memory of a module's idle instances from which on a tenant
	// that has none takes over another's, and gets no new one.
	keptBytes int
	unparked  unparked
	// serial numbers modules, bindings and requests.
	serial atomic.Int64
	// inUse is read-locked by each call, and locked for good by Close.
	inUse     sync.RWMutex
	closeOnce sync.Once
}

// New returns a Host with no modules.
func New(config Config) *Host {
	h := &Host{Config: config, keptBytes: keptBytes, pool: newPool(config.Limits.IdleTime), pages: openPageMap("/proc/self/pagemap")}
	h.budget = newBudget(config.Limits.GuestTotalBytes, func() bool { return h.pool.closeOldest(0) })
	return h
}

// Close refuses further calls and waits for the running ones, which would crash
// the process if they lost their memory. Then it frees all instances. Machine code
// goes with the garbage, since attempts finish on the code that they began with.
func (h *Host) Close() {
	h.closeOnce.Do(h.inUse.Lock)
	h.pool.close()
	h.pages.close()
}

// Forget discards what a tenant has left in any instance.
func (h *Host) Forget(tenant string) { h.pool.forget(tenant, h.serial.Add(1)) }

// MemoryBytes is what all instances count against the budget.
func (h *Host) MemoryBytes() int64 { return h.budget.bytes.used.Load() }

// Load checks and compiles a WASM file, starts it and reads its manifest.
func (h *Host) Load(ctx context.Context, file []byte) (*Module, error) {
	if len(file) > h.Limits.ModuleBytes {
		return nil, app.Errorf(app.TooLarge, "the module has %d bytes; the limit is %d", len(file), h.Limits.ModuleBytes)
	}
	code, err := rewrite(file)
	if err != nil {
		return nil, app.AsError(err, app.Invalid)
	}
	m, err := h.newModule(ctx, &code)
	if err != nil {
		return nil, err
	}
	if !h.inUse.TryRLock() {
		return nil, errStopping
	}
	defer h.inUse.RUnlock()
	return m, m.start(ctx, &code)
}

func (h *Host) newModule(ctx context.Context, code *rewritten) (m *Module, err error) {
	m = &Module{host: h, serial: h.serial.Add(1), globals: code.globals}
	if m.code, err = h.compile(ctx, code.file); err != nil {
		return nil, err
	}
	if err := m.code.checkInterface(); err != nil {
		return nil, err
	}
	if m.origin, err = newSnapshot(code.image); err != nil {
		return nil, app.Errorf(app.Unavailable, "no room for the module's data: %v", err)
	}
	return m, nil
}
