package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/actord/actord/app"
)

// form is the shape in which an event or a process's state is stored.
type form struct {
	name    string
	version int64
}

func forms(manifest *app.Manifest) map[form]*app.Schema {
	all := map[form]*app.Schema{}
	if manifest == nil {
		return all
	}
	for _, aggregate := range manifest.Aggregates {
		for _, event := range aggregate.Events {
			all[form{"event " + aggregate.Name + "." + event.Name, event.SchemaVersion}] = event.Payload
		}
	}
	for _, process := range manifest.Processes {
		all[form{"process " + process.Name, max(process.StateVersion, 1)}] = process.State
	}
	return all
}

// LostFields lists what previous has stored and next would not read, although
// it keeps the schema version. A renamed field would read as zero without a word.
func LostFields(previous, next *app.Manifest) (lost []string) {
	after := forms(next)
	for each, stored := range forms(previous) {
		for _, path := range unread(stored, after[each], "") {
			lost = append(lost, fmt.Sprintf("field %s of %s", strings.TrimPrefix(path, "."), each.name))
		}
	}
	slices.Sort(lost)
	return lost
}

func unread(stored, reader *app.Schema, path string) (paths []string) {
	switch {
	case stored == nil || reader == nil || stored.Type == "" || reader.Type == "":
		return nil
	case !readsAs(stored, reader):
		return []string{path + " as " + stored.Type}
	case stored.Values != nil && reader.Values == nil:
		return []string{path + " as a map"}
	case stored.Values != nil || stored.Items != nil:
		return unread(cmp.Or(stored.Values, stored.Items), cmp.Or(reader.Values, reader.Items), path)
	}
	for name, field := range stored.Properties {
		if successor, kept := reader.Properties[name]; kept || reader.Values != nil {
			paths = append(paths, unread(field, cmp.Or(successor, reader.Values), path+"."+name)...)
		} else {
			paths = append(paths, path+"."+name)
		}
	}
	return paths
}

func readsAs(written, read *app.Schema) bool {
	return written.Type == read.Type || written.Type == "integer" && read.Type == "number"
}
