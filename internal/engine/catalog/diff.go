package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/actord/actord/app"
)

// Diff lists what next declares and previous does not, and the reverse. Either
// may be nil. A lowered schema version counts as a removal.
func Diff(previous, next *app.Manifest) (added, removed []string) {
	before, after := declarations(previous), declarations(next)
	return beyond(after, before), beyond(before, after)
}

func beyond(these, those map[string]int64) (names []string) {
	for _, name := range slices.Sorted(maps.Keys(these)) {
		if version, ok := those[name]; !ok {
			names = append(names, name)
		} else if these[name] > version {
			names = append(names, fmt.Sprintf("%s version %d", name, these[name]))
		}
	}
	return names
}

// declarations maps all that callers or stored data may rely on to its schema version, if it has one.
func declarations(manifest *app.Manifest) map[string]int64 {
	all := map[string]int64{}
	if manifest == nil {
		return all
	}
	for _, aggregate := range manifest.Aggregates {
		all["aggregate "+aggregate.Name] = 0
		for _, command := range aggregate.Commands {
			all["command "+aggregate.Name+"/"+command.Name] = 0
		}
		for _, event := range aggregate.Events {
			all["event "+aggregate.Name+"."+event.Name] = event.SchemaVersion
		}
	}
	for _, operation := range manifest.Operations {
		all["operation "+operation.Name] = 0
	}
	for _, policy := range manifest.Policies {
		all["policy "+policy.Name] = 0
	}
	for _, process := range manifest.Processes {
		all["process "+process.Name] = max(process.StateVersion, 1)
	}
	for _, feed := range manifest.Feeds {
		all["feed "+feed.Name] = 0
	}
	for _, room := range manifest.Rooms {
		all["room "+room.Name] = 0
	}
	for _, hook := range manifest.Hooks {
		all["webhook "+hook.Name] = 0
	}
	for _, model := range manifest.ReadModels {
		all["read model "+model.Name] = 0
		for _, query := range model.Queries {
			all["query "+query.Name] = 0
		}
	}
	if tables := manifest.Tables; tables != nil {
		for i := range tables.Migrations {
			all[fmt.Sprint("migration ", i+1)] = 0
		}
		for _, transaction := range tables.Transactions {
			all["transaction "+transaction.Name] = 0
		}
		for _, query := range tables.Queries {
			all["query "+query.Name] = 0
		}
	}
	return all
}
