package watch_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
)

// build builds a copy of this folder's sources, and returns the WASM file.
func build(t *testing.T) []byte {
	t.Helper()
	if _, err := exec.LookPath("npm"); err != nil {
		t.Skip("npm is not installed, so the AssemblyScript example cannot be built")
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "assembly"), os.DirFS("assembly")))
	for _, name := range []string{"package.json", "package-lock.json", "asconfig.json"} {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	npm := func(args ...string) error {
		command := exec.CommandContext(t.Context(), "npm", args...)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", command, err, output)
		}
		return nil
	}

	// Without retries, an offline machine finds out at once.
	install := []string{"ci", "--include=dev", "--no-audit", "--no-fund"}
	if os.Getenv("CI") != "" {
		require.NoError(t, npm(install...))
	} else if err := npm(append(install, "--fetch-retries=0")...); err != nil {
		t.Skipf("AssemblyScript could not be installed, perhaps for lack of a network: %v", err)
	}
	require.NoError(t, npm("run", "build"))
	file, err := os.ReadFile(filepath.Join(dir, "build", "watch.wasm"))
	require.NoError(t, err)
	return file
}

func TestLargeDepositClosesWallet(t *testing.T) {
	slow.Test(t)
	file := build(t)
	r := rig.New(t, []app.Module{rig.WASM(t, "../bank")})
	_, err := r.Client.Deploy(t.Context(), file, client.DeployOptions{})
	require.NoError(t, err)

	for _, c := range []struct {
		amount int64
		closed bool
	}{
		{100, false},
		{999_999, false},
		{1_000_000, true},
		{1 << 32, true}, // 0 if cut to 32 bits
		{1<<62 - 1, true},
	} {
		id := fmt.Sprint("wallet-", c.amount)
		_, err := r.Client.Run(t.Context(), client.Request{
			Tenant: "demo", Aggregate: "wallet", ID: id, Name: "deposit",
			Payload: fmt.Appendf(nil, `{"amount": %d}`, c.amount),
		})
		require.NoError(t, err)
		r.Settle()

		state, err := r.Client.State(t.Context(), "demo", "wallet", id)
		require.NoError(t, err)
		var wallet struct{ Closed bool }
		require.NoError(t, json.Unmarshal(state.State, &wallet))
		assert.Equal(t, c.closed, wallet.Closed, "closed after a deposit of %d", c.amount)
	}

	// A policy that failed would also leave a wallet open.
	status, err := r.Client.Status(t.Context(), "demo")
	require.NoError(t, err)
	assert.Zero(t, status.Pending)
	assert.Zero(t, status.Failing)
	assert.Zero(t, status.Letters)
}
