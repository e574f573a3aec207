package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
)

// lab has what the benchmark needs to start any system.
type lab struct {
	options
	ctx context.Context
	// scratch is removed at the end, and tools is kept for later runs.
	scratch, tools string
	// baseline is nil unless own is compared with another commit.
	own, baseline *checkout
}

func newLab(ctx context.Context, o options) (*lab, error) {
	l := &lab{options: o, ctx: ctx, own: &checkout{modules: map[string][]byte{}}}
	var err error
	if l.own.root, err = runTool(ctx, "", nil, "go", "list", "-m", "-f", "{{.Dir}}"); err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	l.tools = filepath.Join(cache, "actord-bench")
	l.own.binary = filepath.Join(l.tools, "actord")
	if l.Baseline != "" {
		if err := l.findBaseline(); err != nil {
			return nil, err
		}
	}
	return l, os.MkdirAll(l.tools, 0o700)
}

// install does all that may need the network.
func (l *lab) install() error {
	_, err := runTool(l.ctx, l.own.root, []string{"CGO_ENABLED=0"}, "go", "build", "-o", l.tools, "./cmd/actord", "github.com/nats-io/nats-server/v2")
	if err == nil && l.baseline != nil {
		err = l.installBaseline()
	}
	if err != nil || l.NoPeers {
		return err
	}
	return l.installPeers()
}

func (l *lab) makeScratch() (err error) {
	// The temporary folder may be in memory, where a sync costs nothing.
	l.scratch, err = os.MkdirTemp(cmp.Or(l.Dir, l.tools), "run-")
	return err
}
