package catalog

import (
	"cmp"
	"slices"

	"github.com/actord/actord/app"
)

func (b *builder) checkTriggers(follower string, triggers []app.Trigger) {
	if len(triggers) == 0 {
		b.problemf("%s follows no event", follower)
	}
	seen := map[eventKey]bool{}
	for _, trigger := range triggers {
		key := eventKey{trigger.Aggregate, trigger.Event}
		if seen[key] {
			b.problemf("%s follows %s.%s twice", follower, key.aggregate, key.event)
		}
		seen[key] = true
		if source := b.reactions[key.aggregate]; source != nil && source.Process != nil && slices.Contains(app.LifecycleEvents(), key.event) {
			continue
		}
		source := b.aggregates[key.aggregate]
		if source == nil || source.events[key.event] == nil {
			b.problemf("%s follows %.63s.%.63s, which no deployed module declares; list it in its aggregate, or deploy that module first", follower, key.aggregate, key.event)
			continue
		}
		b.checkPayloadUse(follower, trigger, source.events[key.event].Payload)
	}
}

func (b *builder) checkPayloadUse(follower string, trigger app.Trigger, payload *app.Schema) {
	if path := lacking(payload, trigger.Payload); path != "" {
		b.problemf("%s reads %s%s, which the event does not have in that form", follower, trigger.Event, path)
	}
	if payload == nil || payload.Properties == nil {
		return
	}
	for _, name := range trigger.By {
		if field := payload.Properties[name]; field == nil || field.Type != "string" && field.Type != "integer" {
			b.problemf("%s finds its instance by %.63q, which is no string or integer field of %s", follower, name, trigger.Event)
		}
	}
}

// lacking returns the path of something that a reader needs and a writer does
// not give. The reader would otherwise see a zero there without a word.
func lacking(written, read *app.Schema) string {
	switch {
	case written == nil || read == nil || written.Type == "" || read.Type == "":
		return ""
	case written.Type != read.Type && (written.Type != "integer" || read.Type != "number"):
		return " as " + read.Type
	case written.Values != nil || written.Items != nil:
		return lacking(cmp.Or(written.Values, written.Items), cmp.Or(read.Values, read.Items))
	}
	for name, field := range read.Properties {
		source, ok := written.Properties[name]
		if path := lacking(source, field); path != "" || !ok && slices.Contains(read.Required, name) {
			return "." + name + path
		}
	}
	return ""
}
