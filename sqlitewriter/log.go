package sqlitewriter

import (
	"os"
)

// maxLogBytes is what the setting journal_size_limit cuts a log back to when it is reused.
const maxLogBytes = 16 << 20

// LogIsLong reports whether readers have kept the log of the file at path from being reused.
func LogIsLong(path string) bool {
	log, err := os.Stat(path + "-wal")
	return err == nil && log.Size() > maxLogBytes
}

// EmptyLog moves the log into the file without waiting for anyone. It reports
// false if a reader, an open transaction or a full disk prevents that.
func (w *Writer) EmptyLog() bool {
	if w.writing || w.err != nil {
		return false
	}
	w.waitForLocks(0)
	defer w.waitForLocks(lockMillis)
	busy := w.Read(`PRAGMA wal_checkpoint(TRUNCATE)`).Scalar() != 0
	if full(w.err) {
		busy, w.err = true, nil
	}
	return !busy && w.err == nil
}
