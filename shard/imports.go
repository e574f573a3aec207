package shard

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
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
	// Modified is the file's time. Compared says that the client has checked its
	// lines against those that were applied, which frees the name.
	Modified int64
	Compared bool
	// Ended means that every line was applied, which frees the name.
	Ended bool
}

// Bookmark is the Sequence.Bookmark under which the import's lines run.
func (i Import) Bookmark() string { return bookmarkPrefix + i.Content }

const bookmarkPrefix = "import "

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
		batch := &store.Batch{Marks: marks}
		switch begun := s.store.Mark(i.Bookmark()) != 0; {
		case i.Ended:
			batch.Marks = []store.Mark{{Name: marks[0].Name}}
		case !i.Compared && slices.ContainsFunc(marks, changed):
			return app.Errorf(app.Conflict, "%q has changed since it was imported, and importing it whole would apply "+
				"its old lines again; put only the lines that are still to apply in a file of another name", i.File)
		case begun && i.Start != "" && s.store.Mark(marks[1].Name) != content:
			return app.Errorf(app.Conflict, "the lines of %q were imported before, from another file; pass --again if they are new commands that look the same", i.File)
		case begun:
			return nil
		default:
			batch.Imported = []store.Imported{{Import: i.Content, File: i.File, Modified: i.Modified}}
		}
		s.Append(batch)
		return nil
	})
}

// progress is the write that moves an import's bookmark from one line to another, and stores
// the fingerprints of the calls between them that applied.
func progress(bookmark string, from, to int64, calls []*Call, results []Result) *store.Batch {
	batch := &store.Batch{Marks: []store.Mark{{Name: bookmark, Value: to}}}
	var fingerprints []byte
	for i, result := range results {
		if call := calls[i]; from < call.Line && call.Line <= to && result.Err == nil {
			fingerprints = append(fingerprints, call.Fingerprint[:]...)
		}
	}
	if fingerprints != nil {
		batch.Imported = []store.Imported{{Import: strings.TrimPrefix(bookmark, bookmarkPrefix), Fingerprints: fingerprints}}
	}
	return batch
}

// failureMark says that a line of an import failed, so that no later run takes it for applied.
func failureMark(bookmark string, line int64) string {
	return bookmark + " failed at " + strconv.FormatInt(line, 10)
}

var errFailedEarlier = app.Errorf(app.Rejected, "it failed in an earlier run of this import, and was not tried again")
