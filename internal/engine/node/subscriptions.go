package node

import (
	"encoding/json/v2"
	"slices"
	"sync"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/storage/store"
	"github.com/actord/actord/shard"
)

// Subscription is one reader's place in a tenant's events.
type Subscription struct {
	feeds      *Feeds
	hub        *hub
	tenant     string
	filter     store.EventFilter
	after, era int64
	// page is how many older events to fetch at once. It adapts to their size, so that few are read beyond batchBytes and dropped.
	page int64
	// Feed, if set, names the declared feed through which Caller sees the events.
	Feed   string
	Caller app.Caller
}

// Item is an event as a subscriber gets it.
type Item struct {
	Cursor
	JSON []byte
}

// entry is an event, with the JSON that was made of it so that subscribers can share that.
type entry struct {
	*app.Event
	mu sync.Mutex
	// rendered holds the event as each feed shows it, and the raw event under nil.
	rendered map[*catalog.Endpoint]rendition
}

// rendition is an event as one feed shows it. If it is personal it depends on the caller, and its text is not shared.
type rendition struct {
	text     []byte
	personal bool
}

// Subscribe follows a tenant's events after a position. The tenant need not exist yet.
func (f *Feeds) Subscribe(tenant string, filter store.EventFilter, after Cursor) (*Subscription, error) {
	f.mu.Lock()
	h := f.hubs[tenant]
	if h == nil {
		h = &hub{backlog: make(chan struct{}, backlogReaders), rendering: make(chan struct{}, rendersAtOnce)}
		h.head.Store(&head{moved: make(chan struct{})})
		f.hubs[tenant] = h
	}
	h.subscribers++
	f.mu.Unlock()
	s := &Subscription{feeds: f, hub: h, tenant: tenant, filter: filter, after: after.Position, era: after.Era, page: feedPage}
	head := h.head.Load()
	var err error
	if head.position == 0 || after.check(Cursor{head.position, head.era}) != nil {
		// An empty read checks the cursor, and has Committed tell the hub where the events end.
		_, _, err = f.scan(tenant, filter, after, 0)
	}
	if app.CodeOf(err) == app.NotFound && after.Position > 0 {
		err = app.Errorf(app.Gone, "the tenant is gone, or has no events yet")
	}
	if err != nil && app.CodeOf(err) != app.NotFound {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close ends the subscription.
func (s *Subscription) Close() {
	s.feeds.mu.Lock()
	defer s.feeds.mu.Unlock()
	if s.hub.subscribers--; s.hub.subscribers == 0 && s.feeds.hubs[s.tenant] == s.hub {
		delete(s.feeds.hubs, s.tenant)
	}
}

// Next returns the next events, which may be none. If the subscriber has had all
// there are, it returns instead a channel that is closed when more have come.
func (s *Subscription) Next() (items []Item, more <-chan struct{}, err error) {
	head := s.hub.head.Load()
	if head == ended {
		return nil, nil, shard.ErrMoved
	}
	if s.after >= head.position {
		return nil, head.moved, nil
	}
	after := s.after
	if after > 0 && s.era != shard.Any && s.era != head.era {
		return nil, nil, shard.ErrMoved
	}
	s.era = head.era
	entries, shared, err := s.fromRecent(head.position)
	if !shared {
		s.hub.backlog <- struct{}{}
		entries, s.after, err = s.fetch(s.filter, s.after, s.page)
		<-s.hub.backlog
	}
	deployed := s.feeds.catalog()
	var feed *catalog.Endpoint
	if s.Feed != "" && err == nil {
		// A deploy may have removed it, or closed it to this caller.
		feed, err = deployed.Feed(s.Feed, catalog.For(s.Caller.Role))
	}
	var i, bytes int
	for ; i < len(entries) && err == nil && bytes < batchBytes; i++ {
		var text []byte
		if e := entries[i]; s.filter.Admits(e.Aggregate, e.AggregateID) {
			text, err = s.renderShared(deployed, feed, e)
		}
		if err == nil {
			after = entries[i].Position
		}
		if err == nil && text != nil {
			items, bytes = append(items, Item{Cursor{after, s.era}, text}), bytes+len(text)
		}
	}
	if err != nil || i < len(entries) {
		s.after = after
	}
	if s.page = min(2*s.page, feedPage); bytes >= batchBytes {
		s.page = int64(i)
	}
	return items, nil, err
}

func (s *Subscription) renderShared(deployed *catalog.Catalog, feed *catalog.Endpoint, e *entry) ([]byte, error) {
	e.mu.Lock()
	shared, known := e.rendered[feed]
	if known {
		if e.mu.Unlock(); !shared.personal {
			return shared.text, nil
		}
		own, err := s.render(deployed, feed, e.Event)
		return own.text, err
	}
	defer e.mu.Unlock()
	first, err := s.render(deployed, feed, e.Event)
	if err == nil {
		if e.rendered[feed] = first; first.personal {
			e.rendered[feed] = rendition{personal: true}
		}
	}
	return first.text, err
}

func (s *Subscription) render(deployed *catalog.Catalog, feed *catalog.Endpoint, event *app.Event) (f rendition, err error) {
	if feed == nil {
		f.text, err = json.Marshal(client.EventOf(event))
		return f, err
	}
	// A commit wakes all subscribers at once, and each handler that runs needs a guest instance.
	s.hub.rendering <- struct{}{}
	defer func() { <-s.hub.rendering }()
	if f.text, f.personal, err = deployed.Show(feed, s.tenant, s.Caller, *event); err != nil {
		err = catalog.Report(s.feeds.log, s.tenant, feed.Name, err)
	}
	return f, err
}

// fromRecent serves a subscriber from the hub's cache, which it extends if
// need be. shared is false if the subscriber is too far behind for that.
func (s *Subscription) fromRecent(position int64) (items []*entry, shared bool, err error) {
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if end := h.after + int64(len(h.recent)); s.after > end && position-s.after <= feedPage {
		h.recent, h.after, h.bytes = nil, s.after, 0
	} else if s.after < h.after || s.after > end {
		return nil, false, nil
	}
	if s.after == h.after+int64(len(h.recent)) {
		if items, _, err = s.fetch(store.EventFilter{}, s.after, feedPage); err != nil {
			return nil, true, err
		}
		for len(h.recent) > 0 && (len(h.recent) > recentEvents || h.bytes > recentBytes) {
			h.bytes -= len(h.recent[0].Payload)
			h.recent, h.after = h.recent[1:], h.after+1
		}
		for _, item := range items {
			h.recent, h.bytes = append(h.recent, item), h.bytes+len(item.Payload)
		}
	}
	items = slices.Clip(h.recent[s.after-h.after:])
	s.after += int64(len(items))
	return items, true, nil
}

func (s *Subscription) fetch(filter store.EventFilter, after, limit int64) (entries []*entry, through int64, err error) {
	events, end, err := s.feeds.scan(s.tenant, filter, Cursor{after, s.era}, limit)
	for _, event := range events {
		entries = append(entries, &entry{Event: event, rendered: map[*catalog.Endpoint]rendition{}})
	}
	return entries, end.Position, err
}
