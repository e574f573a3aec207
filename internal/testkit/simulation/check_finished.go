package simulation

import (
	"context"
	"fmt"
	"slices"

	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/sqlitewriter"
)

// checkFiles wants sound files with no work that is ready or claimed. It reads
// them behind the node's back, so as to wake no tenant.
func checkFiles(dir string) error {
	folder := node.TenantsFolder(dir)
	names, err := folder.Names()
	for _, tenant := range names {
		if err == nil {
			err = checkFile(tenant, folder.Path(tenant))
		}
	}
	return err
}

func checkFile(tenant, path string) error {
	file := sqlitewriter.OpenReader(path)
	defer file.Close()
	for row := range file.Read(`PRAGMA integrity_check`).Rows() {
		if verdict := row.Text(); verdict != "ok" {
			return fmt.Errorf("%s: the file of %s is corrupt: %s", lost, tenant, verdict)
		}
	}
	for row := range file.Read(`SELECT kind, handler, due, error FROM actord_tasks WHERE state IN (1, 2)`).Rows() {
		return fmt.Errorf("%s: nothing woke %s for the %s of %s, due at %v %s",
			unfinished, tenant, row.Text(), row.Text(), client.Time(row.Int()), row.Text())
	}
	if err := file.Err(); err != nil {
		return fmt.Errorf("%s: the file of %s cannot be read: %w", lost, tenant, err)
	}
	return nil
}

// checkEndings wants all the events of each request that was accepted, and none of any other.
func checkEndings(requests []*request, h *history, l *logs) error {
	for _, r := range requests {
		effects, endings := l.effects(r), r.endings
		if len(h.answers[r]) == 0 {
			endings = [][]effect{nil}
		}
		if !slices.ContainsFunc(endings, func(ending []effect) bool { return len(effects) == len(ending) && within(effects, ending) }) {
			return fmt.Errorf("%s: %v led to %v, and not to one of %v", unfinished, r, effects, endings)
		}
	}
	return nil
}

// checkIdle wants no work, timer or letter left.
func checkIdle(ctx context.Context, c *client.Client) error {
	for _, tenant := range tenants {
		status, err := c.Status(ctx, tenant)
		if err != nil {
			return err
		}
		if status.Pending+status.Timers+status.Letters+status.Failing > 0 {
			return fmt.Errorf("%s: %s is left with %+v", unfinished, tenant, status)
		}
	}
	return nil
}
