package gateway

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/coder/websocket"

	"github.com/actord/actord/shard"
)

// A socket's conversation is with its tenant's owner, where the rooms are. Any
// other node passes the frames on in one request that streams both ways: each
// frame after its size, and last a close code in place of a size.

const (
	closing = 1 << 31
	// remoteHeader tells the owner the client's address, by which it limits rates.
	remoteHeader = "Actord-Remote"
)

type bridged struct {
	in    io.ReadCloser
	mu    sync.Mutex
	out   io.Writer
	flush func() error
}

// closed is the code with which the other side ended a bridge.
type closed websocket.StatusCode

func (c closed) Error() string { return "the socket was closed" }

func (b *bridged) read() ([]byte, error) {
	var size uint32
	if err := binary.Read(b.in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size&closing != 0 {
		return nil, closed(size &^ closing)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(b.in, frame)
	return frame, err
}

func (b *bridged) send(head uint32, frame []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, err := b.out.Write(append(binary.BigEndian.AppendUint32(nil, head), frame...)); err != nil {
		return err
	}
	return b.flush()
}

func (b *bridged) write(frame []byte) error { return b.send(uint32(len(frame)), frame) }

func (b *bridged) close(code websocket.StatusCode) {
	_ = b.send(closing|uint32(code), nil)
	_ = b.in.Close()
}

func (g *Gateway) acceptBridge(r *request) error {
	if !g.cluster.Owns(r.tenant) {
		r.w.WriteHeader(http.StatusMisdirectedRequest)
		return nil
	}
	r.RemoteAddr = r.Header.Get(remoteHeader)
	control := http.NewResponseController(r.w)
	if control.Flush() == nil {
		g.converse(r, &bridged{in: r.Body, out: r.w, flush: control.Flush})
	}
	return nil
}

func (g *Gateway) bridge(owner http.RoundTripper, r *request) error {
	ctx, cancel := g.lifetime(r)
	defer cancel(nil)
	body, toOwner := io.Pipe()
	// HTTP/2 does not notice a cancellation while it waits for more of the body.
	context.AfterFunc(ctx, func() { toOwner.CloseWithError(ctx.Err()) })
	forwarded, err := http.NewRequestWithContext(ctx, http.MethodGet, r.URL.EscapedPath(), body)
	if err != nil {
		return err
	}
	forwarded.ContentLength = -1
	forwarded.Header.Set("Authorization", "Bearer "+r.token())
	forwarded.Header.Set(remoteHeader, r.address().String())
	response, err := owner.RoundTrip(forwarded)
	if err != nil {
		return shard.ErrMoved
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return shard.ErrMoved
	}
	far := &bridged{in: response.Body, out: toOwner, flush: func() error { return nil }}
	return g.upgrade(r, func(_ *request, near frames) {
		go func() { cancel(relay(near, far)) }()
		if code, ok := errors.AsType[closed](relay(far, near)); ok {
			near.close(websocket.StatusCode(code))
		} else {
			hangUp(near, cmp.Or(context.Cause(ctx), error(shard.ErrMoved)))
		}
	})
}

func relay(from, to frames) error {
	for {
		frame, err := from.read()
		if err == nil {
			err = to.write(frame)
		}
		if err != nil {
			return err
		}
	}
}
