package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"
)

// EventFilter selects events. Its zero value selects all.
type EventFilter struct {
	// After is the position to start after, and Era the era that came with it.
	After, Era    int64
	Aggregate, ID string
}

func (f EventFilter) query() url.Values {
	return query("after", decimal(f.After), "era", decimal(f.Era), "aggregate", f.Aggregate, "id", f.ID)
}

// Events gives a tenant's events up to the last one.
func (c *Client) Events(ctx context.Context, tenant string, filter EventFilter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		r := request{method: http.MethodGet, path: tenantPath(tenant, "events"), query: filter.query()}
		for r.query.Set("limit", "1000"); ; {
			page, _, err := do[EventPage](ctx, c, r)
			if err != nil {
				yield(Event{}, err)
			}
			if err != nil || len(page.Events) == 0 {
				return
			}
			for _, event := range page.Events {
				if r.query.Set("after", decimal(event.Position)); !yield(event, nil) {
					return
				}
			}
			r.query.Set("era", decimal(page.Era))
		}
	}
}

// Follow is Events, but goes on with new events as they commit: each once, in
// order, also when the connection breaks. It ends with ctx, or with an error.
func (c *Client) Follow(ctx context.Context, tenant string, filter EventFilter) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		follow(ctx, c, request{method: http.MethodGet, path: tenantPath(tenant, "events"), query: filter.query()}, yield)
	}
}

const lastEventID = "Last-Event-ID"

// follow reads server-sent events, and connects again when they break off.
func follow[T any](ctx context.Context, c *Client, r request, yield func(T, error) bool) {
	r.header = http.Header{"Accept": {"text/event-stream"}}
	for retries := c.newRetries(); ; {
		response, err := c.send(ctx, r, bytes.NewReader(r.body))
		if err == nil {
			goOn := true
			var began bool
			began, err = readEvents(c, bufio.NewReader(response.Body), r.header, func(item T) bool {
				goOn = yield(item, nil)
				return goOn
			})
			if _ = response.Body.Close(); !goOn {
				return
			}
			if began {
				retries = c.newRetries()
			}
		}
		if !retries.wait(ctx, err) {
			if ctx.Err() == nil {
				yield(*new(T), err)
			}
			return
		}
	}
}

// readEvents reports whether the feed began, which one that the server cannot serve now does not.
// It notes in resume where the next connection is to go on.
func readEvents[T any](c *Client, stream *bufio.Reader, resume http.Header, each func(T) bool) (began bool, err error) {
	for id, failed := resume.Get(lastEventID), false; ; {
		line, err := stream.ReadBytes('\n')
		if err != nil {
			return began, err
		}
		field, value, _ := bytes.Cut(bytes.TrimSpace(line), []byte(": "))
		switch string(field) {
		case ":":
			began = true
		case "":
			// An event has ended, which may have had only an id, or this is a comment.
			if resume.Set(lastEventID, id); string(value) == NoTenantYet && c.OnWaiting != nil {
				c.OnWaiting()
			}
		case "event":
			failed = string(value) == "problem"
		case "id":
			id = string(value)
		case "data":
			if failed && began {
				return true, io.EOF // the next try learns whether it lasts
			} else if failed {
				var problem Problem
				if err := json.Unmarshal(value, &problem); err != nil {
					return false, err
				}
				return false, &problem
			}
			var item T
			resume.Set(lastEventID, id)
			if err := json.Unmarshal(value, &item); err != nil || !each(item) {
				return true, err
			}
		}
	}
}
