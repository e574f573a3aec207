package wasmhost_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/released"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/wasmhost"
)

const hoarder = "testdata/hoarder"

// load gives a module a host of its own, on which tenants take over each other's instances.
func load(t *testing.T, file []byte) (*wasmhost.Host, *wasmhost.Module) {
	t.Helper()
	host := wasmhost.New(wasmhost.Config{CacheDir: rig.CacheDir(t), Limits: app.DefaultLimits(), Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(host.Close)
	host.Reassign()
	module, err := host.Load(t.Context(), file)
	require.NoError(t, err)
	return host, module
}

// tell runs a command with a word, and returns its result and the state after it.
func tell(t *testing.T, module app.Module, tenant, command, word string) string {
	t.Helper()
	response, err := module.Invoke(t.Context(), time.Minute, &app.Request{
		Kind: app.Decide, Target: app.Target{Tenant: tenant, Aggregate: "account", ID: "a", Name: command}, Payload: []byte(strconv.Quote(word)),
	}, nil)
	require.NoError(t, err, "%s in %q", command, tenant)
	return string(response.Result) + string(response.State)
}

func goBuild(t *testing.T, flags ...string) []byte {
	t.Helper()
	if testing.Short() {
		t.Skip("builds another module")
	}
	out := filepath.Join(t.TempDir(), "module.wasm")
	command := exec.CommandContext(t.Context(), "go", append(append([]string{"build", "-trimpath", "-buildvcs=false", "-buildmode=c-shared", "-o", out}, flags...), ".")...)
	command.Dir, command.Env = hoarder, append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	file, err := os.ReadFile(out)
	require.NoError(t, err)
	return file
}

func TestNoTenantFindsWhatAnotherLeftInAGuest(t *testing.T) {
	slow.Test(t)
	for name, build := range map[string]func(*testing.T) []byte{
		"actord build":    func(t *testing.T) []byte { return rig.File(t, hoarder) },
		"go build":        func(t *testing.T) []byte { return goBuild(t) },
		"without names":   func(t *testing.T) []byte { return goBuild(t, "-ldflags=-s") },
		"earlier release": func(t *testing.T) []byte { return released.Module(t, Path("wasmhost/"+hoarder)) },
	} {
		t.Run(name, func(t *testing.T) {
			host, module := load(t, build(t))
			require.Equal(t, name != "without names", module.HasSnapshot())
			for _, command := range []string{"defaults", "method", "cache", "repo", "timer"} {
				// Webhooks have no tenant yet, and any two may be for different ones.
				for _, pair := range [][2]string{{"a-" + command, "b-" + command}, {"", ""}} {
					secret := rand.Text()
					require.Contains(t, tell(t, module, pair[0], command, secret), secret)
					assert.NotContains(t, tell(t, module, pair[1], command, "another"), secret, "%s in %q", command, pair)
				}
			}
			requireFreshNumbers(t, module)
			if module.HasSnapshot() {
				require.EqualValues(t, 1, host.Instances(), "all that ran on one instance")
			}
		})
	}
}

func requireFreshNumbers(t *testing.T, module app.Module) {
	t.Helper()
	seen := map[string]bool{}
	for tenant := range 20 {
		for number := range strings.FieldsSeq(tell(t, module, fmt.Sprint("t", tenant), "random", "")) {
			require.False(t, seen[number], "%s came twice", number)
			seen[number] = true
		}
	}
}

func TestGeneratorsThatAreSeededAtTheStartDoNotRepeat(t *testing.T) {
	if testing.Short() {
		t.Skip("builds another module")
	}
	_, module := load(t, rig.File(t, "testdata/seeded"))
	requireFreshNumbers(t, module)
}

func TestAResetLeavesNoByteOfTheLastTenant(t *testing.T) {
	for _, withPageMap := range []bool{true, false} {
		host, module := load(t, rig.File(t, hoarder))
		if !withPageMap {
			host.HidePageMap()
		}
		require.Equal(t, withPageMap && runtime.GOOS == "linux", host.HasPageMap())
		tell(t, module, "first", "cache", "word")
		_, firstSize := module.IdleMemory()
		// A few pages are copied back, and many are dropped.
		for _, command := range []string{"cache", "grow", "method"} {
			marker := rand.Text()
			tell(t, module, "before", command, marker)
			memory, size := module.IdleMemory()
			require.True(t, bytes.Contains(memory, []byte(marker)), "the search finds the marker of %s while it is there", command)
			require.Equal(t, command == "grow", size > firstSize+4<<20, "%s grew the memory", command)

			tell(t, module, "after", "cache", "word")
			memory, size = module.IdleMemory()
			require.False(t, bytes.Contains(memory, []byte(marker)), "the marker of %s outlived the reset; page map: %v", command, withPageMap)
			require.Equal(t, firstSize, size, "the size of the memory")
			require.EqualValues(t, 1, host.Instances())
		}
	}
}

func TestATenantKeepsItsInstanceUntilItIsForgotten(t *testing.T) {
	host, module := load(t, rig.File(t, hoarder))
	tell(t, module, "acme", "cache", "first")
	require.Contains(t, tell(t, module, "acme", "cache", "second"), "first")
	host.Forget("acme")
	require.NotContains(t, tell(t, module, "acme", "cache", "third"), "first")
}
