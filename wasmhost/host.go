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
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/actord/actord/app"
)

const (
	hostModule  = "actord"
	entryPrefix = "actord_v"
	pageBytes   = 1 << 16
)

var entryExport = fmt.Sprint(entryPrefix, app.ABIVersion)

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
	runtime wazero.Runtime
	cache   wazero.CompilationCache
	pool    *pool
	budget  *budget
	pages   pageMap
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
func New(ctx context.Context, config Config) (*Host, error) {
	cache, err := wazero.NewCompilationCacheWithDir(config.CacheDir)
	if err != nil {
		return nil, fmt.Errorf("open the compile cache: %w", err)
	}
	h := &Host{Config: config, cache: cache, keptBytes: keptBytes, pool: newPool(config.Limits.IdleTime), pages: openPageMap("/proc/self/pagemap")}
	h.budget = newBudget(config.Limits.GuestTotalBytes, func() bool { return h.pool.closeOldest(0) })
	h.runtime = wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().
		WithCompilationCache(cache).
		WithDebugInfoEnabled(false).
		WithMemoryLimitPages(uint32(min(config.Limits.GuestBytes/pageBytes, 1<<16))))
	if err := provideImports(ctx, h.runtime); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close refuses further calls and waits for the running ones, which would crash
// the process if they lost their memory. Then it frees all instances and code.
func (h *Host) Close() {
	h.closeOnce.Do(h.inUse.Lock)
	h.pool.close()
	_ = h.runtime.Close(context.Background())
	_ = h.cache.Close(context.Background())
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
	m, err := h.compile(ctx, &code)
	if err != nil {
		return nil, err
	}
	if !h.inUse.TryRLock() {
		return nil, errStopping
	}
	defer h.inUse.RUnlock()
	return m, m.start(ctx, &code)
}

func (h *Host) compile(ctx context.Context, code *rewritten) (*Module, error) {
	compiled, err := h.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.NumCPU()), code.file)
	if err != nil {
		return nil, app.Errorf(app.Invalid, "the module does not compile: %v", err)
	}
	m := &Module{host: h, serial: h.serial.Add(1), compiled: compiled, globals: code.globals}
	// Attempts finish on the code that they began with, so nobody knows when to close it.
	runtime.AddCleanup(m, func(code wazero.CompiledModule) { _ = code.Close(context.Background()) }, compiled)
	if err := h.checkInterface(compiled); err != nil {
		return nil, err
	}
	if m.origin, err = newSnapshot(code.image); err != nil {
		return nil, app.Errorf(app.Unavailable, "no room for the module's data: %v", err)
	}
	return m, nil
}

func (h *Host) checkInterface(compiled wazero.CompiledModule) error {
	exports := compiled.ExportedFunctions()
	entry := exports[entryExport]
	if entry == nil {
		for name := range exports {
			if version, ok := strings.CutPrefix(name, entryPrefix); ok {
				return app.Errorf(app.Invalid, "the module is built for ABI version %.20s, and this server speaks version %d", version, app.ABIVersion)
			}
		}
		return app.Errorf(app.Invalid, "the module has no manifest: it does not export %s; build it with `actord build`", entryExport)
	}
	if !slices.Equal(entry.ParamTypes(), []api.ValueType{api.ValueTypeI32}) || !slices.Equal(entry.ResultTypes(), []api.ValueType{api.ValueTypeI64}) {
		return app.Errorf(app.Invalid, "the export %s must take an i32 and return an i64", entryExport)
	}
	if exports["_start"] != nil && exports["_initialize"] == nil {
		return app.Errorf(app.Invalid, "the module is a program, not a library; build it with `actord build`")
	}
	for _, imported := range compiled.ImportedFunctions() {
		from, name, _ := imported.Import()
		if provider := h.runtime.Module(from); provider == nil || provider.ExportedFunctionDefinitions()[name] == nil {
			return app.Errorf(app.Invalid, "the module imports %.80q from %.80q, which the host does not provide", name, from)
		}
	}
	return nil
}
