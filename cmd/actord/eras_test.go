package main

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/fixture"
)

// withToken returns a client of the server that has a new token for tenant.
func (d *daemon) withToken(tenant string) *client.Client {
	return client.New(d.URL, strings.TrimSpace(d.cli("token", "--subject", "ann", "--tenant", tenant)))
}

func TestATokenAndItsRetriesEndWithTheirTenantOnEveryNode(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	first := f.nodes[0]
	first.deploy("examples/bank")
	old, keyed := first.withToken("acme"), deposit("acme", "a", 5)
	keyed.Key = "k"
	first.run(keyed)
	_, err := old.Run(t.Context(), deposit("acme", "a", 1))
	require.NoError(t, err)
	owner := f.owner(first, "acme")
	owner.cli("tenants", "delete", "acme", "--yes")
	checkToken := func(m *member) {
		_, err := client.New(m.URL, old.Token).Run(t.Context(), deposit("acme", "a", 100))
		Fails(t, err, app.Unauthorized, "acme was deleted")
	}
	// The second node was running during the delete, and the third was not.
	for _, m := range f.grow(1).nodes {
		checkToken(m)
		_, err = m.Run(t.Context(), keyed)
		Fails(t, err, app.NotFound, "was deleted")
	}
	require.Contains(t, first.cli("tenants"), "no tenants")

	fresh := f.but(owner)[0].withToken("acme")
	for _, m := range f.nodes {
		_, err = client.New(m.URL, fresh.Token).Run(t.Context(), deposit("acme", "a", 1))
		require.NoError(t, err)
		checkToken(m)
	}
	first.awaitBalance("acme", "a", 3)
}

func TestDeletedNamesTravelInABackupAndIntoACluster(t *testing.T) {
	t.Parallel()
	source := serving(t, "examples/bank")
	keyed := func(tenant string) client.Request {
		request := deposit(tenant, "a", 5)
		request.Key = "k"
		return request
	}
	for _, tenant := range []string{"restored", "joined", "back"} {
		source.run(keyed(tenant))
		source.cli("tenants", "delete", tenant, "--yes")
	}
	check := func(d *daemon, tenant string) {
		t.Helper()
		_, err := d.Run(t.Context(), keyed(tenant))
		Fails(t, err, app.NotFound, "was deleted")
		d.run(deposit(tenant, "a", 1))
		d.fails("restored or deleted", "events", tenant, "--after", "1")
	}
	move := func(from, to *daemon) {
		dir := filepath.Join(t.TempDir(), "backup")
		from.cli("backup", dir)
		to.cli("restore", dir, "--replace", "--others", "keep")
	}
	target := &member{name: "n0", wire: &wire{}, daemon: start(t, "serve")}
	move(source, target.daemon)
	check(target.daemon, "restored")

	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(1)
	move(source, f.nodes[0].daemon)
	check(f.nodes[0].daemon, "back")

	// A cluster has these names only from the folder that joins it.
	f = newFleet(t, loneBroker(t, syncAlways).start())
	require.NoError(t, target.stop(syscall.SIGTERM))
	target.args = append(target.args, f.flags(target.name, target.wire)...)
	target.start()
	f.nodes = append(f.nodes, target)
	second := f.grow(1).nodes[1]
	target.lose()
	check(second.daemon, "joined")

	alone := start(t, "serve")
	move(second.daemon, alone)
	check(alone, "back")
}

func TestAnOperationThatWaitsThroughARestoreOrDeleteMakesNoMoneyInACluster(t *testing.T) {
	t.Parallel()
	provider := &Provider{}
	service := httptest.NewServer(provider)
	t.Cleanup(service.Close)
	f := newFleet(t, loneBroker(t, syncAlways).start())
	f.limits = fmt.Sprintf("[services.provider]\nurl = %q\n", service.URL)
	d := f.grow(2).nodes[0]
	d.deploy("internal/testkit/fixture/guest")
	add := func(tenant string, n int64) { d.cli("run", tenant, "cell/a", "add", N(n)) }
	add("payee", 1000)
	var payer string
	for i := 0; payer == "" || f.owner(d, payer) == f.owner(d, "payee"); i++ {
		payer = fmt.Sprint("payer", i)
		add(payer, 1000)
	}
	dir := filepath.Join(t.TempDir(), "backup")
	d.cli("backup", dir)
	for name, end := range map[string]func(){
		"restore": func() { d.cli("restore", dir, "--replace") },
		"delete": func() {
			d.cli("tenants", "delete", "payee", "--yes")
			add("payee", 1000)
		},
	} {
		hang, done := provider.Hang(name), make(chan error)
		call := fixture.Step{Do: "call", Tenant: "payee", ID: "a", Name: "add_open", Payload: fixture.JSON(N(400))}
		go func() {
			_, err := d.Run(t.Context(), client.Request{Tenant: payer, Name: "single", Payload: []byte(Steps(Add("a", -400), Fetch(name), call))})
			done <- err
		}()
		hang.Await(t, 1)
		end()
		hang.Release()
		require.ErrorContains(t, <-done, "after this work began", name)
		for _, tenant := range []string{payer, "payee"} {
			require.Contains(t, d.cli("state", tenant, "cell/a", "--json"), `"total":1000`, name)
		}
	}
}

func TestNoPackageVariableOutlivesARestoreOrDelete(t *testing.T) {
	t.Parallel()
	d := serving(t, "wasmhost/testdata/hoarder")
	tell := func(word string) string { return d.cli("run", "acme", "account/a", "cache", `"`+word+`"`) }
	d.cli("run", "acme", "account/a", "defaults", `"x"`)
	file := filepath.Join(t.TempDir(), "acme.db")
	d.cli("tenants", "backup", "acme", file)
	for _, end := range [][]string{{"tenants", "restore", "acme", file, "--replace"}, {"tenants", "delete", "acme", "--yes"}} {
		tell("secret")
		require.Contains(t, tell("before"), "secret")
		d.cli(end...)
		require.NotContains(t, tell("after"), "secret", end[1])
	}
}
