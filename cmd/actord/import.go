package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

type importCommand struct {
	Tenant  string `arg:""`
	File    string `arg:"" help:"Lines of {\"aggregate\", \"id\", \"command\", \"payload\", \"key\"}."`
	OnlyNew bool   `xor:"meaning" help:"Leave out the lines that earlier imports applied, as for a file that has grown or was mended."`
	Again   bool   `xor:"meaning" help:"Apply every line, also those that look like lines of earlier imports."`
	remote
}

type importSummary struct {
	Applied int64 `json:"applied"`
	// Earlier counts the lines that an earlier run, or their key, had covered.
	Earlier int64 `json:"earlier"`
	Failed  int64 `json:"failed"`
}

func (c *importCommand) Run(t *terminal) error {
	file, err := os.Open(c.File)
	if err != nil {
		return err
	}
	defer file.Close()
	described, err := describeImport(file)
	if err != nil {
		return err
	}
	plan, err := c.plan(t.ctx, file, described)
	if err != nil {
		return err
	}
	body, sending := io.Pipe()
	defer body.Close()
	go func() { sending.CloseWithError(plan.send(file, sending)) }()

	lines := described.count
	bar := newProgressBar(t, lines, "importing")
	var summary importSummary
	for _, leftOut := range plan.leaveOut {
		if leftOut {
			summary.Earlier++
		}
	}
	_ = bar.Add64(summary.Earlier)
	leftOut := summary.Earlier
	var interruption error
	err = c.client().Batch(t.ctx, c.Tenant, body, plan.Import, func(line *client.LineOutcome) {
		switch {
		case line.Code.Environmental() || line.Line == 0:
			interruption = &line.Problem
		case line.Code != "":
			summary.Failed++
			_ = bar.Clear()
			fmt.Fprintf(t.err, "%s: line %d: %s\n", c.File, line.Line, printable(line.Detail, false))
		case line.Skipped || line.Replayed:
			summary.Earlier++
		default:
			summary.Applied++
		}
		_ = bar.Add(1)
	})
	_ = bar.Exit()
	_ = bar.Clear()
	done := summary.Applied + summary.Earlier + summary.Failed
	if err != nil && done == leftOut {
		return err
	}
	if done < lines {
		without := ""
		if c.Again {
			without = " without --again"
		}
		return fmt.Errorf("the import stopped after %d of %d commands; run it again%s to resume: %w", done, lines, without, cmp.Or(interruption, err, io.ErrUnexpectedEOF))
	}
	err = table[importSummary]{columns: []string{"applied", "earlier", "failed"}, row: func(s importSummary) []string {
		return []string{number(s.Applied), number(s.Earlier), number(s.Failed)}
	}}.show(t, &c.remote, summary, nil)
	if summary.Failed > 0 {
		return fmt.Errorf("%d of %d commands failed; mend them, and import the file with --only-new", summary.Failed, lines)
	}
	return err
}

// plan compares the file with the tenant's earlier imports.
func (c *importCommand) plan(ctx context.Context, file *os.File, described *importFile) (importPlan, error) {
	history := importHistory{began: map[string]client.Imported{}}
	var wanted map[fingerprint]bool
	for step, err := range c.client().Imports(ctx, c.Tenant) {
		if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Code == app.NotFound {
			break // the import creates the tenant
		}
		if err == nil && wanted == nil {
			wanted, err = described.readLines(file)
		}
		if err != nil {
			return importPlan{}, err
		}
		history.add(step, wanted)
	}
	return history.plan(described, c.Again, c.OnlyNew)
}

// newProgressBar shows only on a terminal.
func newProgressBar(t *terminal, total int64, description string) *progressbar.ProgressBar {
	file, isFile := t.err.(*os.File)
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(t.err), progressbar.OptionSetVisibility(isFile && term.IsTerminal(int(file.Fd()))),
		progressbar.OptionSetDescription(description), progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionClearOnFinish())
}
