package node

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"io"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/storage/files"
)

// The files of an upload. The client gives the first three kinds.
const planFile = "plan"

func moduleFile(number int) string    { return "module-" + strconv.Itoa(number) }
func tenantFile(tenant string) string { return "tenant-" + tenant }

// othersFile lists the tenants that a decided restore deletes, and a doneFile says that it has finished with one.
const othersFile = "others"

func doneFile(tenant string) string { return "done-" + tenant }

var uploadID = regexp.MustCompile(`^[A-Z2-7]{1,64}$`)

var errNoUpload = app.Errorf(app.NotFound, "the server has no such upload: it was abandoned, it expired, or the server has restarted")

// Uploads takes the files of restores of all tenants, and removes those that no restore needs.
type Uploads struct {
	deployer *Deployer
	log      *slog.Logger
	staging  Staging
	checks   restoreChecks
	// changing is held for reading from the look at the RestoreState that allows a
	// change until that is made. So whoever has held it for writing sees no more changes.
	changing sync.RWMutex
	// stamps are those of the last sweep.
	stamps map[string]int64
}

// Begin returns the id of a new upload, unless the plan would be refused as the tenants are now.
func (u *Uploads) Begin(ctx context.Context, plan client.RestorePlan) (id string, err error) {
	if err := checkPlan(plan); err != nil {
		return "", err
	}
	if _, err := u.checks.tenants(ctx, plan); err != nil {
		return "", err
	}
	id = rand.Text()
	if err = u.staging.Renew(id); err == nil {
		err = putJSON(u.staging, id, planFile, plan)
	}
	if err != nil {
		_ = u.staging.Drop(id) // else it expires
	}
	return id, stagingError(err)
}

// AddModule takes one of the plan's WASM files.
func (u *Uploads) AddModule(ctx context.Context, id string, number int, file []byte) error {
	if _, err := u.deployer.Compile(ctx, file); err != nil {
		return err
	}
	return u.add(id, moduleFile(number), bytes.NewReader(file))
}

// AddTenant takes a copy of the backup at path.
func (u *Uploads) AddTenant(id, tenant, path string) error {
	if err := app.CheckTenant(tenant); err != nil {
		return err
	}
	if _, err := checkBackup(path, tenant, false); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return u.add(id, tenantFile(tenant), file)
}

func (u *Uploads) add(id, name string, content io.Reader) error {
	return u.change(id, func() error {
		if err := u.find(id); err != nil {
			return err
		}
		if err := u.staging.Put(id, name, content); err != nil {
			return stagingError(err)
		}
		// If the upload was dropped meanwhile, nothing would remove this file.
		err := u.find(id)
		if errors.Is(err, errNoUpload) {
			_ = u.staging.Remove(id, name)
		}
		return err
	})
}

// Renew keeps an upload from expiring.
func (u *Uploads) Renew(id string) error {
	if err := u.find(id); err != nil {
		return err
	}
	return u.staging.Renew(id)
}

// Abandon removes an upload. If it succeeds, the restore has not taken effect and never will.
func (u *Uploads) Abandon(ctx context.Context, id string) error {
	if err := u.deployer.refresh(ctx); err != nil {
		return err
	}
	return u.change(id, func() error {
		if u.deployer.App().Restore.Done == id {
			return app.Errorf(app.Conflict, "the restore is done")
		}
		return u.staging.Drop(id)
	})
}

func (u *Uploads) find(id string) error {
	if !uploadID.MatchString(id) {
		return errNoUpload
	}
	_, err := u.staging.Size(id, planFile)
	if app.CodeOf(err) == app.NotFound {
		return errNoUpload
	}
	return err
}

// change runs f unless a restore needs the upload.
func (u *Uploads) change(id string, f func() error) error {
	u.changing.RLock()
	defer u.changing.RUnlock()
	switch {
	case !uploadID.MatchString(id):
		return errNoUpload
	case u.deployer.App().Restore.needs(id):
		return app.Errorf(app.Conflict, "the restore is being finished, so its files stay as they are")
	}
	return f()
}

// awaitChanges returns when those that began before the present RestoreState are made.
func (u *Uploads) awaitChanges() {
	u.changing.Lock()
	defer u.changing.Unlock()
}

// removeTenant is part of a tenant's delete. A restore that lacks the file then is refused.
func (u *Uploads) removeTenant(tenant string) error {
	uploads, err := u.staging.Uploads()
	for id := range uploads {
		if uploadID.MatchString(id) {
			err = errors.Join(err, u.change(id, func() error { return u.staging.Remove(id, tenantFile(tenant)) }))
		}
	}
	if err != nil {
		return app.Errorf(app.Unavailable, "a restore has a copy of the tenant that cannot be removed now: %v", err)
	}
	return nil
}

// drop leaves an upload that it cannot remove to the next sweep.
func (u *Uploads) drop(id string) {
	err := u.change(id, func() error { return u.staging.Drop(id) })
	if err != nil && !errors.Is(err, errNoUpload) && app.CodeOf(err) != app.Conflict {
		u.log.Warn("the files of a restore could not be removed yet", "error", err)
	}
}

// sweep drops the uploads that nobody has renewed since the last sweep.
func (u *Uploads) sweep(ctx context.Context) {
	stamps, err := u.staging.Uploads()
	if err != nil || len(stamps) > 0 && u.deployer.refresh(ctx) != nil {
		return
	}
	for id, stamp := range stamps {
		if before, seen := u.stamps[id]; seen && stamp == before {
			u.drop(id)
		}
	}
	u.stamps = stamps
}

// dropAll is for the start of a single node, whose clients' requests broke off when it stopped.
func (u *Uploads) dropAll() {
	stamps, _ := u.staging.Uploads() // the sweeps find what this misses
	for id := range stamps {
		u.drop(id)
	}
}

func stagingError(err error) error {
	if files.Full(err) {
		return app.Errorf(app.StorageFull, "the server's disk has no room for the backup beside what it holds")
	}
	return err
}

func putJSON[T any](staging Staging, id, name string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return staging.Put(id, name, bytes.NewReader(text))
}

func getJSON[T any](staging Staging, id, name string) (value T, err error) {
	var text bytes.Buffer
	if err = staging.Get(id, name, &text); err == nil {
		err = json.Unmarshal(text.Bytes(), &value)
	}
	return value, err
}
