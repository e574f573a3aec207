package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Others says what a restore of all tenants does if the server has tenants that the backup lacks.
type Others string

// The zero value refuses.
const (
	RefuseOthers Others = "refuse"
	KeepOthers   Others = "keep"
	DeleteOthers Others = "delete"
)

// RestorePlan describes a restore of all tenants and modules.
type RestorePlan struct {
	// Modules counts the backup's WASM files, and Tenants names those whose files it has.
	Modules int      `json:"modules"`
	Tenants []string `json:"tenants"`
	// Missing names the tenants that the backup should have and does not. They stay as the server has them.
	Missing []string  `json:"missing,omitempty"`
	Deleted []Deleted `json:"deleted,omitempty"`
	// Replace loses what the server's tenants and modules of the same names have now.
	Replace bool   `json:"replace,omitempty"`
	Others  Others `json:"others,omitempty"`
}

// Upload takes the files of a RestorePlan. It is safe for concurrent use.
type Upload struct {
	client *Client
	id     string
}

// ErrRestoreUnknown is part of the error of a restore that may have taken effect. If it has, it has as a whole.
var ErrRestoreUnknown = errors.New("the outcome is unknown")

const (
	// uploadRenewal is well within the time for which a server keeps an upload.
	uploadRenewal = 10 * time.Second
	// abandonTime bounds the wait for a server that may be gone.
	abandonTime = 5 * time.Second
)

// RestoreAll restores all tenants and modules of a plan, or none. send gives the server their files.
// After an error nothing has changed, unless that is an ErrRestoreUnknown.
func (c *Client) RestoreAll(ctx context.Context, plan RestorePlan, send func(Upload) error) error {
	body, err := json.Marshal(plan)
	if err != nil {
		return err
	}
	begun, _, err := do[struct{ ID string }](ctx, c, request{method: http.MethodPost, path: []string{"restores"}, body: body, harmless: true})
	if err != nil {
		return err
	}
	upload := Upload{c, begun.ID}
	defer upload.keepAlive(ctx)()
	if err := send(upload); err != nil {
		_ = upload.abandon(ctx) // else it expires
		return err
	}
	// A server lets go of an upload only if the restore has not taken effect, and then it never will.
	if err = upload.ask(ctx, http.MethodPost, "finish"); err != nil && upload.abandon(ctx) != nil {
		return fmt.Errorf("%w: %w", ErrRestoreUnknown, err)
	}
	return err
}

// Module sends a WASM file. The plan's are numbered from 0.
func (u Upload) Module(ctx context.Context, number int, file io.Reader) error {
	return u.put(ctx, file, "modules", strconv.Itoa(number))
}

// Tenant sends a tenant's backup.
func (u Upload) Tenant(ctx context.Context, tenant string, backup io.Reader) error {
	return u.put(ctx, backup, "tenants", tenant)
}

func (u Upload) request(method string, path ...string) request {
	return request{method: method, path: append([]string{"restores", u.id}, path...), harmless: true}
}

func (u Upload) put(ctx context.Context, file io.Reader, path ...string) error {
	response, err := u.client.send(ctx, u.request(http.MethodPut, path...), file)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (u Upload) ask(ctx context.Context, method string, path ...string) error {
	_, _, err := do[struct{}](ctx, u.client, u.request(method, path...))
	return err
}

func (u Upload) abandon(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTime)
	defer cancel()
	return u.ask(ctx, http.MethodDelete)
}

func (u Upload) keepAlive(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-time.After(uploadRenewal):
				_ = u.ask(ctx, http.MethodPost, "renew") // if the upload is lost, its next request says so
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		renewing.Wait()
	}
}
