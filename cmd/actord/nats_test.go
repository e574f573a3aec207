package main

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// natsServer is built once, as the module's tool.
var natsServer = sync.OnceValues(func() (string, error) {
	path, err := exec.CommandContext(context.Background(), "go", "tool", "-n", "nats-server").Output()
	return strings.TrimSpace(string(path)), err
})

// broker is a real NATS server that keeps its folder and addresses through restarts.
type broker struct {
	t                *testing.T
	address, monitor string
	args, env        []string
	process          *exec.Cmd
}

func (b *broker) start() *broker {
	b.t.Helper()
	path, err := natsServer()
	require.NoError(b.t, err)
	b.process = exec.CommandContext(b.t.Context(), path, b.args...)
	b.process.Env = b.env
	require.NoError(b.t, b.process.Start())
	b.t.Cleanup(b.kill)
	require.Eventually(b.t, func() bool {
		conn, err := new(net.Dialer).DialContext(b.t.Context(), "tcp", b.address)
		return err == nil && conn.Close() == nil
	}, Patience, Tick, "NATS listens")
	return b
}

func (b *broker) kill() {
	_ = b.process.Process.Kill()
	_ = b.process.Wait()
}

const syncAlways = "jetstream { sync_interval: always }"

// loneBroker is not started yet.
func loneBroker(t *testing.T, config string) *broker {
	t.Helper()
	b := &broker{t: t, address: freeAddress(t), monitor: freeAddress(t)}
	config = fmt.Sprintf("listen: %q\nhttp: %q\n%s", b.address, b.monitor, config)
	b.args = []string{"-js", "-sd", t.TempDir(), "-c", writeFile(t, "nats.conf", config)}
	return b
}

func threeBrokers(t *testing.T) (brokers []*broker) {
	t.Helper()
	peers := []string{freeAddress(t), freeAddress(t), freeAddress(t)}
	for i, own := range peers {
		b := &broker{t: t, address: freeAddress(t), monitor: freeAddress(t), args: []string{"-c", Path("examples/cluster/nats.conf")}}
		for name, value := range map[string]string{
			"NAME": fmt.Sprint("nats", i), "CLIENTS": b.address, "MONITOR": b.monitor, "PEERS": own, "STORE": t.TempDir(),
			"ROUTE1": "nats://" + peers[0], "ROUTE2": "nats://" + peers[1], "ROUTE3": "nats://" + peers[2],
		} {
			b.env = append(b.env, fmt.Sprintf("%s=%q", name, value))
		}
		brokers = append(brokers, b.start())
	}
	return brokers
}

func (b *broker) jetStream() jetstream.JetStream {
	b.t.Helper()
	conn, err := nats.Connect(b.address, nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	require.NoError(b.t, err)
	b.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	require.NoError(b.t, err)
	return js
}

func awaitStream(t *testing.T, js jetstream.JetStream, name string) (stream jetstream.Stream) {
	t.Helper()
	require.Eventually(t, func() bool {
		var err error
		stream, err = js.Stream(t.Context(), name)
		return err == nil
	}, Patience, Tick, name+" exists")
	return stream
}

// wire lies between a node and NATS, and can lose all that crosses it.
type wire struct {
	cut atomic.Bool
	// tamper, if set, may change what a node sends.
	tamper atomic.Pointer[func([]byte)]
	// incoming, if set, may change what NATS sends, or return false to end the connection in its place.
	incoming atomic.Pointer[func([]byte) bool]
}

// breakAt ends the connection once, in place of what next comes from NATS with the text.
func (w *wire) breakAt(text string) (broken *atomic.Bool) {
	broken = new(atomic.Bool)
	w.incoming.Store(new(func(data []byte) bool { return !bytes.Contains(data, []byte(text)) || broken.Swap(true) }))
	return broken
}

func (w *wire) to(t *testing.T, target string) (address string) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
			if err != nil || w.cut.Load() {
				_ = near.Close()
				continue
			}
			go w.carry(near, far, true)
			go w.carry(far, near, false)
		}
	}()
	return listener.Addr().String()
}

func (w *wire) carry(from, to net.Conn, outgoing bool) {
	defer to.Close()
	for buf, lost := make([]byte, 64<<10), false; ; {
		n, err := from.Read(buf)
		if tamper := w.tamper.Load(); outgoing && tamper != nil {
			(*tamper)(buf[:n])
		}
		if pass := w.incoming.Load(); !outgoing && pass != nil && !(*pass)(buf[:n]) {
			return
		}
		if err != nil || lost && !w.cut.Load() {
			return
		}
		if lost = w.cut.Load(); !lost {
			_, _ = to.Write(buf[:n])
		}
	}
}

func deposit(tenant, wallet string, amount int64) client.Request {
	return client.Request{Tenant: tenant, Aggregate: "wallet", ID: wallet, Name: "deposit", Payload: fmt.Appendf(nil, `{"amount":%d}`, amount)}
}

func (d *daemon) run(r client.Request) client.Reply {
	d.t.Helper()
	reply, err := d.Run(d.t.Context(), r)
	require.NoError(d.t, err)
	return reply
}

func (d *daemon) balanceOf(tenant, wallet string) (balance int64, err error) {
	state, err := d.State(d.t.Context(), tenant, "wallet", wallet)
	if err == nil {
		_, err = fmt.Sscanf(string(state.State), `{"balance":%d`, &balance)
	}
	return balance, err
}

func (d *daemon) awaitBalance(tenant, wallet string, want int64) {
	d.t.Helper()
	require.EventuallyWithT(d.t, func(c *assert.CollectT) {
		got, _ := d.balanceOf(tenant, wallet)
		require.LessOrEqual(d.t, got, want, "%s/%s", tenant, wallet)
		assert.Equal(c, want, got)
	}, Patience, Tick, "%s/%s has %d", tenant, wallet, want)
}

func TestEventsArePublishedInOrderThroughOutagesAndCrashes(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, syncAlways)
	d := serving(t, "examples/bank")
	d.run(deposit("early", "a", 1)) // before there is any publishing
	require.NoError(t, d.stop(syscall.SIGTERM))
	d.args = append(d.args, "--nats", b.address, "--publish")
	d.start()

	const count = 1500
	line := `{"aggregate":"wallet","id":"a.b *","command":"deposit","payload":{"amount":9007199254740993}}` + "\n"
	lines := func(n int) string {
		return line + strings.Repeat(strings.Replace(line, "9007199254740993", "1", 1), n-1)
	}
	d.cli("import", "acme", writeFile(t, "down.jsonl", lines(count/3)))
	d.crash()
	b.start()
	d.cli("import", "acme", writeFile(t, "up.jsonl", lines(count/3+1)), "--again")
	b.kill()
	d.cli("import", "acme", writeFile(t, "again.jsonl", lines(count/3-1)), "--again")
	b.start()
	d.crash()

	stored, err := client.Collect(d.Events(t.Context(), "acme", client.EventFilter{}))
	require.NoError(t, err)
	stream := awaitStream(t, b.jetStream(), "ACTORD_EVENTS")
	require.Eventually(t, func() bool {
		info, err := stream.Info(t.Context())
		return err == nil && info.State.Msgs >= count+1
	}, Patience, Tick, "all are published")
	next := uint64(1)
	for _, want := range stored {
		message, err := stream.GetMsg(t.Context(), next, jetstream.WithGetMsgSubject("actord.events.acme.wallet.Deposited"))
		require.NoError(t, err)
		var got struct {
			SpecVersion, ID, Source, Type, Subject string
			Data                                   json.RawMessage
		}
		require.NoError(t, json.Unmarshal(message.Data, &got))
		require.Equal(t, []string{"1.0", want.ID, want.ID, "/v1/tenants/acme", "wallet.Deposited", "a.b *", string(want.Payload)}, []string{got.SpecVersion, got.ID, message.Header.Get("Nats-Msg-Id"), got.Source, got.Type, got.Subject, string(got.Data)}, "the event")
		next = message.Sequence + 1
	}
}

func TestIngestAppliesEachMessageOnceAndSetsBadOnesAside(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, syncAlways).start()
	var w wire
	// No acknowledgement arrives, so every message comes again.
	w.tamper.Store(new(func(data []byte) { copy(data, bytes.ReplaceAll(data, []byte("+ACK"), []byte("+WPI"))) }))
	d := serving(t, "examples/bank", "--nats", w.to(t, b.address), "--ingest", "--ingest-tenant", "acme")
	js := b.jetStream()
	commands := awaitStream(t, js, "ACTORD_COMMANDS")
	for _, m := range [][2]string{
		{"acme", `{"aggregate":"wallet","id":"a","command":"withdraw","payload":{"amount":5}}`},
		{"acme", `{"aggregate":"wallet","id":"a","command":"deposit","payload":{"amount":10}}`},
		{"acme", `{"aggregate":"wallet","id":"a","command":"deposit","payload":{"amount":100},"key":"k"}`},
		{"acme", `{"aggregate":"wallet","id":"a","command":"deposit","payload":{"amount":100},"key":"k"}`},
		{"acme", `not JSON`},
		{"acme", `{"aggregate":"wallet","id":"a","command":"refund","payload":{"amount":1}}`},
		{"other", `{"aggregate":"wallet","id":"a","command":"deposit","payload":{"amount":1}}`},
	} {
		_, err := js.Publish(t.Context(), "actord.commands."+m[0], []byte(m[1]))
		require.NoError(t, err)
	}
	d.awaitBalance("acme", "a", 110)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, 5, strings.Count(d.cli("refused"), "\n"))
	}, Patience, Tick, "four are set aside")
	w.tamper.Store(nil)
	d.crash()
	require.Eventually(t, func() bool {
		info, err := commands.Info(t.Context())
		return err == nil && info.State.Msgs == 0
	}, Patience, Tick, "all are acknowledged")
	d.awaitBalance("acme", "a", 110)
	refused := d.cli("refused")
	require.Equal(t, 5, strings.Count(refused, "\n"), "the lines")
	require.Contains(t, refused, "InsufficientFunds")
	require.Contains(t, refused, "malformed JSON")
	require.Contains(t, refused, `no command "wallet/refund"`)
	require.Contains(t, refused, "does not name tenant other")
	d.fails("no tenant", "tenants", "show", "other")
}

func TestANATSThatIsTooOldIsRefusedByName(t *testing.T) {
	t.Parallel()
	var w wire
	version := regexp.MustCompile(`"version":"[\d.]+"`)
	w.incoming.Store(new(func(data []byte) bool {
		copy(data, version.ReplaceAllFunc(data, func(real []byte) []byte { return fmt.Appendf(nil, "%-*s", len(real), `"version":"2.9.1"`) }))
		return true
	}))
	d := &daemon{Client: client.New("", ""), t: t}
	address := w.to(t, loneBroker(t, "").start().address)
	d.fails("has version 2.9.1, and actord needs 2.12.1 or later", "serve", "--data", t.TempDir(), "--publish", "--nats", address)
}

func TestAWriteWhoseAcknowledgementIsLostIsNotTakenForAnotherOwners(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(1)
	m := f.nodes[0]
	m.deploy("examples/bank")
	m.run(deposit("acme", "a", 1))
	var broken atomic.Pointer[atomic.Bool]
	m.wire.tamper.Store(new(func(data []byte) {
		if bytes.Contains(data, []byte(`"position":2`)) && broken.Load() == nil {
			broken.Store(m.wire.breakAt(`{"stream":"ACTORD_LOG_`))
		}
	}))
	reply := m.run(deposit("acme", "a", 1))
	require.True(t, broken.Load().Load(), "the acknowledgement was lost")
	assert.False(t, reply.Replayed, "the command was run again")
	m.awaitBalance("acme", "a", 2)
}

func TestAClusterRefusesANATSThatDoesNotSync(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, "").start()
	d := &daemon{Client: client.New("", ""), t: t}
	d.fails("sync_interval: always", "serve", "--data", t.TempDir(), "--cluster", "--nats", b.address, "--nats-monitor", "http://"+b.monitor)
	d.fails("need --nats", "serve", "--data", t.TempDir(), "--cluster")
	d.fails("--cluster needs --nats-monitor", "serve", "--data", t.TempDir(), "--cluster", "--nats", b.address)
	other := loneBroker(t, syncAlways).start()
	d.fails("add its port to --nats-monitor", "serve", "--data", t.TempDir(), "--cluster", "--nats", b.address, "--nats-monitor", "http://"+other.monitor)
	start(t, "serve", "--cluster", "--nats", b.address, "--nats-monitor", "http://"+freeAddress(t)).awaitReadiness(503, "cannot tell whether")
	d = start(t, "serve", "--cluster", "--nats", b.address, "--nats-assume-sync")
	require.Contains(t, d.cli("cluster", "status"), "not known to sync")

	js := b.jetStream()
	config := awaitStream(t, js, "ACTORD_LOG_0_OF_1").CachedInfo().Config
	config.MaxAge = time.Hour
	_, err := js.UpdateStream(t.Context(), config)
	require.NoError(t, err)
	d.fails("ACTORD_LOG_0_OF_1 has a maximum age", "serve", "--data", t.TempDir(), "--cluster", "--nats", b.address, "--nats-assume-sync")
}

func TestANodeStopsServingWhileNATSHasStoppedSyncing(t *testing.T) {
	t.Parallel()
	b := loneBroker(t, syncAlways).start()
	m := newFleet(t, b).grow(1).nodes[0]
	restartWith := func(old, setting string) {
		path := b.args[len(b.args)-1]
		config, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, bytes.Replace(config, []byte(old), []byte(setting), 1), 0o600))
		b.kill()
		b.start()
	}
	restartWith("always", `"2m"`)
	m.awaitReadiness(503, "sync_interval: always")
	restartWith(`"2m"`, "always")
	m.awaitReadiness(200, "ok")
}

func (d *daemon) awaitReadiness(status int, reason string) {
	d.t.Helper()
	require.Eventually(d.t, func() bool {
		got, body := d.get("/readyz")
		return got == status && strings.Contains(body, reason)
	}, Patience, Tick, "/readyz says "+reason)
}

func TestANodeSaysWhyItIsNotReadyAndRecovers(t *testing.T) {
	t.Parallel()
	certificate, key := selfSigned(t)
	b := loneBroker(t, fmt.Sprintf("%s\nauthorization { user: ann, password: hunter2 }\ntls { cert_file: %q, key_file: %q, verify: true, ca_file: %[2]q }",
		syncAlways, certificate, key))
	args := []string{"serve", "--cluster", "--nats-monitor", "http://" + b.monitor, "--nats-ca", certificate, "--nats-cert", certificate, "--nats-key", key, "--nats"}
	d := start(t, append(args, "tls://ann:hunter2@"+b.address)...)
	d.awaitReadiness(503, "NATS is unreachable")
	b.start()
	d.awaitReadiness(200, "ok")
	start(t, append(args, "tls://ann:wrong@"+b.address)...).awaitReadiness(503, "uthorization")
	d.deploy("examples/bank")
	d.run(deposit("acme", "a", 1))

	b.kill()
	d.awaitReadiness(503, "NATS is unreachable")
	d.Patience = 0
	_, err := d.balanceOf("acme", "a")
	Fails(t, err, app.Unavailable, "NATS is unreachable")
	b.start()
	d.awaitBalance("acme", "a", 1)
	assert.NotContains(t, d.log.String(), "hunter2", "the log has the password")
}

// selfSigned writes a certificate for loopback, and its key.
func selfSigned(t *testing.T) (certificateFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return writeFile(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))),
		writeFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
}
