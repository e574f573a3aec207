package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/tools/build"
)

type buildCommand struct {
	Dir    string `arg:"" help:"A Go package of handlers."`
	Output string `short:"o" required:"" placeholder:"FILE" help:"The WASM file to write."`
}

func (c *buildCommand) Run(t *terminal) error {
	file, err := build.Module(t.ctx, c.Dir)
	if err == nil {
		err = renameio.WriteFile(c.Output, file, 0o644)
	}
	if err == nil {
		fmt.Fprintf(t.out, "wrote %s (%s)\n", c.Output, humanize.IBytes(uint64(len(file))))
	}
	return err
}

// changeFlags belong to each command that changes what is deployed.
type changeFlags struct {
	DryRun bool `help:"Only check it, and show what would change."`
	Force  bool `help:"Allow it to remove handlers, event types and stored fields."`
	remote
}

func (f *changeFlags) change(t *terminal, change func(*client.Client, client.DeployOptions) (client.Deployment, error)) error {
	deployment, err := change(f.client(), client.DeployOptions{Force: f.Force, DryRun: f.DryRun})
	if err != nil || f.JSON {
		return table[client.Deployment]{}.show(t, &f.remote, deployment, err)
	}
	printDeployment(t, deployment, f.DryRun)
	return nil
}

func printDeployment(t *terminal, d client.Deployment, dryRun bool) {
	for _, added := range d.Added {
		fmt.Fprintln(t.out, "+", added)
	}
	for _, removed := range d.Removed {
		fmt.Fprintln(t.out, "-", removed)
	}
	switch {
	case dryRun && len(d.Removed) > 0:
		fmt.Fprintln(t.out, "this would work with --force; nothing was changed")
	case dryRun:
		fmt.Fprintln(t.out, "this would work; nothing was changed")
	case !d.Active:
		fmt.Fprintf(t.out, "removed %s\n", d.Name)
	case d.Changed:
		fmt.Fprintf(t.out, "deployed %s as revision %d\n", d.Name, d.Revision)
	default:
		fmt.Fprintf(t.out, "%s is unchanged at revision %d\n", d.Name, d.Revision)
	}
}

type deployCommand struct {
	Path string `arg:"" help:"A WASM file, or a Go package of handlers."`
	changeFlags
}

func (c *deployCommand) Run(t *terminal) error {
	file, err := build.Load(t.ctx, c.Path)
	if err != nil {
		return err
	}
	return c.change(t, func(server *client.Client, options client.DeployOptions) (client.Deployment, error) {
		return server.Deploy(t.ctx, file, options)
	})
}

type modulesCommand struct {
	List     modulesList     `cmd:"" default:"withargs" help:"List the deployed modules, or one module's revisions."`
	Rollback modulesRollback `cmd:"" help:"Deploy an earlier revision's code again."`
	Remove   modulesRemove   `cmd:"" help:"Take a module out of the app."`
}

type modulesList struct {
	Module string `arg:"" optional:""`
	remote
}

func (c *modulesList) Run(t *terminal) error {
	list := c.client().Modules
	if c.Module != "" {
		list = func(ctx context.Context) ([]client.Module, error) { return c.client().Revisions(ctx, c.Module) }
	}
	return table[client.Module]{"modules", []string{"name", "revision", "active", "hash", "size", "deployed"}, func(m client.Module) []string {
		return []string{m.Name, number(m.Revision), strconv.FormatBool(m.Active), m.Hash, humanize.IBytes(uint64(m.Bytes)), moment(m.Deployed)}
	}}.list(t, &c.remote, each(list(t.ctx)))
}

type modulesRollback struct {
	Module   string `arg:""`
	Revision int64  `arg:"" optional:"" help:"The revision (default: the latest with other code)."`
	changeFlags
}

func (c *modulesRollback) Run(t *terminal) error {
	return c.change(t, func(server *client.Client, options client.DeployOptions) (client.Deployment, error) {
		return server.Rollback(t.ctx, c.Module, c.Revision, options)
	})
}

type modulesRemove struct {
	Module string `arg:""`
	changeFlags
}

func (c *modulesRemove) Run(t *terminal) error {
	return c.change(t, func(server *client.Client, options client.DeployOptions) (client.Deployment, error) {
		return server.Remove(t.ctx, c.Module, options)
	})
}
