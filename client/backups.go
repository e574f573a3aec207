package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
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

// Restore makes a backup a tenant. It replaces one that exists only if replace is set.
func (c *Client) Restore(ctx context.Context, tenant string, backup io.Reader, replace bool) (status Status, err error) {
	response, err := c.send(ctx, request{method: http.MethodPut, path: tenantPath(tenant), query: query("replace", strconv.FormatBool(replace))}, backup)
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

// holdRenewal is well within the time that a hold lasts.
const holdRenewal = 3 * time.Second

// Holding runs f while no call or send passes between tenants, so that the
// tenants which f backs up or restores fit together. It fails if the hold lapses.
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
	held, cancel := context.WithCancel(ctx)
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
