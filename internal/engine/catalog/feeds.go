package catalog

import (
	"context"

	"github.com/actord/actord/app"
)

// Show returns what a feed shows caller of an event, which is nil if it skips
// it, and whether another caller might be shown something else.
func (c *Catalog) Show(feed *Endpoint, tenant string, caller app.Caller, event app.Event) (shown []byte, personal bool, err error) {
	if !follows(feed.On, event.Aggregate, event.Type) {
		return nil, false, nil
	}
	if err := c.Upcast(tenant, &event); err != nil {
		return nil, false, err
	}
	request := &app.Request{Kind: app.Show, Target: app.Target{Tenant: tenant, Name: feed.Name}, Caller: caller, Events: []app.Event{event}}
	response, err := feed.Module.Invoke(context.Background(), c.Limits.CommandTime, request, nil)
	if err != nil {
		return nil, true, Verdict(err)
	}
	if len(response.Result) == 0 {
		return nil, !response.Shared, nil
	}
	err = CheckOutput("feed item", &response.Result, c.Limits.BodyBytes)
	return response.Result, !response.Shared, err
}
