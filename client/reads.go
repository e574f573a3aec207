package client

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strconv"
)

// State reads an aggregate.
func (c *Client) State(ctx context.Context, tenant, aggregate, id string) (State, error) {
	state, header, err := do[State](ctx, c, request{method: http.MethodGet, path: tenantPath(tenant, "aggregates", aggregate, id)})
	state.ETag = header.Get("ETag")
	return state, err
}

// Status sums up a tenant.
func (c *Client) Status(ctx context.Context, tenant string) (Status, error) {
	return get[Status](ctx, c, tenantPath(tenant))
}

// pages reads a list to its end. The list is named after its path's last segment.
func pages[T any](ctx context.Context, c *Client, path []string, values url.Values, cursor func(T) string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		values := url.Values(http.Header(values).Clone())
		values.Set("limit", "1000")
		for {
			answer, _, err := do[map[string][]T](ctx, c, request{method: http.MethodGet, path: path, query: values})
			items := answer[path[len(path)-1]]
			if err != nil {
				yield(*new(T), err)
			}
			if err != nil || len(items) == 0 {
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			values.Set("after", cursor(items[len(items)-1]))
		}
	}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// Query asks a query. args is a JSON object, or empty. An eventual answer does
// not wait for the read model to catch up.
func (c *Client) Query(ctx context.Context, tenant, name string, args json.RawMessage, eventual bool) (Answer, error) {
	r := request{method: http.MethodPost, path: tenantPath(tenant, "queries", name), body: args, harmless: true}
	if eventual {
		r.query = query("consistency", "eventual")
	}
	answer, _, err := do[Answer](ctx, c, r)
	return answer, err
}

// NoTenantYet is the comment among server-sent events by which a watch says that it waits.
const NoTenantYet = "waiting for the tenant"

// Watch gives a query's answer, and another whenever its result has changed, also when the
// connection breaks. It waits for a tenant that does not exist yet. It ends with ctx, or with an error,
// as it does when the tenant of its last answer is deleted.
func (c *Client) Watch(ctx context.Context, tenant, name string, args json.RawMessage) iter.Seq2[Answer, error] {
	return func(yield func(Answer, error) bool) {
		var last json.RawMessage
		follow(ctx, c, request{method: http.MethodPost, path: tenantPath(tenant, "queries", name), body: args}, func(answer Answer, err error) bool {
			// Each new connection begins with the result as it is.
			unchanged := err == nil && bytes.Equal(answer.Result, last)
			last = answer.Result
			return unchanged || yield(answer, err)
		})
	}
}

// ReadModels tells how far a tenant's read models have come.
func (c *Client) ReadModels(ctx context.Context, tenant string) ([]ReadModel, error) {
	answer, err := get[map[string][]ReadModel](ctx, c, tenantPath(tenant, "models"))
	return answer["models"], err
}

// Timers gives a tenant's scheduled commands.
func (c *Client) Timers(ctx context.Context, tenant string) iter.Seq2[Timer, error] {
	return pages(ctx, c, tenantPath(tenant, "timers"), query(), func(t Timer) string { return t.ID })
}

// Processes gives a tenant's process instances. A process or a status narrows the list.
func (c *Client) Processes(ctx context.Context, tenant, process, status string) iter.Seq2[Instance, error] {
	return pages(ctx, c, tenantPath(tenant, "processes"), query("process", process, "status", status),
		func(i Instance) string { return i.Process + "/" + i.ID })
}

// Collect reads a whole list.
func Collect[T any](list iter.Seq2[T, error]) (items []T, err error) {
	for item, err := range list {
		if err != nil {
			return items, err
		}
		items = append(items, item)
	}
	return items, nil
}
