package sqlitewriter

import (
	"sync"

	lib "modernc.org/sqlite/lib"
)

// Shared is a file for many goroutines. It opens when it is needed, and again after a failure.
type Shared struct {
	Path   string
	Format *Format

	mu     sync.Mutex
	writer *Writer
	closed bool
}

// Do runs a transaction. A loss of power may undo it, until the next Durably.
func (s *Shared) Do(run func(*Writer)) error { return s.transact(run, (*Writer).Commit) }

// Durably runs a transaction, and returns when that and all before it are synced. It moves them
// out of the log, where a changed byte would pass for a torn write and undo them without a word.
func (s *Shared) Durably(run func(*Writer)) error { return s.transact(run, (*Writer).checkpoint) }

func (s *Shared) transact(run func(*Writer), finish func(*Writer) error) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return &Error{Code: lib.SQLITE_MISUSE, Message: "the file is closed"}
	}
	if s.writer == nil {
		if s.writer, err = OpenOrCreate(s.Path, s.Format); err != nil {
			return err
		}
	}
	run(s.writer)
	if err = finish(s.writer); err != nil {
		s.writer.Abandon()
		s.writer = nil
	}
	return err
}

// Close makes all later transactions fail.
func (s *Shared) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.writer != nil {
		_ = s.writer.Close() // all that had to last was synced before
		s.writer = nil
	}
}
