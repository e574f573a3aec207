package main

import (
	"fmt"
	"runtime/debug"

	"github.com/actord/actord/internal/tools/scaffold"
)

type initCommand struct {
	Dir string `arg:"" help:"The folder for the new app."`
}

func (c *initCommand) Run(t *terminal) error {
	name, err := scaffold.New(t.ctx, c.Dir, thisRelease(), t.err)
	if err == nil {
		fmt.Fprintf(t.out, "wrote the app %s. Next:\n  cd %s\n  go test ./...\n  actord dev .\n", name, shellQuote(c.Dir))
	}
	return err
}

type upgradeCommand struct {
	Dir   string `arg:"" optional:"" default:"." help:"The app's folder, or any folder in its Go module."`
	Force bool   `env:"-" help:"Also discard edits in the app's copy of the SDK, or go back from a later version."`
}

func (c *upgradeCommand) Run(t *terminal) error {
	report, err := scaffold.Upgrade(t.ctx, c.Dir, thisRelease(), c.Force, t.err)
	if err == nil {
		fmt.Fprintln(t.out, report)
	}
	return err
}

func thisRelease() scaffold.Release {
	info, _ := debug.ReadBuildInfo()
	return scaffold.ReleaseOf(info)
}
