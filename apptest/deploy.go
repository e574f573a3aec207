package apptest

import (
	"slices"
	"strings"
	"testing"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/sdk"
)

// Build returns the handlers in a folder as a WASM module, for [App.Deploy] or [StartWith].
func Build(tb testing.TB, dir string) app.Module {
	tb.Helper()
	routeHandlerLogs() // since the first build notes the default logger for all guests
	return rig.WASM(tb, dir)
}

// TryDeploy puts each module in the place of the one with its name, on the same data. It makes
// the checks of `actord deploy`, and returns its refusal. All modules take effect, or none does.
func (a *App) TryDeploy(modules ...app.Module) error {
	a.rig.TB.Helper()
	return a.deployer.deploy(client.DeployOptions{}, modules)
}

// Deploy is TryDeploy for modules that must be accepted.
func (a *App) Deploy(modules ...app.Module) {
	a.rig.TB.Helper()
	a.rig.Check(a.TryDeploy(modules...))
}

// ForceDeploy is Deploy with --force, which lets it remove what stored data or clients depend on.
func (a *App) ForceDeploy(modules ...app.Module) {
	a.rig.TB.Helper()
	a.rig.Check(a.deployer.deploy(client.DeployOptions{Force: true}, modules))
}

// deployer puts a test's modules into its server.
type deployer struct {
	rig *rig.Rig
	// own is the module of the package under test. With asWASM its build takes its place.
	own    *sdk.Module
	asWASM bool
	// forced is set once a deploy was forced.
	forced bool
}

func (d *deployer) deploy(options client.DeployOptions, modules []app.Module) error {
	tb, server := d.rig.TB, d.rig.Node
	tb.Helper()
	logged := make([]app.Module, len(modules))
	for i, module := range modules {
		if d.asWASM && module == app.Module(d.own) {
			module = Build(tb, ".")
		}
		logged[i] = loggedModule{module, d.rig.Config.Log}
	}
	codes, err := server.Deployer.Prepare(tb.Context(), logged, nil)
	if err != nil {
		return err
	}
	if _, err := server.Deployer.Deploy(tb.Context(), options, codes...); err != nil {
		return err
	}
	d.forced = d.forced || options.Force
	// The folder does not store these modules, so the next start must be given them.
	d.rig.Config.Native = slices.DeleteFunc(slices.Clone(server.Catalog().Modules), func(m *catalog.Module) bool {
		return !strings.HasPrefix(m.Hash, node.NativePrefix)
	})
	return nil
}
