package wasmhost

import (
	"context"
	"encoding/json/v2"
	"math"
	"strings"
	"time"

	"github.com/actord/actord/app"
)

const (
	// startTime bounds a new instance's initialisation, which is not charged to
	// the request that happened to need the instance.
	startTime = 10 * time.Second
	// keptBytes is the default of Host.keptBytes.
	keptBytes = 128 << 20
)

// Module is a compiled WASM file. It implements app.Module.
type Module struct {
	host   *Host
	serial int64
	code   machineCode
	// globals names the exports of its mutable globals.
	globals  []string
	origin   *snapshot
	manifest app.Manifest
}

// start runs a first instance until it has given the manifest. If a reset can
// bring an instance back to that point, all others begin there.
func (m *Module) start(ctx context.Context, code *rewritten) error {
	in, err := m.instantiate(ctx, false)
	var response *app.Response
	if err == nil {
		defer in.close()
		response, err = m.call(ctx, in, startTime, &app.Request{Kind: app.Describe}, nil)
	}
	switch {
	case app.CodeOf(err).Environmental():
		return err
	case err == nil && response.Failure != nil:
		err = response.Failure
	case err == nil:
		err = json.Unmarshal(response.Result, &m.manifest)
	}
	if err != nil {
		return app.Errorf(app.Invalid, "the module gives no manifest: %v", err)
	}

	var obstacle string
	switch generators, reseedable := in.reseedable(code.madeByGo); {
	case code.hiddenState:
		obstacle = "its code changes tables or segments, or globals that are not numbers"
	case !reseedable:
		obstacle = "it reads the clock or draws random numbers while it starts, or it was built without function names"
	case response.Retire || in.doomed:
		obstacle = "its first instance cannot be used again"
	default:
		if m.origin, err = in.snapshot(generators); err != nil {
			return app.Errorf(app.Unavailable, "no room for the module's snapshot: %v", err)
		}
		return nil
	}
	m.host.Log.Warn("the module starts anew for each tenant, which takes more time and memory than a snapshot", "module", m.manifest.Name, "reason", obstacle)
	return nil
}

// Invoke implements app.Module.
func (m *Module) Invoke(ctx context.Context, limit time.Duration, request *app.Request, host app.Host) (*app.Response, error) {
	if !m.host.inUse.TryRLock() {
		return nil, errStopping
	}
	defer m.host.inUse.RUnlock()
	o := owner{m.serial, request.Target.Tenant, host != nil}
	var in *instance
	var err error
	if kept := request.Kept.Instance; kept != 0 {
		if in = m.host.pool.takeBound(o, kept); in == nil {
			return &app.Response{Missed: true}, nil
		}
	} else if in, err = m.acquire(ctx, o); err != nil {
		return nil, err
	}
	response, err := m.call(ctx, in, limit, request, host)
	if err != nil {
		in.close()
		return nil, err
	}
	if response.Kept.Slot != 0 {
		response.Kept.Instance = in.binding
	}
	switch {
	case response.Retire || in.spent():
		in.close()
	case in.wasParked:
		in.retire()
	default:
		m.release(in)
	}
	if response.Failure != nil {
		return nil, response.Failure
	}
	return response, nil
}

// reassigns reports whether the module's instances pass from tenant to tenant.
// Otherwise each stays with its tenant until it is idle or its memory is needed.
func (m *Module) reassigns() bool { return m.origin.started && !m.manifest.InstancePerTenant }

// acquire returns an instance that has served nobody but o since it started or was reset.
func (m *Module) acquire(ctx context.Context, o owner) (in *instance, err error) {
	kept := math.MaxInt
	if m.reassigns() {
		kept = m.host.keptBytes
	}
	in = m.host.pool.take(o, kept)
	if in != nil && in.owner.tenant != "" {
		if in.owner == o {
			return in, nil
		}
		if in.reset() != nil {
			in.close()
			in = nil
		}
	}
	if in == nil {
		if in, err = m.instantiate(ctx, o.waits); err != nil {
			return nil, err
		}
	}
	// The name may be a small part of a large request.
	o.tenant = strings.Clone(o.tenant)
	in.owner, in.binding, in.served, in.memory.waits = o, m.host.serial.Add(1), false, o.waits
	if !in.memory.reserve(in.memory.size) {
		in.close()
		return nil, errBudget
	}
	return in, nil
}

// release keeps an instance for its tenant, or else resets it at once. A request
// without a tenant, such as a webhook's, may have been anyone's.
func (m *Module) release(in *instance) {
	if in.owner.tenant != "" && m.host.pool.put(in) {
		return
	}
	if in.owner = (owner{module: m.serial}); !m.origin.started || in.reset() != nil || !m.host.pool.put(in) {
		in.close()
	}
}

func (m *Module) call(ctx context.Context, in *instance, limit time.Duration, request *app.Request, host app.Host) (*app.Response, error) {
	// A state is worth keeping only in an instance that its tenant comes back to.
	sent := *request
	sent.MayKeep = request.MayKeep && m.manifest.KeepsStates && in.served
	response, err := in.call(ctx, limit, &sent, host)
	in.served = true
	if output := in.output.drain(); output != "" {
		logOutput(m.host.Log, request, output)
	}
	return response, err
}
