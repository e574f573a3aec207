package simulation

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/base/clock"
	"github.com/actord/actord/internal/edge/gateway"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/rig"
)

// longestStep bounds how late work can be, since a tenant that is just falling asleep has no alarm.
const longestStep = 10 * time.Minute

// machine runs one node after another on a data folder. Unlike a rig, it expects them to fail.
type machine struct {
	config node.Config
	// clock is the running node's. The provider moves it too.
	clock  atomic.Pointer[clock.Manual]
	node   *node.Node
	api    *gateway.Gateway
	client *client.Client
	// revision is the last deploy that was acknowledged.
	revision int64
}

func (m *machine) start(ctx context.Context, downtime time.Duration) error {
	// A new process has no alarms, and its steady clock starts at the wall clock.
	fresh := clock.NewManual(time.UnixMicro(m.clock.Load().Now()).Add(downtime))
	m.clock.Store(fresh)
	m.config.Clock = fresh
	n, err := node.Open(ctx, m.config)
	if err != nil {
		return err
	}
	if m.api, err = gateway.New(gateway.Config{Node: n, Admin: node.NewAdmin(n.Secret, rig.AdminToken)}); err != nil {
		n.Close(ctx)
		return err
	}
	m.node = n
	m.client = &client.Client{URL: "http://localhost", Token: rig.AdminToken, HTTP: &http.Client{Transport: rig.Transport{Handler: m.api}}}
	n.Start()
	return nil
}

// stop interrupts whatever runs.
func (m *machine) stop() {
	if m.node != nil {
		m.api.Drain()
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		m.node.Close(ctx)
		m.node = nil
	}
}

// deploy deploys modules as new code.
func (m *machine) deploy(ctx context.Context, modules ...Module) error {
	var compiled []app.Module
	var files [][]byte
	for _, module := range modules {
		if module.File == nil {
			compiled = append(compiled, module.Compiled)
			continue
		}
		// A custom section, with a name of one letter, gives the file a new hash.
		files = append(files, append(slices.Clone(module.File), 0, 2, 1, 'a'+byte(m.revision%26)))
	}
	codes, err := m.node.Deployer.Prepare(ctx, compiled, files)
	if err == nil {
		_, err = m.node.Deployer.Deploy(ctx, client.DeployOptions{}, codes...)
	}
	if err == nil {
		m.revision = m.node.Deployer.App().Revision
		m.config.Native = slices.DeleteFunc(slices.Clone(m.node.Catalog().Modules), func(module *catalog.Module) bool {
			return !strings.HasPrefix(module.Hash, node.NativePrefix)
		})
	}
	return err
}

func (m *machine) pass(span time.Duration) { m.clock.Load().Advance(span) }

// runFor lets span pass, and stops whenever something is due until that has settled.
func (m *machine) runFor(ctx context.Context, span time.Duration) error {
	for {
		if err := m.node.Quiesce(ctx); err != nil {
			return fmt.Errorf("%s: the node does not come to rest: %w", unfinished, err)
		}
		if span <= 0 {
			return nil
		}
		step := m.clock.Load().UntilNext(min(span, longestStep))
		m.pass(step)
		span -= step
	}
}
