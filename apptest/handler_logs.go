package apptest

import (
	"bytes"
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/sdk"
)

// Native handlers, and the WASM host that all tests share, log to the process's default loggers.
// A record has no context that names its app, and tests run in parallel. But it is written on the
// goroutine that invoked the handler, so that is what leads it to the right log.

// invocations has an invocation for each goroutine that is in a handler, by goroutineID.
var invocations sync.Map

type invocation struct {
	log     *slog.Logger
	request *app.Request
	native  bool
}

func currentInvocation() (invocation, bool) {
	value, _ := invocations.Load(goroutineID())
	in, ok := value.(invocation)
	return in, ok
}

// goroutineID returns "goroutine 12 ", the start of a stack trace. The runtime tells it nowhere else.
func goroutineID() string {
	var header [32]byte
	id, _, _ := bytes.Cut(header[:runtime.Stack(header[:], false)], []byte("["))
	return string(id)
}

// output is the logger for one line of a native handler. It gives the line the form that a guest's has.
func (in invocation) output(text string) *slog.Logger {
	logger := in.log.With("tenant", in.request.Target.Tenant, "handler", in.request.Target.String())
	if run := in.request.Run; run != nil {
		logger = logger.With("key", run.Key, "attempt", run.Number)
	}
	return logger.With("text", text).WithGroup("fields")
}

// loggedModule has what a module's handlers log go to an app's log.
type loggedModule struct {
	app.Module
	log *slog.Logger
}

func (m loggedModule) Invoke(ctx context.Context, limit time.Duration, request *app.Request, host app.Host) (*app.Response, error) {
	_, native := m.Module.(*sdk.Module)
	id := goroutineID()
	// A dispatch invokes a command inside an attempt.
	if outer, nested := invocations.Swap(id, invocation{m.log, request, native}); nested {
		defer invocations.Store(id, outer)
	} else {
		defer invocations.Delete(id)
	}
	return m.Module.Invoke(ctx, limit, request, host)
}

var routing sync.Mutex

// routeHandlerLogs puts itself before the default loggers of slog and log, unless it is there already.
func routeHandlerLogs() {
	routing.Lock()
	defer routing.Unlock()
	writer, flags := log.Writer(), log.Flags()
	outside := slog.Default().Handler()
	if reflect.TypeOf(outside).String() == "*slog.defaultHandler" {
		// That one writes through log. A test that saved the router and set it again would point log back at it, and deadlock.
		outside = slog.NewTextHandler(os.Stderr, nil)
	}
	if _, routed := outside.(recordRouter); !routed {
		slog.SetDefault(slog.New(recordRouter{outside: outside}))
	}
	if _, routed := writer.(lineRouter); !routed {
		writer = lineRouter{outside: writer}
	}
	// SetDefault has changed both.
	log.SetOutput(writer)
	log.SetFlags(flags)
}

// recordRouter is the default handler of slog. What no app's handler has logged goes to outside.
type recordRouter struct {
	outside slog.Handler
	// steps are the calls of WithAttrs and WithGroup so far, to be made again on an app's handler.
	steps []func(slog.Handler) slog.Handler
}

func (r recordRouter) Enabled(ctx context.Context, level slog.Level) bool {
	_, inHandler := currentInvocation()
	return inHandler || r.outside.Enabled(ctx, level)
}

func (r recordRouter) Handle(ctx context.Context, record slog.Record) error {
	in, ok := currentInvocation()
	if !ok {
		return r.outside.Handle(ctx, record)
	}
	target := in.log.Handler()
	if in.native {
		target, record.Message = in.output(record.Message).Handler(), handlerOutput
	}
	if !target.Enabled(ctx, record.Level) {
		return nil
	}
	for _, step := range r.steps {
		target = step(target)
	}
	return target.Handle(ctx, record)
}

func (r recordRouter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return r.with(func(h slog.Handler) slog.Handler { return h.WithAttrs(slices.Clone(attrs)) })
}

func (r recordRouter) WithGroup(name string) slog.Handler {
	return r.with(func(h slog.Handler) slog.Handler { return h.WithGroup(name) })
}

func (r recordRouter) with(step func(slog.Handler) slog.Handler) recordRouter {
	return recordRouter{step(r.outside), append(slices.Clip(r.steps), step)}
}

// lineRouter is recordRouter for the output of package log.
type lineRouter struct{ outside io.Writer }

func (r lineRouter) Write(line []byte) (int, error) {
	in, ok := currentInvocation()
	if !ok {
		return r.outside.Write(line)
	}
	in.output(strings.TrimSpace(string(line))).Info(handlerOutput)
	return len(line), nil
}
