package catalog

import (
	"maps"
	"slices"

	"github.com/actord/actord/app"
)

// view is how a reaction, a read model or a feed reads a type of event, which may be another module's.
type view struct {
	event, reader Form
	modules       []*Module
}

// views returns all of them, by such names as "event wallet.Sent as policy settle reads it".
func (c *Catalog) views() map[string]view {
	all := map[string]view{}
	add := func(follower string, module *Module, on []app.Trigger) {
		for _, trigger := range on {
			if source := c.aggregates[trigger.Aggregate]; source != nil && source.events[trigger.Event].Payload != nil {
				all["event "+trigger.Aggregate+"."+trigger.Event+" as "+follower+" reads it"] = view{
					source.Module.form(source.events[trigger.Event].Payload), module.form(trigger.Payload), []*Module{source.Module, module},
				}
			}
		}
	}
	for _, reaction := range c.reactions {
		add(reaction.Name, reaction.Module, reaction.On)
	}
	for _, model := range c.Models {
		add("read model "+model.Name, model.Module, model.On)
	}
	for _, feed := range c.feeds {
		add("feed "+feed.Name, feed.Module, feed.On)
	}
	return all
}

// lostViews covers the fields that a follower reads, and would stop reading as the event
// has them. It may keep the differences that it had, and read further fields as it likes.
func (c *Catalog) lostViews(before *Catalog) (losses []Loss) {
	views, earlier := c.views(), before.views()
	for _, name := range slices.Sorted(maps.Keys(earlier)) {
		v, kept := views[name]
		if !kept {
			continue
		}
		old := earlier[name]
		newFields := slices.DeleteFunc(differences(old.reader, v.reader), func(d difference) bool { return d.kind != added })
		// What either of the old schemas left unsaid may have been a difference all along.
		v.event.Exact = v.event.Exact && old.event.Exact && old.reader.Exact
		known := differences(old.event, old.reader)
		found := slices.DeleteFunc(differences(v.event, v.reader), func(d difference) bool {
			return slices.Contains(known, d) || slices.ContainsFunc(newFields, d.isWithin)
		})
		losses = append(losses, lossesOf(found, name, mendFollower, v.modules, retyped, added)...)
	}
	return losses
}
