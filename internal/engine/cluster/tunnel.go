package cluster

import (
	"context"
	"encoding/binary"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/nats-io/nats.go"
)

// Nodes speak HTTP/2 to each other through NATS, so that they need no other
// port or credentials, and so that streams and large bodies get flow control.
// A frame is a tunnel's id, its own number, and data. A frame without data closes the tunnel.

const (
	tunnelSubject = "actord.tunnel."
	frameHead     = 16
	frameBytes    = 128 << 10
	// dialer is the bit of a frame's id that is set from the side that opened the tunnel, and clear on the way back.
	dialer        = 1 << 63
	clientTunnels = 8
	// queuedFrames bounds the frames that HTTP/2 has not read yet. A tunnel with more is closed.
	queuedFrames = 4096
)

type tunnel struct {
	peer     string
	pipe     net.Conn
	incoming chan []byte
	received uint64
	closed   chan struct{}
	close    func()
}

// tunnels is a node's ends of all its tunnels. It is also the listener for those that others open.
type tunnels struct {
	*env
	transport *http.Transport
	server    *http.Server
	accepted  chan net.Conn
	stopped   chan struct{}

	mu sync.Mutex
	// open holds tunnels by the id that their incoming frames have.
	open map[uint64]*tunnel
}

func newTunnels(e *env) *tunnels {
	t := &tunnels{env: e, accepted: make(chan net.Conn), stopped: make(chan struct{}), open: map[uint64]*tunnel{}}
	protocols := new(http.Protocols)
	protocols.SetUnencryptedHTTP2(true)
	// NATS may drop a frame. The next one shows the gap, and pings make sure that there is a next.
	config := &http.HTTP2Config{SendPingTimeout: time.Second, PingTimeout: leaseTime, MaxConcurrentStreams: 1 << 20}
	t.transport = &http.Transport{Protocols: protocols, HTTP2: config, DisableCompression: true, MaxConnsPerHost: 1, DialContext: t.dial}
	// A stream that is not read must leave most of its tunnel's window to the others.
	windows := *config
	windows.MaxReceiveBufferPerStream, windows.MaxReceiveBufferPerConnection = 64<<10, 4<<20-1
	t.server = &http.Server{Protocols: protocols, HTTP2: &windows, ReadHeaderTimeout: electionTime, ErrorLog: slog.NewLogLogger(e.log.Handler(), slog.LevelDebug)}
	return t
}

// peerTransport sends requests to the node with an id.
type peerTransport struct {
	*http.Transport
	id string
}

func (t *tunnels) to(id string) http.RoundTripper { return peerTransport{t.transport, id} }

func (w peerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	addressed := *request
	addressed.URL = new(*request.URL)
	// The transport keeps one tunnel for each port. Nodes' own calls get one to themselves, since clients' streams can back up.
	port := uint64(1)
	if !strings.HasPrefix(request.URL.Path, peerPrefix) {
		port = 2 + xxhash.Sum64String(request.Header.Get("Authorization"))%clientTunnels
	}
	addressed.URL.Scheme, addressed.URL.Host = "http", w.id+":"+strconv.FormatUint(port, 10)
	return w.Transport.RoundTrip(&addressed)
}

func (t *tunnels) dial(_ context.Context, _, address string) (net.Conn, error) {
	peer, _, err := net.SplitHostPort(address)
	return t.add(peer, rand.Uint64()&^dialer), err
}

func (t *tunnels) add(peer string, id uint64) net.Conn {
	near, far := net.Pipe()
	added := &tunnel{peer: peer, pipe: far, incoming: make(chan []byte, queuedFrames), closed: make(chan struct{})}
	added.close = sync.OnceFunc(func() {
		close(added.closed)
		_ = far.Close()
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.open, id)
	})
	t.mu.Lock()
	t.open[id] = added
	t.mu.Unlock()
	go t.send(added, id^dialer)
	go added.deliver()
	return near
}

func (t *tunnels) send(from *tunnel, id uint64) {
	defer from.close()
	frame := binary.BigEndian.AppendUint64(make([]byte, 0, frameHead+frameBytes), id)[:frameHead+frameBytes]
	for number := uint64(0); ; number++ {
		n, err := from.pipe.Read(frame[frameHead:])
		binary.BigEndian.PutUint64(frame[8:], number)
		if t.nc.PublishRequest(tunnelSubject+from.peer, tunnelSubject+t.id, frame[:frameHead+n]) != nil || err != nil {
			return
		}
	}
}

func (to *tunnel) deliver() {
	defer to.close()
	for {
		select {
		case data := <-to.incoming:
			if _, err := to.pipe.Write(data); err != nil || len(data) == 0 {
				return
			}
		case <-to.closed:
			return
		}
	}
}

func (t *tunnels) receive(message *nats.Msg) {
	if len(message.Data) < frameHead {
		return
	}
	id, number, data := binary.BigEndian.Uint64(message.Data), binary.BigEndian.Uint64(message.Data[8:]), message.Data[frameHead:]
	if number == 0 && id&dialer != 0 && len(data) > 0 {
		conn := t.add(strings.TrimPrefix(message.Reply, tunnelSubject), id)
		select {
		case t.accepted <- conn:
		case <-t.stopped:
			_ = conn.Close()
		}
	}
	t.mu.Lock()
	to := t.open[id]
	t.mu.Unlock()
	if to == nil {
		return
	}
	if number != to.received || len(to.incoming) == queuedFrames {
		to.close()
		return
	}
	to.received++
	to.incoming <- data
}

func (t *tunnels) listen(handler http.Handler) error {
	t.server.Handler = handler
	if _, err := t.nc.Subscribe(tunnelSubject+t.id, t.receive); err != nil {
		return err
	}
	t.running.Go(func() { _ = t.server.Serve(t) })
	return nil
}

func (t *tunnels) Accept() (net.Conn, error) {
	select {
	case conn := <-t.accepted:
		return conn, nil
	case <-t.stopped:
		return nil, net.ErrClosed
	}
}

func (t *tunnels) Close() error {
	close(t.stopped)
	return nil
}

func (t *tunnels) Addr() net.Addr { return &net.UnixAddr{Net: "nats", Name: t.id} }

// keepOnly ends the tunnels to other nodes than those that alive picks, and so fails what waits on them.
func (t *tunnels) keepOnly(alive func(id string) bool) {
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.open))
	t.mu.Unlock()
	for _, each := range all {
		if !alive(each.peer) {
			each.close()
		}
	}
}

func (t *tunnels) close() {
	ctx, cancel := context.WithTimeout(context.Background(), retryPause)
	defer cancel()
	_ = t.server.Shutdown(ctx)
	t.keepOnly(func(string) bool { return false })
}
