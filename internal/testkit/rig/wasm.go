package rig

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/tools/build"
	"github.com/actord/actord/wasmhost"
)

// CacheDir keeps compiled modules from one test run to the next.
func CacheDir(tb testing.TB) string {
	tb.Helper()
	dir, err := os.UserCacheDir()
	if err != nil {
		return tb.TempDir()
	}
	return filepath.Join(dir, "actord")
}

// built holds what all tests of a process share, since building and compiling take seconds.
var built struct {
	sync.Mutex
	host    *wasmhost.Host
	files   map[string][]byte
	modules map[string]app.Module
}

// File builds the package in dir, as `actord build` does.
func File(tb testing.TB, dir string) []byte {
	tb.Helper()
	built.Lock()
	defer built.Unlock()
	if built.files == nil {
		built.files, built.modules = map[string][]byte{}, map[string]app.Module{}
	}
	if built.files[dir] == nil {
		file, err := build.Module(context.Background(), dir)
		if err != nil {
			tb.Fatal(err)
		}
		built.files[dir] = file
	}
	return built.files[dir]
}

// WASM returns the package in dir as a WASM module with the default limits on memory.
func WASM(tb testing.TB, dir string) app.Module {
	tb.Helper()
	file := File(tb, dir)
	built.Lock()
	defer built.Unlock()
	if built.host == nil {
		built.host = wasmhost.New(wasmhost.Config{CacheDir: CacheDir(tb), Limits: app.DefaultLimits(), Log: slog.Default()})
	}
	if built.modules[dir] == nil {
		module, err := built.host.Load(context.Background(), file)
		if err != nil {
			tb.Fatal(err)
		}
		built.modules[dir] = module
		built.host.PruneCache()
	}
	return built.modules[dir]
}
