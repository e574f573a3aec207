package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
)

// takes reports whether the server knows a token.
func (d *daemon) takes(token string) bool {
	d.t.Helper()
	other, caller := daemon{t: d.t}, *d.Client
	caller.Token, other.Client = token, &caller
	status, answer := other.get("/openapi.json")
	require.Contains(d.t, []int{200, 401}, status, answer)
	return status == 200
}

func (d *daemon) mint() string {
	d.t.Helper()
	return strings.TrimSpace(d.cli("token", "--subject", "shop", "--tenant", "acme"))
}

// restartWith starts the server again with an admin token, as the variable gives it one.
func (d *daemon) restartWith(adminToken string) {
	d.t.Helper()
	require.NoError(d.t, d.stop(syscall.SIGTERM))
	d.launch(slices.Concat(d.args, []string{"--admin-token", adminToken}))
	d.Token = adminToken
	require.Eventually(d.t, func() bool { code, _ := d.get("/readyz"); return code == 200 }, Patience, Tick, "it is ready")
}

func TestAReplacedAdminTokenNeverWorksAgain(t *testing.T) {
	t.Parallel()
	d := start(t, "serve")
	file, first, firstMinted := filepath.Join(d.data, "admin-token"), d.Token, d.mint()
	d.restartWith(first)
	require.True(t, d.takes(firstMinted), "the same token by the variable replaces nothing")
	require.NoError(t, os.Remove(filepath.Join(d.data, "admin-keys")), "a folder of format 1 has only the token's file")
	d.restartWith("second")
	require.NoFileExists(t, file)
	secondMinted := d.mint()

	// The old file comes back, as from a copy, and the variable is forgotten.
	require.NoError(t, os.WriteFile(file, []byte(first), 0o600))
	d.crash()
	require.Contains(t, d.greeting, "last given")
	require.Equal(t, []bool{false, false, true, true}, []bool{d.takes(first), d.takes(firstMinted), d.takes("second"), d.takes(secondMinted)})

	require.NoError(t, os.WriteFile(file, []byte("third\n"), 0o600))
	d.crash()
	require.Equal(t, []bool{false, false, true}, []bool{d.takes("second"), d.takes(secondMinted), d.takes("third")})
	require.NoError(t, os.Remove(file))
	d.crash()
	d.readToken()
	require.Equal(t, []bool{false, true}, []bool{d.takes("third"), d.takes(d.Token)})

	require.NoError(t, d.stop(syscall.SIGTERM))
	for _, replaced := range []string{first, "second", "third"} {
		d.fails("was replaced", append(d.args, "--admin-token", replaced)...)
	}
}

func TestOneNodeReplacesTheAdminTokenOfAll(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	rotated, other := f.nodes[0], f.nodes[1]
	first, minted := other.Token, other.mint()
	require.True(t, other.takes(minted))
	rotated.restartWith("second")
	require.Eventually(t, func() bool { return other.takes("second") }, Patience, Tick, "the running node follows")
	require.Equal(t, []bool{false, false}, []bool{other.takes(first), other.takes(minted)})

	late := startBinary(t, binary, append([]string{"serve"}, f.flags("late", &wire{})...)...)
	require.Eventually(t, func() bool { code, _ := late.get("/readyz"); return code == 200 }, Patience, Tick, "it is ready")
	require.Equal(t, []bool{false, false, true}, []bool{late.takes(first), late.takes(minted), late.takes("second")}, "a node without the variable")
	late.fails("was replaced", slices.Concat([]string{"serve", "--data", t.TempDir(), "--admin-token", first}, f.flags("stale", &wire{}))...)
}
