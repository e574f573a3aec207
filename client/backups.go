package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"strconv"
	"time"
)

func (c *Client) download(ctx context.Context, path []string, to io.Writer) error {
	for retries := c.newRetries(); ; {
		response, err := c.send(ctx, request{method: http.MethodGet, path: path}, nil)
		if err == nil {
			defer response.Body.Close()
			_, err = io.Copy(to, response.Body)
			return err
		}
		if !retries.wait(ctx, err) {
			return err
		}
	}
}

// Backup writes a tenant as a SQLite file.
func (c *Client) Backup(ctx context.Context, tenant string, to io.Writer) error {
	return c.download(ctx, tenantPath(tenant, "backup"), to)
}

// ModuleFile writes a deployed module's WASM file.
func (c *Client) ModuleFile(ctx context.Context, module string, to io.Writer) error {
	return c.download(ctx, []string{"modules", module, "wasm"}, to)
}

// RestoreOptions says what a restore may do. It refuses each of these unless it is set.
type RestoreOptions struct {
	// Replace loses what the tenant has now.
	Replace bool
	// Rename takes a backup of another tenant.
	Rename bool
	// Alone turns the tenant back though it has exchanged calls or sends with others since the backup.
	Alone bool
}

type holdingKey struct{}

// Restore is RestoreWith for a backup of that tenant. It replaces one that exists only if replace is set.
func (c *Client) Restore(ctx context.Context, tenant string, backup io.Reader, replace bool) (Status, error) {
	return c.RestoreWith(ctx, tenant, backup, RestoreOptions{Replace: replace})
}

// RestoreWith makes a backup a tenant. Within Holding, Alone is always set.
func (c *Client) RestoreWith(ctx context.Context, tenant string, backup io.Reader, options RestoreOptions) (status Status, err error) {
	flags := query(
		"replace", strconv.FormatBool(options.Replace), "rename", strconv.FormatBool(options.Rename),
		"alone", strconv.FormatBool(options.Alone || ctx.Value(holdingKey{}) != nil),
	)
	response, err := c.send(ctx, request{method: http.MethodPut, path: tenantPath(tenant), query: flags}, backup)
	if err != nil {
		return status, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&status)
	return status, err
}

// Delete removes a tenant with all its data.
func (c *Client) Delete(ctx context.Context, tenant string) error {
	_, _, err := do[struct{}](ctx, c, request{method: http.MethodDelete, path: tenantPath(tenant)})
	return err
}

// Deleted is a name under which a tenant was deleted. It may be in use again.
type Deleted struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Summary is for NoteDeleted. It holds none of the tenant's payloads.
	Summary json.RawMessage `json:"summary,omitempty"`
}

// Deleted lists the names under which a tenant was deleted.
func (c *Client) Deleted(ctx context.Context) iter.Seq2[Deleted, error] {
	return pages(ctx, c, []string{"deleted"}, query(), func(d Deleted) string { return d.Name })
}

// NoteDeleted tells the server of a delete on another one, so that it too refuses the cursors,
// retries and users' tokens from before it. It deletes nothing.
func (c *Client) NoteDeleted(ctx context.Context, deleted Deleted) error {
	body, err := json.Marshal(deleted)
	if err == nil {
		_, _, err = do[struct{}](ctx, c, request{method: http.MethodPut, path: tenantPath(deleted.Name, "deleted"), body: body, harmless: true})
	}
	return err
}

// holdRenewal is well within the time that a hold lasts.
const holdRenewal = 3 * time.Second

// Holding runs f while no call or send passes between tenants, so that the
// tenants which f backs up or restores fit together. It fails if the hold lapses.
// Only RestoreAll keeps a crash from leaving some restored and some not.
func (c *Client) Holding(ctx context.Context, f func(context.Context) error) error {
	id := rand.Text()
	hold := func(method string, renew bool) error {
		_, _, err := do[struct{}](context.WithoutCancel(ctx), c, request{
			method: method, path: []string{"hold"}, query: query("id", id, "renew", strconv.FormatBool(renew)), harmless: true,
		})
		return err
	}
	defer func() { _ = hold(http.MethodDelete, false) }() // else it lapses
	if err := hold(http.MethodPut, false); err != nil {
		return err
	}
	held, cancel := context.WithCancel(context.WithValue(ctx, holdingKey{}, true))
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- f(held) }()
	for {
		select {
		case err := <-done:
			if err != nil {
				return err
			}
			return hold(http.MethodPut, true)
		case <-time.After(holdRenewal):
			if err := hold(http.MethodPut, true); err != nil {
				cancel()
				return cmp.Or(err, <-done)
			}
		}
	}
}
