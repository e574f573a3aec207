package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/actord/actord/internal/edge/gateway"
)

// Listen opens the config's address. Without tokens that must be on loopback.
func (c Config) Listen(ctx context.Context) (net.Listener, error) {
	host, _, err := net.SplitHostPort(c.Address)
	if err != nil {
		return nil, fmt.Errorf("the address to listen on must look like 127.0.0.1:8470: %w", err)
	}
	if c.Dev && !gateway.IsLoopback(host) {
		return nil, fmt.Errorf("`actord dev` has no tokens, so it listens only on loopback, not on %q; use `actord serve`", c.Address)
	}
	files := &certificate{certFile: c.TLSCert, keyFile: c.TLSKey}
	secure := c.TLSCert != "" || c.TLSKey != ""
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if _, err := files.get(nil); secure && err != nil {
		return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Address)
	if err != nil || !secure {
		return listener, err
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: files.get, NextProtos: []string{"h2", "http/1.1"}}), nil
}

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string

	mu      sync.Mutex
	changed time.Time
	loaded  *tls.Certificate
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(c.certFile)
	if err == nil && !info.ModTime().Equal(c.changed) {
		var pair tls.Certificate
		if pair, err = tls.LoadX509KeyPair(c.certFile, c.keyFile); err == nil {
			c.loaded, c.changed = &pair, info.ModTime()
		}
	}
	if c.loaded != nil {
		return c.loaded, nil // also while a renewal is half written
	}
	return nil, err
}
