package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/actord/actord/app"
	"github.com/actord/actord/bench/load"
	"github.com/actord/actord/internal/tools/build"
	"github.com/actord/actord/server"
)

type benchCommand struct {
	Path        string        `arg:"" help:"A WASM file, or a Go package of handlers."`
	Command     string        `placeholder:"TYPE/NAME" help:"The command to run, or the name of a transaction (default: the module's first)."`
	Payload     string        `placeholder:"JSON" help:"Its payload, or @FILE (default: one made from its schema)."`
	Aggregates  int           `default:"1000" help:"How many ids the commands are spread over."`
	Connections int           `default:"64" help:"How many clients run at once."`
	Time        time.Duration `default:"5s" help:"How long to measure."`
	Dir         string        `default:"." type:"existingdir" help:"A folder on the disk to measure. Nothing is left in it."`
	JSON        bool          `help:"Print JSON in place of a table."`
}

type benchResult struct {
	Command     string  `json:"command"`
	Connections int     `json:"connections"`
	PerSecond   float64 `json:"per_second"`
	P50         float64 `json:"p50_ms"`
	P99         float64 `json:"p99_ms"`
}

var benchTable = table[benchResult]{"runs", []string{"command", "clients", "per second", "p50", "p99"}, func(r benchResult) []string {
	return []string{r.Command, strconv.Itoa(r.Connections), humanize.Comma(int64(r.PerSecond)), fmt.Sprintf("%.2f ms", r.P50), fmt.Sprintf("%.2f ms", r.P99)}
}}

func (c *benchCommand) Validate() error {
	if c.Aggregates < 1 || c.Connections < 1 || c.Time <= 0 {
		return errors.New("--aggregates, --connections and --time must be positive")
	}
	return nil
}

// Run measures through HTTP, with a token and a random idempotency key for each command.
func (c *benchCommand) Run(t *terminal) error {
	file, err := build.Load(t.ctx, c.Path)
	if err != nil {
		return err
	}
	config := server.DefaultConfig()
	if config.DataDir, err = os.MkdirTemp(c.Dir, "actord-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(config.DataDir)
	config.Address, config.AdminToken, config.WASM = "127.0.0.1:0", rand.Text(), [][]byte{file}
	// Reactions that fail for want of their services would flood the terminal.
	config.Log, config.DrainTime = slog.New(slog.DiscardHandler), 0
	tuneRuntime()
	listener, err := config.Listen(t.ctx)
	if err != nil {
		return err
	}
	defer listener.Close()
	s, err := server.Open(t.ctx, config)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(t.ctx)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { _ = s.Serve(ctx, listener) })

	plan := load.Plan{Address: listener.Addr().String(), Token: config.AdminToken}
	if plan.Next, err = c.requests(s.Manifests()); err != nil {
		return err
	}
	results, err := c.measure(t, plan)
	if err != nil {
		return fmt.Errorf("%w\nThe command must succeed however often it runs; see --command, --payload and --aggregates", err)
	}
	return benchTable.list(t, &remote{JSON: c.JSON}, each(results, nil))
}

func (c *benchCommand) requests(manifests []*app.Manifest) (func(int64, *load.Request), error) {
	var names []string
	for aggregate, command := range clientCalls(manifests) {
		name := strings.TrimPrefix(aggregate+"/"+command.Name, "/")
		if names = append(names, name); name != cmp.Or(c.Command, name) {
			continue
		}
		c.Command = name
		payload, err := readPayload(cmp.Or(c.Payload, example(command.Payload)))
		var sent atomic.Int64
		return func(_ int64, r *load.Request) {
			r.Path = append(r.Path, "/v1/tenants/bench/"+callPath(aggregate, "id"+number(sent.Add(1)%int64(c.Aggregates)), command.Name)...)
			r.Body = append(r.Body, payload...)
		}, err
	}
	return nil, fmt.Errorf("the module has no command %s for clients; it has %v", c.Command, names)
}

// measure runs all clients and then one alone, after a warm-up.
func (c *benchCommand) measure(t *terminal, plan load.Plan) (results []benchResult, err error) {
	short := c.Time / 5
	runs := []struct {
		connections int
		time        time.Duration
	}{{c.Connections, short}, {c.Connections, c.Time}, {1, short}}
	bar := newProgressBar(t, 100, "measuring "+c.Command)
	defer func() { _ = bar.Finish() }()
	next, began := plan.Next, time.Now()
	plan.Next = func(n int64, r *load.Request) {
		if next(n, r); n%256 == 0 {
			_ = bar.Set64(min(int64(100*time.Since(began)/(c.Time+2*short)), 99))
		}
	}
	for _, run := range runs {
		plan.Connections, plan.Duration = run.connections, max(run.time, time.Millisecond)
		result, err := load.Run(t.ctx, plan)
		if err != nil {
			return nil, err
		}
		results = append(results, benchResult{
			c.Command, run.connections, result.Rate(), result.Percentile(50).Seconds() * 1000, result.Percentile(99).Seconds() * 1000,
		})
	}
	return results[1:], nil
}
