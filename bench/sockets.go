package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/actord/actord/bench/load"
)

func (s *system) dial(token string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(s.lab.ctx, s.client.URL+"/v1/tenants/t0/socket", //nolint:bodyclose // the socket has it
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}})
	return conn, err
}

func sendFrame(conn *websocket.Conn, frame []byte) error {
	return conn.Write(context.Background(), websocket.MessageText, frame)
}

func expectFrame(conn *websocket.Conn, part string) error {
	_, frame, err := conn.Read(context.Background())
	if err == nil && !bytes.Contains(frame, []byte(part)) {
		err = fmt.Errorf("want %s, got the frame %.300s", part, frame)
	}
	return err
}

// broadcast times a post from its request until the last of all sockets has it.
func broadcast(s *system) (metrics, error) {
	b := &boards{s, make([]atomic.Int64, 1)}
	post := func(int) error {
		plan := s.plan(func(_ int64, r *load.Request) { b.post(r, 0, 1) })
		plan.Connections, plan.Count = 1, 1
		_, err := load.Run(s.lab.ctx, plan)
		return err
	}
	return s.fanOut(5000, post, func(int) (string, string, error) {
		return s.token, `{"ref":1,"type":"subscribe","name":"posts"}`, nil
	}, func(int) string { return "harbour" })
}

// fanOut opens sockets, each with its token and first frame, and then times changes until all have a frame that shows the change.
func (s *system) fanOut(sockets int, change func(n int) error, open func(socket int) (token, frame string, err error), shows func(n int) string) (metrics, error) {
	const changes = 31
	var arrived sync.WaitGroup
	var readers errgroup.Group
	for i := range sockets {
		token, frame, err := open(i)
		if err != nil {
			return nil, err
		}
		conn, err := s.dial(token)
		if err != nil {
			return nil, err
		}
		defer func() { _ = conn.CloseNow() }()
		defer time.AfterFunc(5*time.Minute, func() { _ = conn.CloseNow() }).Stop()
		if err := ask(conn, []byte(frame)); err != nil {
			return nil, err
		}
		readers.Go(func() (err error) {
			for n := range changes {
				err = then(err, func() error { return expectFrame(conn, shows(n)) })
				arrived.Done()
			}
			return err
		})
	}
	var times []time.Duration
	for n := range changes {
		time.Sleep(50 * time.Millisecond)
		arrived.Add(sockets)
		began := time.Now()
		if err := change(n); err != nil {
			return nil, err
		}
		arrived.Wait()
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return metrics{millis("to the last socket", times[changes/2]), millis("at worst", times[changes-1]), memoryUse(s.memory())}, readers.Wait()
}

// socketCommands has each socket wait for its reply, as each HTTP connection does.
func socketCommands(s *system) (metrics, error) {
	b := s.books(1, 1000)
	overHTTP, err := s.measure(s.plan(b.randomDeposit))
	if err != nil {
		return nil, err
	}
	var clients errgroup.Group
	before, began := b.deposits.Load(), time.Now()
	for range connections {
		clients.Go(func() error {
			conn, err := s.dial(s.token)
			for frame := []byte(nil); err == nil && time.Since(began) < s.lab.Time; {
				wallet := b.anyWallet(0)
				frame = fmt.Appendf(frame[:0], `{"ref":1,"type":"command","aggregate":"wallet","id":"w%d","name":"deposit","payload":{"amount":7},"key":"%s"}`,
					wallet, rand.Text())
				b.expected[wallet].Add(7)
				b.deposits.Add(1)
				err = ask(conn, frame)
			}
			return err
		})
	}
	err = clients.Wait()
	overSockets := float64(b.deposits.Load()-before) / time.Since(began).Seconds()
	return metrics{rate("HTTP", overHTTP.Rate()), rate("sockets", overSockets), ratio("sockets/HTTP", overSockets/overHTTP.Rate())}, then(err, b.audit)
}

// ask sends a frame and waits for its reply.
func ask(conn *websocket.Conn, frame []byte) error {
	if err := sendFrame(conn, frame); err != nil {
		return err
	}
	return expectFrame(conn, `"reply"`)
}
