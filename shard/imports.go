package shard

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/store"
)

// Import is a file of commands that can be resumed.
//
// People mend the bad lines of a file and import it again, which would apply
// all its good lines twice. So until an import has ended cleanly, its file's
// name is refused with any other content. People also add lines to a file, so
// the name is refused for good with other content that starts the same.
type Import struct {
	Content, File string
	// Start, if set, identifies the first line.
	Start string
	// Ended means that every line was applied, which frees the name.
	Ended bool
}

// Bookmark is the Sequence's for the import's lines.
func (i Import) Bookmark() string { return "import " + i.Content }

// NoteImport stores that an import begins or has ended.
func (all *Shards) NoteImport(era int64, tenant string, i Import) error {
	id := Identity(i.Content)
	content := int64(binary.BigEndian.Uint64(id[:])) | 1
	marks := []store.Mark{{Name: "import of " + i.File, Value: content}}
	if i.Start != "" {
		marks = append(marks, store.Mark{Name: "import from " + i.Start + " of " + i.File, Value: content})
	}
	return all.DoSince(era, tenant, Writer, func(s *Shard) error {
		changed := func(mark store.Mark) bool {
			earlier := s.store.Mark(mark.Name)
			return earlier != 0 && earlier != content
		}
		switch {
		case i.Ended:
			marks = []store.Mark{{Name: marks[0].Name}}
		case slices.ContainsFunc(marks, changed):
			return app.Errorf(app.Conflict, "%q has changed since it was imported, and importing it whole would apply "+
				"its old lines again; put only the lines that are still to apply in a file of another name", i.File)
		case s.store.Mark(i.Bookmark()) != 0:
			return nil
		}
		s.Append(&store.Batch{Marks: marks})
		return nil
	})
}

// failureMark says that a line of an import failed, so that no later run takes it for applied.
func failureMark(bookmark string, line int64) string {
	return bookmark + " failed at " + strconv.FormatInt(line, 10)
}

var errFailedEarlier = app.Errorf(app.Rejected, "it failed in an earlier run of this import, and was not tried again")
