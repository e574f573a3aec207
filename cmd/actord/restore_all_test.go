package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

// restoreDrill is a backup, and a server that has moved on since in every way that a restore undoes.
type restoreDrill struct {
	t       *testing.T
	backup  string
	tenants []string
	// restored is what the server served when it was backed up, and before what it serves now.
	restored, before served
}

// served is the balance of each tenant, and the code of the module.
type served struct {
	Balances map[string]int64
	Module   string
}

// lastTenant is the one at which a drill holds up a restore.
const lastTenant = "t7"

func newRestoreDrill(d *daemon) *restoreDrill {
	r := &restoreDrill{t: d.t, backup: filepath.Join(d.t.TempDir(), "backup")}
	for i := range 8 {
		r.tenants = append(r.tenants, fmt.Sprint("t", i))
		d.run(deposit(r.tenants[i], "a", 100))
	}
	d.cli("backup", r.backup)
	r.restored = d.served()
	r.moveOn(d)
	return r
}

func (r *restoreDrill) moveOn(d *daemon) {
	// A custom section gives the file a new hash.
	_, err := d.Deploy(r.t.Context(), append(slices.Clone(rig.File(r.t, Path("examples/bank"))), 0, 2, 1, 'a'), client.DeployOptions{})
	require.NoError(r.t, err)
	for _, tenant := range append(slices.Clone(r.tenants), "newer") {
		d.run(deposit(tenant, "a", 11))
	}
	r.before = d.served()
	require.NotEqual(r.t, r.restored.Module, r.before.Module)
}

// served waits until the server answers, so that it sees the first that is served.
func (d *daemon) served() served {
	d.t.Helper()
	patient := *d.Client
	patient.Patience = Patience
	tenants, err := client.Collect(patient.Tenants(d.t.Context()))
	require.NoError(d.t, err)
	modules, err := d.Modules(d.t.Context())
	require.NoError(d.t, err)
	s := served{map[string]int64{}, modules[0].Hash}
	for _, tenant := range tenants {
		s.Balances[tenant.Name], err = d.balanceOf(tenant.Name, "a")
		require.NoError(d.t, err)
	}
	return s
}

// sendSoon leaves the last tenant with timers that would pay each of the others, and returns when they are due.
func (r *restoreDrill) sendSoon(d *daemon) (due <-chan time.Time) {
	const delay = 500 * time.Millisecond
	for _, tenant := range r.tenants[:len(r.tenants)-1] {
		transfer := deposit(lastTenant, "a", 0)
		transfer.Name, transfer.Payload = "transfer", fmt.Appendf(nil, `{"tenant":%q,"to":"a","amount":1}`, tenant)
		_, err := d.Schedule(r.t.Context(), transfer, client.When{Delay: delay})
		require.NoError(r.t, err)
	}
	return time.After(delay + delay/2)
}

// upload runs `actord restore` until it has sent its files. finish lets it go on, and kill kills it.
func (r *restoreDrill) upload(d *daemon) (id string, finish, kill func()) {
	target, err := url.Parse(d.URL)
	require.NoError(r.t, err)
	proxy, ids, finishing := httputil.NewSingleHostReverseProxy(target), make(chan string, 1), make(chan struct{})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	between := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if path, last := strings.CutSuffix(request.URL.Path, "/finish"); last {
			select {
			case ids <- filepath.Base(path):
			default:
			}
			select {
			case <-finishing:
			case <-request.Context().Done():
				return
			}
		}
		proxy.ServeHTTP(w, request)
	}))
	r.t.Cleanup(between.Close)
	command := exec.CommandContext(r.t.Context(), binary, "restore", r.backup, "--replace", "--others", "delete")
	command.Env = append(os.Environ(), "ACTORD_URL="+between.URL, "ACTORD_TOKEN="+d.Token)
	command.Stderr = r.t.Output()
	require.NoError(r.t, command.Start())
	ended := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	kill = func() {
		_ = command.Process.Kill()
		<-ended
	}
	r.t.Cleanup(kill)
	select {
	case id = <-ids:
	case <-ended:
		require.Fail(r.t, "the command ended before it had sent its files")
	}
	return id, func() { close(finishing) }, kill
}

func (d *daemon) servesNoTenant(tenants []string) {
	d.t.Helper()
	d.awaitReadiness(http.StatusServiceUnavailable, "being restored")
	for _, tenant := range append(slices.Clone(tenants), "unheard-of") {
		for method, path := range map[string]string{"GET": "", "POST": "/aggregates/wallet/a/deposit", "DELETE": ""} {
			status, _ := d.request(method, "/v1/tenants/"+tenant+path, `{"amount":1}`)
			require.Equal(d.t, http.StatusServiceUnavailable, status, "%s %s", method, tenant)
		}
	}
}

func (d *daemon) staged(pattern string) []string {
	names, _ := filepath.Glob(filepath.Join(d.data, "restores", pattern))
	return names
}

func TestARestoreIsAllOrNothingWhereverItIsKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a server five times")
	}
	t.Parallel()
	d := serving(t, "examples/bank")
	r := newRestoreDrill(d)
	staged := func(id, name string) string { return filepath.Join(d.data, "restores", id+"."+name) }
	checkRestored := func() {
		t.Helper()
		require.Equal(t, r.restored, d.served())
		require.Eventually(t, func() bool { return d.staged("*") == nil }, Patience, Tick, "the upload is removed")
		d.awaitSettled(r.tenants...)
		require.Equal(t, r.restored, d.served())
		require.Contains(t, d.cli("check", d.data), "no faults")
	}

	t.Log("killed when all is uploaded")
	_, _, kill := r.upload(d)
	require.NotEmpty(t, d.staged("*"))
	require.Equal(t, r.before, d.served())
	kill()
	d.crash()
	require.Equal(t, r.before, d.served())
	require.Empty(t, d.staged("*"))

	t.Log("killed between the stop of the tenants and the decision, whose last file a folder keeps out")
	id, finish, kill := r.upload(d)
	require.NoError(t, os.Mkdir(staged(id, "others"), 0o700))
	finish()
	d.servesNoTenant(r.tenants)
	kill()
	_ = d.stop(syscall.SIGKILL)
	require.NoError(t, os.Remove(staged(id, "others")))
	d.start()
	checkRestored()

	t.Log("killed twice with all tenants restored but one, whose file is a pipe that never opens")
	r.moveOn(d)
	id, finish, kill = r.upload(d)
	held, aside := staged(id, "tenant-"+lastTenant), filepath.Join(d.data, "aside")
	require.NoError(t, os.Rename(held, aside))
	require.NoError(t, syscall.Mkfifo(held, 0o600))
	due := r.sendSoon(d)
	finish()
	require.Eventually(t, func() bool { return len(d.staged("*.done-*")) == len(r.tenants) }, Patience, Tick, "the others are done")
	<-due
	d.servesNoTenant(r.tenants)
	kill()
	d.crash()
	d.servesNoTenant(r.tenants)
	_ = d.stop(syscall.SIGKILL)
	require.NoError(t, os.Rename(aside, held))
	d.start()
	checkRestored()
}

func TestANewRestoreTakesThePlaceOfOneThatCannotFinish(t *testing.T) {
	t.Parallel()
	d := serving(t, "examples/bank")
	r := newRestoreDrill(d)
	id, finish, kill := r.upload(d)
	require.NoError(t, os.WriteFile(d.staged(id + ".tenant-" + lastTenant)[0], []byte("damaged"), 0o600))
	finish()
	require.Eventually(t, func() bool { return strings.Contains(d.log.String(), "tenant "+lastTenant) }, Patience, Tick, "the log says why")
	kill()
	d.servesNoTenant(r.tenants)

	d.Patience = 0
	err := d.RestoreAll(t.Context(), client.RestorePlan{Replace: true, Others: client.KeepOthers}, func(client.Upload) error { return nil })
	Fails(t, err, app.Unavailable, "being restored")
	require.Equal(t, http.StatusConflict, first(d.request("DELETE", "/v1/restores/"+id, "")))

	_ = d.stop(syscall.SIGKILL)
	f := newFleet(t, loneBroker(t, syncAlways).start())
	d.fails("finish it without --cluster first", slices.Concat(d.args, f.flags("n0", &wire{}))...)
	d.start()
	d.cli("restore", r.backup, "--replace", "--others", "delete")
	require.Equal(t, r.restored, d.served())
	require.Empty(t, d.staged("*"))
}

func first(status int, _ string) int { return status }

// killAt kills the first node that sends NATS a text, which then does not arrive.
func (f *fleet) killAt(text string) (killed <-chan *member) {
	victim := make(chan *member, 1)
	var struck atomic.Bool
	for _, m := range f.nodes {
		process := m.process.Process
		m.wire.tamper.Store(new(func(data []byte) {
			if bytes.Contains(data, []byte(text)) && !struck.Swap(true) {
				_ = process.Kill()
				clear(data)
				victim <- m
			}
		}))
	}
	return victim
}

// stagedInNATS lists what the object store has of uploads.
func stagedInNATS(t *testing.T, js jetstream.JetStream) (names []string) {
	store, err := js.ObjectStore(t.Context(), "actord_objects")
	require.NoError(t, err)
	objects, _ := store.List(t.Context())
	for _, object := range objects {
		if strings.HasPrefix(object.Name, "restores/") {
			names = append(names, object.Name)
		}
	}
	return names
}

func TestARestoreIsAllOrNothingWhicheverNodesAreKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("each kill waits for a lease to end")
	}
	t.Parallel()
	b := loneBroker(t, syncAlways).start()
	f, js := newFleet(t, b).grow(3), b.jetStream()
	f.nodes[0].deploy("examples/bank")
	r := newRestoreDrill(f.nodes[0].daemon)
	restart := func(nodes ...*member) {
		for _, m := range nodes {
			_ = m.stop(syscall.SIGKILL)
		}
		for _, m := range nodes {
			m.start()
		}
	}
	checkRestored := func(nodes ...*member) {
		t.Helper()
		for _, m := range nodes {
			require.Equal(t, r.restored, m.served(), m.name)
		}
		nodes[0].awaitSettled(r.tenants...)
		require.Equal(t, r.restored, nodes[0].served())
	}

	t.Log("a node is killed when all is uploaded")
	id, _, kill := r.upload(f.nodes[0].daemon)
	kill()
	restart(f.nodes[0])
	require.Equal(t, r.before, f.nodes[0].served())
	f.awaitAll(f.nodes...)
	require.Contains(t, stagedInNATS(t, js), "restores/"+id+"/tenant-t0")
	f.nodes[1].cli("tenants", "delete", "t0", "--yes")
	require.NotContains(t, stagedInNATS(t, js), "restores/"+id+"/tenant-t0")
	_, answer := f.nodes[2].request("POST", "/v1/restores/"+id+"/finish", "")
	require.Contains(t, answer, "deleted since")
	require.Equal(t, http.StatusOK, first(f.nodes[2].request("DELETE", "/v1/restores/"+id, "")))
	require.Empty(t, stagedInNATS(t, js))

	t.Log("the node that is about to decide is lost")
	id, finish, kill := r.upload(f.nodes[0].daemon)
	killed := f.killAt(base64.URLEncoding.EncodeToString([]byte("restores/" + id + "/others")))
	finish()
	victim := <-killed
	kill()
	f.but(victim)[0].servesNoTenant(r.tenants)
	checkRestored(f.but(victim)...)
	restart(victim)
	checkRestored(victim)

	for _, all := range []bool{false, true} {
		t.Log("the node that restores the last tenant is lost; all others too:", all)
		f.awaitAll(f.nodes...)
		r.moveOn(f.nodes[0].daemon)
		_, finish, kill = r.upload(f.nodes[0].daemon)
		r.sendSoon(f.nodes[0].daemon)
		killed = f.killAt("tombstone." + lastTenant)
		finish()
		victim = <-killed
		kill()
		f.but(victim)[0].servesNoTenant(r.tenants)
		if all {
			restart(f.nodes...)
		} else {
			checkRestored(f.but(victim)...)
			restart(victim)
		}
		checkRestored(f.nodes...)
		require.Eventually(t, func() bool { return stagedInNATS(t, js) == nil }, Patience, Tick, "the upload is removed")
	}
}

func TestANodeThatWasHeldUpDoesNotRestoreATenantThatIsInUseAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a lease to end")
	}
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	f.nodes[0].deploy("examples/bank")
	r := newRestoreDrill(f.nodes[0].daemon)
	slow := f.owner(f.nodes[0], lastTenant)
	other := f.but(slow)[0]
	_, finish, _ := r.upload(other.daemon)

	// It keeps trying to store the tenant's new era, which comes between its checks and the write to the log.
	var stalled, away, released atomic.Bool
	misdirect := func(data []byte, subject string) (found bool) {
		for i := bytes.Index(data, []byte(subject)); i >= 0; i = bytes.Index(data, []byte(subject)) {
			data[i], found = 'x', true
		}
		return found
	}
	slow.wire.tamper.Store(new(func(data []byte) {
		if !released.Load() && misdirect(data, "$KV.actord_settings.tombstone."+lastTenant+" ") && !stalled.Swap(true) {
			away.Store(true)
		}
		if away.Load() {
			misdirect(data, "$KV.actord_leases.")
		}
	}))
	finish()
	require.Eventually(t, stalled.Load, Patience, Tick, "it is held up")
	require.Equal(t, r.restored, other.served())
	other.run(deposit(lastTenant, "a", 5))
	away.Store(false)
	f.awaitAll(f.nodes...)
	released.Store(true)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := other.balanceOf(lastTenant, "a")
		require.NoError(c, err)
	}, Patience, Tick, "the tenant is back on its node")
	other.awaitBalance(lastTenant, "a", 105)
}

// holdAt stops what a node sends NATS at the last of some texts, which it must send in order.
func (w *wire) holdAt(t *testing.T, texts ...string) (held <-chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	w.tamper.Store(new(func(data []byte) {
		if len(texts) > 0 && bytes.Contains(data, []byte(texts[0])) {
			if texts = texts[1:]; len(texts) == 0 {
				close(reached)
				<-released
			}
		}
	}))
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return reached, release
}

func TestANodeThatRemovesOldSnapshotsLateSparesThatOfAnotherNodesRestore(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a lease to end")
	}
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	f.nodes[0].deploy("examples/bank")
	f.nodes[0].run(deposit("acme", "a", 100))
	backup := filepath.Join(t.TempDir(), "backup")
	f.nodes[0].cli("backup", backup)
	f.nodes[0].run(deposit("acme", "a", 11))
	slow := f.owner(f.nodes[0], "acme")
	other := f.but(slow)[0]
	stores := func(folder string) string {
		return "PUB $O.actord_objects.M." + base64.URLEncoding.EncodeToString([]byte(folder))
	}

	sweeping, sweep := slow.wire.holdAt(t, stores("snapshots"), "STREAM.PURGE.ACTORD_LOG", "STREAM.INFO.OBJ_")
	uploaded, adopt := other.wire.holdAt(t, stores("snapshots"), "PUB actord.log.")
	restored := make(chan string, 1)
	go func() {
		output, _ := other.try("restore", backup, "--replace")
		restored <- output
	}()
	<-sweeping
	<-uploaded // the other has taken the tenant over, and restores it once more
	swept, finish := slow.wire.holdAt(t, stores("restores/"))
	sweep()
	<-swept
	adopt()
	finish()
	require.Contains(t, <-restored, "estored")
	other.awaitBalance("acme", "a", 100)
}
