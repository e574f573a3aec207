package wasmhost

import (
	"context"
	"encoding/json/v2"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"

	"github.com/actord/actord/app"
)

// startTime bounds a new instance's initialisation, which is not charged to
// the request that happened to need the instance.
const startTime = 10 * time.Second

// Module is a compiled WASM file. It implements app.Module.
type Module struct {
	host      *Host
	serial    int64
	compiled  wazero.CompiledModule
	image     image
	perTenant bool
}

func (m *Module) describe(ctx context.Context) error {
	response, err := m.Invoke(ctx, startTime, &app.Request{Kind: app.Describe}, nil)
	if app.CodeOf(err).Environmental() {
		return err
	}
	var manifest app.Manifest
	if err == nil {
		err = json.Unmarshal(response.Result, &manifest)
	}
	if err != nil {
		return app.Errorf(app.Invalid, "the module gives no manifest: %v", err)
	}
	m.perTenant = manifest.InstancePerTenant
	return nil
}

// Invoke implements app.Module.
func (m *Module) Invoke(ctx context.Context, limit time.Duration, request *app.Request, host app.Host) (*app.Response, error) {
	if !m.host.inUse.TryRLock() {
		return nil, app.Errorf(app.Unavailable, "the server is stopping")
	}
	defer m.host.inUse.RUnlock()
	key := poolKey{module: m.serial, waits: host != nil}
	if m.perTenant {
		key.tenant = request.Target.Tenant
	}
	in := m.host.pool.take(key, request.Kept.Instance)
	if in == nil && request.Kept.Instance != 0 {
		return &app.Response{Missed: true}, nil
	}
	if in == nil {
		var err error
		if in, err = m.instantiate(ctx, key); err != nil {
			return nil, err
		}
	}
	response, err := in.call(ctx, limit, request, host)
	if output := in.output.drain(); output != "" {
		m.logOutput(request, output)
	}
	if err != nil || response.Retire || in.spent() {
		in.close()
	} else {
		m.host.pool.put(in)
	}
	switch {
	case err != nil:
		return nil, err
	case response.Failure != nil:
		return nil, response.Failure
	default:
		if response.Kept.Slot != 0 {
			response.Kept.Instance = in.serial
		}
		return response, nil
	}
}

func (m *Module) logOutput(request *app.Request, output string) {
	log := m.host.Log.With("tenant", request.Target.Tenant, "handler", request.Target.String())
	if run := request.Run; run != nil {
		log = log.With("key", run.Key, "attempt", run.Number)
	}
	for line := range strings.Lines(output) {
		log.Info("handler output", "text", strings.TrimSuffix(line, "\n"))
	}
}
