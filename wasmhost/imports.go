package wasmhost

import (
	"context"
	"errors"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/actord/actord/app"
)

// provideImports gives a runtime all that a guest may import.
func provideImports(ctx context.Context, runtime wazero.Runtime) error {
	i32 := api.ValueTypeI32
	one, two := []api.ValueType{i32}, []api.ValueType{i32, i32}
	wasi := runtime.NewHostModuleBuilder(wasi_snapshot_preview1.ModuleName)
	wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(wasi)
	// A change to the standard descriptors would outlast a reset, so these succeed and do nothing.
	succeed := api.GoFunc(func(_ context.Context, stack []uint64) { stack[0] = 0 })
	for name, parameters := range map[string][]api.ValueType{"fd_close": one, "fd_renumber": two, "fd_fdstat_set_flags": two} {
		wasi.NewFunctionBuilder().WithGoFunction(succeed, parameters, one).Export(name)
	}
	if _, err := wasi.Instantiate(ctx); err != nil {
		return err
	}
	_, err := runtime.NewHostModuleBuilder(hostModule).
		NewFunctionBuilder().WithGoFunction(api.GoFunc(hostTake), one, nil).Export("take").
		NewFunctionBuilder().WithGoFunction(api.GoFunc(hostEffect), two, one).Export("effect").
		Instantiate(ctx)
	return err
}

func hostTake(ctx context.Context, stack []uint64) {
	in := ctx.Value(selfKey{}).(*instance)
	in.trapIfStopped()
	if !in.module.Memory().Write(uint32(stack[0]), in.pending) {
		panic(errors.New("take: the buffer is outside the guest's memory"))
	}
	in.pending = in.pending[:0]
}

func hostEffect(ctx context.Context, stack []uint64) {
	in := ctx.Value(selfKey{}).(*instance)
	in.trapIfStopped()
	var effect app.Effect
	if err := in.read(uint32(stack[0]), uint32(stack[1]), &effect); err != nil {
		panic(err)
	}
	var answer *app.Answer
	var err error = app.Errorf(app.Forbidden, "only a running attempt can have effects")
	if in.effects != nil && effect.Ticket == in.ticket {
		answer, err = in.await(&effect)
	}
	if err != nil {
		answer = &app.Answer{Failure: app.AsError(err, app.HandlerFailed)}
	}
	in.pending = in.wire.Encode(in.pending[:0], answer)
	stack[0] = uint64(len(in.pending))
}
