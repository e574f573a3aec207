package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/actord/actord/internal/engine/node"
)

type checkCommand struct {
	Path string `arg:"" optional:"" help:"A data folder or a backup, or one file of either."`
	Data string `default:"actord-data" placeholder:"DIR" help:"The data folder, if no path is given."`
	JSON bool   `help:"Print JSON in place of a table."`
}

func (c *checkCommand) Run(t *terminal) error {
	path := cmp.Or(c.Path, c.Data)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	var findings []node.Finding
	if info.IsDir() {
		bar := newProgressBar(t, 1, "checking")
		findings, err = node.Check(t.ctx, path, func(done, total int) {
			bar.ChangeMax(total)
			_ = bar.Set(done)
		})
		_ = bar.Finish()
	} else {
		findings = node.CheckFile(path)
	}
	err = table[node.Finding]{"faults", []string{"file", "fault"}, func(f node.Finding) []string { return []string{f.File, f.Fault} }}.
		list(t, &remote{JSON: c.JSON}, each(findings, err))
	if err == nil && len(findings) > 0 {
		return errors.New("some files are not sound; restore those tenants from a backup")
	}
	return err
}
