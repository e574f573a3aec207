package wasmhost

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/actord/actord/app"
)

// assemble makes a module that exports one function from i32 to i64, with two
// more i32 locals. extra replaces or adds sections.
func assemble(export string, code []byte, extra map[byte][]byte) []byte {
	sections := map[byte][]byte{
		sectionType:     vector(1, []byte{typeFunc, 1, typeI32, 1, 0x7e}),
		sectionFunction: vector(1, []byte{0}),
		sectionMemory:   vector(1, []byte{0, 0x80, 0x08}), // 64 MiB
		sectionExport:   vector(1, appendSized(nil, []byte(export)), []byte{0, 0}),
		sectionCode:     vector(1, appendSized(nil, slices.Concat([]byte{1, 2, typeI32}, code, []byte{opEnd}))),
	}
	module := []byte(wasmHeader)
	for id := range byte(sectionDataCount) {
		if content, ok := extra[id]; ok {
			sections[id] = content
		}
		if content, ok := sections[id]; ok {
			module = appendSized(append(module, id), content)
		}
	}
	return module
}

func newHost(t *testing.T) *Host {
	t.Helper()
	host := New(Config{CacheDir: t.TempDir(), Limits: app.DefaultLimits(), Log: slog.Default()})
	t.Cleanup(host.Close)
	return host
}

// unstarted compiles a module that gives no manifest.
func unstarted(t *testing.T, host *Host, file []byte) *Module {
	t.Helper()
	code, err := rewrite(file)
	require.NoError(t, err)
	module, err := host.newModule(t.Context(), &code)
	require.NoError(t, err)
	return module
}

var zero = []byte{0x42, 0}

func badModules() map[string][]byte {
	good := assemble(entryExport, zero, nil)
	with := func(section byte, content []byte) []byte {
		return assemble(entryExport, zero, map[byte][]byte{section: content})
	}
	imports := func(kind byte) []byte {
		return vector(1, appendSized(nil, []byte("env")), appendSized(nil, []byte("f")), []byte{kind, 0})
	}
	return map[string][]byte{
		"not a WebAssembly module":   []byte("MZ"),
		"cannot have a manifest":     []byte(wasmHeader),
		"truncated":                  good[:len(good)-2],
		"has no manifest":            assemble("main", zero, nil),
		"gives no manifest":          good,
		"built for ABI version 2":    assemble("actord_v2", zero, nil),
		"the host does not provide":  with(sectionImport, imports(0)),
		"which is not a function":    with(sectionImport, imports(2)),
		"start section":              with(sectionStart, []byte{0}),
		"tables have":                with(sectionTable, vector(1, []byte{0x70, 0, 0xff, 0xff, 0xff, 0x7f})),
		"locals":                     with(sectionCode, vector(1, appendSized(nil, []byte{1, 0xff, 0xff, 0x7f, typeI32, opEnd}))),
		"data lies outside":          assemble(entryExport, zero, map[byte][]byte{sectionMemory: vector(1, []byte{0, 0}), sectionData: vector(1, []byte{0, opConst, 0, opEnd, 1, 7})}),
		"global 1, which does not":   assemble(entryExport, slices.Concat([]byte{opConst, 0, opGlobalSet, 1}, zero), nil),
		"table.grow":                 assemble(entryExport, []byte{opPrefixMisc, 15, 0}, nil),
		"not in WebAssembly 2.0":     assemble(entryExport, []byte{0x12, 0}, nil),
		"does not compile":           assemble(entryExport, nil, nil),
		"pointed outside its memory": assemble(entryExport, []byte{0x42, 0x80, 0x80, 0x80, 0x80, 0x70}, nil),
	}
}

func TestABadModuleIsRefusedWithItsReason(t *testing.T) {
	host := newHost(t)
	for reason, file := range badModules() {
		_, err := host.Load(t.Context(), file)
		require.ErrorContains(t, err, reason)
		assert.Equal(t, app.Invalid, app.CodeOf(err), reason)
	}
	assert.LessOrEqual(t, host.MemoryBytes(), int64(64<<20))
}

func TestEveryWayToRunForeverIsStopped(t *testing.T) {
	host := newHost(t)
	fill := append(appendConst([]byte{opConst, 0, opConst, 0}, 64<<20), opPrefixMisc, 11, 0)
	// Two calls for each of 60 levels, with no loop and little stack.
	recur := slices.Concat([]byte{opLocalGet, 0, opIf, typeVoid},
		slices.Repeat([]byte{opLocalGet, 0, opConst, 1, opSubtract, opCall, 0, opDrop}, 2), []byte{opEnd})
	for name, code := range map[string][]byte{
		"loop":      {opLoop, typeVoid, opBranch, 0, opEnd},
		"fill":      slices.Concat([]byte{opLoop, typeVoid}, fill, []byte{opBranch, 0, opEnd}),
		"recursion": recur,
	} {
		module := unstarted(t, host, assemble(entryExport, append(code, zero...), nil))
		_, err := module.Invoke(t.Context(), 20*time.Millisecond, &app.Request{}, nil)
		assert.Equal(t, app.Timeout, app.CodeOf(err), name)
	}
}

// maze is a function in the form that Go's compiler makes, with random jumps.
// Local 1 hashes its path, and local 2 counts down the jumps that are left.
func maze(random *rand.Rand) []byte {
	const localTee, add, multiply, and, extend = 0x22, 0x6a, 0x6c, 0x71, 0xad
	blocks := 1 + random.IntN(8)
	code := slices.Concat([]byte{opBlock, typeVoid, opLoop, typeVoid}, slices.Repeat([]byte{opBlock, typeVoid}, blocks))
	entries := random.IntN(12)
	code = append(code, opLocalGet, 0, opBranchTable, byte(entries))
	for range entries + 1 {
		code = append(code, byte(random.IntN(blocks)))
	}
	for open := blocks - 1; open >= 0; open-- {
		code = append(code, opEnd, opLocalGet, 1, opConst, 31, multiply, opConst, byte(open+1), add, opLocalSet, 1)
		code = append(code, opLocalGet, 2, opConst, 1, add, localTee, 2, opConst, 50, opEqual, opBranchIf, byte(open+1))
		for range random.IntN(3) {
			code = append(code, opLocalGet, 1, opConst, byte(1<<random.IntN(5)), and, opIf, typeVoid)
			code = append(code, opConst, []byte{byte(random.IntN(14)), 0x7f}[random.IntN(8)/7], opLocalSet, 0, opBranch, byte(open+1), opEnd)
		}
	}
	return append(code, opEnd, opEnd, opLocalGet, 1, opLocalGet, 0, add, extend)
}

// results runs a module's function on a few arguments. A trap counts as -1.
func results(ctx context.Context, runtime wazero.Runtime, file []byte) (all []uint64, err error) {
	module, err := runtime.InstantiateWithConfig(ctx, file, wazero.NewModuleConfig().WithName(""))
	if err != nil {
		return nil, err
	}
	defer module.Close(ctx)
	for argument := range int32(14) {
		result, err := module.ExportedFunction(entryExport).Call(ctx, api.EncodeI32(argument-1))
		if err != nil {
			result = []uint64{api.EncodeI64(-1)}
		}
		all = append(all, result...)
	}
	return all, ctx.Err()
}

func TestRewrittenCodeGivesTheSameResults(t *testing.T) {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	for seed := range uint64(300) {
		file := assemble(entryExport, maze(rand.New(rand.NewPCG(seed, 0))), map[byte][]byte{sectionMemory: vector(1, []byte{0, 1})})
		want, err := results(t.Context(), runtime, file)
		require.NoError(t, err, "seed %d", seed)
		metered, _ := rewrite(file)
		got, err := results(t.Context(), runtime, metered.file)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, want, got, "seed %d", seed)
	}
}

// withTable makes a module that calls through a table at the index that it is given. The table
// has gaps, and functions of the right type and of another.
func withTable(random *rand.Rand) []byte {
	const functions, i64, i64Const = 6, 0x7e, 0x42
	types, bodies := []byte{0}, [][]byte{{0, opLocalGet, 0, opLocalGet, 0, opCallIndirect, 1, 0, opEnd}}
	for i := range byte(functions) {
		types = append(types, byte(random.IntN(3)))
		bodies = append(bodies, []byte{0, i64Const, i + 1, opEnd})
	}
	var code, segments []byte
	for _, body := range bodies {
		code = appendSized(code, body)
	}
	for range 3 {
		segments = append(segments, 0, opConst, byte(random.IntN(9)), opEnd, 3)
		for range 3 {
			segments = append(segments, byte(1+random.IntN(functions)))
		}
	}
	same := []byte{typeFunc, 1, typeI32, 1, i64}
	return assemble(entryExport, nil, map[byte][]byte{
		sectionType:     vector(3, same, same, []byte{typeFunc, 0, 1, i64}),
		sectionFunction: vector(functions+1, types),
		sectionTable:    vector(1, []byte{0x70, 0, 11}),
		sectionMemory:   vector(1, []byte{0, 1}),
		sectionElement:  vector(3, segments),
		sectionCode:     vector(functions+1, code),
	})
}

func TestADispatcherCallsAndTrapsAsItsTableDid(t *testing.T) {
	runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter())
	defer runtime.Close(t.Context())
	for seed := range uint64(200) {
		file := withTable(rand.New(rand.NewPCG(seed, 0)))
		want, err := results(t.Context(), runtime, file)
		require.NoError(t, err, "seed %d", seed)
		metered, err := rewrite(file)
		require.NoError(t, err, "seed %d", seed)
		sections := &rewriter{sections: map[byte][]byte{}}
		sections.split(metered.file)
		require.NotContains(t, sections.sections, byte(sectionTable), "seed %d", seed)
		got, err := results(t.Context(), runtime, metered.file)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestCodeThatChangesMoreThanASnapshotHoldsIsNoticed(t *testing.T) {
	const refNull, funcRef = 0xd0, 0x70
	table := map[byte][]byte{sectionTable: vector(1, []byte{funcRef, 0, 1})}
	for name, file := range map[string][]byte{
		"table.set":          assemble(entryExport, slices.Concat([]byte{opConst, 0, refNull, funcRef, opTableSet, 0}, zero), table),
		"table.fill":         assemble(entryExport, slices.Concat([]byte{opConst, 0, refNull, funcRef, opConst, 0, opPrefixMisc, 17, 0}, zero), table),
		"data.drop":          assemble(entryExport, slices.Concat([]byte{opPrefixMisc, 9, 0}, zero), nil),
		"a reference global": assemble(entryExport, zero, map[byte][]byte{sectionGlobal: vector(1, []byte{funcRef, 1, refNull, funcRef, opEnd})}),
	} {
		code, err := rewrite(file)
		require.NoError(t, err, name)
		assert.True(t, code.hiddenState, name)
	}
}

func FuzzRewrite(f *testing.F) {
	for _, file := range badModules() {
		f.Add(file)
	}
	f.Add(withTable(rand.New(rand.NewPCG(1, 0))))
	f.Fuzz(func(t *testing.T, file []byte) {
		if metered, err := rewrite(file); err == nil {
			require.LessOrEqual(t, len(metered.file), 60*len(file)+300, "the growth of %d bytes", len(file))
		}
	})
}

func FuzzRewrittenCode(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(maze(rand.New(rand.NewPCG(seed, 0))))
	}
	f.Fuzz(func(t *testing.T, code []byte) {
		file := assemble(entryExport, code, map[byte][]byte{sectionMemory: vector(1, []byte{1, 1, 2})})
		metered, err := rewrite(file)
		if err != nil {
			return
		}
		runtime := wazero.NewRuntimeWithConfig(t.Context(), wazero.NewRuntimeConfigInterpreter().WithCloseOnContextDone(true))
		defer runtime.Close(t.Context())
		brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		want, err := results(brief, runtime, file)
		if err != nil {
			return
		}
		got, err := results(t.Context(), runtime, metered.file)
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}
