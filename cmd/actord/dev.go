package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/tools/build"
	"github.com/actord/actord/server"
)

// quietTime lets an editor finish saving.
const quietTime = 150 * time.Millisecond

type devCommand struct {
	Dirs  []string `arg:"" name:"dir" help:"A Go package of handlers, or a WASM file."`
	Force bool     `env:"-" help:"Also deploy code that no longer reads what is stored."`
	serverFlags
}

func (c *devCommand) Run(t *terminal) error {
	config, err := c.config(t)
	if err != nil {
		return err
	}
	config.Dev, config.Force = true, c.Force
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch for saves: %w", err)
	}
	defer watcher.Close()
	if config.WASM, err = c.build(t, watcher); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(t.ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	err = c.serve(t, config, func(s *server.Server, url string) {
		// The data folder may hold other modules, from earlier runs.
		var manifests []*app.Manifest
		served, _ := s.Deploy(ctx, client.DeployOptions{DryRun: true}, config.WASM...)
		for _, each := range served {
			manifests = append(manifests, each.Manifest)
		}
		if line := curlLine(url, manifests); line != "" {
			fmt.Fprintf(t.out, "Try:\n  %s\n", line)
		}
		watching.Go(func() {
			for t := (&terminal{ctx, t.out, t.err}); awaitSave(ctx, watcher); {
				if err := c.redeploy(t, s, watcher); err != nil && ctx.Err() == nil {
					fmt.Fprintf(t.err, "%s\nstill serving the last good build\n", printable(err.Error(), true))
				}
			}
		})
	})
	if code := app.CodeOf(err); code == app.Invalid || code == app.Conflict {
		return fmt.Errorf("%w\nModules of earlier runs stay deployed in %s. To start afresh, remove that folder or pass another --data", err, config.DataDir)
	}
	return err
}

// build watches before it reads, so that no save is missed.
func (c *devCommand) build(t *terminal, watcher *fsnotify.Watcher) (files [][]byte, err error) {
	for _, dir := range c.Dirs {
		folders := []string{filepath.Dir(dir)}
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			fmt.Fprintf(t.err, "building %s\n", dir)
			folders = build.Folders(t.ctx, dir)
		}
		for _, folder := range folders {
			_ = watcher.Add(folder) // a folder that is missing fails the build
		}
		file, err := build.Load(t.ctx, dir)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (c *devCommand) redeploy(t *terminal, s *server.Server, watcher *fsnotify.Watcher) error {
	files, err := c.build(t, watcher)
	if err != nil {
		return err
	}
	deployments, err := s.Redeploy(t.ctx, files...)
	for _, deployment := range deployments {
		printDeployment(t, deployment, false)
	}
	if app.CodeOf(err) == app.Conflict {
		return fmt.Errorf("%w\nTo go on anyway, start `actord dev` with --force, or with another --data", err)
	}
	return err
}

// awaitSave reports false when ctx ends.
func awaitSave(ctx context.Context, watcher *fsnotify.Watcher) bool {
	for quiet := (<-chan time.Time)(nil); ; {
		select {
		case event := <-watcher.Events:
			// The data folder, which changes all the time, may be among those watched.
			if !event.Has(fsnotify.Chmod) && slices.Contains([]string{".go", ".mod", ".sql", ".wasm"}, filepath.Ext(event.Name)) {
				quiet = time.After(quietTime)
			}
		case <-watcher.Errors: //nolint:errcheck // events may be lost, so build to be sure
			quiet = time.After(quietTime)
		case <-quiet:
			return true
		case <-ctx.Done():
			return false
		}
	}
}
