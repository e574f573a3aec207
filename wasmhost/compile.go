package wasmhost

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/actord/actord/app"
)

const entryPrefix = "actord_v"

var entryExport = fmt.Sprint(entryPrefix, app.ABIVersion)

// machineCode is a compiled module. Each has a runtime of its own, since wazero ties the cache to the runtime.
type machineCode struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
}

// compile does without the cache if that cannot be read or written.
func (h *Host) compile(ctx context.Context, file []byte) (machineCode, error) {
	code, cacheErr := h.compileCached(ctx, file)
	if cacheErr == nil {
		return code, nil
	}
	code, err := h.compileWith(ctx, wazero.NewRuntimeConfig(), file)
	if err != nil {
		return code, app.Errorf(app.Invalid, "the module does not compile: %v", err)
	}
	h.Log.Warn("the compile cache cannot be used, so each start compiles the module again", "error", cacheErr)
	return code, nil
}

func (h *Host) compileCached(ctx context.Context, file []byte) (machineCode, error) {
	entry := h.cacheEntry(file)
	if err := entry.dropDamaged(); err != nil {
		return machineCode{}, err
	}
	cache, err := wazero.NewCompilationCacheWithDir(string(entry))
	if err != nil {
		return machineCode{}, err
	}
	code, err := h.compileWith(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache), file)
	if err == nil {
		entry.seal()
	}
	return code, err
}

func (h *Host) compileWith(ctx context.Context, config wazero.RuntimeConfig, file []byte) (code machineCode, err error) {
	code.runtime = wazero.NewRuntimeWithConfig(ctx, config.
		WithDebugInfoEnabled(false).
		WithMemoryLimitPages(uint32(min(h.Limits.GuestBytes/pageBytes, 1<<16))))
	if err := provideImports(ctx, code.runtime); err != nil {
		return code, err
	}
	code.compiled, err = code.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.NumCPU()), file)
	return code, err
}

func (c machineCode) checkInterface() error {
	exports := c.compiled.ExportedFunctions()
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
	for _, imported := range c.compiled.ImportedFunctions() {
		from, name, _ := imported.Import()
		if provider := c.runtime.Module(from); provider == nil || provider.ExportedFunctionDefinitions()[name] == nil {
			return app.Errorf(app.Invalid, "the module imports %.80q from %.80q, which the host does not provide", name, from)
		}
	}
	return nil
}
