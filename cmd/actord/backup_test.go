package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestABackupUnderLoadRestoresWholeOnAnEmptyServer(t *testing.T) {
	t.Parallel()
	const tenants, funds = 6, 1_000_000
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	source := f.nodes[0]
	source.deploy("examples/bank")
	source.deploy("examples/ledger")
	var keyed []client.Request
	for i := range tenants {
		keyed = append(keyed, deposit(fmt.Sprint("t", i), "a", funds))
		keyed[i].Key = "funds"
		source.run(keyed[i])
	}
	source.cli("run", "t0", "wallet/a", "deposit", `{"amount":1}`, "--delay", "1h")
	var stop atomic.Bool
	var load sync.WaitGroup
	for i := range tenants {
		load.Go(func() {
			for n := 0; !stop.Load(); n++ {
				transfer := deposit(fmt.Sprint("t", i), "a", 0)
				transfer.Name, transfer.Payload = "transfer", fmt.Appendf(nil, `{"tenant":"t%d","to":"a","amount":%d}`, (i+1+n%5)%tenants, 1+n%9)
				_, _ = source.Run(t.Context(), transfer)
			}
		})
	}
	require.Eventually(t, func() bool { status, _ := source.Status(t.Context(), "t0"); return status.Position > 50 }, Patience, Tick, "money moves")
	dir := filepath.Join(t.TempDir(), "backup")
	output, _ := source.try("backup", dir)
	stop.Store(true)
	load.Wait()
	require.Contains(t, output, "2 modules and 6 tenants")

	// It comes from a cluster, and opens on a single node.
	d := start(t, "serve")
	for _, path := range []string{dir, filepath.Join(d.data, "node.db")} {
		require.Contains(t, d.cli("check", path), "no faults")
	}
	d.fails("no tenant", "tenants", "delete", "never", "--yes")
	d.cli("restore", dir)
	d.fails("exists; pass --replace", "restore", dir)
	d.run(deposit("newer", "a", 1))
	d.fails("newer is not in the backup", "restore", dir, "--replace")
	d.cli("restore", dir, "--replace", "--others", "delete")
	d.fails("no tenant", "state", "newer", "wallet/a")
	d.fails("restore it under its own name", "tenants", "restore", "copy", filepath.Join(dir, "tenants", "t0.db"))
	leftOver, _ := filepath.Glob(filepath.Join(dir, "tenants", "*.db-*"))
	require.Nil(t, leftOver, "files that checking left")
	var total int64
	for range 2 {
		for _, request := range keyed {
			d.awaitSettled(request.Tenant)
		}
	}
	for _, request := range keyed {
		require.True(t, d.run(request).Replayed, "the key is remembered")
		balance, err := d.balanceOf(request.Tenant, "a")
		require.NoError(t, err)
		require.Contains(t, d.cli("query", request.Tenant, "total"), fmt.Sprint(balance))
		total += balance
	}
	require.Equal(t, int64(tenants*funds), total, "all money")
	require.Contains(t, d.cli("timers", "t0"), "wallet/a")
	require.Contains(t, d.cli("check", d.data), "no faults")
}

func TestRestoreAndDeleteVoidCursorsAndLeaveNothing(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, syncAlways).start()
	f := newFleet(t, b).grow(2)
	f.nodes[0].deploy("examples/bank")
	single := serving(t, "examples/bank", "--nats", b.address, "--publish")
	for _, servers := range [][]*daemon{{f.nodes[0].daemon, f.nodes[1].daemon}, {single, single}} {
		d, other := servers[0], servers[1]
		const secret = "top-secret-wallet"
		d.run(deposit("acme", secret, 1))
		file := filepath.Join(t.TempDir(), "acme.db")
		d.cli("tenants", "backup", "acme", file)
		d.run(deposit("acme", secret, 10))
		state, err := d.State(t.Context(), "acme", "wallet", secret)
		require.NoError(t, err)
		stale := deposit("acme", secret, 5)
		stale.ETag = state.ETag
		checkVoid := func() {
			t.Helper()
			_, err := d.Run(t.Context(), stale)
			Fails(t, err, app.VersionMismatch, "restored or deleted")
			for _, cursor := range []string{"after=2&era=0", "after=3"} {
				status, _ := other.get("/v1/tenants/acme/events?" + cursor)
				require.Equal(t, 410, status, cursor)
			}
		}

		other.fails("pass --replace", "tenants", "restore", "acme", file)
		other.fails("no sound backup", "tenants", "restore", "acme", writeFile(t, "junk", "junk"), "--replace")
		d.awaitBalance("acme", secret, 11)
		for _, through := range servers {
			through.cli("tenants", "restore", "acme", file, "--replace")
		}
		d.run(deposit("acme", secret, 100))
		other.awaitBalance("acme", secret, 101)
		checkVoid()

		other.fails("--yes", "tenants", "delete", "acme")
		other.cli("tenants", "delete", "acme", "--yes")
		d.cli("tenants", "delete", "acme", "--yes")
		d.fails("no tenant", "tenants", "delete", "never", "--yes")
		require.Contains(t, d.cli("tenants"), "no tenants")
		for _, each := range servers {
			files, _ := filepath.Glob(filepath.Join(each.data, "*", "acme.db*"))
			require.Nil(t, files, "the files")
		}
		require.Nil(t, tenantData(t, b.jetStream()), "what NATS has of it")
		d.run(deposit("acme", "a", 1))
		d.run(deposit("acme", "a", 1))
		stale.ID = "a"
		checkVoid()
		d.cli("tenants", "delete", "acme", "--yes")
	}
}

// tenantData lists the subjects of the tenants' logs, snapshots and events that have more than a tombstone.
func tenantData(t *testing.T, js jetstream.JetStream) (subjects []string) {
	t.Helper()
	for name := range js.StreamNames(t.Context()).Name() {
		stream := awaitStream(t, js, name)
		for next := uint64(1); ; {
			message, err := stream.GetMsg(t.Context(), next, jetstream.WithGetMsgSubject(">"))
			if err != nil {
				break
			}
			snapshot := strings.HasPrefix(string(message.Data), "SQLite format")
			if next = message.Sequence + 1; snapshot || strings.HasPrefix(message.Subject, "actord.") && len(message.Data) > 0 {
				subjects = append(subjects, message.Subject)
			}
		}
	}
	return subjects
}

func TestANodeThatWasAwayDropsItsCopiesOfDeletedTenants(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(1)
	away := f.nodes[0]
	away.deploy("examples/bank")
	for _, tenant := range []string{"gone", "reused", "kept"} {
		away.run(deposit(tenant, "top-secret-wallet", 1))
	}
	stays := f.grow(1).nodes[1]
	require.NoError(t, away.stop(syscall.SIGTERM))
	stays.cli("tenants", "delete", "gone", "--yes")
	stays.cli("tenants", "delete", "reused", "--yes")
	stays.run(deposit("reused", "a", 1))
	away.start()
	holdsSecret := func(tenant string) bool {
		file, _ := os.ReadFile(filepath.Join(away.data, "tenants", tenant+".db"))
		return bytes.Contains(file, []byte("top-secret-wallet"))
	}
	require.Eventually(t, func() bool { return !holdsSecret("gone") && !holdsSecret("reused") }, Patience, Tick, "the copies are gone")
	require.True(t, holdsSecret("kept"), "the other copy stays")
}

func TestADamagedOrNewerFileTakesOnlyItsTenantOutAndStaysAsItIs(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	const userVersionByte = 63
	harms := map[string]func(file []byte){
		"junk":    func(file []byte) { copy(file, "not a database at all") },
		"newer":   func(file []byte) { file[userVersionByte] = 99 },
		"torn":    func(file []byte) { clear(file[8192:12288]) }, // the first table, after the map of pages
		"healthy": func([]byte) {},
	}
	for tenant := range harms {
		d.run(deposit(tenant, "a", 1))
	}
	require.NoError(t, d.stop(syscall.SIGTERM))
	files := map[string][]byte{}
	for tenant, harm := range harms {
		path := filepath.Join(d.data, "tenants", tenant+".db")
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		harm(file)
		require.NoError(t, os.WriteFile(path, file, 0o600))
		if tenant != "healthy" {
			files[path] = file
		}
	}
	d.start()
	d.Patience = 0
	for tenant, reason := range map[string]string{"junk": "damaged", "torn": "damaged", "newer": "upgrade actord"} {
		_, err := d.Run(t.Context(), deposit(tenant, "a", 1))
		Fails(t, err, app.Unavailable, reason)
		d.fails(tenant+".db", "check", d.data)
	}
	d.run(deposit("healthy", "a", 1))
	for path, want := range files {
		got, _ := os.ReadFile(path)
		require.Equal(t, want, got, path+" is unchanged")
	}
	all := filepath.Join(t.TempDir(), "all")
	d.fails("lacks 3 of the tenants", "backup", all)
	d.fails("Pass --partial", "restore", all, "--replace")
	d.run(deposit("healthy", "a", 100))
	d.cli("restore", all, "--replace", "--others", "delete", "--partial")
	output := d.cli("tenants")
	require.Contains(t, output, "junk")
	require.Contains(t, output, "newer")
	require.Contains(t, output, "torn")
	backup := filepath.Join(t.TempDir(), "backup.db")
	d.cli("tenants", "backup", "healthy", backup)
	d.fails("pass --rename", "tenants", "restore", "torn", backup, "--replace")
	d.cli("tenants", "restore", "torn", backup, "--replace", "--rename")
	d.awaitBalance("torn", "a", 2)
}
